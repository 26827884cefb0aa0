"""The user's columns as plain arrays, whatever gaps and stray cells they hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from gvpnet._levels import factorised
from gvpnet._numbers import stored_numbers
from gvpnet.errors import InputError

Column = NDArray[Any]
"""Floats with NaN for a gap (a date is seconds since 1970), or labels with None for a gap."""


@dataclass(frozen=True)
class Schema:
    """The watched columns."""

    kinds: Mapping[str, str]
    """For each name: "number", "date" or "category"."""
    named: bool

    @classmethod
    def of(cls, table: Any) -> Self:
        cells, named = _split(table)
        return cls({name: _kind(column) for name, column in cells.items()}, named)


@dataclass(frozen=True)
class Batch:
    """Rows, held column by column."""

    columns: Mapping[str, Column]
    rows: int
    notes: frozenset[str] = frozenset()

    @classmethod
    def read(cls, table: Any, schema: Schema) -> Self:
        """Read the schema's columns. What cannot be read becomes gaps, with a note."""
        cells = _match(table, schema)
        rows = len(next(iter(cells.values())))
        columns, notes = {}, set()
        for name, kind in schema.kinds.items():
            if name not in cells:
                notes.add(f"Column {name!r} is absent, and counts as gaps.")
                columns[name] = np.full(rows, None if kind == "category" else np.nan)
            elif kind == "category":
                columns[name] = _labels(cells[name])
            else:
                columns[name], clean = _numbers(cells[name], kind)
                if not clean:
                    notes.add(f"Column {name!r} has cells that are not {kind}s, counted as gaps.")
        return cls(columns, rows, frozenset(notes))

    def take(self, rows: Any) -> "Batch":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Batch(columns, len(next(iter(columns.values()))), self.notes)

    def matrix(self, names: Sequence[str]) -> Column:
        """Return numeric columns side by side."""
        return np.array([self.columns[name] for name in names]).T


def _split(table: Any) -> tuple[dict[str, Any], bool]:
    """Return each column by name, and whether the names are the table's own."""
    if nw.dependencies.is_into_series(table) and hasattr(table, "to_frame"):
        table = table.to_frame()
    if nw.dependencies.is_into_dataframe(table):
        try:
            frame = nw.from_native(table, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise InputError("Two columns have the same name. Give each its own.") from error
        columns = list(frame.iter_columns())
        if any(isinstance(label, str) for label in frame.columns):
            return dict(zip(map(str, frame.columns), columns, strict=True)), True
    else:
        matrix = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
        if matrix.ndim != 2:
            raise InputError(
                f"Expected rows by columns, but got shape {matrix.shape}. Pass a data frame, a "
                "2-D array or a list of equally long rows; values.reshape(-1, 1) for one column."
            )
        columns = list(np.asarray(matrix).T)
    if not columns:
        raise InputError("The table has no columns. Pass at least one.")
    return {f"x{index}": column for index, column in enumerate(columns)}, False


def _match(table: Any, schema: Schema) -> dict[str, Any]:
    cells, named = _split(table)
    shown = ", ".join(map(repr, list(schema.kinds)[:5])) + ", ..." * (len(schema.kinds) > 5)
    if named and cells.keys() & schema.kinds.keys():
        return cells
    if named and schema.named:
        raise InputError(f"The table has none of the watched columns: {shown}. Add or rename them.")
    if len(cells) != len(schema.kinds):
        raise InputError(
            f"The table has {len(cells)} columns, but {len(schema.kinds)} are watched: {shown}. "
            "Pass those, in that order."
        )
    return dict(zip(schema.kinds, cells.values(), strict=True))


def _stored_kind(column: Any) -> str | None:
    """Return the kind that a column's type implies, if it implies one."""
    if isinstance(column, np.ndarray):
        return {"M": "date", **dict.fromkeys("biuf", "number")}.get(column.dtype.kind)
    if column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Duration):
        return "number"
    if column.dtype in (nw.Date, nw.Datetime):
        return "date"
    return "category" if column.dtype in (nw.Categorical, nw.Enum) else None


def _kind(column: Any) -> str:
    return _stored_kind(column) or (
        "number" if all(c is None or isinstance(c, Real) for c in _cells(column)) else "category"
    )


def _cells(column: Any) -> Iterator[Any]:
    if isinstance(column, np.ndarray):
        return (None if isinstance(c, float) and c != c else c for c in column.tolist())
    pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return (None if gap else cell for cell, gap in pairs)


def _labels(column: Any) -> Column:
    cells, rows = factorised(column) or (_cells(column), slice(None))
    labels = (cell if cell is None or type(cell) is str else _label(cell) for cell in cells)
    return np.fromiter(labels, dtype=object)[rows]


def _label(cell: Any) -> str | None:
    """Spell 1, 1.0 and "1" alike."""
    if isinstance(cell, float | np.floating):
        return None if cell != cell else str(cell).removesuffix(".0")
    return str(cell)


def _numbers(column: Any, kind: str) -> tuple[Column, bool]:
    """Return floats, and whether every cell could be read."""
    if _stored_kind(column) != kind:
        parsed = [np.nan if cell is None else _parse(cell, kind) for cell in _cells(column)]
        return np.array(parsed, dtype=np.float64), None not in parsed
    return stored_numbers(column), True


def _parse(cell: Any, kind: str) -> float | None:
    try:
        if kind == "date":
            return float(
                (np.datetime64(cell, "us") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            )
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return None
