"""Threads whose results do not depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import call, iadd
from threading import Event
from typing import Any, TypeVar

from gvpnet.kernels.team import teamwork

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Total = TypeVar("_Total")

_WORTH_THREADS = 10_000


def thread_count(n_jobs: int | None) -> int:
    """Read ``n_jobs``: None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def threads_for(rows: int, n_jobs: int | None) -> int | None:
    """The threads for items that each sort or read a column. Short ones only contest the GIL."""
    return n_jobs if rows >= _WORTH_THREADS else 1


def map_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None
) -> list[_Result]:
    """Apply ``work`` to each item, and return the results in the items' order."""
    return _gathered(list, work, list(items), n_jobs)


def sum_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None
) -> _Result:
    """Add up ``work`` over one or more items, in their order and into the first one's result."""
    return _gathered(partial(reduce, iadd), work, list(items), n_jobs)


def call_threads(jobs: Iterable[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """Run unlike jobs side by side. Put the longest first."""
    return map_threads(call, jobs, n_jobs)


def take_turns(chains: Iterable[Iterable[Callable[[], Any]]], n_jobs: int | None) -> None:
    """Run each chain's jobs in order. The chains rotate, so five keep two threads equally busy."""
    waiting, stopped = deque(map(iter, chains)), Event()

    def serve(_: int) -> None:
        try:
            while not stopped.is_set():
                try:
                    chain = waiting.popleft()
                except IndexError:
                    return
                if job := next(chain, None):
                    job()
                    waiting.append(chain)
        except BaseException:
            stopped.set()
            raise

    try:
        map_threads(serve, range(min(thread_count(n_jobs), len(waiting))), n_jobs)
    finally:
        stopped.set()


def _gathered(
    gather: Callable[[Iterator[_Result]], _Total],
    work: Callable[[_Item], _Result],
    items: list[_Item],
    n_jobs: int | None,
) -> _Total:
    if len(items) <= 1 or (threads := thread_count(n_jobs)) == 1:
        return gather(map(work, items))
    with teamwork(threads) as team:
        return gather(team.results(work, items))


def row_chunks(rows: int, size: int = 16_384, first: int = 0) -> list[slice]:
    """Cut rows at fixed boundaries, so that sums over chunks ignore the thread count."""
    return [slice(start, min(start + size, rows)) for start in range(first, rows, size)]
