"""Steps downhill under fixed priors: one of Levenberg-Marquardt, then a few of L-BFGS.

The objective is the sum over outputs of loss / noise, plus the priors' penalty. Its
curvature costs far more than its gradient, so one factorisation starts several steps.
"""

from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.bounds import Bounds
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.priors import Priors
from gvpnet.fitting.smooth.quadratic import Inverse, Quadratic
from gvpnet.fitting.smooth.rows import Rows

_NEGLIGIBLE_SHARE = 4e-4
_LEAST_KEPT, _WILD = 0.2, 4.0
"""Over what a logistic step promised: its least gain, and a loss that refitting cannot mend."""
_NEARLY_QUADRATIC = 0.1
_MENDING_STEPS = 2
_GRIPPING_DAMPING = 1e-3
"""A far smaller damping barely changes a step, so it rises halfway to this one in logs."""


class Point(NamedTuple):
    parameters: Floats
    errors: Floats
    value: float
    pull: Floats
    """Minus half the objective's gradient."""


class Objective:
    def __init__(self, curves: Curves, priors: Priors, rows: Rows) -> None:
        self.curves = curves
        self._rows, self._noise, self._strengths = rows, priors.noise, priors.strengths(curves)
        # One useless parameter would gain 1.
        self.negligible_gain = max(1.0, _NEGLIGIBLE_SHARE * rows.weight)
        rises = curves.form.is_constrained and curves.rising.any()
        self._bounds = Bounds(curves) if rises else None
        self.start = self._at(curves.parameters)

    @property
    def is_bounded(self) -> bool:
        return self._bounds is not None

    def allowed(self, point: Point, step: Floats, inverse: Inverse) -> Floats:
        """The step, turned aside where it would break a monotone constraint."""
        return self._bounds.nearest(point.parameters, step, inverse) if self._bounds else step

    def newton(self, point: Point, inverse: Inverse) -> Point:
        return self.moved(point, self.allowed(point, inverse(point.pull), inverse))

    def repair(self, inverse: Inverse) -> None:
        """Move the start back within the constraints, which a change of basis can break."""
        if self._bounds and (step := self.allowed(self.start, 0 * self.start.pull, inverse)).any():
            self.start = self.moved(self.start, step)

    def moved(self, point: Point, step: Floats) -> Point:
        return self._at(point.parameters + step)

    def _at(self, parameters: Floats) -> Point:
        sums = passes.gradient(self.curves, parameters, self._rows, self._noise)
        restoring = self._strengths * parameters
        value = float(sums.errors @ (1 / self._noise) + restoring @ parameters)
        pull = sums.fields.take(self.curves.slots) - restoring
        return Point(parameters, sums.errors, value, pull)


def descend(
    objective: Objective, quadratic: Quadratic, damping: float, steps: int
) -> tuple[Point, float]:
    """Raise the damping until a step helps, and go on from there. Return the new damping too."""
    objective.repair(quadratic.inverse_of_heights)
    start, length, logistic = objective.start, 1.0, objective.curves.form.logistic
    wild = False
    for attempt in range(6):
        if not wild:  # A wild step leaves the damping as it was.
            inverse = quadratic.inverse(damping)
        step = objective.allowed(start, length * inverse(start.pull), inverse)
        if (promised := step @ start.pull) < objective.negligible_gain and attempt:
            break
        # A long step that gains little leaves rows confidently wrong, where there is no curvature.
        enough = start.value - logistic * _LEAST_KEPT * promised
        trial = objective.moved(start, step)
        wild = logistic and not trial.value < start.value + _WILD * promised
        if not (trial.value < enough or wild):
            if not logistic and _is_quadratic(start, trial):
                # The sample has missed some curvature, often in the heights, where damping does
                # not act. The failed step has measured it.
                return follow(objective, inverse, [trial, start], steps + _MENDING_STEPS), damping
            # The valleys are curved: refitting the heights saves many a step that overshoots.
            trial = objective.newton(trial, quadratic.inverse_of_heights)
        if trial.value < enough:
            eased = damping / (4 if attempt == 0 else 1)
            return follow(objective, inverse, [start, trial], steps), max(eased, 1e-12)
        if logistic:  # Only squared error is quadratic in the heights, which damping leaves free.
            length /= 5 if wild else 2
        if not wild:
            damping = max(5 * damping, np.sqrt(damping * _GRIPPING_DAMPING))
    return start, min(damping, 1.0)


def _is_quadratic(start: Point, end: Point) -> bool:
    """Whether one parabola nearly gives the objective's values and slopes at both points."""
    step = end.parameters - start.parameters
    bend_by_values = end.value - start.value + 2 * step @ start.pull
    bend_by_slopes = step @ (start.pull - end.pull)
    return bool(abs(bend_by_slopes - bend_by_values) < _NEARLY_QUADRATIC * bend_by_values)


def follow(objective: Objective, inverse: Inverse, path: list[Point], steps: int) -> Point:
    """Continue a path by L-BFGS, with ``inverse`` as the first guess at the inverse Hessian."""
    best = path[-1]
    pairs = [(best.parameters - point.parameters, point.pull - best.pull) for point in path[:-1]]
    length = 1.0
    for _ in range(steps):
        memory = [] if objective.is_bounded else pairs
        step = objective.allowed(best, length * _two_loops(best.pull, memory, inverse), inverse)
        if step @ best.pull < objective.negligible_gain:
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
