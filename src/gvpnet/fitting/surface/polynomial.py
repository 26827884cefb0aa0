"""A ridge regression on every quadratic, and on cubics and quartics along many directions.

A quadratic is a parabola along each of its principal axes, so it needs no more terms than inputs.
Random waves would need one for each pair of inputs.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from gvpnet._types import Floats
from gvpnet.fitting.directions import reaches
from gvpnet.fitting.kriging.covariance import upper_triangle

_HIGHER_VARIANCE = 1 / 15
"""Of the cubics together, and of the quartics. A normal variable's sixth moment is 15."""
_MARGIN = 0.15
"""How far a curve reaches beyond the rows at each end. Further out, a quartic would run wild."""
_FEWEST_PIECES, _MOST_PIECES = 8, 256


@dataclass(frozen=True)
class Polynomial:
    stretch: Floats
    """Shape (inputs, inputs)."""
    directions: Floats
    """Shape (directions, inputs): unit vectors, along which stretched rows are projected."""

    def among(self, inputs: Floats) -> Floats:
        """The kernel's upper triangle."""
        features = self._features(inputs)
        return upper_triangle(lambda a, b: self._between(features[a], features[b]), len(inputs))

    def at(self, new: Floats, inputs: Floats, solved: Floats) -> Floats:
        """The kernel between new rows and these, times ``solved``."""
        return self._between(self._features(new), self._features(inputs)) @ solved

    def plane(self, inputs: Floats, solved: Floats) -> tuple[Floats, Floats]:
        """Of the kernel times ``solved``: slopes of shape (outputs, inputs), and the level."""
        return 2 * solved.T @ inputs @ self.stretch @ self.stretch.T, solved.sum(axis=0)

    def unit_curves(
        self, inputs: Floats, solved: Floats, tolerance: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The rest of it, within about ``tolerance``: unit directions, knots and values."""
        (width, outputs), count = (inputs.shape[1], solved.shape[1]), len(self.directions)
        directions = [self._loadings]
        powers = np.zeros((5, count + outputs * width, outputs))
        powers[3:, :count] = (self._size * self._higher(inputs).T @ solved).reshape(2, count, -1)
        metric_rows = inputs @ self.stretch @ self.stretch.T
        for output, first in enumerate(range(count, powers.shape[1], width)):
            bends, axes = np.linalg.eigh(metric_rows.T * solved[:, output] @ metric_rows)
            powers[2, first : first + width, output] = bends
            directions.append(axes.T)
        vectors = np.vstack(directions)
        each, ends = tolerance / np.sqrt(len(vectors)), reaches(vectors, inputs, _MARGIN)
        for number, vector in enumerate(vectors):
            knots, values = _traced(powers[:, number], ends[number], each)
            if (np.abs(values) > each).any():
                length = np.linalg.norm(vector)
                yield vector / length, knots / length, values

    @property
    def _loadings(self) -> Floats:
        return np.sqrt(len(self.stretch)) * self.directions @ self.stretch.T

    @property
    def _size(self) -> float:
        return np.sqrt(_HIGHER_VARIANCE / len(self.directions))

    def _features(self, inputs: Floats) -> Floats:
        return np.hstack([inputs @ self.stretch, self._higher(inputs)])

    def _between(self, features: Floats, others: Floats) -> Floats:
        low, high = slice(len(self.stretch)), slice(len(self.stretch), None)
        quadratic = (1 + features[:, low] @ others[:, low].T) ** 2
        return quadratic + features[:, high] @ others[:, high].T

    def _higher(self, inputs: Floats) -> Floats:
        along = inputs @ self._loadings.T
        cubes = self._size * along * along * along
        return np.hstack([cubes, cubes * along])


def _traced(powers: Floats, ends: Floats, tolerance: Floats) -> tuple[Floats, Floats]:
    """Even knots, and the values of the lines that best follow each output's polynomial."""
    bends = polyder(powers, 2)
    # Most rows lie in the middle. The best line over a width h errs by h^2 |g''| / 27 (RMS).
    middle = polyval(ends @ [[0.7, 0.5, 0.3], [0.3, 0.5, 0.7]], bends)
    needed = np.ptp(ends) * np.sqrt((np.abs(middle).max(axis=1) / tolerance).max() / 27)
    pieces = int(np.clip(needed, _FEWEST_PIECES, _MOST_PIECES))
    knots, step = np.linspace(ends[0], ends[1], pieces + 1, retstep=True)
    return knots, (polyval(knots, powers) - step**2 / 12 * polyval(knots, bends)).T
