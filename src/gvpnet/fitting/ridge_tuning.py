"""Chooses a kernel's length and penalty by their leave-one-out error.

That error nearly always has one valley, so a walk down a ladder of values finds its floor. Each
step is a Cholesky factorisation, and a dozen cost as much as one eigendecomposition.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import leave_one_out_misses, solve


@dataclass
class PenaltyWalk:
    """Tries kernels on the same rows. Each search starts where the last one ended."""

    targets: Floats
    """Shape (rows, outputs)."""
    weights: Floats
    ladder: Floats
    """Rising penalties."""
    pooled: Callable[[Floats], float]
    """Makes one error of each output's weighted sum of squared misses."""
    _rung: int | None = None

    def best(self, matrix: Floats, unit: float = 1.0) -> tuple[float, float]:
        """From a kernel's upper triangle: its least error, and that penalty times ``unit``."""

        @cache
        def error(rung: int) -> float:
            solution = solve(matrix, unit * self.ladder[rung] / self.weights, self.targets)
            return self.pooled(self.weights @ leave_one_out_misses(*solution) ** 2)

        self._rung = valley_floor(error, len(self.ladder), self._rung)
        return error(self._rung), unit * self.ladder[self._rung]


def valley_floor(error: Callable[[int], float], count: int, start: int | None = None) -> int:
    """Walk from ``start``, or the middle, to a rung with no better neighbour. Cache ``error``."""
    rung = first = count // 2 if start is None else start
    for step in -1, 1:
        while 0 <= rung + step < count and error(rung + step) < error(rung):
            rung += step
        if rung != first:
            break
    return rung
