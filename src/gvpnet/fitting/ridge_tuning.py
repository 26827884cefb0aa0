"""Chooses a kernel's length and penalty by their leave-one-out error.

That error nearly always has one valley, so a walk down a ladder of values finds its floor. Each
step is a Cholesky factorisation, and a dozen cost as much as one eigendecomposition.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from gvpnet._types import Floats, Ints
from gvpnet.fitting.kriging.covariance import leave_one_out_misses, solve

_Trial = TypeVar("_Trial", bound=tuple[Any, ...])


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
    cases: Ints | None = None
    """Each row's case, if those are left out whole."""
    _rung: int | None = None

    def best(self, matrix: Floats, unit: float = 1.0) -> tuple[float, float]:
        """From a kernel's upper triangle: its least error, and that penalty times ``unit``."""

        def trial(rung: int) -> tuple[float, int]:
            solution = solve(matrix, unit * self.ladder[rung] / self.weights, self.targets)
            misses = leave_one_out_misses(*solution, self.cases)
            return self.pooled(self.weights @ misses**2), rung

        error, self._rung = valley_floor(trial, len(self.ladder), self._rung)
        return error, unit * self.ladder[self._rung]


def valley_floor(trial: Callable[[int], _Trial], count: int, start: int | None = None) -> _Trial:
    """Walk from ``start``, or the middle, to a rung with no better neighbour.

    Return its trial, whose first part is the error. No rung is tried twice.
    """
    tried = cache(trial)
    rung = first = count // 2 if start is None else start
    for step in -1, 1:
        while 0 <= rung + step < count and tried(rung + step)[0] < tried(rung)[0]:
            rung += step
        if rung != first:
            break
    return tried(rung)
