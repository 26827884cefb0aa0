"""The time to a proven optimum of a 12-term pursuit model."""

import argparse
import time
from functools import partial

from benchmarks import page, records
from benchmarks.problems import three_ridges
from gvpnet import ProjectionPursuitRegressor
from gvpnet.optimize import maximize, minimize


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--inputs", type=int, default=8)


def run(args: argparse.Namespace) -> str:
    key = {"rows": args.rows, "inputs": args.inputs}
    found = records.measure(args.results / "optimize", key, partial(_measure, args))
    if "problem" in found:
        raise SystemExit(1)
    targets = []
    for goal in "minimum", "maximum":
        targets.append(page.at_most(f"Time to the {goal} (s)", found[f"{goal}_s"], 10))
        targets.append(page.at_most(f"Gap at the {goal}", found[f"{goal}_gap"], 1e-4))
    return (
        f"{found['terms']} terms with {found['knots']:,} knots in all, fitted to {args.rows:,} "
        f"rows of three ridges in {args.inputs} inputs, over the training box.\n\n"
        + page.targets(targets)
    )


def _measure(args: argparse.Namespace) -> records.Record:
    X, y = three_ridges(args.rows, args.inputs)
    model = ProjectionPursuitRegressor(n_terms=12).fit(X, y)
    model.gradient(X[:1])  # Compiles.
    terms = model.network_.terms
    found: records.Record = {"terms": len(terms), "knots": sum(len(t.knots) for t in terms)}
    for goal, solve in ("minimum", minimize), ("maximum", maximize):
        start = time.perf_counter()
        gap = solve(model).gap
        found |= {f"{goal}_s": time.perf_counter() - start, f"{goal}_gap": gap}
    return found
