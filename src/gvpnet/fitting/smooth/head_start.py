"""Lets a search begin on a long table's leading rows, while idle threads ready the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from gvpnet._types import Ints
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import RunOptions, Sample, Task
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.hashing import row_hashes
from gvpnet.kernels.team import ahead
from gvpnet.kernels.threads import map_threads

LONG_TABLE = 50_000
_LEADING_ROWS = 40_000
"""Enough for one fold, and for the rows that an abridged problem readies."""


class Shuffled:
    """A table's distinct rows, of which only the leading ones may be in order yet."""

    def __init__(self, sample: Sample, options: RunOptions, task: Task) -> None:
        hashes = row_hashes(sample.inputs, options.seed, options.n_jobs)
        self.whole = cache(partial(DistinctRows.by_hashes, sample, hashes, options.seed, task))
        leading = len(hashes) > LONG_TABLE and DistinctRows.leading(sample, hashes, _LEADING_ROWS)
        self.leading = leading or self.whole()
        self.is_long = bool(leading) or len(self.leading) > LONG_TABLE


def readying(problem: Problem, table: Shuffled) -> Callable[[Problem], Rows]:
    """Begin to standardise every row. Return what fetches them, as a problem reads them.

    That problem may ignore some inputs of the first, which only an early start spends time on.
    """

    def ready() -> tuple[Problem, Rows]:
        whole = table.whole()
        wanted = replace(problem, table=whole, abridged=False)
        return wanted, wanted.everything()

    def fetch(narrower: Problem) -> Rows:
        nonlocal problem
        problem = narrower
        readied, rows = pending()
        unread = np.setdiff1d(readied.frame.columns, narrower.frame.columns)
        if len(unread):
            places = np.searchsorted(readied.frame.columns, unread)
            kept = np.delete(np.arange(len(readied.frame.form.signs)), places)
            rows = Rows.of(map_threads(partial(_narrowed, kept), rows, rows.n_jobs), rows.n_jobs)
        return narrower.with_source(rows)

    pending = ahead(ready)
    return fetch


def _narrowed(kept: Ints, chunk: Chunk) -> Chunk:
    """In place, since a copy could be nearly as large as the table."""
    chunk.features[: len(kept)] = chunk.features[kept]
    return replace(chunk, features=chunk.features[: len(kept)])
