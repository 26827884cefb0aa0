"""Gradients, tangents and descent for any differentiable J(w) (Chugg and Jenkins, §4.2)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry.checks import as_number
from gvpnet.geometry.hyperplane import Hyperplane
from gvpnet.network.arrays import sealed

# Balances a central difference's truncation against its rounding.
_SPACING = np.finfo(np.float64).eps ** (1 / 3)
_RUNAWAY = 1e12

Stop = Literal["converged", "out of steps", "diverged"]


@dataclass(frozen=True, eq=False, repr=False)
class DescentPath:
    """A run of gradient descent. Every recorded number is finite."""

    points: Floats
    """Shape (steps + 1, dimension), from the start to the end."""
    values: Floats
    """Shape (steps + 1,): J at each point."""
    gradients: Floats
    """Shape (steps + 1, dimension)."""
    step_sizes: Floats
    """Shape (steps,)."""
    stopped: Stop
    """A run has diverged if J overflowed, ran away, or ended above its start and still rising."""

    def __repr__(self) -> str:
        steps, value = len(self.step_sizes), self.values[-1]
        return f"<DescentPath: {self.stopped} after {steps:,} steps, at J = {value:.6g}>"


class Criterion:
    """A function from a vector of weights to one number, with its gradient.

    Without ``gradient``, central differences stand in, which suit weights of about 1 or more in
    scale. Methods take one point w; in one dimension it may be a plain number.
    """

    def __init__(
        self, function: Callable[[Floats], Any], gradient: Callable[[Floats], Any] | None = None
    ) -> None:
        if not callable(function) or not (gradient is None or callable(gradient)):
            raise InputError("A criterion and its gradient must be functions of a vector w.")
        self._function, self._derivative = function, gradient or self._central_differences

    def __call__(self, w: ArrayLike) -> float:
        """Return J(w)."""
        return self._value(self._point(w))

    def gradient(self, w: ArrayLike) -> Floats:
        """Return the gradient at w (eq 29)."""
        gradient = self._gradient(self._point(w))
        if not np.isfinite(gradient).all():
            raise InputError(f"The gradient at {w!r} is not finite. Choose another point.")
        return gradient

    def directional_derivative(self, w: ArrayLike, direction: ArrayLike) -> float:
        """Return J's slope at w along a direction, which is first scaled to length 1 (eq 30)."""
        gradient, along = self.gradient(w), _vector(direction, "The direction")
        if along.shape != gradient.shape or not np.any(along):
            raise InputError(f"The direction must be non-zero, with {len(gradient)} entries as w.")
        return float(Hyperplane(along).projection_coefficient(gradient))

    def steepest_ascent(self, w: ArrayLike) -> Floats:
        """Return the unit vector along which J rises fastest (eq 33)."""
        return self.level_tangent(w).unit_normal

    def steepest_descent(self, w: ArrayLike) -> Floats:
        """Return the unit vector along which J falls fastest (eq 33)."""
        return 0.0 - self.steepest_ascent(w)

    def first_order(self, w: ArrayLike, *, around: ArrayLike) -> float:
        """Return the linear approximation to J(w) that is exact at ``around`` (eqs 31, 34, 35)."""
        point, centre = self._point(w), self._point(around)
        if point.shape != centre.shape:
            raise InputError(f"w has {len(point)} entries, but around has {len(centre)}.")
        return self(centre) + float(self.gradient(centre) @ (point - centre))

    def tangent_plane(self, w: ArrayLike) -> Hyperplane:
        """Return the plane that touches J's graph above w, among the points (*w, J) (eq 34).

        Its normal is (*gradient, -1), and its c is ``gradient @ w - J(w)``.
        """
        point, gradient = self._point(w), self.gradient(w)
        return Hyperplane(np.append(gradient, -1.0), float(gradient @ point) - self(point))

    def level_tangent(self, w: ArrayLike) -> Hyperplane:
        """Return the plane that touches J's level set at w. Its normal is the gradient."""
        point, gradient = self._point(w), self.gradient(w)
        if not np.any(gradient):
            raise InputError(
                f"The gradient is zero at {point}, so no direction is steepest and the level set "
                "has no tangent. Choose another point."
            )
        return Hyperplane(gradient, float(gradient @ point))

    def descend(
        self,
        start: ArrayLike,
        step: float | Callable[[int], float],
        *,
        max_steps: int = 1000,
        tol: float = 1e-8,
    ) -> DescentPath:
        """Repeat ``w -= step * gradient(w)`` (eq 36) until the gradient is no longer than ``tol``.

        ``step`` is a positive number, or a function of the count of steps already taken.
        """
        if not isinstance(max_steps, Integral) or max_steps < 0 or as_number(tol, "tol") < 0:
            raise InputError(
                f"max_steps must be a whole number and tol a number, both at least 0, "
                f"not {max_steps!r} and {tol!r}."
            )
        point = self._point(start)
        points, values, gradients = [point], [self(point)], [self.gradient(point)]
        if not math.isfinite(values[0]):
            raise InputError(f"The criterion is {values[0]} at the start. Choose another point.")
        sizes: list[float] = []
        stopped: Stop = "converged"
        while math.hypot(*gradients[-1]) > tol:
            if len(sizes) == max_steps:
                rising = max_steps and values[-1] > max(values[0], values[-2])
                stopped = "diverged" if rising else "out of steps"
                break
            size = as_number(step(len(sizes)) if callable(step) else step, "The step")
            if size <= 0:
                raise InputError(f"The step must be positive, not {size:g}.")
            moved = self._move(points[-1], size, gradients[-1])
            if moved is None or (sizes and _runs_away(moved[1], values)):
                stopped = "diverged"
                break
            points.append(moved[0])
            values.append(moved[1])
            gradients.append(moved[2])
            sizes.append(size)
        return DescentPath(
            np.array(points), np.array(values), np.array(gradients), np.array(sizes), stopped
        )

    def _move(
        self, point: Floats, size: float, gradient: Floats
    ) -> tuple[Floats, float, Floats] | None:
        """Return the next point with its value and gradient, or None if any is not finite."""
        try:
            with np.errstate(all="ignore"):
                moved = point - size * gradient
                state = moved, self._value(moved), self._gradient(moved)
        except OverflowError:
            return None
        return state if np.isfinite(np.hstack(state)).all() else None

    def _point(self, w: ArrayLike) -> Floats:
        return _vector(w, "w")

    def _value(self, point: Floats) -> float:
        value = np.asarray(self._function(point.copy()))
        if value.size != 1 or value.dtype.kind not in "biuf":
            raise InputError(
                f"The criterion must return one real number, not {value.dtype} "
                f"of shape {value.shape}."
            )
        return float(value.item())

    def _gradient(self, point: Floats) -> Floats:
        gradient = np.array(self._derivative(point.copy()), dtype=np.float64, ndmin=1)
        if gradient.shape != point.shape:
            raise InputError(f"The gradient must have shape {point.shape}, not {gradient.shape}.")
        return gradient

    def _central_differences(self, point: Floats) -> Floats:
        slopes = np.empty(len(point))
        for axis, spacing in enumerate(_SPACING * np.maximum(np.abs(point), 1.0)):
            above, below = point.copy(), point.copy()
            above[axis] += spacing
            below[axis] -= spacing
            slopes[axis] = (self._value(above) - self._value(below)) / (above[axis] - below[axis])
        return slopes


def _runs_away(value: float, values: list[float]) -> bool:
    """Whether J has risen vastly beyond its size over the first step."""
    return value > _RUNAWAY * max(abs(values[0]), abs(values[1]))


def _vector(value: Any, name: str) -> Floats:
    return sealed(np.ravel(value) if np.isscalar(value) else value, name)
