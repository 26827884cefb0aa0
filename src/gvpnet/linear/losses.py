"""Losses that see a row only through its score w.x (eq 51)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network.arrays import sealed

PerRow = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Loss:
    """A per-row loss. ``value`` and ``slope`` take arrays of scores and of targets."""

    value: PerRow
    slope: PerRow
    """The derivative of the value in the score."""
    curvature: float | None = None
    """A bound on the second derivative, if there is one. It gives the safe step."""
    classifies: bool = False
    """Whether targets are the signs -1 and 1, so that a row's plane is w.x = 0 and not w.x = y."""

    def mean(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike) -> float:
        """Return the mean loss of rows that already hold any constant input."""
        _, scores, targets = _scored(X, y, weights)
        return float(np.mean(self.value(scores, targets)))

    def gradient(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike) -> Floats:
        """Return the gradient of ``mean`` in the weights (eqs 51, 52)."""
        rows, scores, targets = _scored(X, y, weights)
        return self.slope(scores, targets) @ rows / len(rows)


def _scored(X: ArrayLike, y: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats, Floats]:
    rows = np.atleast_2d(sealed(X, "X", (1, 2)))
    targets, w = sealed(np.atleast_1d(y), "y"), sealed(weights, "weights")
    if rows.shape != (len(targets), len(w)):
        raise InputError(
            f"X has shape {rows.shape}, with {len(targets)} targets and {len(w)} weights. "
            "Give one target for each row and one weight for each column."
        )
    return rows, rows @ w, targets


def _perceptron_value(scores: Floats, z: Floats) -> Floats:
    return np.maximum(-z * scores, 0.0)


def _perceptron_slope(scores: Floats, z: Floats) -> Floats:
    return np.where(z * scores <= 0, -z, 0.0)


def _squared_value(scores: Floats, y: Floats) -> Floats:
    return (scores - y) ** 2


def _squared_slope(scores: Floats, y: Floats) -> Floats:
    return 2 * (scores - y)


PERCEPTRON_LOSS = Loss(_perceptron_value, _perceptron_slope, classifies=True)
"""Eqs 42 and 43. A row on the boundary counts as a mistake."""
SQUARED_LOSS = Loss(_squared_value, _squared_slope, curvature=2.0)
"""Eqs 46 and 47."""
