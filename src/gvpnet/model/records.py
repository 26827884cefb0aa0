"""What a model remembers of its training rows, and of its error on rows that it did not see."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from gvpnet._types import Floats
from gvpnet.model.classes import log_loss_and_accuracy


def root_mean_square(values: Floats, weights: Floats) -> Floats:
    """Reduce along the first axis, without overflow or underflow. NaN if there are no rows."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    peak = np.abs(values).max(axis=0)
    squares = np.square(values / np.where(peak > 0, peak, 1.0))
    return peak * np.sqrt(np.einsum("i,i...->...", weights / weights.sum(), squares))


class _Record:
    """Makes a record's arrays read-only."""

    def __post_init__(self) -> None:
        for field in fields(self):  # type: ignore[arg-type]
            if isinstance(value := getattr(self, field.name), np.ndarray):
                value = np.array(value, dtype=np.float64, order="C")
                value.flags.writeable = False
                object.__setattr__(self, field.name, value)


@dataclass(frozen=True, eq=False)
class Training(_Record):
    """Weighted statistics of the training rows, in the user's units."""

    rows: int
    """How many rows had a positive weight."""
    sampled_rows: int
    """How many of them the statistics come from: all, unless the table is large."""
    rmse: Floats
    """Shape (outputs,). For classes, of the probabilities against targets of 0 or 1."""
    target_spread: Floats
    """Shape (outputs,): each target's standard deviation."""
    input_means: Floats
    """Shape (features,)."""
    input_spreads: Floats
    """Shape (features,): each feature's standard deviation."""
    term_spreads: Floats
    """Shape (terms, outputs): the standard deviation of each term of ``network.smooth()``."""
    leading_directions: Floats
    """Shape (directions, features): unit vectors on standardised numbers, the strongest first.

    They are the eigenvectors of the mean outer product of the smooth network's gradients.
    Only a parallel network has them: the terms of the others can be read as they are.
    """
    leading_shares: Floats
    """Shape (directions,): the share of the mean squared gradient that lies along each."""
    error_by_terms: Mapping[int, float]
    """Held-out error for each number of smooth terms that was tried."""
    importances: Floats
    """Shape (columns,): each of the user's columns' share of the smooth network's variation."""
    class_scores: Floats
    """The log loss and the accuracy of a classifier. Empty for a regression."""


@dataclass(frozen=True, eq=False)
class Calibration(_Record):
    """Predictions for rows that were left out of the fit that made them. May have no rows.

    Rows are chosen and ordered by a hash of their content. Equal rows appear once, with all the
    weight that was left out. For classes, ``actual`` is 0 or 1 and the predictions are logits.
    """

    actual: Floats
    """Shape (rows, outputs)."""
    predicted: Floats
    """Shape (rows, outputs)."""
    baseline: Floats
    """Shape (rows, outputs): from a linear model on the same folds, or from the class shares."""
    weights: Floats
    """Shape (rows,)."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def rmse(self) -> Floats:
        """The model's error for each output. NaN if there are no rows."""
        return root_mean_square(self.predicted - self.actual, self.weights)

    @property
    def baseline_rmse(self) -> Floats:
        """The linear model's error for each output. NaN if there are no rows."""
        return root_mean_square(self.baseline - self.actual, self.weights)

    @property
    def class_scores(self) -> Floats:
        """A classifier's log loss and accuracy. Needs at least one row."""
        return log_loss_and_accuracy(self.predicted, self.actual, self.weights)

    @property
    def baseline_class_scores(self) -> Floats:
        """The same for a guess by the classes' shares."""
        return log_loss_and_accuracy(self.baseline, self.actual, self.weights)
