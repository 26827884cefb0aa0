"""Peak memory against table size, start-up time, and two threads against one."""

import argparse
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from math import inf, nan
from pathlib import Path
from typing import Any

import numpy as np

import gvpnet
from benchmarks import page, records
from benchmarks.problems import three_ridges
from gvpnet.kernels.threads import map_threads

ESTIMATORS = ["GVPRegressor", "ProjectionPursuitRegressor", "ParallelGVPRegressor"]
INPUTS = 20
_THREAD_REPEATS, _PREDICT_REPEATS = 10, 2
_SPEED_UP = 1.7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--thread-rows", nargs="+", type=int, help="by default, as --rows")


def run(args: argparse.Namespace) -> str:
    measure = partial(records.measure, args.results / "footprint")
    memory, threads = [], []
    for name in ESTIMATORS:
        for rows in args.rows:
            key = {"what": "memory", "model": name, "rows": rows}
            memory.append(measure(key, partial(_apart, _memory, name, rows)))
    for name, rows in product(ESTIMATORS[1:], args.thread_rows or args.rows):
        key = {"what": "threads", "model": name, "rows": rows}
        threads.append(measure(key, partial(_apart, _threads, name, rows)))
    start = measure({"what": "help"}, _help_time)
    first = measure({"what": "first"}, _first_run)

    shares = [r["peak_mb"] / _allowance(r["rows"]) for r in memory if "problem" not in r]
    worst = max(shares) if len(shares) == len(memory) else nan
    targets = [
        page.at_most("Peak memory over its allowance, worst case", worst, 1),
        page.at_most("gvpnet --help, median of 7 (s on the clock)", start.get("wall_s", nan), 0.5),
        page.at_most("A first fit, with compilation (s)", first.get("fit_s", nan), 30),
        page.at_most("A later predict, median of 5 (s)", first.get("predict_s", nan), 1.5),
    ]
    for name, work in product(ESTIMATORS[1:], ["fit", "predict"]):
        largest = max((r for r in threads if r["model"] == name), key=lambda r: r["rows"])
        figure = f"Two threads: {name}'s {work}, largest table"
        targets.append(page.at_least(figure, _speed_up(largest, work), _SPEED_UP))
    return "\n\n".join([page.targets(targets), _memory_table(memory), _threads_table(threads)])


def _table_mb(rows: int) -> float:
    return rows * (INPUTS + 1) * 8 / 1e6


def _allowance(rows: int) -> float:
    return 3 * _table_mb(rows) + 500


def _memory_table(runs: list[records.Record]) -> str:
    header = ["Estimator", "Rows", "Table (MB)", "Allowance (MB)", "Peak (MB)", "Fit (s)"]
    rows = []
    for r in runs:
        sizes = [_table_mb(r["rows"]), _allowance(r["rows"]), r.get("problem") or r["peak_mb"]]
        rows.append([r["model"], r["rows"], *sizes, r.get("fit_s")])
    return page.table(header, rows)


def _speed_up(run: records.Record, work: str) -> float:
    return run.get(f"{work}_1_s", nan) / run.get(f"{work}_2_s", nan)


def _threads_table(runs: list[records.Record]) -> str:
    header = ["Estimator", "Rows", "Fit on one thread (s on the clock)", "Two threads: fit"]
    header += ["Predict", "Bare matrix products"]
    rows = []
    for r in runs:
        speed_ups = [_speed_up(r, work) for work in ("fit", "predict", "bare")]
        rows.append([r["model"], r["rows"], r.get("problem") or r["fit_1_s"], *speed_ups])
    return page.table(header, rows)


def _apart(work: Callable[[str, int], records.Record], name: str, rows: int) -> records.Record:
    """Run ``work`` in a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, name, rows).result()


def _estimator(name: str, n_jobs: int) -> Any:
    warnings.simplefilter("ignore")
    model = getattr(gvpnet, name)()
    return model.set_params(n_jobs=n_jobs) if "n_jobs" in model.get_params() else model


def _memory(name: str, rows: int) -> records.Record:
    X, y = three_ridges(rows, INPUTS)
    model = _estimator(name, n_jobs=1)
    fit_s = timeit.timeit(lambda: model.fit(X, y), timer=time.process_time, number=1)
    model.predict(X)
    unit = 1 if sys.platform == "darwin" else 1024  # getrusage counts bytes there, else KiB.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return {"peak_mb": peak / 1e6, "fit_s": fit_s}


def _threads(name: str, rows: int) -> records.Record:
    X, y = three_ridges(rows, INPUTS)
    model = _estimator(name, n_jobs=2).fit(X, y).model_  # This compiles, too.
    matrix = np.ones((500, 500))
    works: dict[str, Callable[[], object]] = {}
    for n in 1, 2:
        works[f"fit_{n}_s"] = partial(_estimator(name, n).fit, X, y)
        works[f"predict_{n}_s"] = partial(model.predict, X, n_jobs=n)
        works[f"bare_{n}_s"] = partial(map_threads, lambda _: matrix @ matrix, range(200), n)
    # In turn, so that a busy spell on the machine falls on all alike.
    best = dict.fromkeys(works, inf)
    for _, (key, work) in product(range(_THREAD_REPEATS), works.items()):
        repeats = _PREDICT_REPEATS if key.startswith("predict") else 1  # These are brief.
        best[key] = min(best[key], *timeit.repeat(work, number=1, repeat=repeats))
    return best


def _command_time(*arguments: str, repeats: int = 1, **where: Any) -> float:
    command = [str(Path(sysconfig.get_path("scripts"), "gvpnet")), *arguments]
    ask = partial(subprocess.run, command, capture_output=True, check=True, **where)
    return statistics.median(timeit.repeat(ask, number=1, repeat=repeats))


def _help_time() -> records.Record:
    return {"wall_s": _command_time("--help", repeats=7)}


def _first_run() -> records.Record:
    """The demo's commands, starting with no compiled kernel."""
    example = Path(__file__).parent.parent / "examples" / "borehole.py"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, example, folder], check=True, capture_output=True)
        timed = partial(_command_time, cwd=folder, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        return {
            "fit_s": timed("fit", "borehole.csv", "--target", "flow", "--out", "model.gvp"),
            "predict_s": timed("predict", "model.gvp", "new.csv", repeats=5),
        }
