"""The argument checks that trees and measures share."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network.arrays import sealed

MOST_LISTED = 1 << 24


def whole(value: object, name: str, least: int = 0, most: int | None = None) -> int:
    """Return a whole number that lies in its range."""
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    wanted = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{name} must be a whole number {wanted}, not {value!r}.")


def as_masses(values: ArrayLike, name: str, count: int | None = None) -> Floats:
    """Return non-negative numbers with a finite sum, of shape (count,)."""
    masses = sealed(values, name)
    if count is not None and len(masses) != count:
        raise InputError(f"{name} must have {count:,} entries, not {len(masses):,}.")
    if masses.min() < 0:
        raise InputError(
            f"{name} must not be negative, but one is {masses.min():g}. Subtract the least value."
        )
    with np.errstate(over="ignore"):
        if not np.isfinite(masses.sum()):
            raise InputError(f"{name} add up to more than a float holds. Scale them down.")
    return masses


def refuse_listing(count: float, what: str) -> None:
    """Refuse an array that would not fit in memory."""
    if count > MOST_LISTED:
        raise InputError(
            f"That needs more than {MOST_LISTED:,} {what}. Use a smaller depth, or coarsen first."
        )
