"""Gradient descent on one ReLU unit, with every step kept (Corollary 2)."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.theory.checks import as_one_target, refuse_beyond
from gvpnet.theory.landscape import affine_points, as_unit, refuse_wide, spectrum_of

MOST_STEPS = 1_000_000
MOST_PATH_ENTRIES = 25_000_000
MOST_WORK = 20_000_000_000
_ROUNDING = 1e-9
_ROWS_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Descent:
    """A run of gradient descent. ``print`` gives its report in words."""

    path: Floats
    """Shape (steps + 1, inputs + 1): the unit at the start, and after each step."""
    losses: Floats
    """Shape (steps + 1,)."""
    in_cone: Bools
    """Shape (steps + 1,): whether the unit was on at every row."""
    step: float
    """The step size ε."""
    limit: Floats
    """Shape (inputs + 1,): where the path settles, if no more rows switch on or off."""
    dead_rows: Ints
    """The rows with a positive target at which the last unit is off. They give no gradient."""
    stuck: bool
    """Whether there are dead rows, and the gradient vanishes at ``limit`` with them still dead."""
    stays_inside: bool
    """Whether the start and the step guarantee a path inside the cone, however long."""
    predicted_rate: float
    """The most of the distance to ``limit`` that a step can leave, by the last unit's kernel."""
    observed_rate: float
    """The share that a step did leave, late in the run. NaN if the path did not move."""

    @property
    def left_cone_at(self) -> int | None:
        """The first step that went from inside the positive cone to outside, if one did."""
        exits = np.flatnonzero(self.in_cone[:-1] & ~self.in_cone[1:])
        return int(exits[0]) + 1 if len(exits) else None

    def __str__(self) -> str:
        lines = [
            f"{len(self.path) - 1:,} steps of size {self.step:.3g} took the loss from "
            f"{self.losses[0]:.4g} to {self.losses[-1]:.4g}.",
            self._cone_words(),
        ]
        if len(self.dead_rows):
            named = ", ".join(map(str, self.dead_rows[:_ROWS_NAMED]))
            extra = len(self.dead_rows) - _ROWS_NAMED
            lines.append(
                f"It {'is stuck' if self.stuck else 'ends'} with no gradient from "
                f"row{'s' * (len(self.dead_rows) > 1)} {named}"
                f"{f' and {extra:,} more' * (extra > 0)}, where the unit is off."
            )
        if not math.isnan(self.observed_rate):
            lines.append(
                f"Each step leaves {_rate_words(self.observed_rate)} of the distance to the limit; "
                f"the kernel predicts at most {_rate_words(self.predicted_rate)}."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        stuck = ", stuck" * self.stuck
        return f"<Descent: {len(self.path) - 1:,} steps to loss {self.losses[-1]:.4g}{stuck}>"

    def _cone_words(self) -> str:
        if self.in_cone.all():
            return "It stayed inside the positive cone."
        if not self.in_cone.any():
            return "It was never inside the positive cone."
        if self.left_cone_at is None:
            return f"It entered the positive cone at step {self.in_cone.argmax():,}."
        back = ", and came back" * bool(self.in_cone[-1])
        return f"It left the positive cone at step {self.left_cone_at:,}{back}."


def descend(
    X: ArrayLike, y: ArrayLike, start: ArrayLike, *, step: float | None = None, steps: int = 1000
) -> Descent:
    """Train one ReLU unit on X (rows, inputs) and y (rows,) by ``h -= step * gradient``.

    ``start`` has shape (inputs + 1,), with the bias last. ``step`` defaults to the middle of the
    paper's range for the kernel of all rows. For a GVP network's second layer, pass an
    ``Interpolant``'s ``hidden()`` and ``targets``.

    The limits are 2,000 inputs, a million steps, 25 million numbers in the path, and 2e10 for
    steps times rows times inputs.
    """
    points = affine_points(X)
    targets = as_one_target(y, len(points))
    unit = as_unit(start, points, "start")
    if targets.min() < 0:
        raise InputError(
            f"y[{targets.argmin()}] is negative, which a ReLU unit never is. Add a constant to y."
        )
    _check_size(points, steps)
    if step is not None and not (isinstance(step, Real) and 0 < step < math.inf):
        raise InputError(f"step must be a positive number, not {step!r}.")
    whole = spectrum_of(points)
    step = float(np.mean(whole.step_range) if step is None else step)

    path, losses, in_cone, settled = _iterate(points, targets, unit, step, steps)
    on = points @ path[-1] > 0
    dead = ~on & (targets > 0)
    limit, predicted = path[-1], 1.0
    if on.any():
        # The shortest move to a least-squares fit, since steps never leave the span of the rows.
        limit = limit + np.linalg.lstsq(points[on], targets[on] - points[on] @ limit)[0]
        predicted = (whole if on.all() else spectrum_of(points[on])).rate(step)
    levels, slack = points @ limit, _ROUNDING * (np.abs(points) @ np.abs(limit))
    stationary = np.all(np.where(on, -levels, levels) <= slack)
    # While no step lengthens the residual, no single row's error can reach its target.
    safe = in_cone[0] and whole.rate(step) <= 1 and math.sqrt(losses[0]) < targets.min()
    return Descent(
        path,
        losses,
        in_cone,
        step,
        limit,
        dead_rows=np.flatnonzero(dead),
        stuck=bool(dead.any() and stationary and predicted <= 1),
        stays_inside=bool(safe),
        predicted_rate=predicted,
        observed_rate=_observed_rate(path[settled:], limit),
    )


def _check_size(points: Floats, steps: int) -> None:
    if not isinstance(steps, Integral) or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}.")
    refuse_wide(points)
    remedy = "Take fewer steps, or solve a GVP network's last layer exactly with second_layer"
    refuse_beyond(steps, MOST_STEPS, "steps of descent", remedy)
    refuse_beyond(int(steps) * points.shape[1], MOST_PATH_ENTRIES, "numbers in the path", remedy)
    refuse_beyond(int(steps) * points.size, MOST_WORK, "steps times rows times inputs", remedy)


def _iterate(
    points: Floats, targets: Floats, unit: Floats, step: float, steps: int
) -> tuple[Floats, Floats, Bools, int]:
    """Return the path, its losses, its place in the cone, and the last step that switched a row."""
    path, losses = np.empty((steps + 1, len(unit))), np.empty(steps + 1)
    in_cone = np.empty(steps + 1, dtype=np.bool_)
    was_on, settled = points @ unit > 0, 0
    with np.errstate(over="ignore", invalid="ignore"):
        for index in range(steps + 1):
            levels = points @ unit
            on = levels > 0
            errors = np.maximum(levels, 0.0) - targets
            path[index], losses[index], in_cone[index] = unit, errors @ errors, on.all()
            if (on != was_on).any():
                was_on, settled = on, index
            unit = unit - 2 * step * (errors * on) @ points
    if not (np.isfinite(losses).all() and np.abs(path).max() < 1e150):
        raise InputError("The descent overflows. Take a smaller step, or scale the data down.")
    return path, losses, in_cone, settled


def _observed_rate(stretch: Floats, limit: Floats) -> float:
    """Average over the later half of the steps whose distance is still well above rounding."""
    distances = np.linalg.norm(stretch - limit, axis=1)
    clear = distances > 1e-7 * max(distances[0], float(np.linalg.norm(limit)))
    last = int(np.cumprod(clear).sum()) - 1
    if last < 0 or len(distances) < 2:
        return math.nan
    last = max(last, 1)
    first = last // 2
    return float((distances[last] / distances[first]) ** (1 / (last - first)))


def _rate_words(rate: float) -> str:
    return f"1 - {1 - rate:.2g}" if 0.999 < rate < 1 else f"{rate:.4g}"
