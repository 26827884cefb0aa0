"""Conformal prediction intervals, from held-out errors divided by their expected size."""

import math
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model.columns import Columns
from gvpnet.model.features import Column
from gvpnet.network import Network, without_spikes

_LEVELS_TRIED = 32


@dataclass(frozen=True, eq=False)
class Intervals:
    """What a regression model knows of the size of its errors."""

    scale: Network
    """The log of each output's typical error. It reads the features, and then the predictions."""
    scores: Floats
    """Shape (calibration rows, outputs): each absolute error over a scale fitted without it."""
    widens: bool = False
    """Whether to allow for unseen levels. A model that was saved without this keeps its answers."""
    between: Network | None = None
    """Each term is the standard error that one input adds between its few levels."""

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

    def reach_between(self, rows: Floats, coverage: float, n_jobs: int | None) -> Floats | float:
        """How far off each row may be for lying between levels: shape (rows[, outputs])."""
        if self.between is None:
            return 0.0
        errors = self.between.contributions(rows, n_jobs)
        return normal_multiple(coverage) * np.hypot.reduce(errors, axis=1, initial=0.0)

    def around(
        self,
        predictions: Floats,
        rows: Floats,
        multiples: Floats,
        extra: Floats | float,
        n_jobs: int | None,
    ) -> Floats:
        """Return the lower and upper ends for encoded rows: shape (rows[, outputs], 2).

        ``extra`` is how far each must reach for an error that is independent of the usual one.
        """
        logs = self.scale.predict(np.column_stack([rows, predictions]), n_jobs)
        reach = np.hypot(multiples * np.exp(logs), extra)
        return np.stack([predictions - reach, predictions + reach], axis=-1)


def normal_multiple(coverage: float) -> float:
    return -NormalDist().inv_cdf((1 - coverage) / 2)


def unseen_level_reach(
    network: Network, columns: Columns, rows: Floats, coverage: float, n_jobs: int | None
) -> Floats:
    """How far off each row may be for its unseen levels alone: shape (rows[, outputs]).

    Such a level is taken as one more draw from where the known levels came from.
    """
    reach = np.zeros((len(rows), network.n_outputs))
    for features in columns.categories:
        column = columns.entries[columns.features[features[0]].column]
        count, marks = len(column.levels), rows[:, features[-1 if column.coded else 0]]
        if (unseen := marks < 0 if column.coded else (marks > 0) & (marks < 1)).any():
            from scipy.special import stdtrit  # Slow to load, and seldom needed.

            multiple = stdtrit(count - 1, (1 + coverage) / 2) * math.sqrt((count + 1) / (count - 1))
            spread = _over_levels(without_spikes(network), column, features, rows[unseen], n_jobs)
            reach[unseen] = np.hypot(reach[unseen], multiple * spread)
    return reach[:, 0] if network.n_outputs == 1 else reach


def _over_levels(
    network: Network, column: Column, features: tuple[int, ...], rows: Floats, n_jobs: int | None
) -> Floats:
    """The root mean square change in each prediction as its row takes each known level."""
    count, trials = len(column.levels), rows.copy()
    codes = np.linspace(0, count - 1, min(count, _LEVELS_TRIED)).round()
    usual, total = network.predict(rows, n_jobs), np.zeros((len(rows), network.n_outputs))
    for level in np.transpose(column.of_codes(codes)):
        trials[:, features] = level
        total = np.hypot(total, (network.predict(trials, n_jobs) - usual).reshape(total.shape))
    return total / math.sqrt(len(codes))
