"""A typed frame that can say where each of its cells came from."""

import difflib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from gvpnet.errors import InputError
from gvpnet.tables.columns import Fault

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Table:
    name: str
    """The file, as the user gave it."""
    frame: pl.DataFrame
    """Numbers, booleans, dates and text, with null for a gap."""
    locate: Callable[[int], str]
    """Turns a row of the frame into words such as "line 12". It may read the file again."""
    written: Callable[[], pl.DataFrame]
    """Returns the frame with its cells as the file spells them. It may read the file again."""
    faults: Mapping[str, Fault] = field(default_factory=dict)
    """Columns that could not be typed. They stay text, and matter only to whoever needs them."""
    notes: tuple[str, ...] = ()
    spellings: Mapping[str, Mapping[bool, str]] = field(default_factory=dict)
    """For a chunk: how the file's first chunk spells each column of booleans."""

    def place(self, row: int, column: str) -> str:
        return f"{self.name}, {self.locate(row)}, column {column!r}"

    def find(self, name: str) -> str:
        """Return the column of this name, forgiving letter case, spaces and underscores."""
        names = self.frame.columns
        if name in names:
            return name
        matches = [column for column in names if _key(column) == _key(name)]
        if len(matches) == 1:
            return matches[0]
        keys = {_key(column): column for column in names}
        close = matches or [keys[key] for key in difflib.get_close_matches(_key(name), keys, n=1)]
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        shown = ", ".join(repr(column[:60]) for column in names[:_NAMES_SHOWN])
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        split = " If that is several, name the --separator." if len(names) == 1 else ""
        raise InputError(f"{self.name} has no column {name!r}.{hint} It has {shown}{more}.{split}")

    def numbers(self, names: Sequence[str], remedy: str = "") -> pl.DataFrame:
        """Return these columns, under the names asked for, as finite floats without gaps.

        ``remedy`` ends the message about a column of another type.
        """
        columns = (self._finite(column, remedy) for column in self.find_all(names))
        return pl.DataFrame(dict(zip(names, columns, strict=True)))

    def find_all(self, names: Sequence[str]) -> list[str]:
        """Return a different column for each name."""
        present = set(self.frame.columns)
        found = [name if name in present else self.find(name) for name in names]
        if len(set(found)) < len(found):
            column = next(column for column in found if found.count(column) > 1)
            asked = [name for name, match in zip(names, found, strict=True) if match == column]
            raise InputError(f"{self.name} has only {column!r} for the columns {asked}.")
        return found

    def typed(self, name: str, remedy: str = "") -> pl.Series:
        """Return a column with its gaps, unless it has a fault or an infinite value."""
        column = self.frame[name].rename("values")  # Polars reads some names as patterns.
        if fault := self.faults.get(name):
            raise InputError(f"{self.place(fault.row, name)}: {fault.cause} {remedy}".strip())
        if column.dtype.is_float():
            column = column.fill_nan(None)
            self._refuse(name, column.is_infinite(), "infinite")
        return column

    def column_as(self, name: str, kind: str) -> pl.Series:
        """Return a column that must be a "number", "date" or "category". It may have gaps."""
        if kind == "category":
            return self.levels(name)
        column = self.typed(name)
        is_date = column.dtype in (pl.Date, pl.Datetime)
        is_number = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Duration)
        if (is_date if kind == "date" else is_number) or not column.count():
            return column
        # Too few rows for the column to be typed may still hold numbers beside the stray word.
        cells = column.cast(pl.String, strict=False)
        strays = cells.is_not_null() & cells.cast(pl.Float64, strict=False).is_null()
        row = (strays if strays.any() else column.is_not_null()).arg_true()[0]
        raise InputError(
            f"{self.place(row, name)}: {str(column[row])[:60]!r} is not a {kind}. "
            "Correct the cell, or leave it empty."
        )

    def levels(self, name: str) -> pl.Series:
        """Return a column as names, so that 007 stays 007 and "yes" stays "yes"."""
        column = self.frame[name]
        if column.dtype == pl.String and name not in self.faults:
            return column.rename("values")
        cells = self.written()[name].rename("values")
        if cells.dtype != pl.String or name in self.faults:
            return cells
        if column.dtype == pl.Boolean:
            spellings = self.spellings_of(name) | dict(self.spellings.get(name, {}))
            return column.rename("values").replace_strict(spellings, return_dtype=pl.String)
        return cells

    def spellings_of(self, name: str) -> dict[bool, str]:
        """Spell a column's booleans as most rows do, so that "Yes" and "YES" are one level."""
        truths, cells = self.frame[name].rename("values"), self.written()[name].rename("values")
        present = truths.drop_nulls().unique()
        return {truth: str(cells.filter(truths == truth).mode().min()) for truth in present}

    def _finite(self, name: str, remedy: str) -> pl.Series:
        column = self.typed(name)
        if not column.count():
            raise InputError(f"{self.name}, column {name!r} has no values. {remedy}".strip())
        if not column.dtype.is_numeric():
            row = column.is_not_null().arg_true()[0]
            raise InputError(
                f"{self.place(row, name)}: {str(column[row])[:60]!r} is {_kind(column)}, "
                f"where a number is needed. {remedy}".strip()
            )
        self._refuse(name, column.is_null(), "missing")
        return column.cast(pl.Float64)

    def _refuse(self, name: str, unusable: pl.Series, state: str) -> None:
        if len(rows := unusable.arg_true()):
            more = f" ({len(rows) - 1:,} more in this column)" if len(rows) > 1 else ""
            raise InputError(
                f"{self.place(rows[0], name)}: the value is {state}{more}. "
                "Give it a finite number, or remove the row."
            )


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.replace("_", " ").split())).casefold()


def _kind(column: pl.Series) -> str:
    if column.dtype == pl.Boolean:
        return "a boolean"
    return "a date or time" if column.dtype.is_temporal() else "text"
