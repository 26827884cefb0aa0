"""Conformal prediction intervals, from held-out errors divided by their expected size."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network import Network


@dataclass(frozen=True, eq=False)
class Intervals:
    """What a regression model knows of the size of its errors."""

    scale: Network
    """The log of each output's typical error. It reads the features, and then the predictions."""
    scores: Floats
    """Shape (calibration rows, outputs): each absolute error over a scale fitted without it."""

    def multiples(self, weights: Floats, coverage: float) -> Floats:
        """For each output, how many scales an interval reaches to either side."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise InputError(
                f"coverage must lie between 0 and 1, such as 0.9 for 90%; got {coverage!r}."
            )
        rows = len(weights)
        needed = max(1, math.ceil(coverage / (1 - coverage) - 1e-9))
        if rows < needed:
            lower = f", or ask for at most {1000 * rows // (rows + 1) / 1000:g}" if rows else ""
            raise InputError(
                f"Too few rows for a coverage of {coverage:g}: that needs {needed:,} distinct "
                f"held-out rows, and the model has {rows:,}. Fit on more rows{lower}."
            )
        ranked = np.argsort(self.scores, axis=0, kind="stable")
        # The new row counts as one more of mean weight, whose score may be the largest.
        shares = np.cumsum(weights[ranked], axis=0) / (weights.sum() + weights.mean())
        ranks = np.minimum((shares < coverage - 1e-12).sum(axis=0), rows - 1)
        outputs = np.arange(self.scores.shape[1])
        return self.scores[ranked[ranks, outputs], outputs]

    def around(
        self, predictions: Floats, rows: Floats, multiples: Floats, n_jobs: int | None
    ) -> Floats:
        """Return the lower and upper ends for encoded rows: shape (rows[, outputs], 2)."""
        logs = self.scale.predict(np.column_stack([rows, predictions]), n_jobs)
        reach = multiples * np.exp(logs)
        return np.stack([predictions - reach, predictions + reach], axis=-1)
