"""Give each column of text its type, judged on all of its cells."""

from dataclasses import dataclass, replace

import polars as pl

from gvpnet.tables.cells import BOOLEANS, GAPS, GROUP_MARKS, NUMBER, NUMBER_GAPS

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
_DAYS += ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S%.f", "T%H:%M", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z"]
_LIKE_A_DATE = r"^(?:[0-9]{4}[-/][0-9]{1,2}[-/][0-9]|[0-9]{1,2}[-/. ]\w{1,3}[-/. ][0-9]{4})"
_WITH_UNIT = r"^(?<before>[$€£¥]?) ?(?<number>[+-]?[0-9][0-9.,]*)(?<after> \pL\S*| ?[%$€£°]\pL?|)$"


@dataclass(frozen=True)
class Fault:
    """Why a column cannot be used, and the row that shows it."""

    row: int
    cause: str


@dataclass(frozen=True)
class Typed:
    values: pl.Series
    fault: Fault | None = None
    unit: str = ""
    """What stood beside every number, and was dropped."""
    mark: str | None = None
    """The decimal mark, if anything showed it."""
    day: str = ""
    """The format of the dates."""

    @property
    def is_plain(self) -> bool:
        """Whether it holds numbers that need no interpreting."""
        return self.values.dtype.is_float() and not self.unit and self.mark != ","


def type_columns(frame: pl.DataFrame, decimal: str | None, semicolons: bool) -> list[Typed]:
    """Type every column. One that leaves its decimal mark open follows the others."""
    numerals = {c.name: _Numerals.of(c) for c in frame if c.dtype == pl.String}
    marks = {found.mark for found in numerals.values() if found and found.mark}
    if not marks and any(c.dtype.is_float() and (c != c.floor()).any() for c in frame):
        marks = {"."}
    shared = marks.pop() if len(marks) == 1 else None
    typed = []
    for column in frame:
        if column.dtype != pl.String:
            typed.append(Typed(_without_nan(column), mark=decimal or shared))
        elif found := numerals.pop(column.name):
            mark = decimal or found.mark or shared
            typed.append(replace(found.parse(column, mark, semicolons), mark=mark))
        else:
            typed.append(_words(column))
    return typed


def type_like(column: pl.Series, model: Typed, semicolons: bool) -> Typed:
    """Read a chunk's column as an earlier chunk's was read. A cell that differs is a fault."""
    if column.dtype != pl.String:
        return Typed(_without_nan(column))
    if model.values.dtype.is_float():
        cells = _plainly_signed(_without_gaps(column, NUMBER_GAPS))
        if model.unit:
            parts = cells.str.extract_groups(_WITH_UNIT).struct.unnest()
            same = (parts["before"] + parts["after"].str.strip_chars()).eq_missing(model.unit)
            if (row := _first(cells.is_not_null() & ~same)) is not None:
                return _unlike(column, row, f"a number with {model.unit!r}")
            cells = parts["number"]
        fits = {mark: cells.str.contains(pattern) for mark, pattern in NUMBER.items()}
        return _Numerals(cells, fits, model.unit).parse(column, model.mark, semicolons)
    cells = tidy_words(column)
    if model.values.dtype == pl.String:
        return Typed(cells)
    if model.day:
        values, kind = _parse_dates(cells, model.day), "a date"
    else:
        lower, kind = cells.str.to_lowercase(), "true or false"
        values = lower.replace_strict(BOOLEANS, default=None, return_dtype=pl.Boolean)
    if (row := _first(values.is_null() & cells.is_not_null())) is not None:
        return _unlike(cells, row, kind)
    return Typed(values)


def _unlike(cells: pl.Series, row: int, kind: str) -> Typed:
    cause = f"{cells[row][:60]!r} is not {kind} like the earlier rows. Correct the cell."
    return Typed(cells, Fault(row, cause))


def _without_nan(column: pl.Series) -> pl.Series:
    return column.fill_nan(None) if column.is_nan().any() else column


@dataclass(frozen=True)
class _Numerals:
    """A column of which at least half is numbers, before its decimal mark is settled."""

    cells: pl.Series
    fits: dict[str, pl.Series]
    """For each decimal mark, the cells that are numbers with it."""
    unit: str

    @classmethod
    def of(cls, column: pl.Series) -> "_Numerals | None":
        cells, unit = _without_unit(_plainly_signed(_without_gaps(column, NUMBER_GAPS)))
        fits = {mark: cells.str.contains(pattern) for mark, pattern in NUMBER.items()}
        numbers = (fits["."] | fits[","]).sum()
        if 2 * numbers < cells.count() or (not numbers and _without_gaps(column, GAPS).count()):
            return None
        return cls(cells, fits, unit)

    @property
    def mark(self) -> str | None:
        points, commas = self.fits["."].sum(), self.fits[","].sum()
        return None if points == commas else "." if points > commas else ","

    def parse(self, column: pl.Series, mark: str | None, semicolons: bool) -> Typed:
        if mark is None:
            # Semicolons come from the countries where 1.234 is a thousand and more.
            doubtful = self.cells.str.contains("[.,]" if semicolons else ",")
            if (row := _first(doubtful & self.fits["."] & self.fits[","])) is not None:
                cause = (
                    f"{column[row]!r} may have a decimal mark or a thousands separator. "
                    "Name the decimal mark with --decimal . or --decimal ,"
                )
                return Typed(column, Fault(row, cause))
            mark = "."
        if (row := _first(~self.fits[mark])) is not None:
            return Typed(column, Fault(row, self._stray(column[row], row, mark)))
        plain = self.cells.str.replace_all(f"[{GROUP_MARKS[mark]}]", "").str.to_lowercase()
        return Typed(
            plain.str.replace_many([",", "d"], [".", "e"]).cast(pl.Float64), unit=self.unit
        )

    def _stray(self, cell: str, row: int, mark: str) -> str:
        if any(fits[row] for fits in self.fits.values()):
            return (
                f"{cell!r} is not a number with {mark!r} as the decimal mark. "
                "Use one mark throughout, and name it with --decimal."
            )
        others = int((~self.fits[mark]).sum()) - 1
        more = f" ({others:,} more like it)" if others else ""
        return f"{cell[:60]!r} is not a number, in a column of numbers{more}. Correct the cell."


def _first(mask: pl.Series) -> int | None:
    rows = mask.arg_true()
    return rows[0] if len(rows) else None


def _without_gaps(column: pl.Series, gaps: frozenset[str]) -> pl.Series:
    cells = pl.first().str.strip_chars()
    kept = pl.when(~cells.str.to_lowercase().is_in(list(gaps))).then(cells)
    return column.to_frame().select(kept).to_series()


def _plainly_signed(cells: pl.Series) -> pl.Series:
    """Rewrite wide digits, the typographic minus, and the accountants' (3) and 3-."""
    if not cells.str.contains(r"[^ -~]|[)-]$").any():
        return cells
    # NFKC would turn a power or a footnote into a digit.
    cells = cells.str.replace_all(r"\p{No}", "^").str.normalize("NFKC")
    cells = cells.str.replace_all("[\N{MINUS SIGN}\N{EN DASH}]", "-")
    return cells.str.replace(r"^(?:\(([0-9.,' ]+)\)|([0-9.,' ]+)-)$", "-${1}${2}")


def _without_unit(cells: pl.Series) -> tuple[pl.Series, str]:
    """Drop a unit or currency, provided that every cell has the same one."""
    first = cells.drop_nulls().head(1).str.extract_groups(_WITH_UNIT).to_list()
    if not first or not first[0] or not (first[0]["before"] or first[0]["after"]):
        return cells, ""
    parts = cells.str.extract_groups(_WITH_UNIT).struct.unnest()
    units = (parts["before"] + parts["after"].str.strip_chars()).drop_nulls()
    if len(units) < cells.count() or units.n_unique() > 1:
        return cells, ""
    return parts["number"].rename(cells.name), units[0]


def tidy_words(column: pl.Series) -> pl.Series:
    """Return cells without stray spaces, and with null for a gap."""
    return _without_gaps(column, GAPS).str.normalize("NFC")


def _words(column: pl.Series) -> Typed:
    cells = tidy_words(column)
    lower = cells.str.to_lowercase()
    if lower.is_in(list(BOOLEANS)).all():
        return Typed(lower.replace_strict(BOOLEANS, return_dtype=pl.Boolean))
    return _dates(cells) or Typed(cells, _stray_among_dates(cells))


def _stray_among_dates(cells: pl.Series) -> Fault | None:
    dated = cells.str.contains(_LIKE_A_DATE)
    if 2 * dated.sum() < cells.count():
        return None
    # The cell at fault is the first that the best-fitting order of day and month cannot read.
    best = max((_parse_dates(cells, day) for day in _DAYS), key=pl.Series.count)
    if not best.count() or (row := _first(best.is_null() & cells.is_not_null())) is None:
        return None
    return Fault(row, f"{cells[row][:60]!r} is not a date like the others. Correct the cell.")


def _dates(cells: pl.Series) -> Typed | None:
    if not cells.str.contains("[0-9]{4}").all():
        return None
    readings = [(day, dates) for day in _DAYS if (dates := _read_dates(cells, day)) is not None]
    if not readings:
        return None
    day, dates = readings[0]
    if (row := _first(dates != readings[-1][1])) is not None:
        cause = f"{cells[row]!r} may have the day or the month first. Write dates as 2024-01-31."
        return Typed(cells, Fault(row, cause))
    return Typed(dates.dt.date() if (dates == dates.dt.truncate("1d")).all() else dates, day=day)


def _read_dates(cells: pl.Series, day: str) -> pl.Series | None:
    """Read all cells with one order of day, month and year, or none."""
    for part in (cells.drop_nulls().head(1), cells):
        dates = _parse_dates(part, day)
        if dates.count() < part.count():
            return None
    return dates


def _parse_dates(cells: pl.Series, day: str) -> pl.Series:
    """Times with a zone become UTC, and cells that do not fit become null."""
    moments = pl.coalesce(
        pl.first().str.to_datetime(day + time, time_unit="us", strict=False).cast(pl.Datetime("us"))
        for time in _TIMES
    )
    return cells.to_frame().select(moments).to_series()
