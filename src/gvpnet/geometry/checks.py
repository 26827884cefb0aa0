"""The argument checks that the geometry package shares."""

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network.arrays import sealed


def as_number(value: ArrayLike, name: str) -> float:
    """Return one finite number."""
    if np.ndim(value):
        raise InputError(f"{name} must be one number, not shape {np.shape(value)}.")
    return float(sealed(np.reshape(value, 1), name)[0])


def as_points(x: ArrayLike, dimension: int, owner: str) -> Floats:
    """Return one point or a batch. ``owner`` is what fixes the dimension, such as "This plane"."""
    points = sealed(x, "x", (1, 2))
    if points.shape[-1] != dimension:
        raise InputError(
            f"{owner} is in dimension {dimension}, so x must have shape "
            f"({dimension},) or (points, {dimension}), not {points.shape}."
        )
    return points
