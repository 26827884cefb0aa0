"""One epoch of the perceptron and of LMS beside scikit-learn's."""

import argparse
import timeit
from functools import partial

import numpy as np
from sklearn import linear_model

from benchmarks import page, records
from gvpnet.linear import LMS, Perceptron

ORDERS = {"in order": False, "shuffled": True}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--inputs", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=5, help="the quickest one counts")


def run(args: argparse.Namespace) -> str:
    key = {"rows": args.rows, "inputs": args.inputs}
    found = records.measure(args.results / "linear", key, partial(_measure, args))
    if "problem" in found:
        raise SystemExit(1)
    targets = [
        page.at_least(f"{name}: times faster", theirs / ours, 1.5)
        for name, ours, theirs in found["times"]
    ]
    targets += [
        page.at_most(f"{name}: relative difference of the weights", difference, 1e-10)
        for name, difference in found["differences"].items()
    ]
    return "\n\n".join(
        [
            f"{args.rows:,} rows by {args.inputs} inputs; the best of {args.repeats} runs.",
            page.table(["One epoch", "gvpnet (s)", "scikit-learn (s)"], found["times"]),
            page.targets(targets),
        ]
    )


def _measure(args: argparse.Namespace) -> records.Record:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((args.rows, args.inputs))
    y = X @ rng.standard_normal(args.inputs) + rng.standard_normal(args.rows)
    regressor = partial(linear_model.SGDRegressor, penalty=None, learning_rate="constant")
    pairs = [(Perceptron, linear_model.Perceptron, (y > 0).astype(int)), (LMS, regressor, y)]
    times, differences = [], {}
    for our_class, their_class, target in pairs:
        for order, shuffle in ORDERS.items():
            settings = {"eta0": 0.1 / args.inputs, "max_iter": 1, "tol": None, "shuffle": shuffle}
            models = our_class(record=False, **settings), their_class(**settings)
            fits = [partial(model.fit, X, target) for model in models]
            fitted = [fit() for fit in fits]  # This also compiles.
            ours, theirs = (np.append(model.coef_, model.intercept_) for model in fitted)
            if not shuffle:
                differences[our_class.__name__] = float(
                    np.abs(ours - theirs).max() / np.abs(theirs).max()
                )
            runs = [[timeit.timeit(fit, number=1) for fit in fits] for _ in range(args.repeats)]
            times.append([f"{our_class.__name__}, {order}", *np.min(runs, axis=0).tolist()])
    return {"times": times, "differences": differences}
