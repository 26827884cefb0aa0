"""One column of any frame or array, read as numbers, dates or levels."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._levels import factorised
from gvpnet._numbers import stored_numbers
from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.tables.cells import BOOLEANS, NUMBER_GAPS

SECONDS_PER_DAY = 86_400

_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class CellTypeError(InputError, TypeError):
    """A cell that holds a container. scikit-learn expects a TypeError for it."""


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    column: Any
    """A narwhals series or a 1-D array."""

    @cached_property
    def stored_kind(self) -> str | None:
        """The kind that the column's type implies. Text and objects imply none."""
        dtype = self.column.dtype
        if isinstance(self.column, np.ndarray):
            return {"M": "date", **dict.fromkeys("biufm", "number")}.get(dtype.kind)
        if dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration):
            return "number"
        if dtype in (nw.Date, nw.Datetime):
            return "date"
        return "category" if dtype in (nw.Categorical, nw.Enum) else None

    @cached_property
    def words(self) -> tuple[list[str | None], Ints]:
        """The distinct cells as ``spelled``, and each row's place among them."""
        cells, rows = factorised(self.column) or (self._each_cell(), slice(None))
        try:
            texts = [cell if type(cell) is str else spelled(cell) for cell in cells]
        except TypeError as error:
            raise CellTypeError(f"Column {self.name!r}: {error}") from None
        places: dict[str | None, int] = {}
        place = {t: places.setdefault(spelled(t), len(places)) for t in dict.fromkeys(texts)}
        return list(places), np.fromiter(map(place.get, texts), np.int64, len(texts))[rows]

    def _each_cell(self) -> list[Any]:
        if not isinstance(self.column, np.ndarray):
            return self.column.to_list()
        return list(self.column) if self.column.dtype.kind in "mM" else self.column.tolist()

    def numbers(self, kind: str = "number") -> Floats:
        """Return floats with NaN for a gap. Dates are days since 1970, and durations seconds."""
        if self.stored_kind == kind:
            stored = stored_numbers(self.column)
            return stored / SECONDS_PER_DAY if kind == "date" else stored
        words, places = self.words
        values = list(map(as_days if kind == "date" else as_number, words))
        if None in values:
            stray = values.index(None)
            raise InputError(
                f"Column {self.name!r} holds {str(words[stray])[:60]!r} in row "
                f"{np.argmax(places == stray)} (counting from 0), which is not a {kind}. "
                "Correct the cell, or leave it empty."
            )
        return np.array(values, dtype=np.float64)[places]


def spelled(cell: Any) -> str | None:
    """Return a cell as text, so that 1, 1.0 and "1" are one level, or None for a gap."""
    if isinstance(cell, str):
        return whole[1] if (whole := _WHOLE.fullmatch(cell)) else str(cell)
    if isinstance(cell, dict | list | set | tuple | np.ndarray | complex):
        raise TypeError(
            "each cell of the argument must be a string, a date or a real number, not a "
            f"{type(cell).__name__}. Give each value a column of its own."
        )
    # Only a gap differs from itself, or, like pandas' NA, cannot say.
    same = cell is not None and cell == cell
    if same is not True and same is not np.True_:
        return None
    if isinstance(cell, timedelta | np.timedelta64):
        cell = (
            cell / np.timedelta64(1, "s") if isinstance(cell, np.generic) else cell.total_seconds()
        )
    if isinstance(cell, float | np.floating):
        return repr(float(cell) + 0.0).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def as_number(word: str | None) -> float | None:
    """Return the number, NaN for a gap, or None for any other word."""
    if word is None or (lower := word.strip().lower()) in NUMBER_GAPS:
        return np.nan
    with suppress(ValueError):
        if "_" not in lower:  # Python reads 1_2 as 12.
            return float(BOOLEANS.get(lower, lower))
    return None


def as_days(word: str | None) -> float | None:
    """Return an ISO date's days since 1970 in UTC, NaN for a gap, or None for any other word."""
    if word is None or word.strip().lower() in NUMBER_GAPS:
        return np.nan
    with suppress(ValueError):
        if _ISO_DAY.match(word.strip()):
            moment = datetime.fromisoformat(word.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / SECONDS_PER_DAY
    return None
