"""Run a benchmark suite, and rewrite its section of the benchmark page.

A suite is a module with ``add_arguments(parser)`` and ``run(args)``, which returns its section as
Markdown. Its docstring is its help. To add one, write the module and list it in ``SUITES``.
"""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from benchmarks import page, records

# Each suite, and whether it takes a folder of tables.
SUITES = {
    "tables": True,
    "surrogates": False,
    "cases": False,
    "levels": False,
    "interactions": False,
    "sparse": False,
    "large": False,
    "gvp": False,
    "theory": False,
    "linear": False,
    "drift": True,
    "export": False,
    "optimize": False,
    "report": False,
    "footprint": False,
    "size": False,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Measure gvpnet beside its peers."
    )
    commands = parser.add_subparsers(dest="suite", required=True)
    for name in [*SUITES, "all"]:
        suite = importlib.import_module(f"benchmarks.{name}") if name in SUITES else None
        about = suite.__doc__ if suite else "Every suite, with its default settings."
        command = commands.add_parser(name, help=about, description=about)
        if SUITES.get(name, True):
            command.add_argument("folder", type=Path, help="CSV files, each with its target last")
        if suite:
            suite.add_arguments(command)
            command.set_defaults(run=suite.run)
        command.add_argument("--page", type=Path, default=page.PATH, help="the page to rewrite")
        command.add_argument("--results", type=Path, default=records.FOLDER, help="for raw results")
    return parser


def run_all(args: argparse.Namespace) -> int:
    """Give each suite its own process, so that none inherits another's memory or failure."""
    failed = False
    for name, takes_folder in SUITES.items():
        command = [sys.executable, "-m", "benchmarks", name]
        command += [args.folder] if takes_folder else []
        command += ["--page", args.page, "--results", args.results]
        failed |= subprocess.run(command).returncode != 0
    return int(failed)


def main() -> int:
    # The libraries read these as they load, so this comes before any suite is imported.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    args = build_parser().parse_args()
    if args.suite == "all":
        return run_all(args)
    figures = args.run(args)
    print(figures)
    command = f"python -m benchmarks {args.suite}" + (" FOLDER" if SUITES[args.suite] else "")
    page.rewrite_section(args.page, args.suite, f"{figures}\n\n{page.provenance(command)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
