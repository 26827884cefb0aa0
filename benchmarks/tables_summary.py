"""Turn the stored results on tables into the figures of the benchmark page."""

from collections import defaultdict
from collections.abc import Iterable
from math import isnan, nan

import numpy as np

from benchmarks import page
from benchmarks.data import Table
from benchmarks.models import MODELS, OURS, PEERS
from benchmarks.records import Record

# No ratio to the best peer counts as lower, so that one table cannot carry the rest.
FLOOR = 0.5


class Results:
    """Stored runs by table, model and fold. What was not measured is NaN."""

    def __init__(self, runs: Iterable[Record]) -> None:
        self.runs: dict[tuple[str, str], dict[int, Record]] = defaultdict(dict)
        for run in runs:
            if "problem" not in run:
                self.runs[run["table"], run["model"]][run["fold"]] = run

    def values(self, table: str, model: str, figure: str) -> list[float]:
        return [run.get(figure, nan) for run in self.runs[table, model].values()] or [nan]

    def ratio(self, table: str, model: str, other: str, figure: str = "error") -> float:
        """Divide one model's mean by another's, over the folds that both ran."""
        above, below = self.runs[table, model], self.runs[table, other]
        folds = above.keys() & below.keys()
        total = sum(below[fold][figure] for fold in folds)
        return sum(above[fold][figure] for fold in folds) / total if total else nan

    def best_peer(self, table: str, model: str) -> tuple[float, str | None]:
        """The ratio to the peer that the model compares worst with, and that peer."""
        ratios = [(self.ratio(table, model, peer), peer) for peer in PEERS]
        return max((pair for pair in ratios if not isnan(pair[0])), default=(nan, None))

    def mean_ratio(self, tables: list[str], model: str, other: str, figure: str = "error") -> float:
        return geometric_mean(self.ratio(table, model, other, figure) for table in tables)

    def score(self, tables: list[str], model: str) -> float:
        return geometric_mean(np.maximum([self.best_peer(t, model)[0] for t in tables], FLOOR))


def geometric_mean(values: Iterable[float]) -> float:
    known = [value for value in values if not isnan(value)]
    return float(np.prod(known) ** (1 / len(known))) if known else nan


def _largest(values: Iterable[float]) -> float:
    return max((value for value in values if not isnan(value)), default=nan)


def summarise(tables: list[Table], runs: list[Record]) -> str:
    runs = [run for run in runs if run["table"] in {table.name for table in tables}]
    results = Results(runs)
    first_fold = Results(run for run in runs if run["fold"] == 0)
    measured = [t for t in tables if any(results.runs[t.name, model] for model in MODELS)]
    parts = [_targets(results, [t.name for t in measured if t.numeric and not t.classify])]
    parts += [_other_targets(results, measured)]
    for task, metric in (("Regression", "RMSE"), ("Classification", "log loss")):
        if group := [t for t in measured if t.classify == (task == "Classification")]:
            parts += [f"### {task}", _overview(results, first_fold, [t.name for t in group])]
            parts += [f"Test {metric}, as a mean over folds:", _grid(results, group, "error")]
    parts += ["### Coverage of 90% intervals", _coverage(results, measured)]
    parts += ["### Where gvpnet loses", _losses(results, [t.name for t in measured])]
    parts += ["### CPU seconds to fit", _grid(results, measured, "fit_s")]
    parts += ["### Not measured", _problems(runs)]
    return "\n\n".join(parts)


def _targets(results: Results, tables: list[str]) -> str:
    def worst(figure: str) -> float:
        return _largest(v for table in tables for v in results.values(table, "parallel", figure))

    def against(model: str, peer: str, limit: float) -> list[object]:
        name = f"{model}: test RMSE over {peer}'s"
        return page.at_most(name, results.mean_ratio(tables, model, peer), limit)

    cost = _largest(100 * (results.ratio(t, "parallel", "parallel_smooth") - 1) for t in tables)
    covered = sum(bool(results.runs[table, "parallel"]) for table in tables)
    rows = [
        page.at_most("parallel: training error, worst table", worst("train_error"), 1e-9),
        against("parallel", "ppr10", 0.65),
        against("parallel", "lgbm_es", 0.60),
        page.at_most("parallel: test RMSE added by interpolation, worst table (%)", cost, 1),
        page.at_most("parallel: longest fit (s)", worst("fit_s"), 20),
        against("pursuit5", "ppr5", 0.85),
        page.at_most(
            "parallel: test RMSE over the best peer's", results.score(tables, "parallel"), 0.83
        ),
        page.at_most(
            "The same, worst table",
            _largest(results.best_peer(t, "parallel")[0] for t in tables),
            1.05,
        ),
        page.at_most(
            "parallel: fit time over lgbm_es's",
            results.mean_ratio(tables, "parallel", "lgbm_es", "fit_s"),
            3,
        ),
        page.at_least(
            "parallel_smooth: predicts, times faster than lgbm_es",
            results.mean_ratio(tables, "lgbm_es", "parallel_smooth", "predict_s"),
            3,
        ),
    ]
    scope = f"On the regression tables with no text or gaps ({covered} of {len(tables)} fitted):"
    return f"{scope}\n\n{page.targets(rows)}"


def _other_targets(results: Results, tables: list[Table]) -> str:
    ratios = [results.ratio(t.name, "parallel", "lgbm_es") for t in tables if t.classify]
    log_loss = geometric_mean(np.maximum(ratios, FLOOR))
    rows = [page.at_most(f"parallel: log loss over lgbm_es's, none under {FLOOR}", log_loss, 0.85)]
    for name in (t.name for t in tables if not t.classify and not t.numeric):
        ratio = results.ratio(name, "parallel", "lgbm_es")
        rows.append(page.at_most(f"parallel: test RMSE over lgbm_es's, on {name}", ratio, 1))
    slowness = results.mean_ratio([t.name for t in tables], "parallel", "lgbm_es", "fit_s")
    rows.append(page.at_most("parallel: fit time over lgbm_es's, on every table", slowness, 3))
    for model in "parallel", "pursuit":
        shares = [_covered(results, table.name, model) for table in tables]
        lowest = -_largest(-share for share in shares)
        rows.append(page.at_least(f"{model}: coverage, lowest table (%)", lowest, 87))
        rows.append(page.at_most(f"{model}: coverage, highest table (%)", _largest(shares), 96))
    return f"On classes, on tables with text or gaps, and of intervals:\n\n{page.targets(rows)}"


def _covered(results: Results, table: str, model: str) -> float:
    return 100 * float(np.mean(results.values(table, model, "coverage")))


def _coverage(results: Results, tables: list[Table]) -> str:
    names = [table.name for table in tables if not table.classify]
    rows = [[name, *(_covered(results, name, model) for model in OURS)] for name in names]
    return page.table(["Test rows covered (%)", *OURS], rows)


def _overview(results: Results, first_fold: Results, tables: list[str]) -> str:
    header = ["Model", "Tables", "Error / best peer's", "On fold 0", "Error / lgbm_es's"]
    header += ["Fit time / lgbm_es's", "Predict time / lgbm_es's"]
    rows = []
    for model in MODELS:
        if count := sum(bool(results.runs[table, model]) for table in tables):
            scores = [results.score(tables, model), first_fold.score(tables, model)]
            figures = ("error", "fit_s", "predict_s")
            ratios = [results.mean_ratio(tables, model, "lgbm_es", figure) for figure in figures]
            rows.append([model, count, *scores, *ratios])
    return page.table(header, rows)


def _grid(results: Results, tables: list[Table], figure: str) -> str:
    """Lay out one figure by table and model, and name the folds where a model ran on fewer."""
    models = [m for m in MODELS if any(results.runs[table.name, m] for table in tables)]
    rows = []
    for table in tables:
        folds = {model: sorted(results.runs[table.name, model]) for model in models}
        most = max(folds.values(), key=len)
        row = [table.name, len(table.y), table.X.shape[1], len(most)]
        for model in models:
            text = page.cell(float(np.mean(results.values(table.name, model, figure))))
            fewer = folds[model] and folds[model] != most
            row.append(f"{text} (fold {','.join(map(str, folds[model]))})" if fewer else text)
        rows.append(row)
    return page.table(["Table", "Rows", "Inputs", "Folds", *models], rows)


def _losses(results: Results, tables: list[str]) -> str:
    default = next(iter(OURS))
    compared = {table: results.best_peer(table, default) for table in tables}
    if not any(peer for _, peer in compared.values()):
        return f"`{default}` has not been measured beside a peer."
    rows = [
        [table, peer, f"{ratio:.3f}", len(results.runs[table, str(peer)])]
        for table, (ratio, peer) in compared.items()
        if ratio > 1
    ]
    if not rows:
        return f"No peer has a lower test error than `{default}` on any table that it fitted."
    return page.table(["Table", "Best peer", f"Error of {default} / its", "Its folds"], rows)


def _problems(runs: list[Record]) -> str:
    where: dict[tuple[str, str], set[str]] = defaultdict(set)
    for run in runs:
        if "problem" in run:
            where[run["model"], run["problem"][:160]].add(run["table"])
    rows = [[*problem, ", ".join(sorted(tables))] for problem, tables in sorted(where.items())]
    return page.table(["Model", "Reason", "Tables"], rows) if rows else "Every run finished."
