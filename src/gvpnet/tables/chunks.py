"""A large Parquet or text file as a series of ``Table``s that agree on their columns' types."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

import polars as pl

from gvpnet.errors import InputError
from gvpnet.kernels.parts import Parts
from gvpnet.tables import reading
from gvpnet.tables.body import read_body
from gvpnet.tables.columns import Typed, type_columns, type_like
from gvpnet.tables.header import Header, find_header
from gvpnet.tables.options import ReadOptions
from gvpnet.tables.sources import TextFile, open_text
from gvpnet.tables.table import Table

CHUNK_BYTES = 16 << 20
CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Chunks:
    head: Table
    """The first chunk, with the notes on the whole file."""
    parts: Parts


def open_chunks(path: Path, options: ReadOptions) -> Chunks | None:
    """Return None for what can only be read whole: a pipe, a workbook, UTF-16 or CR line ends."""
    if str(path) == "-" or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            start = file.read(1 << 20)
        if start.startswith(reading.PARQUET):
            return _open_parquet(str(path), path.absolute())
        if start.startswith((*reading.WORKBOOKS, reading.GZIP)) or b"\n" not in start:
            return None
        source = open_text(str(path), path.absolute(), options)
        if source.encoding.startswith(("utf-16", "utf-32")):
            return None
        return _open_text(source, path.absolute(), options)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


@dataclass(frozen=True)
class _Stamp:
    """A file as it was when it was opened. Every pass must find it so, on every worker."""

    name: str
    path: Path
    size: int

    def check(self) -> None:
        if not self.path.is_file():
            raise InputError(
                f"Cannot find {self.path}. It must stay in place, and every worker must see it "
                "under that path."
            )
        if self.path.stat().st_size != self.size:
            raise InputError(f"{self.name} changed while it was being read. Use a copy.")


@dataclass(frozen=True)
class _Parquet:
    file: _Stamp

    def read(self, rows: range) -> Table:
        self.file.check()
        with reading.parquet_errors(self.file.name):
            scan = pl.scan_parquet(self.file.path, glob=False)
            frame = scan.slice(rows.start, len(rows)).collect()
        return reading.parquet_table(self.file.name, frame, rows.start)


def _open_parquet(name: str, path: Path) -> Chunks | None:
    with reading.parquet_errors(name):
        scan = pl.scan_parquet(path, glob=False)
        rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    if not rows:
        return None
    step = max(1, CHUNK_CELLS // width)
    pieces = [range(start, min(start + step, rows)) for start in range(0, rows, step)]
    read = _Parquet(_Stamp(name, path, path.stat().st_size)).read
    return Chunks(read(pieces[0]), Parts(pieces, read, name_parts=False))


@dataclass(frozen=True)
class _Span:
    """Whole records, by their bytes."""

    start: int
    stop: int
    first_line: int


@dataclass(frozen=True)
class _Text:
    file: _Stamp
    source: TextFile
    header: Header
    floats: bool
    models: tuple[tuple[_Span, Typed], ...] = ()
    """For each column, the first chunk in which it has a value, and how that was typed."""
    spellings: dict[str, dict[bool, str]] | None = None

    def cells(self, span: _Span) -> tuple[TextFile, pl.DataFrame, list[str]]:
        """Return a span's text, its cells, and a note if it ends in a row of totals."""
        self.file.check()
        with self.file.path.open("rb") as file:
            file.seek(span.start)
            content = file.read(span.stop - span.start)
        source = replace(self.source, content=content, first_line=span.first_line)
        body = read_body(source, self.header, self.floats)
        if span.stop < self.file.size or body.is_empty():
            return source, body, []
        return source, *reading.without_totals(body)

    def read(self, span: _Span) -> Table:
        source, body, notes = self.cells(span)
        text = cache(lambda: read_body(source, self.header, floats=False).head(body.height))
        typed = []
        for column, (origin, model) in zip(body, self.models, strict=True):
            cells = column if column.dtype == pl.String or model.is_plain else text()[column.name]
            found = type_like(cells, model, source.separator == ";")
            typed.append(replace(found, fault=model.fault) if span == origin else found)
        table = reading.typed_table(source, self.header, typed, notes)
        return replace(table, spellings=self.spellings or {})


def _open_text(source: TextFile, path: Path, options: ReadOptions) -> Chunks | None:
    header = find_header(source, options.header_line)
    reading.require_few_columns(source, header)
    stamp = _Stamp(source.name, path, path.stat().st_size)
    spans = list(_spans(source, path, header))
    if not spans:
        return None
    if len(spans) > 1 and stamp.size - spans[-1].start < CHUNK_BYTES // 4:
        spans[-2:] = [replace(spans[-2], stop=stamp.size)]
    text = _Text(stamp, source, header, floats=options.decimal != ",")
    models: dict[int, tuple[_Span, Typed]] = {}
    empty = set(range(len(header.names)))
    for span in spans:
        found = type_columns(text.cells(span)[1], options.decimal, source.separator == ";")
        for place in sorted(empty):
            models[place] = span, replace(found[place], values=found[place].values.clear())
        empty = {
            place for place in empty if header.names[place] and not found[place].values.count()
        }
        if not empty:
            break
    commas = any(model.mark == "," for _, model in models.values())
    text = replace(text, models=tuple(models.values()), floats=text.floats and not commas)
    head = text.read(spans[0])
    truths = [name for name, dtype in head.frame.schema.items() if dtype == pl.Boolean]
    text = replace(text, spellings={name: head.spellings_of(name) for name in truths})
    notes = dict.fromkeys([*head.notes, *text.cells(spans[-1])[2]])
    return Chunks(replace(head, notes=tuple(notes)), Parts(spans, text.read, name_parts=False))


def _spans(source: TextFile, path: Path, header: Header) -> Iterator[_Span]:
    with path.open("rb") as file:
        line = 1 + sum(1 for _ in islice(file, header.first_line - 1))
        start = file.tell()
        while lines := file.readlines(CHUNK_BYTES):
            count = len(lines)
            if b'"' in b"".join(lines):
                count = _lines_to_end_a_record(source, chain(lines, file), count, line)
            yield _Span(start, file.tell(), line)
            start, line = file.tell(), line + count


def _lines_to_end_a_record(source: TextFile, lines: Iterator[bytes], least: int, line: int) -> int:
    """Read on to the end of a quoted cell that holds line breaks."""
    decoded = (raw.decode(source.encoding, "replace").replace("\r", "") for raw in lines)
    reader = csv.reader(decoded, delimiter=source.separator, skipinitialspace=True)
    ended = 0
    try:
        while ended < least and next(reader, None) is not None:
            ended = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {line + ended}: {error}. Look for a quote that is never closed."
        ) from None
    return ended
