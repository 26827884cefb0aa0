"""The squared loss of one ReLU unit: its gradient, its cone and its kernel (§4).

A unit is a vector h of shape (inputs + 1,): its weights, then its bias. It is *on* at a row where
its inner product with the row's affine coordinates is positive. The ReLU's slope at 0 is taken as
0, where the paper leaves the gradient undefined.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_one_target, as_rows, refuse_beyond

MOST_INPUTS = 2_000
_CLOSED_FORM = "second_layer solves a GVP network's last layer exactly, at any size"


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues of the kernel M_h, and what they mean for descent."""

    eigenvalues: Floats
    """Shape (inputs + 1,), rising. Those that rounding cannot tell from 0 are 0."""

    @property
    def rank(self) -> int:
        """The dimension of V, the span of the rows at which the unit is on."""
        return int(np.count_nonzero(self.eigenvalues))

    @property
    def condition(self) -> float:
        """The largest eigenvalue over the smallest that is not 0."""
        positive = self._positive()
        return float(positive[-1] / positive[0])

    @property
    def step_range(self) -> tuple[float, float]:
        """The ends of Corollary 2(6)'s open range for ε, where 1/4 < 2ε·largest < 1/2."""
        largest = float(self._positive()[-1])
        return 1 / (8 * largest), 1 / (4 * largest)

    def rate(self, step: float) -> float:
        """The most that remains, after one step of this size, of an error within V (eq 47)."""
        return float(np.abs(1 - 2 * step * self._positive()).max())

    def _positive(self) -> Floats:
        if not self.rank:
            raise InputError("The unit is off at every row, so the kernel is 0. Raise its bias.")
        return self.eigenvalues[-self.rank :]


def unit_loss(X: ArrayLike, y: ArrayLike, h: ArrayLike) -> float:
    """Return eq 27: the sum over rows of the squared error of ``relu(⟨h, [*x, 1]⟩)``."""
    _, levels = _levels(X, h)
    return float(np.sum((np.maximum(levels, 0.0) - as_one_target(y, len(levels))) ** 2))


def unit_gradient(X: ArrayLike, y: ArrayLike, h: ArrayLike) -> Floats:
    """Return eq 28, the gradient of ``unit_loss``, with shape (inputs + 1,)."""
    points, levels = _levels(X, h)
    return 2 * np.where(levels > 0, levels - as_one_target(y, len(levels)), 0.0) @ points


def unit_loss_bound(X: ArrayLike, y: ArrayLike, h: ArrayLike) -> float:
    """Return eq 29's floor under ``unit_loss``: the squared targets where ⟨h, [*x, 1]⟩ < 0."""
    _, levels = _levels(X, h)
    return float(np.sum(as_one_target(y, len(levels))[levels < 0] ** 2))


def in_positive_cone(X: ArrayLike, h: ArrayLike) -> bool:
    """Tell whether h lies in the open cone A of eq 25, where the unit is on at every row."""
    return bool(np.all(_levels(X, h)[1] > 0))


def descent_kernel(X: ArrayLike, h: ArrayLike | None = None) -> Floats:
    """Return M_h of eq 44, of shape (inputs + 1, inputs + 1), for up to 2,000 inputs.

    Without h, it is the kernel inside the positive cone, to which every row contributes.
    """
    points = _points_on(X, h)
    return points.T @ points


def kernel_spectrum(X: ArrayLike, h: ArrayLike | None = None) -> Spectrum:
    """Return the eigenvalues of ``descent_kernel(X, h)``, for up to 2,000 inputs."""
    return spectrum_of(_points_on(X, h))


def affine_points(X: ArrayLike) -> Floats:
    """Append a 1 to each row."""
    rows = as_rows(X)
    return np.column_stack([rows, np.ones(len(rows))])


def as_unit(h: ArrayLike, points: Floats, name: str = "h") -> Floats:
    """Check that h has a weight for each input, and a bias."""
    unit = sealed(h, name)
    if len(unit) != points.shape[1]:
        raise InputError(
            f"{name} needs {points.shape[1]:,} entries, a weight for each input and then the bias, "
            f"but has {len(unit):,}."
        )
    return unit


def refuse_wide(points: Floats) -> None:
    """Keep the kernel and its decomposition small."""
    refuse_beyond(points.shape[1] - 1, MOST_INPUTS, "inputs for the descent kernel", _CLOSED_FORM)


def spectrum_of(points: Floats) -> Spectrum:
    """Square the singular values: forming the kernel would round its small eigenvalues away."""
    eigenvalues = np.zeros(points.shape[1])
    if len(points):
        singular = np.linalg.svd(points, compute_uv=False)
        singular = singular[singular > singular[0] * max(points.shape) * np.finfo(np.float64).eps]
        if singular[0] > 1e150:
            raise InputError("The kernel's eigenvalues overflow. Scale the inputs down.")
        eigenvalues[-len(singular) :] = singular[::-1] ** 2
    return Spectrum(eigenvalues)


def _levels(X: ArrayLike, h: ArrayLike) -> tuple[Floats, Floats]:
    points = affine_points(X)
    return points, points @ as_unit(h, points)


def _points_on(X: ArrayLike, h: ArrayLike | None) -> Floats:
    points = affine_points(X)
    refuse_wide(points)
    return points if h is None else points[points @ as_unit(h, points) > 0]
