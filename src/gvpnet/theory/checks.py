"""The argument checks that all of the theory package shares."""

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network.arrays import sealed


def as_rows(X: ArrayLike, inputs: int | None = None, name: str = "X") -> Floats:
    """Return an array, list or data frame as finite, read-only float64 of shape (rows, inputs)."""
    rows = sealed(X, name, (1, 2))
    if rows.ndim == 1:
        raise InputError(
            f"{name} must have shape (rows, inputs), not {rows.shape}. "
            f"Pass one row as [row], or one input as np.reshape({name}, (-1, 1))."
        )
    if inputs is not None and rows.shape[1] != inputs:
        raise InputError(f"{name} must have shape (rows, {inputs}), not {rows.shape}.")
    return rows


def as_targets(y: ArrayLike, rows: int) -> Floats:
    """Return finite, read-only float64 of shape (rows,) or (rows, outputs), as it was given."""
    targets = sealed(y, "y", (1, 2))
    if len(targets) != rows:
        raise InputError(f"y must have one target per row, but has {len(targets)} for {rows} rows.")
    return targets


def as_one_target(y: ArrayLike, rows: int) -> Floats:
    """Do as ``as_targets`` for a single output, and return shape (rows,)."""
    targets = as_targets(y, rows).reshape(rows, -1)
    if targets.shape[1] != 1:
        raise InputError(f"y has {targets.shape[1]} outputs. Pass one column at a time.")
    return targets[:, 0]


def as_direction(w: ArrayLike, inputs: int) -> Floats:
    """Return a finite, non-zero, read-only vector of shape (inputs,), at its own length."""
    direction = sealed(w, "The direction")
    if len(direction) != inputs:
        raise InputError(
            f"The direction needs one entry per input, but has {len(direction)} for {inputs}."
        )
    if not np.any(direction):
        raise InputError("The direction is zero, so every row ties. Give it a non-zero entry.")
    return direction


def refuse_beyond(size: int, limit: int, what: str, alternative: str) -> None:
    """Refuse work that is too large.

    ``what`` names the thing counted, as in "rows for tie_hyperplanes". ``alternative`` is a
    sentence that says what to do instead.
    """
    if size > limit:
        raise InputError(
            f"Too many {what}: {size:,}, and the limit is {limit:,}. {alternative.rstrip('.')}."
        )
