"""A lower bound on the loss, which tightens where it matters.

Cuts split each curve into runs, and each run is replaced by its convex envelope, which is never
above it. A program needs one binary for each cut, however many knots there are. Cuts are added
only where a solution falls below the curve, so only at concave kinks, and finitely often.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from gvpnet._types import Floats, Ints
from gvpnet.network import Network
from gvpnet.optimize.program import Program
from gvpnet.optimize.region import Region

_EXACT = 1e-9


@dataclass(eq=False)
class _Curve:
    direction: Floats
    knots: Floats
    values: Floats
    cuts: list[int]
    """The knots between runs, with the first and the last."""

    def corners(self, first: int, last: int) -> Ints:
        """The knots on a run's convex envelope, whose slopes are the monotone fit to its own."""
        if first == last:
            return np.array([first])
        widths = np.diff(self.knots[first : last + 1])
        slopes = np.diff(self.values[first : last + 1]) / widths
        return first + isotonic_regression(slopes, weights=widths).blocks

    def add_to(self, program: Program) -> tuple[Ints, Floats]:
        """Return variables that weigh the corners, and the corners' values."""
        runs = [self.corners(*ends) for ends in pairwise(self.cuts)]
        weights = [program.variables(len(run)) for run in runs]
        # Each binary says whether the point lies beyond a cut, so a branch halves the curve.
        beyond = program.variables(len(runs) - 1, whole=True)
        for index, own in enumerate(weights):
            before, after = beyond[max(index - 1, 0) : index], beyond[index : index + 1]
            total = float(index == 0)
            program.require(total, total, (own, 1), (before, -1), (after, 1))
        corners, variables = np.concatenate(runs), np.concatenate(weights)
        program.require(0, 0, (program.point, -self.direction), (variables, self.knots[corners]))
        return variables, self.values[corners]

    def refine(self, point: Floats, tolerance: float) -> bool:
        """Cut where the envelope is furthest off, until it is close at this point."""
        place, count = self.direction @ point, len(self.cuts)
        while True:
            run = np.searchsorted(self.knots[self.cuts[1:-1]], place)
            corners = self.corners(self.cuts[run], self.cuts[run + 1])
            piece = int(np.searchsorted(self.knots[corners[1:-1]], place))
            span = np.arange(corners[piece], corners[min(piece + 1, len(corners) - 1)] + 1)
            knots, values = self.knots[span], self.values[span]
            excess = values - np.interp(knots, knots[[0, -1]], values[[0, -1]])
            if np.interp(place, knots, excess) <= tolerance:
                return len(self.cuts) > count
            self.cuts.insert(run + 1, int(span[excess.argmax()]))


class Relaxation:
    def __init__(self, loss: Network, region: Region) -> None:
        self._region, self._intercept = region, loss.intercept
        self._outputs = [
            [_Curve(t.direction, t.knots, t.table[:, k], [0, len(t.knots) - 1]) for t in loss.terms]
            for k in range(loss.n_outputs)
        ]

    def separate_bound(self) -> float:
        """The bound if every curve could be at its least at once."""
        sums = [sum(curve.values.min() for curve in curves) for curves in self._outputs]
        return float((self._intercept + sums).max())

    def refine(self, point: Floats, tolerance: float) -> bool:
        """Come within the tolerance of the loss at this point. Tell whether that took a cut."""
        each = max(tolerance / max(len(self._outputs[0]), 1), _EXACT)
        return sum(curve.refine(point, each) for curves in self._outputs for curve in curves) > 0

    def solve(self, floor: float, best: float, seconds: float) -> tuple[float, Floats | None]:
        """Return a bound no less than ``floor``, and the relaxation's best point if it has one."""
        program = Program(self._region)
        excess = program.variables(1, lower=-np.inf, upper=np.inf)
        for intercept, curves in zip(self._intercept, self._outputs, strict=True):
            parts = [curve.add_to(program) for curve in curves]
            program.require(-np.inf, best - intercept, (excess, -1), *parts)
        result = program.minimise(excess, seconds)
        bound = result.fun if result.success else None
        if program.has_integers:
            bound = result.mip_dual_bound
        point = None if result.x is None else self._region.tidy(result.x[program.point])
        return (floor if bound is None else max(floor, best + bound)), point
