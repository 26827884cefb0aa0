"""Checks on the arrays that a network is built from, or asked about."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gvpnet._types import Floats
from gvpnet.errors import InputError


def sealed(array: ArrayLike, name: str, dimensions: tuple[int, ...] = (1,)) -> Floats:
    """Return finite, read-only float64, copied unless the caller has already sealed its memory."""
    numbers: NDArray[Any] = _numbers(array, name)
    if not _is_sealed(numbers):
        numbers = np.array(numbers, np.float64, order="C")
        numbers.setflags(write=False)
    if numbers.ndim not in dimensions or numbers.size == 0:
        wanted = " or ".join(f"{count}-D" for count in dimensions)
        raise InputError(f"{name} must be a non-empty {wanted} array, not shape {numbers.shape}.")
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite, but holds NaN or infinity.")
    return numbers


def as_rows(X: ArrayLike, inputs: int) -> NDArray[np.number]:
    """Check the shape of X. Its type and order are left for each chunk to convert."""
    rows = _numbers(X, "X")
    if rows.ndim != 2 or rows.shape[1] != inputs:
        hint = " Pass one row as [row]." if rows.shape == (inputs,) else ""
        raise InputError(f"X must have shape (rows, {inputs}), not {rows.shape}.{hint}")
    return rows


def finite_chunk(rows: NDArray[np.number], chunk: slice) -> Floats:
    """Return some rows as C-ordered float64, or name the first value that is not finite."""
    part = np.ascontiguousarray(rows[chunk], dtype=np.float64)
    if not np.isfinite(part).all():
        row, column = np.argwhere(~np.isfinite(part))[0]
        raise InputError(
            f"X[{chunk.start + row}, {column}] is {part[row, column]}. "
            "Fill in a finite number, or drop the row."
        )
    return part


def _numbers(array: ArrayLike, name: str) -> NDArray[np.number]:
    try:
        numbers = np.asarray(array)
        if numbers.dtype.kind in "OSU":
            numbers = numbers.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if numbers.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {numbers.dtype}.")
    return numbers


def _is_sealed(array: NDArray[np.number]) -> bool:
    if array.flags.writeable or array.dtype != np.float64:
        return False
    owner = array if array.base is None else array.base
    if not isinstance(owner, np.ndarray) or not owner.flags.owndata:
        return False
    return array.flags.c_contiguous and not owner.flags.writeable
