"""Ways for a batch to differ. Each gives rows and labels, or None if a table does not suit it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass
class Draw:
    """Draws batches from ``pool``, the rows of a standardised table that nothing has seen."""

    X: np.ndarray
    y: np.ndarray
    predicted: np.ndarray
    pool: np.ndarray
    size: int
    rng: np.random.Generator

    @cached_property
    def fine_columns(self) -> list[int]:
        return [j for j, column in enumerate(self.X.T) if len(np.unique(column)) >= 50]

    def rows(self, weights=None):
        chances = None if weights is None else weights[self.pool] / weights[self.pool].sum()
        rows = self.rng.choice(self.pool, self.size, replace=False, p=chances)
        return self.X[rows], self.y[rows]

    def column(self, change, share=1.0, among=None):
        """Apply ``change(values, whole column)`` to a share of one random column."""
        (X, y), j = self.rows(), self.rng.choice(self.fine_columns if among is None else among)
        changed = round(share * self.size)
        X[:changed, j] = change(X[:changed, j], self.X[:, j])
        return X, y

    def tilt(self):
        return self.rows(np.exp(0.15 * self.X[:, self.rng.choice(self.fine_columns)].clip(-3, 3)))

    def burst(self, share):
        return self.column(lambda x, whole: whole.max() + self.rng.uniform(0.1, 1, len(x)), share)

    def shuffle(self, share):
        links = np.abs(np.corrcoef(self.X.T) - np.eye(self.X.shape[1])).max(axis=0)
        if not len(linked := np.flatnonzero(links > 0.3)):
            return None
        return self.column(lambda x, _: self.rng.permutation(x), share, linked)

    def labels(self, change):
        """Add ``change(predictions)`` times the model's error."""
        rows = self.rng.choice(self.pool, self.size, replace=False)
        error = np.sqrt(np.mean((self.y - self.predicted) ** 2))
        return self.X[rows], self.y[rows] + error * change(self.predicted[rows])


SHIFTS = {
    "None": Draw.rows,
    "None, labelled": Draw.rows,
    "Mean": lambda d: d.column(lambda x, _: x + 0.15),
    "Tilt": Draw.tilt,
    "Spread": lambda d: d.column(lambda x, _: 1.15 * x),
    "Stuck": lambda d: d.column(lambda x, whole: d.rng.choice(whole), 0.03),
    "Rounding": lambda d: d.column(lambda x, _: x.round(1)),
    "Unit": lambda d: d.column(lambda x, _: 2.54 * x),
    "Burst, 2%": lambda d: d.burst(0.02),
    "Burst, 1%": lambda d: d.burst(0.01),
    "Shuffle": lambda d: d.shuffle(1.0),
    "Partial shuffle": lambda d: d.shuffle(0.2),
    "Selection": lambda d: d.rows(np.where(d.y > np.median(d.y), 0.7, 1.0)),
    "Label bias": lambda d: d.labels(lambda p: 0.15),
    "Label noise": lambda d: d.labels(lambda p: d.rng.normal(0, 0.6, len(p))),
    "Local label": lambda d: d.labels(lambda p: 2.0 * (p > np.quantile(d.predicted, 0.95))),
}
NULLS = ("None", "None, labelled")
LABELLED = ("None, labelled", "Label bias", "Label noise", "Local label")
