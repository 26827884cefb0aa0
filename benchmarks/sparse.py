"""Whether projection pursuit keeps exactly the 5 real inputs among 50."""

import argparse
from functools import partial

import numpy as np

from benchmarks import page, records
from gvpnet import ProjectionPursuitRegressor

INPUTS = 50
SEEDS = 10


def friedman(x: np.ndarray) -> np.ndarray:
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def two_ridges(x: np.ndarray) -> np.ndarray:
    return 5 * np.sin(3 * (x[:, 0] + x[:, 1] - x[:, 2])) + 10 * (x[:, 3] - x[:, 4]) ** 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=1000)


def run(args: argparse.Namespace) -> str:
    targets = []
    for function in friedman, two_ridges:
        exact = 0
        for seed in range(SEEDS):
            key = {"function": function.__name__, "rows": args.rows, "seed": seed}
            found = records.measure(args.results / "sparse", key, partial(_fit, function, key))
            exact += found.get("missed") == found.get("spurious") == 0
        targets.append(page.at_least(f"{function.__name__}: exact seeds of {SEEDS}", exact, 9))
    return f"{args.rows:,} rows by {INPUTS} inputs.\n\n{page.targets(targets)}"


def _fit(function, key: records.Record) -> records.Record:
    rng = np.random.default_rng(key["seed"])
    X, real = rng.random((key["rows"], INPUTS)), rng.choice(INPUTS, 5, replace=False)
    y = function(X[:, real]) + rng.standard_normal(len(X))
    terms = ProjectionPursuitRegressor(n_jobs=1).fit(X, y).network_.terms
    kept = set(np.flatnonzero(np.any([term.direction for term in terms], axis=0)))
    return {"missed": len(set(real) - kept), "spurious": len(kept - set(real))}
