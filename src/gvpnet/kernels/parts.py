"""A table in parts that are loaded a few at a time, on this machine's threads or by Dask."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

from gvpnet.errors import InputError
from gvpnet.kernels.threads import map_threads, thread_count

_Result = TypeVar("_Result")

_MOST_THREADS = 8
_TASKS_AT_ONCE = 32
_MERGED_AT_ONCE = 4


@dataclass(frozen=True)
class Parts:
    """For the estimators and the monitor, each part is a tuple of X, y and the weights."""

    pieces: Sequence[Any]
    """What ``load`` needs to make each part: a place in a file, or a Dask partition."""
    load: Callable[[Any], Any]
    on_dask: bool = False
    """Whether Dask's current scheduler does the work, which must then be picklable."""
    n_jobs: int | None = None
    name_parts: bool = True
    """Whether errors get their part's number. A file's errors name their own line."""

    @classmethod
    def of(cls, X: Any, y: Any = None, weights: Any = None) -> "Parts | None":
        """Line up Dask collections. Return None for a table in memory."""
        if isinstance(X, Parts):
            return X
        if not is_dask(X):
            return None
        rows = _partitions(X)
        others = _beside(X, y, "y", len(rows)), _beside(X, weights, "sample_weight", len(rows))
        return cls(list(zip(rows, *others, strict=True)), tuple, on_dask=True)

    def map(self, change: Callable[[Any], Any]) -> "Parts":
        """Change each part as it is loaded."""
        return replace(self, load=partial(_compose, change, self.load))

    def each(self, work: Callable[[Any], _Result]) -> Iterator[_Result]:
        """Yield ``work`` of each part in order, holding only a few results at a time."""
        numbered = list(enumerate(self.pieces))
        step = _TASKS_AT_ONCE if self.on_dask else min(thread_count(self.n_jobs), _MOST_THREADS)
        run = self._runner(work)
        for start in range(0, len(numbered), step):
            some = numbered[start : start + step]
            if self.on_dask:
                import dask

                yield from dask.compute(*_tasks(run, some))
            else:
                yield from map_threads(run, some, step)

    def fold(
        self, work: Callable[[Any], _Result], merge: Callable[[_Result, _Result], _Result]
    ) -> _Result:
        """Merge ``work`` of all the parts, in order. With Dask, only the result comes back."""
        if not self.on_dask:
            return reduce(merge, self.each(work))
        import dask

        tasks, join = _tasks(self._runner(work), list(enumerate(self.pieces))), dask.delayed(reduce)
        while len(tasks) > 1:
            starts = range(0, len(tasks), _MERGED_AT_ONCE)
            tasks = [join(merge, tasks[start : start + _MERGED_AT_ONCE]) for start in starts]
        return tasks[0].compute()

    def _runner(self, work: Callable[[Any], _Result]) -> Callable[[tuple[int, Any]], _Result]:
        return partial(_run, work, self.load, self.name_parts)


def is_dask(value: Any) -> bool:
    return "dask.base" in sys.modules and sys.modules["dask.base"].is_dask_collection(value)


def computed(*values: Any) -> list[Any]:
    return [value.compute() if is_dask(value) else value for value in values]


def lazily(answer: Callable[[Any], Any], X: Any) -> Any:
    """Return a Dask array of ``answer``, which gives an array, for each partition of ``X``."""
    import dask
    import dask.array as da
    import numpy as np

    partitions = _partitions(X)
    is_array = isinstance(X, da.Array)
    # Asking about no rows gives the shape and type, and checks the columns at once.
    empty = answer(np.empty((0, *X.shape[1:]), X.dtype) if is_array else X._meta)
    lengths = X.chunks[0] if is_array else [np.nan] * len(partitions)
    shared = dask.delayed(answer, name=f"gvpnet-{dask.base.tokenize(answer)}", traverse=False)
    blocks = [
        da.from_delayed(dask.delayed(_call)(shared, part), (rows, *empty.shape[1:]), empty.dtype)
        for part, rows in zip(partitions, lengths, strict=True)
    ]
    return da.concatenate(blocks)


def _partitions(collection: Any) -> list[Any]:
    # Optimising would join partitions of X and of y in different ways.
    if not hasattr(collection, "chunks"):
        return collection.to_delayed(optimize_graph=False)
    if len(collection.chunks) > 1 and max(collection.numblocks[1:]) > 1:
        collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(collection.to_delayed(optimize_graph=False).ravel())


def _beside(X: Any, column: Any, name: str, count: int) -> list[Any]:
    if column is None or isinstance(column, int | float):
        return [column] * count
    import dask.array as da
    import numpy as np

    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        column = column if is_dask(column) else da.from_array(np.asarray(column))
        if isinstance(column, da.Array) and not np.isnan(column.shape[0]):
            if len(column) != len(X):
                raise InputError(
                    f"X has {len(X):,} rows but {name} has {len(column):,}. Give one for each row."
                )
            column = column.rechunk({0: X.chunks[0]})
    if not is_dask(column) or len(partitions := _partitions(column)) != count:
        raise InputError(
            f"X is a Dask collection of {count:,} partitions, so {name} must be one with the same "
            "partitions. Take both from one Dask frame."
        )
    return partitions


def _tasks(run: Callable[[Any], Any], numbered: list[tuple[int, Any]]) -> list[Any]:
    import dask

    shared = dask.delayed(run, traverse=False)  # One key, so that a model is sent only once.
    return [dask.delayed(_call)(shared, piece) for piece in numbered]


def _call(work: Callable[[Any], Any], value: Any) -> Any:
    return work(value)


def _compose(outer: Callable[[Any], Any], inner: Callable[[Any], Any], value: Any) -> Any:
    return outer(inner(value))


def _run(
    work: Callable[[Any], _Result],
    load: Callable[[Any], Any],
    name_parts: bool,
    numbered: tuple[int, Any],
) -> _Result:
    number, piece = numbered
    try:
        return work(load(piece))
    except InputError as error:
        if not name_parts:
            raise
        raise InputError(f"In partition {number}: {error}") from None
