"""Rows that come in cases, scored on new cases, beside kriging and LightGBM."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

import gvpnet
from benchmarks import page, records
from benchmarks.functions import OVER_TIME, RANGES, runs
from benchmarks.surrogates import Figures, kriging, measure_each
from benchmarks.tables_summary import geometric_mean
from benchmarks.trials import rmse

_MOST_KRIGING_ROWS = 5000
_NEW_ROWS = 4000
FUNCTIONS = [*OVER_TIME, *(f for f, (lower, _) in RANGES.items() if 5 <= len(lower) <= 7)]


class Design(NamedTuple):
    """The noises are shares of the function's spread."""

    cases: int
    steps: int
    row_noise: float = 0.0
    case_noise: float = 0.0


_DESIGNS = [
    Design(20, 30),
    Design(60, 30),
    Design(100, 200),
    Design(30, 30, 0.1),
    Design(100, 8, 0.1, 0.3),
    Design(1000, 8, 0.1, 0.3),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=11, help="of the training cases")


def run(args: argparse.Namespace) -> str:
    lines = []
    for design in _DESIGNS:
        measure = partial(_measure, design=design, seed=args.seed)
        found = measure_each(FUNCTIONS, measure, args.results / "cases", design._asdict())
        lines.append([*design, *_summary(found)])
    header = ["Cases", "Rows in each", "Noise of a row", "Of a case"]
    header += ["RMSE / without cases", "/ kriging's", "Worst", "/ LightGBM's"]
    header += ["Held-out / true RMSE", "Covered (%)", "Without cases", "Fit (s)", "Without cases"]
    return page.table(header, lines)


def _summary(of: Figures) -> list[float]:
    plain, process, trees = (of("cases") / of(rival) for rival in ("plain", "kriging", "lightgbm"))
    return [
        *(geometric_mean(plain), geometric_mean(process), process.max(), geometric_mean(trees)),
        geometric_mean(of("cases_held_out") / of("cases")),
        *(100 * of(f"{name}_coverage").mean() for name in ("cases", "plain")),
        *(geometric_mean(of(f"{name}_seconds")) for name in ("cases", "plain")),
    ]


def draw(
    function: Callable[..., np.ndarray], design: Design, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs, targets and labels. Each case runs the first input over its range, in even steps."""
    rng, labels = np.random.default_rng(seed), np.arange(design.cases).repeat(design.steps)
    lower, upper = (RANGES | OVER_TIME)[function]
    X = runs(function, design.cases, seed)[0][labels]
    X[:, 0] = np.tile(np.linspace(lower[0], upper[0], design.steps), design.cases)
    noise = design.row_noise * rng.normal(size=len(X))
    noise += design.case_noise * rng.normal(size=design.cases)[labels]
    return X, function(*X.T) + noise * runs(function, 2000, 0)[1].std(), labels


def _measure(function: Callable[..., np.ndarray], design: Design, seed: int) -> records.Record:
    X, y, labels = draw(function, design, seed)
    new, truth, _ = draw(function, design._replace(cases=_NEW_ROWS), seed + 1)
    some = np.random.default_rng(seed).permutation(len(new))[:_NEW_ROWS]
    new, truth, found = new[some], truth[some], {}
    for name, cases in {"plain": None, "cases": labels}.items():
        start = time.process_time()
        model = gvpnet.ParallelGVPRegressor(n_jobs=1).fit(X, y, cases=cases)
        found[f"{name}_seconds"] = time.process_time() - start
        low, high = model.predict_interval(new).T
        found[f"{name}_coverage"] = float(np.mean((low <= truth) & (truth <= high)))
        found[f"{name}_held_out"] = float(model.model_.calibration.rmse[0])
        found[name] = rmse(model.predict(new), truth)
    some = np.random.default_rng(seed).permutation(len(y))[:_MOST_KRIGING_ROWS]
    peers = {"kriging": kriging(X[some], y[some]), "lightgbm": _trees(X, y, labels)}
    return found | {name: rmse(peer.predict(new), truth) for name, peer in peers.items()}


def _trees(X: np.ndarray, y: np.ndarray, labels: np.ndarray) -> Any:
    """Stopped early on whole cases, as a careful user would."""
    from lightgbm import LGBMRegressor

    kept, held = next(GroupShuffleSplit(test_size=0.15, random_state=0).split(X, y, labels))
    settings = {"n_estimators": 2000, "learning_rate": 0.05, "early_stopping_round": 50}
    model = LGBMRegressor(n_jobs=1, verbose=-1, random_state=0, **settings)
    return model.fit(X[kept], y[kept], eval_X=X[held], eval_y=y[held])
