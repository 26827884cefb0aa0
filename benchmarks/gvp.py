"""One GVP term along a given direction, beside NumPy's sort and interpolation."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

import gvpnet
from benchmarks import page, records
from benchmarks.problems import three_ridges
from benchmarks.timing import cpu_seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--inputs", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest one counts")


def run(args: argparse.Namespace) -> str:
    key = {"rows": args.rows, "inputs": args.inputs}
    work = partial(_measure, args.rows, args.inputs, args.repeats)
    found = records.measure(args.results / "gvp", key, work)
    if "problem" in found:
        raise SystemExit(1)
    fit = found["fit_s"] / found["numpy_fit_s"]
    predict = found["numpy_predict_s"] / found["predict_s"]
    rows = [
        ["GVPRegressor", found["fit_s"], found["predict_s"]],
        ["NumPy", found["numpy_fit_s"], found["numpy_predict_s"]],
    ]
    return "\n\n".join(
        [
            f"{args.rows:,} rows by {args.inputs} inputs, and as many new rows to predict; the "
            f"best of {args.repeats} runs. The median difference between the two models' "
            f"predictions is {page.cell(found['difference'])}.",
            page.table(["Model", "Fit (s)", "Predict (s)"], rows),
            page.targets(
                [
                    page.at_most("Fit time over NumPy's", fit, 2),
                    page.at_least("Prediction, times faster than NumPy", predict, 3),
                ]
            ),
        ]
    )


def _measure(rows: int, inputs: int, repeats: int) -> records.Record:
    X, y = three_ridges(rows, inputs)
    X_new, _ = three_ridges(rows, inputs, seed=1)
    direction = np.random.default_rng(2).standard_normal(inputs)
    model = gvpnet.GVPRegressor(direction=direction)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=1)
    model.fit(X[:100_000], y[:100_000]).predict(X_new[:100_000])  # Compile.

    def project_and_sort() -> tuple[np.ndarray, np.ndarray]:
        positions = X @ direction
        order = np.argsort(positions)
        return positions[order], y[order]

    def best(work: Callable[[], object]) -> float:
        return min(cpu_seconds(work)[1] for _ in range(repeats))

    knots, values = project_and_sort()
    figures = {
        "fit_s": best(lambda: model.fit(X, y)),
        "numpy_fit_s": best(project_and_sort),
        "predict_s": best(lambda: model.predict(X_new)),
        "numpy_predict_s": best(lambda: np.interp(X_new @ direction, knots, values)),
    }
    sample = X_new[:100_000]
    gaps = np.abs(model.predict(sample) - np.interp(sample @ direction, knots, values))
    return figures | {"difference": float(np.median(gaps))}
