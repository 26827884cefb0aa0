"""Steps downhill under fixed priors: one of Levenberg-Marquardt, then a few of L-BFGS.

The objective is the sum over outputs of squared error / noise, plus the priors' penalty. Its
curvature costs far more than its gradient, so one factorisation starts several steps.
"""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.priors import Priors
from gvpnet.fitting.smooth.quadratic import Inverse, Quadratic
from gvpnet.fitting.smooth.rows import Rows

_NEGLIGIBLE_GAIN = 1.0
"""In units of the noise variance: what one useless parameter would gain."""


@dataclass(frozen=True)
class Point:
    curves: Curves
    parameters: Floats
    errors: Floats
    value: float
    pull: Floats
    """Minus half the objective's gradient."""


class Objective:
    def __init__(self, curves: Curves, priors: Priors, rows: Rows) -> None:
        self._rows, self._noise, self._strengths = rows, priors.noise, priors.strengths(curves)
        self.start = self._at(curves, curves.parameters)

    def moved(self, point: Point, step: Floats) -> Point:
        parameters = point.parameters + step
        return self._at(point.curves.with_parameters(parameters), parameters)

    def _at(self, curves: Curves, parameters: Floats) -> Point:
        sums = passes.gradient(curves, self._rows, self._noise)
        restoring = self._strengths * parameters
        value = float((sums.errors / self._noise).sum() + restoring @ parameters)
        pull = curves.flattened(sums.heights, sums.intercept, sums.loadings) - restoring
        return Point(curves, parameters, sums.errors, value, pull)


def descend(
    objective: Objective, quadratic: Quadratic, damping: float, steps: int
) -> tuple[Point, float]:
    """Raise the damping until a step helps, and go on from there. Return the new damping too."""
    start = objective.start
    for attempt in range(6):
        inverse = quadratic.inverse(damping)
        trial = objective.moved(start, inverse(start.pull))
        path = [start, trial]
        if not trial.value < start.value:
            # The valleys are curved: refitting the heights saves many a step that overshoots.
            path = [start, objective.moved(trial, quadratic.inverse_of_heights(trial.pull))]
        if path[-1].value < start.value:
            eased = damping / (4 if attempt == 0 else 1)
            return follow(objective, inverse, path, steps), max(eased, 1e-12)
        damping *= 5
    return start, min(damping, 1.0)


def follow(objective: Objective, inverse: Inverse, path: list[Point], steps: int) -> Point:
    """Continue a path by L-BFGS, with ``inverse`` as the first guess at the inverse Hessian."""
    best = path[-1]
    pairs = [(best.parameters - point.parameters, point.pull - best.pull) for point in path[:-1]]
    length = 1.0
    for _ in range(steps):
        step = length * _two_loops(best.pull, pairs, inverse)
        if step @ best.pull < _NEGLIGIBLE_GAIN:
            break
        trial = objective.moved(best, step)
        pairs.append((step, best.pull - trial.pull))
        best, length = (trial, 1.0) if trial.value < best.value else (best, length / 2)
    return best


def _two_loops(pull: Floats, pairs: list[tuple[Floats, Floats]], inverse: Inverse) -> Floats:
    """Nocedal's recursion, over pairs of a step and the fall in pull that it brought."""
    convex = [(step, fall, bend) for step, fall in pairs if 0 < (bend := step @ fall) < np.inf]
    shares = []
    for step, fall, bend in reversed(convex):
        shares.append(step @ pull / bend)
        pull = pull - shares[-1] * fall
    result = inverse(pull)
    for step, fall, bend in convex:
        result += (shares.pop() - fall @ result / bend) * step
    return result
