"""ReLU units that each face a small group of rows, and fire for few others.

In many inputs a cluster lies at the far end of the direction to its centre, so one unit marks it
where it would take hundreds of random waves (after Coates, Lee and Ng, 2011).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats

_GROUP = 8
_FIRING_SHARES = 0.3, 0.02
_FAINTEST = 1e-3
"""A unit's RMS over its projection's. Ties among the rows can leave it nothing to fire for."""


@dataclass(frozen=True)
class Units:
    directions: Floats
    """Shape (units, inputs), of unit length."""
    thresholds: Floats
    slopes: Floats
    """Such that the units' mean squares add up to 1."""

    @classmethod
    def none(cls, width: int) -> "Units":
        return cls(np.empty((0, width)), np.empty(0), np.empty(0))

    @classmethod
    def facing(cls, inputs: Floats, count: int) -> "Units":
        """Towards the means of the first rows' nearest ones. Rows must be centred and shuffled."""
        farness = (inputs**2).sum(axis=1) - 2 * inputs[:count] @ inputs.T
        groups = np.argpartition(farness, _GROUP, axis=1)[:, :_GROUP]
        centres = inputs[groups].mean(axis=1)
        directions = centres / np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-300)
        along = np.sort(directions @ inputs.T)
        ranks = (1 - np.geomspace(*_FIRING_SHARES, len(along))) * (len(inputs) - 1)
        thresholds = along[np.arange(len(along)), ranks.astype(int)]
        sizes = np.sqrt(np.mean((along - thresholds[:, None]).clip(0) ** 2, axis=1))
        live = sizes > _FAINTEST * np.sqrt(np.mean(along**2, axis=1))
        return cls(directions[live], thresholds[live], 1 / (sizes[live] * np.sqrt(live.sum())))

    def features(self, inputs: Floats) -> Floats:
        return (inputs @ self.directions.T - self.thresholds).clip(0) * self.slopes

    def unit_curves(
        self, coefficients: Floats, ends: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each one's direction, knots and values (knots, outputs), as far as its end."""
        knots = np.column_stack([self.thresholds, ends])
        tops = coefficients * (self.slopes * (ends - self.thresholds))[:, None]
        return zip(self.directions, knots, np.stack([0 * tops, tops], axis=1), strict=True)
