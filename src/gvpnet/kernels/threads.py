"""Threads whose results do not depend on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import reduce
from itertools import count
from operator import call
from threading import Semaphore
from typing import Any, TypeVar

import numpy as np

from gvpnet._types import Floats

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_idle_threads: ContextVar[Semaphore] = ContextVar("idle_threads")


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
    return list(_results(work, list(items), n_jobs))


def sum_threads(
    work: Callable[[_Item], Floats], items: Iterable[_Item], n_jobs: int | None
) -> Floats:
    """Add up ``work`` over one or more items, in their order."""
    return reduce(np.add, _results(work, list(items), n_jobs))


def call_threads(jobs: Iterable[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """Run unlike jobs side by side. Put the longest first."""
    return map_threads(call, jobs, n_jobs)


def _results(
    work: Callable[[_Item], _Result], items: list[_Item], n_jobs: int | None
) -> Iterator[_Result]:
    """A call from within ``work`` gets only the threads that the outermost call leaves idle."""
    threads = thread_count(n_jobs)
    if min(threads, len(items)) <= 1:
        yield from map(work, items)
        return
    idle = _idle_threads.get(None) or Semaphore(threads - 1)
    helpers = sum(idle.acquire(blocking=False) for _ in range(min(threads, len(items)) - 1))
    if not helpers:
        yield from map(work, items)
        return
    unfinished = count(len(items) - 1, -1)

    def run(item: _Item) -> _Result:
        result = work(item)
        if 0 < next(unfinished) <= helpers:
            idle.release()
        return result

    pool = ThreadPoolExecutor(helpers + 1, initializer=_idle_threads.set, initargs=(idle,))
    try:
        yield from pool.map(run, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def row_chunks(rows: int, size: int = 16_384) -> list[slice]:
    """Cut rows at fixed boundaries, so that sums over chunks ignore the thread count."""
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
