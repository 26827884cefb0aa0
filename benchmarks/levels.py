"""Simulations with a category of many levels, such as materials, beside kriging and LightGBM."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import gvpnet
from benchmarks import page, records
from benchmarks.cases import FUNCTIONS
from benchmarks.data import Split
from benchmarks.functions import runs
from benchmarks.peers import lgbm_es
from benchmarks.surrogates import Figures, kriging, measure_each
from benchmarks.tables_summary import geometric_mean
from benchmarks.trials import rmse

_HIDDEN = [1, 2]
_NEW_ROWS = 4000
_MOST_KRIGING_LEVELS = 30


class Design(NamedTuple):
    """The noise is a share of the function's spread."""

    levels: int
    rows: int
    noise: float = 0.0


_DESIGNS = [
    Design(20, 300),
    Design(30, 450),
    Design(30, 450, 0.1),
    Design(100, 2000),
    Design(300, 10_000),
    Design(300, 10_000, 0.1),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=21, help="of the levels and the runs")


def run(args: argparse.Namespace) -> str:
    lines = []
    for design in _DESIGNS:
        measure = partial(_measure, design=design, seed=args.seed)
        found = measure_each(FUNCTIONS, measure, args.results / "levels", design._asdict())
        lines.append([*design, *_summary(found)])
    header = ["Levels", "Runs", "Noise", "RMSE / spread", "/ kriging's", "Worst", "/ LightGBM's"]
    return page.table([*header, "/ ours, given the two inputs", "Covered (%)", "Fit (s)"], lines)


def _summary(of: Figures) -> list[float]:
    process, trees, told = (of("ours") / of(rival) for rival in ("kriging", "lightgbm", "told"))
    errors = geometric_mean(of("ours")), geometric_mean(process), process.max()
    others = geometric_mean(trees), geometric_mean(told)
    return [*errors, *others, 100 * of("coverage").mean(), geometric_mean(of("seconds"))]


def _measure(function: Callable[..., np.ndarray], design: Design, seed: int) -> records.Record:
    rng, old, new = np.random.default_rng(seed), slice(design.rows), slice(design.rows, None)
    numbers = np.vstack([runs(function, design.rows, seed)[0], runs(function, _NEW_ROWS, 0)[0]])
    levels = np.arange(len(numbers)) % design.levels
    numbers[:, _HIDDEN] = runs(function, design.levels, seed + 1)[0][levels][:, _HIDDEN]
    truth = function(*numbers.T)
    y = rng.normal(truth, design.noise * truth.std())
    X = pd.DataFrame(np.delete(numbers, _HIDDEN, axis=1)).add_prefix("x")
    X["level"] = pd.Categorical(levels)

    start = time.process_time()
    ours = gvpnet.ParallelGVPRegressor(n_jobs=1).fit(X[old], y[old])
    found = {"seconds": time.process_time() - start}
    low, high = ours.predict_interval(X[new]).T
    found["coverage"] = float(np.mean((low <= y[new]) & (y[new] <= high)))
    trees = lgbm_es(Split(X[old], y[old], X[new], y[new], classify=False)).fit(X[old], y[old])
    told = gvpnet.ParallelGVPRegressor(n_jobs=1).fit(numbers[old], y[old])
    guesses = {"ours": ours.predict(X[new]), "lightgbm": trees.predict(X[new])}
    guesses["told"] = told.predict(numbers[new])
    if design.levels <= _MOST_KRIGING_LEVELS:
        marked = pd.get_dummies(X, dtype=float).to_numpy()
        guesses["kriging"] = kriging(marked[old], y[old]).predict(marked[new])
    return found | {name: rmse(own, truth[new]) / truth.std() for name, own in guesses.items()}
