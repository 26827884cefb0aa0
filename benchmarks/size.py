"""Time and peak memory of a streamed fit as the rows grow, and on two capped Dask workers."""

import argparse
import contextlib
import io
import multiprocessing
import os
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import nan
from pathlib import Path

import gvpnet
from benchmarks import page, records
from benchmarks.problems import NOISE, three_ridges
from benchmarks.trials import rmse

INPUTS = 20
WORKER_MB = 1500
_BLOCK_ROWS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", nargs="+", type=int, default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--cluster-rows", type=int, default=20_000_000)


def run(args: argparse.Namespace) -> str:
    found = [
        records.measure(
            args.results / "size", {"rows": rows, "workers": workers}, partial(_case, rows, workers)
        )
        for rows, workers in [*((rows, 0) for rows in args.rows), (args.cluster_rows, 2)]
    ]
    table = [
        [
            f"{r['rows']:,}",
            f"{r['workers']} workers" if r["workers"] else "one process",
            r.get("problem") or r["fit_s"],
            r.get("peak_mb"),
            r.get("worker_mb"),
            f"{r.get('error', nan):.4f}",
        ]
        for r in found
    ]
    small, large, cluster = found[max(0, len(found) - 3)], found[-2], found[-1]

    def growth(figure: str) -> float:
        return large.get(figure, nan) / small.get(figure, nan) * small["rows"] / large["rows"]

    heads = ["Rows", "Where", "Fit (s)", "Driver's peak (MB)", "Worker's peak (MB)", "Test RMSE"]
    targets = [
        page.at_most("Time per row, largest table over the one before", growth("fit_s"), 1.2),
        page.at_most("Memory per row, likewise", growth("peak_mb"), 1),
        page.at_most("A worker's peak (MB)", cluster.get("worker_mb", nan), WORKER_MB),
        page.at_most("Workers restarted", cluster.get("restarts", nan), 0),
    ]
    noise = f"The noise alone gives an RMSE of {NOISE}."
    return "\n\n".join([noise, page.table(heads, table), page.targets(targets)])


def _case(rows: int, workers: int) -> records.Record:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "table.parquet"
        _write(data, rows)
        if not workers:
            return _apart(data, [])
        from distributed import LocalCluster

        settings = {
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": False},
        }
        with (
            LocalCluster(n_workers=workers, memory_limit=f"{WORKER_MB}MB", **settings) as cluster,
            cluster.get_client() as client,
        ):
            before = set(client.run(os.getpid).values())
            figures = _apart(data, ["--scheduler", cluster.scheduler_address])
            restarts = len(before - set(client.run(os.getpid).values()))
            return figures | {"worker_mb": max(client.run(_peak_mb).values()), "restarts": restarts}


def _write(path: Path, rows: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema((name, pa.float64()) for name in [*(f"x{i}" for i in range(INPUTS)), "y"])
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False) as writer:
        for seed, start in enumerate(range(0, rows, _BLOCK_ROWS), 2):
            X, y = three_ridges(min(_BLOCK_ROWS, rows - start), INPUTS, seed)
            writer.write_table(pa.table([*X.T.copy(), y], schema=schema))


def _apart(data: Path, flags: list[str]) -> records.Record:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_fit, data, flags).result()


def _fit(data: Path, flags: list[str]) -> records.Record:
    from gvpnet.cli import app, options

    options.STREAM_BYTES = 0  # So that every size takes the same path.
    out = data.with_name("model.gvp")
    command = ["fit", str(data), "--target", "y", "--model", "pursuit", "--terms", "5", *flags]
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        if status := app([*command, "--out", str(out)], standalone_mode=False):
            raise RuntimeError(f"gvpnet fit ended with status {status}")
    figures = {"fit_s": time.perf_counter() - start, "peak_mb": _peak_mb()}
    X, y = three_ridges(50_000, INPUTS, seed=1)
    return figures | {"error": rmse(gvpnet.load(out).predict(X), y)}


def _peak_mb() -> float:
    """Linux only. ``getrusage`` would count the peak of the process that started this one."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024 / 1e6
