"""Few noise-free runs of standard test functions, beside kriging."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gvpnet
from benchmarks import page, records
from benchmarks.functions import RANGES, runs
from benchmarks.tables_summary import FLOOR, geometric_mean
from benchmarks.trials import rmse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", nargs="+", type=int, default=[50, 150, 500])
    parser.add_argument("--seed", type=int, default=2, help="of the training runs")


def run(args: argparse.Namespace) -> str:
    lines, ratios = [], []
    for function, (lower, _) in RANGES.items():
        lines.append([function.__name__, len(lower)])
        for rows in args.rows:
            key = {"function": function.__name__, "rows": rows}
            work = partial(_measure, function, rows, args.seed)
            found = records.measure(args.results / "surrogates", key, work)
            ours, theirs = found.get("ours", np.nan), found.get("kriging", np.nan)
            ratios.append(ours / theirs)
            lines[-1].append(f"{ours:.1e} / {theirs:.1e}")
    targets = [
        page.at_most("RMSE over kriging's, geometric mean", geometric_mean(ratios), 1.2),
        page.at_most(
            f"The same, with no ratio under {FLOOR}", geometric_mean(np.maximum(ratios, FLOOR)), 1.2
        ),
    ]
    header = ["Function", "Inputs", *(f"{rows} runs: gvpnet / kriging" for rows in args.rows)]
    return f"{page.targets(targets)}\n\n{page.table(header, lines)}"


def _measure(function: Callable[..., np.ndarray], rows: int, seed: int) -> records.Record:
    (X, y), (X_test, y_test) = runs(function, rows, seed), runs(function, 2000, seed + 1)
    # From one start, with the default bounds, it often ends as a constant and is no rival.
    kernel = ConstantKernel(1, (0.1, 1e5)) * RBF(np.ones(X.shape[1]), (0.2, 1e3))
    kernel += WhiteKernel(1e-2, (1e-10, 1))
    process = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=3, random_state=0
    )
    models = {
        "ours": gvpnet.ParallelGVPRegressor(),
        "kriging": make_pipeline(StandardScaler(), process),
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {
            name: rmse(model.fit(X, y).predict(X_test), y_test) / y_test.std()
            for name, model in models.items()
        }
