"""Five smooth terms on a large simulated table, beside R's ppr."""

import argparse
from functools import partial
from math import nan

import gvpnet
from benchmarks import page, records
from benchmarks.problems import NOISE, three_ridges
from benchmarks.trials import rmse, try_estimator, try_ppr

MODELS = ["pursuit5", "ppr5"]
TEST_ROWS = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument(
        "--models", nargs="*", choices=MODELS, default=MODELS, help="others keep their last result"
    )


def run(args: argparse.Namespace) -> str:
    folder = args.results / "large"
    for name in args.models:
        key = {"rows": args.rows, "model": name}
        records.measure(folder, key, partial(_measure, name, args.rows))
    found = {r["model"]: r for r in records.read_all(folder) if r["rows"] == args.rows}
    ours, theirs = (found.get(name, {}) for name in MODELS)
    speed = theirs.get("fit_s", nan) / ours.get("fit_s", nan)
    error = ours.get("error", nan) / theirs.get("error", nan)
    rows = [
        [name, r.get("problem") or r["fit_s"], r.get("predict_s"), f"{r.get('error', nan):.4f}"]
        for name, r in found.items()
    ]
    return "\n\n".join(
        [
            f"{args.rows:,} training rows and {TEST_ROWS:,} test rows. "
            f"The noise alone gives an RMSE of {NOISE}.",
            page.table(["Model", "Fit (s)", "Predict (s)", "Test RMSE"], rows),
            page.targets(
                [
                    page.at_least("Fit, times faster than ppr", speed, 100),
                    page.at_most("Test RMSE over ppr's", error, 1),
                ]
            ),
        ]
    )


def _measure(name: str, rows: int) -> records.Record:
    X, y = three_ridges(rows)
    X_test, y_test = three_ridges(TEST_ROWS, seed=1)
    if name == "ppr5":
        trial = try_ppr(X, y, X_test, terms=5, max_terms=5)
    else:
        model = gvpnet.ProjectionPursuitRegressor(n_terms=5, n_jobs=1)
        model.fit(X, y)  # At full size, because large tables have kernels of their own to compile.
        trial = try_estimator(model, X, y, X_test)
    error = rmse(trial.on_test, y_test)
    return {"error": error, "fit_s": trial.fit_s, "predict_s": trial.predict_s}
