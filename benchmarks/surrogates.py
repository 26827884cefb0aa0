"""Runs of standard test functions, scattered, replicated or on grids, beside kriging."""

import argparse
import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import gvpnet
from benchmarks import page, records
from benchmarks.functions import DECADES, OVER_TIME, PEAKS, RANGES, grid, runs
from benchmarks.tables_summary import FLOOR, geometric_mean
from benchmarks.trials import rmse

_MOST_TUNING_ROWS = 500
_POINTS, _NOISE = 60, 0.05
_GRID_ROWS = 150, 1200
_TOGETHER = ("ishigami", "friedman", "circuit", "piston", "borehole", "wing_weight")

Figures = Callable[[str], np.ndarray]
"""Takes a figure's name. Gives its value for each function, or NaN where it was not measured."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", nargs="+", type=int, default=[50, 150, 500])
    parser.add_argument("--more-rows", nargs="+", type=int, default=[1500, 5000])
    parser.add_argument("--copies", nargs="+", type=int, default=[3, 30])
    parser.add_argument("--seed", type=int, default=2, help="of the training runs")


def run(args: argparse.Namespace) -> str:
    few, ratios = _beside_kriging(RANGES, args.rows, args)
    more, more_ratios = _beside_kriging(RANGES | PEAKS, args.more_rows, args)
    targets = [
        page.at_most("RMSE over kriging's, geometric mean", geometric_mean(ratios), 1.2),
        page.at_most(
            f"The same, with no ratio under {FLOOR}", geometric_mean(np.maximum(ratios, FLOOR)), 1.2
        ),
    ]
    together = []
    for rows in args.rows:
        work = partial(_together_and_apart, rows, args.seed)
        found = records.measure(args.results / "surrogates", {"together": rows}, work)
        together.append([rows, *(found.get(name, np.nan) for name in ("mean", "worst"))])
    return "\n\n".join(
        [
            page.targets(targets),
            few,
            f"With more runs, the ratios' geometric mean is {geometric_mean(more_ratios):.2g}.",
            more,
            page.table(["Runs", "Six outputs together / apart", "The worst output"], together),
            page.table(
                ["Runs at each point", "RMSE / kriging's", "Coverage of 90% intervals (%)"],
                [_replicated(copies, args) for copies in args.copies],
            ),
            _over_decades(args),
            page.table(
                ["Most runs in the grid", "Noise", "RMSE / kriging's", "Worst", "Covered (%)"],
                [_on_grids(rows, noise, args) for rows in _GRID_ROWS for noise in (0, _NOISE)],
            ),
        ]
    )


def _beside_kriging(
    functions: dict, sizes: list[int], args: argparse.Namespace
) -> tuple[str, list[float]]:
    """A table of errors, and their ratios."""
    lines, ratios, covered = [], [], {rows: [] for rows in sizes}
    for function, (lower, _) in functions.items():
        lines.append([function.__name__, len(lower)])
        for rows in sizes:
            key = {"function": function.__name__, "rows": rows}
            work = partial(_measure, function, rows, args.seed)
            found = records.measure(args.results / "surrogates", key, work)
            ours, theirs = found.get("ours", np.nan), found.get("kriging", np.nan)
            ratios.append(ours / theirs)
            covered[rows].append(found.get("coverage", np.nan))
            lines[-1].append(f"{ours:.1e} / {theirs:.1e}")
    ranges = (f"{np.mean(c):.0%} ({min(c):.0%} to {max(c):.0%})" for c in covered.values())
    lines.append(["Our 90% intervals cover", "", *ranges])
    header = ["Function", "Inputs", *(f"{rows:,} runs: gvpnet / kriging" for rows in sizes)]
    return page.table(header, lines), ratios


def _measure(function: Callable[..., np.ndarray], rows: int, seed: int) -> records.Record:
    (X, y), (X_test, y_test) = runs(function, rows, seed), runs(function, 2000, seed + 1)
    return _compared(gvpnet.ParallelGVPRegressor().fit(X, y), kriging(X, y), X_test, y_test, y_test)


def _compared(
    ours: Any, peer: Pipeline, X: np.ndarray, truth: np.ndarray, observed: np.ndarray
) -> records.Record:
    low, high = ours.predict_interval(X).T
    return {
        "ours": rmse(ours.predict(X), truth) / truth.std(),
        "kriging": rmse(peer.predict(X), truth) / truth.std(),
        "coverage": float(np.mean((low <= observed) & (observed <= high))),
    }


def _over_decades(args: argparse.Namespace) -> str:
    """Also beside the kriging of a user who knows to take logarithms."""

    def measure(function: Callable[..., np.ndarray], rows: int) -> records.Record:
        (X, y), (new, truth) = runs(function, rows, args.seed), runs(function, 2000, args.seed + 1)
        guesses = np.exp(kriging(np.log(X), np.log(y)).predict(np.log(new)))
        return _measure(function, rows, args.seed) | {"logs": rmse(guesses, truth) / truth.std()}

    lines = []
    for function, (lower, _) in DECADES.items():
        lines.append([function.__name__, len(lower)])
        for rows in args.rows:
            key = {"function": function.__name__, "rows": rows}
            work = partial(measure, function, rows)
            found = records.measure(args.results / "surrogates", key, work)
            errors = (found.get(name, np.nan) for name in ("ours", "kriging", "logs"))
            lines[-1].append(" / ".join(f"{error:.1e}" for error in errors))
    sizes = (f"{rows:,} runs: gvpnet / kriging / kriging in logs" for rows in args.rows)
    return page.table(["Function", "Inputs", *sizes], lines)


def _replicated(copies: int, args: argparse.Namespace) -> list[float]:
    """Over all the functions. The peer is given each point's mean."""

    def measure(function: Callable[..., np.ndarray]) -> records.Record:
        (X, y), (new, truth) = (
            runs(function, _POINTS, args.seed),
            runs(function, 2000, args.seed + 1),
        )
        noise = partial(np.random.default_rng(args.seed).normal, 0, _NOISE * truth.std())
        Y = y[:, None] + noise((_POINTS, copies))
        ours = gvpnet.ParallelGVPRegressor().fit(X.repeat(copies, axis=0), Y.ravel())
        return _compared(ours, kriging(X, Y.mean(axis=1)), new, truth, truth + noise(len(new)))

    ratios, covered = _over_functions(RANGES, measure, {"copies": copies}, args)
    return [copies, geometric_mean(ratios), covered]


def _on_grids(rows: int, noise: float, args: argparse.Namespace) -> list[float]:
    """Inputs gain a level in turn while the rows allow it. The new runs lie between the levels."""

    def measure(function: Callable[..., np.ndarray]) -> records.Record:
        new, truth = runs(function, 2000, args.seed + 1)
        levels, rng = [2] * new.shape[1], np.random.default_rng(args.seed)
        while min(levels) < 10 and math.prod(levels) * (1 + 1 / min(levels)) <= rows:
            levels[np.argmin(levels)] += 1
        X, y = grid(function, levels)
        order = rng.permutation(len(X))  # The peer is tuned on the leading rows.
        X, y = X[order], rng.normal(y[order], noise * truth.std())
        ours = gvpnet.ParallelGVPRegressor().fit(X, y)
        return _compared(ours, kriging(X, y), new, truth, rng.normal(truth, noise * truth.std()))

    functions = [f for f, (lower, _) in (RANGES | PEAKS | OVER_TIME).items() if len(lower) <= 6]
    ratios, covered = _over_functions(functions, measure, {"grid": rows, "noise": noise}, args)
    return [rows, noise, geometric_mean(ratios), ratios.max(), covered]


def _over_functions(
    functions: Iterable, measure: Callable, key: dict, args: argparse.Namespace
) -> tuple[np.ndarray, float]:
    """Each one's RMSE over kriging's, and the mean coverage in percent."""
    of = measure_each(functions, measure, args.results / "surrogates", key)
    return of("ours") / of("kriging"), 100 * of("coverage").mean()


def measure_each(functions: Iterable, measure: Callable, folder: Path, key: dict) -> Figures:
    record = partial(records.measure, folder)
    found = [record({"function": f.__name__} | key, partial(measure, f)) for f in functions]
    return lambda name: np.array([one.get(name, np.nan) for one in found])


def kriging(X: np.ndarray, y: np.ndarray) -> Pipeline:
    # From one start, with the default bounds, it often ends as a constant and is no rival.
    kernel = ConstantKernel(1, (0.1, 1e5)) * RBF(np.ones(X.shape[1]), (0.2, 1e3))
    kernel += WhiteKernel(1e-2, (1e-10, 1))
    process = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=3, random_state=0
    )
    model = make_pipeline(StandardScaler(), process)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X[:_MOST_TUNING_ROWS], y[:_MOST_TUNING_ROWS])
    if len(X) <= _MOST_TUNING_ROWS:
        return model
    process.set_params(kernel=process.kernel_, optimizer=None)
    rounding = 1e-13 * process.kernel_.k1.k1.constant_value  # Or else it may not factor.
    try:
        process.set_params(alpha=rounding)
        return model.fit(X, y)
    except np.linalg.LinAlgError:  # The rows of a sweep lie closer still.
        process.set_params(alpha=30 * rounding)
        return model.fit(X, y)


def _together_and_apart(rows: int, seed: int) -> records.Record:
    """Each function reads as many of ten shared inputs as it takes."""

    def draw(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        X = qmc.LatinHypercube(10, rng=seed).random(count)
        outputs = [
            function(*qmc.scale(X[:, : len(lower)], lower, upper).T)
            for function, (lower, upper) in RANGES.items()
            if function.__name__ in _TOGETHER
        ]
        return X, np.column_stack(outputs)

    (X, Y), (X_test, Y_test) = draw(rows, seed), draw(2000, seed + 1)
    together = gvpnet.ParallelGVPRegressor().fit(X, Y).predict(X_test)
    ratios = [
        rmse(joint, truth) / rmse(gvpnet.ParallelGVPRegressor().fit(X, y).predict(X_test), truth)
        for joint, y, truth in zip(together.T, Y.T, Y_test.T, strict=True)
    ]
    return {"mean": geometric_mean(ratios), "worst": max(ratios)}
