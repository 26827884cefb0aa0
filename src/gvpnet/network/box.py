"""The box that the training rows span."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.evaluate import column_range
from gvpnet.kernels.threads import map_threads, row_chunks

_FAR = 1e4


@dataclass(frozen=True, eq=False)
class Box:
    """Each column's training range, and the point from which projections are measured."""

    lower: Floats
    upper: Floats
    origin: Floats
    """0, except in columns so far from zero that a projection would round their spread away."""

    @classmethod
    def around(cls, X: Floats, n_jobs: int | None = 1) -> "Box":
        """Measure a finite matrix of at least one row."""
        parts = map_threads(lambda cut: column_range(X[cut]), row_chunks(len(X), 65_536), n_jobs)
        lower, upper = np.min(parts, axis=(0, 1)), np.max(parts, axis=(0, 1))
        far = np.abs(lower) / (2 * _FAR) > upper / 2 - lower / 2  # The whole range may overflow.
        # Adding 0 turns -0 into 0, which would otherwise depend on the rows' order.
        return cls(lower + 0.0, upper + 0.0, np.where(far, lower, 0.0))
