"""The error along many directions beside a NumPy loop, and the certified minimum."""

import argparse
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks import page, records
from benchmarks.problems import three_ridges
from gvpnet.theory.certified import certified_minimum
from gvpnet.theory.direction_error import leave_one_out_error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--inputs", type=int, default=10)
    parser.add_argument("--directions", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5, help="the quickest one counts")


def run(args: argparse.Namespace) -> str:
    key = {"rows": args.rows, "inputs": args.inputs, "directions": args.directions}
    found = records.measure(args.results / "theory", key, partial(_measure, args))
    if "problem" in found:
        raise SystemExit(1)
    rows = [
        ["NumPy loop", found["numpy_s"]],
        ["gvpnet, one thread", found["one_thread_s"]],
        ["gvpnet, two threads", found["two_threads_s"]],
    ]
    speed = found["numpy_s"] / found["two_threads_s"]
    return "\n\n".join(
        [
            f"{args.directions:,} directions on {args.rows:,} rows by {args.inputs} inputs; the "
            f"best of {args.repeats} runs. The two methods' errors differ by at most "
            f"{page.cell(found['difference'])}.",
            page.table(["Leave-one-out error", "Time (s)"], rows),
            page.targets(
                [
                    page.at_least("Two threads, times faster than NumPy", speed, 3),
                    page.at_most("Certified minimum of 200 rows (s)", found["certified_s"], 10),
                    page.at_most("Its error less its lower bound", found["gap"], 1e-6),
                ]
            ),
        ]
    )


def _numpy_loop(X: np.ndarray, y: np.ndarray, directions: np.ndarray) -> np.ndarray:
    errors = []
    for direction in directions:
        t = X @ direction
        order = np.argsort(t)
        t, v = t[order], y[order]
        misses = v[1:-1] - v[:-2] - (t[1:-1] - t[:-2]) / (t[2:] - t[:-2]) * (v[2:] - v[:-2])
        errors.append((misses @ misses + (v[0] - v[1]) ** 2 + (v[-1] - v[-2]) ** 2) / len(v))
    return np.array(errors)


def _measure(args: argparse.Namespace) -> records.Record:
    X, y = three_ridges(args.rows, args.inputs)
    directions = np.random.default_rng(2).standard_normal((args.directions, args.inputs))
    ours = partial(leave_one_out_error, X, y, directions)
    plain = partial(_numpy_loop, X, y, directions)
    certify = partial(certified_minimum, *three_ridges(200, 2), n_jobs=2)
    difference, minimum = np.abs(ours() - plain()).max(), certify()  # These also compile.

    def best(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, number=1, repeat=args.repeats))

    return {
        "numpy_s": best(plain),
        "one_thread_s": best(partial(ours, n_jobs=1)),
        "two_threads_s": best(partial(ours, n_jobs=2)),
        "certified_s": best(certify),
        "gap": minimum.error - minimum.lower_bound,
        "difference": float(difference),
    }
