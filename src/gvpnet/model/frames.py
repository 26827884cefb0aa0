"""Frames of any library, arrays and lists of rows: their names, their columns and their faults."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model.cells import Cells

_NAMES_IN_A_MESSAGE = 5


def is_frame(table: Any) -> bool:
    """Tell a data frame of any library from an array or a list."""
    return nw.dependencies.is_into_dataframe(table)


def frame_names(table: Any) -> tuple[str, ...] | None:
    """Return a frame's column names, or None for an array or a frame with numbered columns."""
    if not is_frame(table):
        return None
    labels = _wrap(table).columns
    if not any(isinstance(label, str) for label in labels):
        return None
    return tuple(map(str, labels))


def as_table(table: Any) -> Any:
    """Return a frame as it is, and anything else as a 2-D array."""
    if is_frame(table):
        return table
    try:
        matrix = np.asarray(table)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read the rows ({error}). "
            "Pass a data frame, a 2-D array or a list of equally long rows."
        ) from error
    if matrix.ndim != 2:
        raise InputError(
            f"Expected rows by columns, but got shape {matrix.shape}. "
            "Reshape your data: [row] for one row, or values.reshape(-1, 1) for one column."
        )
    if matrix.dtype.kind == "U" and not isinstance(table, np.ndarray):
        return np.array(table, dtype=object)  # One word would turn the numbers into text.
    return matrix


def split(table: Any, names: Sequence[str], positions: Iterable[int]) -> list[Cells]:
    """Take columns by position, because polars reads a name such as "*" as a pattern."""
    columns = list(_wrap(table).iter_columns()) if is_frame(table) else table.T
    return [Cells(name, columns[place]) for name, place in zip(names, positions, strict=True)]


def positions_of(names: Sequence[str], present: Sequence[str]) -> list[int]:
    positions = {name: position for position, name in enumerate(present)}
    if missing := [name for name in names if name not in positions]:
        raise InputError(_missing_message(missing, sorted(positions.keys() - set(names))))
    return [positions[name] for name in names]


def all_finite(values: Floats) -> bool:
    with np.errstate(all="ignore"):
        # The sum is one pass, and needs no mask the size of the table.
        return bool(np.isfinite(values.sum()) or np.isfinite(values).all())


def require_finite(matrix: Floats, names: Sequence[str], *, gaps: bool = False) -> None:
    """Name the first infinite value of a matrix, or the first NaN unless ``gaps`` allows them."""
    if all_finite(matrix):
        return
    bad = np.isinf(matrix) if gaps else ~np.isfinite(matrix)
    if not bad.any():
        return
    row, column = divmod(int(bad.argmax()), bad.shape[1])
    what = "a missing value (NaN)" if np.isnan(matrix[row, column]) else "an infinite value"
    others = f", and {bad.sum() - 1:,} more values are not finite" if bad.sum() > 1 else ""
    raise InputError(
        f"Column {names[column]!r} has {what} in row {row} (counting from 0){others}. "
        "Put a number there or drop the row."
    )


def _wrap(table: Any) -> nw.DataFrame[Any]:
    try:
        return nw.from_native(table, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        repeated = [str(name) for name, count in Counter(table.columns).items() if count > 1]
        raise InputError(
            f"More than one column is called {listed(repeated)}. Give each its own name."
        ) from error


def _missing_message(missing: list[str], unused: list[str]) -> str:
    folded = {name.strip().casefold(): name for name in unused}
    parts = []
    for name in missing[:_NAMES_IN_A_MESSAGE]:
        nearest = difflib.get_close_matches(name.strip().casefold(), folded, n=1)
        parts.append(f"{name!r} (did you mean {folded[nearest[0]]!r}?)" if nearest else repr(name))
    rest = f" and {len(missing) - len(parts)} more" if len(missing) > len(parts) else ""
    noun, pronoun = ("column", "it") if len(missing) == 1 else ("columns", "them")
    return f"The table lacks the model's {noun} {', '.join(parts)}{rest}. Add or rename {pronoun}."


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(repr, names[:_NAMES_IN_A_MESSAGE]))
    return shown if len(names) <= _NAMES_IN_A_MESSAGE else f"{shown}, ..."
