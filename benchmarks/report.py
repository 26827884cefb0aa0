"""The time and size of a report on a large table."""

import argparse
import time
from functools import partial

from benchmarks import page, records
from benchmarks.problems import three_ridges

_METHODS = {
    "gvp": "GVPRegressor",
    "pursuit": "ProjectionPursuitRegressor",
    "parallel": "ParallelGVPRegressor",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--inputs", type=int, default=10)
    parser.add_argument("--method", choices=list(_METHODS), default="parallel")


def run(args: argparse.Namespace) -> str:
    key = {"rows": args.rows, "inputs": args.inputs, "method": args.method}
    found = records.measure(args.results / "report", key, partial(_measure, args))
    if "problem" in found:
        raise SystemExit(1)
    targets = [
        page.at_most("Report on the training rows (s)", found["training_s"], 10),
        page.at_most("Report on as many new rows (s)", found["new_s"], 10),
        page.at_most("The larger file (MB)", found["bytes"] / 1e6, 3),
    ]
    return (
        f"`{_METHODS[args.method]}` on {args.rows:,} rows by {args.inputs} inputs. The first time "
        f"includes importing the report's libraries.\n\n{page.targets(targets)}"
    )


def _measure(args: argparse.Namespace) -> records.Record:
    import gvpnet

    tables = {"training": three_ridges(args.rows, args.inputs)}
    tables["new"] = three_ridges(args.rows, args.inputs, seed=1)
    model = getattr(gvpnet, _METHODS[args.method])().fit(*tables["training"])
    found, sizes = {}, []
    for name, table in tables.items():
        start = time.perf_counter()
        sizes.append(len(gvpnet.report.model_report(model, *table).html.encode()))
        found[f"{name}_s"] = time.perf_counter() - start
    return found | {"bytes": max(sizes)}
