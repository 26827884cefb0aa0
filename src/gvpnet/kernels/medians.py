"""Exact medians of a long table's columns in one pass, after Floyd and Rivest.

A sample brackets each median. The pass counts the values outside the bracket and keeps the rest.
"""

from functools import partial

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import frozen, kernel
from gvpnet.kernels.threads import map_threads, thread_count

_SAMPLE_ROWS = 20_000
_BRACKET = (0.486, 0.514)
"""Four standard errors of the sample's median on each side."""
_MOST_KEPT = 0.05


def bracketed_medians(matrix: Floats, n_jobs: int | None = 1) -> Floats:
    """Each column's lower median, or NaN where this shortcut does not apply.

    It does not if a value is not finite, if many tie with the median, or if the bracket misses.
    """
    rows, columns = matrix.shape
    sample = matrix[np.random.default_rng(0).integers(rows, size=_SAMPLE_ROWS)]
    groups = np.array_split(np.arange(columns), min(thread_count(n_jobs), columns))
    return np.concatenate(map_threads(partial(_of_columns, matrix, sample), groups, n_jobs))


def _of_columns(matrix: Floats, sample: Floats, columns: Ints) -> Floats:
    bracket = [int(share * _SAMPLE_ROWS) for share in _BRACKET]
    lower, upper = np.ascontiguousarray(np.partition(sample.T[columns], bracket).T[bracket])
    kept = np.empty((len(columns), int(_MOST_KEPT * len(matrix)) + 1))
    below, not_finite, counts = np.zeros((3, len(columns)), dtype=np.int64)
    _split(frozen(matrix), columns[0], lower, upper, below, not_finite, counts, kept)
    ranks = (len(matrix) - 1) // 2 - below
    found = (not_finite == 0) & (ranks >= 0) & (ranks < counts)
    medians = np.full(len(columns), np.nan)
    for column in np.flatnonzero(found & (counts < kept.shape[1])):
        medians[column] = np.partition(kept[column, : counts[column]], ranks[column])[ranks[column]]
    return medians


@kernel
def _split(
    matrix: Floats,
    first: int,
    lower: Floats,
    upper: Floats,
    below: Ints,
    not_finite: Ints,
    counts: Ints,
    kept: Floats,
) -> None:
    last = kept.shape[1] - 1
    for row in range(len(matrix)):
        values = matrix[row, first:]
        for column in range(len(kept)):
            value = values[column]
            under = value < lower[column]
            below[column] += under
            if (value <= upper[column]) != under:  # One rare branch, and not two even ones.
                kept[column, min(counts[column], last)] = value
                counts[column] += 1
            if value - value != 0.0:
                not_finite[column] += 1
