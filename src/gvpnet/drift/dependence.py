"""How far each numeric column lies from what the others suggest.

A regression fits its own rows too well, so they would differ from any new rows. A hash of each
row's content therefore sends it to one of two halves, and each half is read through the
regression on the other. Reference rows and new rows then pass through one and the same function.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.drift.batch import Batch
from gvpnet.kernels.hashing import row_hashes

MOST_COLUMNS = 200
_RIDGE = 1e-3
_SEED = 0xD21F7


@dataclass(frozen=True, eq=False)
class Dependence:
    names: tuple[str, ...]
    fills: Floats
    """Shape (columns,): what stands in for a gap. NaN, to skip the row, if gaps were unknown."""
    scales: Floats
    """Shape (columns,)."""
    centres: Floats
    """Shape (2, columns)."""
    precisions: Floats
    """Shape (2, columns, columns): inverse covariances of the scaled columns."""

    @classmethod
    def fit(cls, batch: Batch, numeric: list[str]) -> Self | None:
        """Return None if fewer than two columns vary, or the rows are too few for them."""
        names = [name for name in numeric if _varies(batch.columns[name])][:MOST_COLUMNS]
        if len(names) < 2:
            return None
        values = batch.matrix(names)
        known = np.isfinite(values)
        means = np.mean(values, axis=0, where=known)
        values = np.where(known, values, means)
        peaks = np.abs(values - means).max(axis=0)
        scales = peaks * ((values - means) / peaks).std(axis=0)
        second = _in_second_half(values)
        halves = values[second], values[~second]
        if min(map(len, halves)) < len(names) + 10 or not np.isfinite(scales).all():
            return None
        ridge = _RIDGE * np.eye(len(names))
        return cls(
            tuple(names),
            np.where(known.all(axis=0), np.nan, means),
            scales,
            np.array([half.mean(axis=0) for half in halves]),
            np.array([np.linalg.inv(np.cov(((h - means) / scales).T) + ridge) for h in halves]),
        )

    def read(self, batch: Batch) -> list[Floats]:
        """Return each column's residual in its own units, then the Mahalanobis distance."""
        values = batch.matrix(self.names)
        values = np.ascontiguousarray(np.where(np.isfinite(values), values, self.fills))
        second = _in_second_half(values)
        views = np.empty((batch.rows, len(self.names) + 1))
        for rows, centre, precision in zip(
            (~second, second), self.centres, self.precisions, strict=True
        ):
            scaled = (values[rows] - centre) / self.scales
            pulls = scaled @ precision
            views[rows, :-1] = pulls * (self.scales / precision.diagonal())
            views[rows, -1] = np.sqrt(np.einsum("ij,ij->i", pulls, scaled))
        return list(views.T)


def _varies(column: Floats) -> bool:
    finite = column[np.isfinite(column)]
    return len(finite) > 0 and bool(finite.min() < finite.max())


def _in_second_half(values: Floats) -> Bools:
    return row_hashes(np.ascontiguousarray(values), _SEED) >= np.uint64(1 << 63)
