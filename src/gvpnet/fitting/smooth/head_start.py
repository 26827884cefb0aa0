"""Lets a search begin on a long table's leading rows, while idle threads ready the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import inf

from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import RunOptions, Sample, Task
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.kernels.hashing import row_hashes
from gvpnet.kernels.team import ahead

LONG_TABLE = 50_000
_LEADING_ROWS = 40_000
"""Enough for one fold, and for the rows that an abridged problem readies."""


class Shuffled:
    """A table's distinct rows, of which only the leading ones may be in order yet."""

    def __init__(self, sample: Sample, options: RunOptions, task: Task, worth: float = inf) -> None:
        hashes = row_hashes(sample.inputs, options.seed, options.n_jobs)
        ordered = partial(DistinctRows.by_hashes, sample, hashes, options.seed, task)
        self.whole = cache(lambda: ordered().discounted(worth))
        long = len(hashes) > LONG_TABLE and sample.cases is None
        leading = long and DistinctRows.leading(sample, hashes, _LEADING_ROWS)
        self.leading = leading or self.whole()
        self.is_long = bool(leading) or len(self.leading) > LONG_TABLE


def readying(problem: Problem, table: Shuffled) -> Callable[[], Problem]:
    """Begin to standardise every row. Return what fetches the problem that holds them all."""

    def ready() -> Problem:
        whole = replace(problem, table=table.whole(), abridged=False)
        _ = whole.parts
        return whole

    return ahead(ready)
