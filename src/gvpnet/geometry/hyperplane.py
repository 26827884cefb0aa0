"""The plane a.x = c. Equation numbers are those of Chugg and Jenkins."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.geometry.checks import as_number, as_points
from gvpnet.network.arrays import sealed

_EPS = np.finfo(np.float64).eps
_PARALLEL = 1e-12


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Hyperplane:
    """The points x with ``normal @ x == c`` (eq 7), facing the way that the normal points.

    Methods take one point, of shape (dimension,), or a batch, of shape (points, dimension).
    Multiplying the normal and c by a positive number, however extreme, changes no measurement.
    """

    normal: Floats
    """Shape (dimension,), as given."""
    c: float
    """The right-hand side, as given."""
    # The same equation, scaled by a power of two: exact, and its squares cannot overflow.
    _a: Floats = field(init=False)
    _c: float = field(init=False)
    _norm: float = field(init=False)

    def __init__(self, normal: ArrayLike, c: float = 0.0) -> None:
        given = sealed(normal, "A hyperplane's normal")
        if not np.any(given):
            raise InputError("A hyperplane's normal is zero. Give it a non-zero entry.")
        constant = as_number(c, "A hyperplane's c")
        exponent = math.frexp(np.abs(given).max())[1]
        with np.errstate(over="ignore", under="ignore"):
            a, scaled = np.ldexp(given, -exponent), float(np.ldexp(constant, -exponent))
            norm = float(np.linalg.norm(a))
        if not math.isfinite(scaled / norm):
            raise InputError(
                "This plane lies further from the origin than float64 can hold. "
                "Use a smaller c, or a longer normal."
            )
        vars(self).update(normal=given, c=constant, _a=a, _c=scaled, _norm=norm)

    @property
    def dimension(self) -> int:
        """The dimension of the space that holds the plane."""
        return len(self.normal)

    @property
    def unit_normal(self) -> Floats:
        """The normal at length 1 (eq 4)."""
        return self._a / self._norm

    @property
    def offset(self) -> Floats:
        """The offset vector: the plane's nearest point to the origin (eq 11)."""
        return self._c / self._norm * self.unit_normal + 0.0

    @property
    def slope(self) -> float:
        """The slope of a line in two dimensions (eq 8)."""
        return -float(self._a[0]) / self._second_entry("slope") + 0.0

    @property
    def intercept(self) -> float:
        """Where a line in two dimensions meets the second axis (eq 8)."""
        return self._c / self._second_entry("intercept") + 0.0

    def basis(self) -> Floats:
        """Return orthonormal directions within the plane, shape (dimension - 1, dimension).

        Every point of the plane is ``offset + coordinates @ basis()``.
        """
        return np.linalg.qr(self.unit_normal[:, None], mode="complete").Q[:, 1:].T

    def projection_coefficient(self, x: ArrayLike) -> Floats:
        """Return how far each point lies along the unit normal, from the origin (eq 5)."""
        return self._points(x) @ self._a / self._norm

    def decompose(self, x: ArrayLike) -> tuple[Floats, Floats]:
        """Split x into a part parallel to the plane and a part along the normal (eq 3)."""
        points = self._points(x)
        along = np.multiply.outer(self.projection_coefficient(points), self.unit_normal)
        return points - along, along

    def project(self, x: ArrayLike) -> Floats:
        """Return the plane's nearest point to each point, in the shape of x (eqs 9, 14c)."""
        points = self._points(x)
        return points - np.multiply.outer(self.signed_difference(points), self.unit_normal)

    def signed_difference(self, x: "ArrayLike | Hyperplane", *, reverse: bool = False) -> Floats:
        """Return the difference from the plane to x, positive where the normal points (eq 20).

        x may also be a parallel plane. ``reverse`` measures from x to the plane (eqs 18, 21).
        """
        points = self._offset_of_parallel(x) if isinstance(x, Hyperplane) else self._points(x)
        difference = (points @ self._a - self._c) / self._norm
        return 0.0 - difference if reverse else difference

    def distance(self, x: "ArrayLike | Hyperplane") -> Floats:
        """Return the distance to each point (eq 14), or to a parallel plane (eq 15).

        The other plane's normal may have any length and either sign.
        """
        return np.abs(self.signed_difference(x))

    def side(self, x: ArrayLike) -> Ints:
        """Return 1 where the normal points, -1 opposite, and 0 on the plane to within rounding."""
        points = self._points(x)
        excess = points @ self._a - self._c
        rounding = (self.dimension + 2) * (_EPS * np.abs(points) @ np.abs(self._a))
        return (excess > rounding).astype(np.int64) - (excess < -rounding)

    def on_origin_side(self, x: ArrayLike) -> Bools:
        """Flag the points that are strictly on the same side as the origin.

        That is where c and the signed difference have opposite signs: eq 17 needs c > 0.
        """
        if self.c == 0:
            raise InputError(
                "This plane passes through the origin, so neither side is the origin's. Use side()."
            )
        return self.side(x) == (-1 if self.c > 0 else 1)

    def flipped(self) -> "Hyperplane":
        """Return the same points facing the other way, with both the normal and c negated."""
        return Hyperplane(0.0 - self.normal, 0.0 - self.c)

    def dual(self, x: ArrayLike) -> "Hyperplane":
        """Return the plane of all normals a with ``x @ a == c``, for one point x (eq 22).

        It lies in the space of normals, so it scales with them.
        """
        point = self._points(x)
        if point.ndim != 1:
            raise InputError("Each point has its own dual plane. Pass one point at a time.")
        if not np.any(point):
            raise InputError("The origin has no dual plane. Pass a non-zero point.")
        return Hyperplane(point, self.c)

    def augmented(self) -> "Hyperplane":
        """Return the plane through the origin that acts on the points (1, *x) (eq 24)."""
        return Hyperplane(np.concatenate([[0.0 - self.c], self.normal]))

    def non_augmented(self) -> "Hyperplane":
        """Undo ``augmented``: cut the plane where the first coordinate is 1 (eq 27)."""
        if not np.any(self.normal[1:]):
            raise InputError(
                "The normal has only its constant entry, so it makes no plane in the other "
                "coordinates. Give it a non-zero entry after the first."
            )
        return Hyperplane(self.normal[1:], self.c - self.normal[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return Hyperplane, (self.normal, self.c)

    def __repr__(self) -> str:
        normal = np.array2string(
            self.normal, threshold=12, separator=", ", formatter={"float_kind": "{:g}".format}
        )
        return f"Hyperplane({normal}, {self.c:g})"

    def _points(self, x: ArrayLike) -> Floats:
        return as_points(x, self.dimension, "This plane")

    def _offset_of_parallel(self, other: "Hyperplane") -> Floats:
        if other.dimension != self.dimension:
            raise InputError(
                f"The planes must share a dimension, not {self.dimension} and {other.dimension}."
            )
        if np.linalg.norm(self.decompose(other.unit_normal)[0]) > _PARALLEL:
            raise InputError(
                "These planes are not parallel: they meet. Measure to a point instead."
            )
        return other.offset

    def _second_entry(self, wanted: str) -> float:
        if self.dimension != 2:
            raise InputError(
                f"Only a line in dimension 2 has a {wanted}, and this plane is in dimension "
                f"{self.dimension}. Use offset and basis()."
            )
        if self._a[1] == 0:
            raise InputError(f"This line is vertical, so it has no {wanted}. Use offset.")
        return float(self._a[1])
