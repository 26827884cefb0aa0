"""Threads whose results do not depend on how many there are."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def thread_count(n_jobs: int | None) -> int:
    """Read ``n_jobs``: None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def map_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None
) -> list[_Result]:
    """Apply ``work`` to each item, and return the results in the items' order."""
    items = list(items)
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def row_chunks(rows: int, size: int = 16_384) -> list[slice]:
    """Cut rows at fixed boundaries, so that sums over chunks ignore the thread count."""
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
