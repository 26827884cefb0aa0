"""From a path to a ``Table``."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path

import polars as pl

from gvpnet.errors import InputError
from gvpnet.tables.body import read_body
from gvpnet.tables.columns import Typed, tidy_words, type_columns
from gvpnet.tables.header import Header, data_records, find_header
from gvpnet.tables.options import ReadOptions
from gvpnet.tables.sources import Content, Source, open_content, open_sheet, open_text
from gvpnet.tables.table import Table

MAX_COLUMNS = 20_000

PARQUET = b"PAR1"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
GZIP = b"\x1f\x8b"
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|average|mean):?")


def read_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    """Read delimited or space-aligned text, Parquet or a workbook. "-" is standard input."""
    options = options or ReadOptions()
    name = "standard input" if str(path) == "-" else str(path)
    try:
        content = _content(Path(path))
        with open_content(content) as file:
            start = file.read(4)
        if start == PARQUET:
            return _read_parquet(name, content)
        if start in WORKBOOKS:
            return _read_cells(open_sheet(name, content, options.sheet), options)
        if start.startswith(GZIP):
            raise InputError(f"{name} is compressed. Unpack it, or pipe zcat's output to '-'.")
        return _read_cells(open_text(name, content, options), options)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def _content(path: Path) -> Content:
    if str(path) == "-":
        return sys.stdin.buffer.read()
    return path.absolute() if path.is_file() else path.read_bytes()


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Write it again.") from None


def _read_parquet(name: str, content: Content) -> Table:
    with parquet_errors(name):
        frame = pl.read_parquet(content, glob=False)
    if frame.is_empty():
        raise InputError(f"{name} has no rows of data.")
    return parquet_table(name, frame, 0)


def parquet_table(name: str, frame: pl.DataFrame, rows_before: int) -> Table:
    frame = frame.drop("__index_level_0__", strict=False)  # pandas' row labels
    return Table(name, frame, lambda row: f"row {rows_before + row + 1}", lambda: frame)


def _read_cells(source: Source, options: ReadOptions) -> Table:
    header = find_header(source, options.header_line)
    require_few_columns(source, header)
    body = read_body(source, header, floats=options.decimal != ",")
    if body.is_empty():
        raise InputError(f"{source.name} has column names but no rows of data.")
    body, notes = without_totals(body)
    semicolons = getattr(source, "separator", None) == ";"
    return typed_table(source, header, type_columns(body, options.decimal, semicolons), notes)


def require_few_columns(source: Source, header: Header) -> None:
    if len(header.names) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(header.names):,} columns, and the limit is {MAX_COLUMNS:,}."
        )


def without_totals(body: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    if label := _totals_label(body):
        return body.head(-1), [f"Skipped the last row, which is labelled {label!r}."]
    return body, []


def typed_table(source: Source, header: Header, typed: list[Typed], notes: list[str]) -> Table:
    def locate(row: int) -> str:
        return f"{source.unit} {next(islice(data_records(source, header), row, None)).line}"

    notes = [*header.notes, *notes]
    columns, faults = {}, {}
    for position, (name, column) in enumerate(zip(header.names, typed, strict=True), 1):
        if not name:
            if column.values.count():
                notes.append(f"Left out column {position}, which has no name.")
            continue
        columns[name] = column.values
        if column.fault:
            faults[name] = column.fault
        if column.unit:
            notes.append(f"Read column {name!r} as numbers, without the {column.unit!r}.")
    frame = pl.DataFrame(columns)

    @cache
    def written() -> pl.DataFrame:
        cells = read_body(source, header, floats=False).head(frame.height)
        named = zip(header.names, cells, strict=True)
        return pl.DataFrame({name: tidy_words(column) for name, column in named if name})

    return Table(source.name, frame, locate, written, faults, tuple(notes))


def _totals_label(body: pl.DataFrame) -> str | None:
    """Return the word that marks the last row as a summary of the others, if there is one."""
    for column in body:
        if column.dtype == pl.String and _TOTAL.fullmatch((column[-1] or "").strip()):
            is_category = (column == column[-1]).sum() > 1
            return None if is_category or body.height < 3 else column[-1].strip()
    return None
