"""From the user's table to the matrix that a network reads."""

import difflib
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.kernels.threads import row_chunks

_NAMES_IN_A_MESSAGE = 5


@dataclass(frozen=True)
class Columns:
    """The input columns of a model, in the order in which its network reads them."""

    names: tuple[str, ...]
    named: bool = True
    """False if the training table had no names. Frames are then matched by position."""

    @classmethod
    def of(cls, table: Any) -> Self:
        """Describe a frame or a matrix. Columns without names are called x0, x1 and so on."""
        if (names := frame_names(table)) is None:
            return cls(tuple(f"x{index}" for index in range(table.shape[1])), named=False)
        return cls(names)

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, table: Any, *, check_finite: bool = True) -> Floats:
        """Return a C-ordered float64 matrix, without a copy if ``table`` is one.

        Frames are matched by name and their other columns ignored. Arrays and lists of rows
        are matched by position.
        """
        if not is_frame(table):
            matrix = self._from_array(table)
        elif self.named and frame_names(table) is not None:
            matrix = _from_frame(self._select(table))
        else:
            self._check_width(table.shape[1])
            matrix = _from_frame(_wrap(table))
        if check_finite:
            require_finite(matrix, self.names)
        return matrix

    def _select(self, table: Any) -> nw.DataFrame[Any]:
        frame = _wrap(table)
        positions = {str(label): position for position, label in enumerate(frame.columns)}
        if missing := [name for name in self.names if name not in positions]:
            raise InputError(_missing_message(missing, sorted(positions.keys() - set(self.names))))
        # By position, because polars reads a name such as "*" or "^a$" as a pattern.
        return frame[:, [positions[name] for name in self.names]]

    def _from_array(self, table: Any) -> Floats:
        try:
            matrix = np.asarray(table, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Cannot read the rows as numbers ({error}). "
                "Pass a data frame, a 2-D array or a list of equally long rows."
            ) from error
        if matrix.ndim != 2:
            raise InputError(
                f"Expected rows by {len(self)} columns, but got shape {matrix.shape}. "
                "Reshape your data: [row] for one row, or values.reshape(-1, 1) for one column."
            )
        self._check_width(matrix.shape[1])
        return np.ascontiguousarray(matrix)

    def _check_width(self, width: int) -> None:
        if width != len(self):
            raise InputError(
                f"The table has {width} columns, but the model reads {len(self)}: "
                f"{_listed(self.names)}. Pass those, in that order."
            )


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


def require_finite(matrix: Floats, names: tuple[str, ...]) -> None:
    """Name the first NaN or infinite value of a matrix, if it has one."""
    with np.errstate(all="ignore"):
        if np.isfinite(matrix.sum()):  # One pass, and no mask the size of the table.
            return
    bad = ~np.isfinite(matrix)
    if not bad.any():
        return
    row, column = np.unravel_index(bad.argmax(), bad.shape)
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
            f"More than one column is called {_listed(repeated)}. Give each its own name."
        ) from error


def _from_frame(frame: nw.DataFrame[Any]) -> Floats:
    columns = [_numbers(frame[:, position]) for position in range(frame.shape[1])]
    matrix = np.empty(frame.shape)
    for chunk in row_chunks(len(matrix)):  # A chunk stays in cache while its columns are filled.
        for position, column in enumerate(columns):
            matrix[chunk, position] = column[chunk]
    return matrix


def _numbers(column: nw.Series[Any]) -> Floats:
    """Read one column, with NaN for its gaps."""
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    refusal = InputError(
        f"Column {column.name!r} holds {column.dtype} values, not numbers. "
        "Convert it to numbers or leave it out."
    )
    if not (column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Object)):
        raise refusal
    try:
        return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=np.float64)
    except (TypeError, ValueError, nw.exceptions.NarwhalsError) as error:
        raise refusal from error


def _missing_message(missing: list[str], unused: list[str]) -> str:
    folded = {name.strip().casefold(): name for name in unused}
    parts = []
    for name in missing[:_NAMES_IN_A_MESSAGE]:
        nearest = difflib.get_close_matches(name.strip().casefold(), folded, n=1)
        parts.append(f"{name!r} (did you mean {folded[nearest[0]]!r}?)" if nearest else repr(name))
    rest = f" and {len(missing) - len(parts)} more" if len(missing) > len(parts) else ""
    noun, pronoun = ("column", "it") if len(missing) == 1 else ("columns", "them")
    return f"The table lacks the model's {noun} {', '.join(parts)}{rest}. Add or rename {pronoun}."


def _listed(names: tuple[str, ...] | list[str]) -> str:
    shown = ", ".join(map(repr, names[:_NAMES_IN_A_MESSAGE]))
    return shown if len(names) <= _NAMES_IN_A_MESSAGE else f"{shown}, ..."
