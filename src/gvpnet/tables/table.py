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
    faults: Mapping[str, Fault] = field(default_factory=dict)
    """Columns that could not be typed. They stay text, and matter only to whoever needs them."""
    notes: tuple[str, ...] = ()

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
        present = set(self.frame.columns)
        found = [name if name in present else self.find(name) for name in names]
        if len(set(found)) < len(found):
            column = next(column for column in found if found.count(column) > 1)
            asked = [name for name, match in zip(names, found, strict=True) if match == column]
            raise InputError(f"{self.name} has only {column!r} for the columns {asked}.")
        columns = (self._finite(column, remedy) for column in found)
        return pl.DataFrame(dict(zip(names, columns, strict=True)))

    def _finite(self, name: str, remedy: str) -> pl.Series:
        column = self.frame[name].rename("values")  # Polars reads some names as patterns.
        if fault := self.faults.get(name):
            raise InputError(f"{self.place(fault.row, name)}: {fault.cause}")
        if not column.count():
            raise InputError(f"{self.name}, column {name!r} has no values. {remedy}".strip())
        if not column.dtype.is_numeric():
            row = column.is_not_null().arg_true()[0]
            raise InputError(
                f"{self.place(row, name)}: {str(column[row])[:60]!r} is {_kind(column)}, "
                f"and the model takes only numbers. {remedy}".strip()
            )
        column = column.cast(pl.Float64)
        unusable = (~column.is_finite()).fill_null(True).arg_true()
        if len(unusable):
            row = unusable[0]
            state = "infinite" if column[row] in (float("inf"), -float("inf")) else "missing"
            more = f" ({len(unusable) - 1:,} more in this column)" if len(unusable) > 1 else ""
            raise InputError(
                f"{self.place(row, name)}: the value is {state}{more}. "
                "Give it a finite number, or remove the row."
            )
        return column


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.replace("_", " ").split())).casefold()


def _kind(column: pl.Series) -> str:
    if column.dtype == pl.Boolean:
        return "a boolean"
    return "a date or time" if column.dtype.is_temporal() else "text"
