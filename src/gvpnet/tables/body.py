"""The cells below the header, as a frame of text and of numbers that need no interpreting."""

from itertools import islice

import polars as pl

from gvpnet.tables.cells import EITHER_WAY, GAPS, PLAIN, is_gap, is_number
from gvpnet.tables.header import Header, data_records
from gvpnet.tables.sources import Source, TextFile

_SAMPLE_RECORDS = 100
_BATCH_CELLS = 500_000


def read_body(source: Source, header: Header, floats: bool) -> pl.DataFrame:
    """Return one row for each of ``data_records``, with columns named by position.

    ``floats`` allows columns of plain numbers with a decimal point to be parsed at once.
    """
    if isinstance(source, TextFile) and _suits_polars(source):
        try:
            frame = _read_with_polars(source, header, floats)
        except pl.exceptions.PolarsError:
            pass  # Reading record by record copes, or names the line.
        else:
            if not _may_hold_comments(frame):
                return frame
    return _read_records(source, header)


def _suits_polars(source: TextFile) -> bool:
    return source.encoding == "utf-8" and source.separator.isascii() and source.separator != " "


def _read_with_polars(source: TextFile, header: Header, floats: bool) -> pl.DataFrame:
    sample = [record.cells for record in islice(data_records(source, header), _SAMPLE_RECORDS)]
    plain = _plain_columns(sample, source.separator) if floats else set()
    frame = pl.read_csv(
        source.content,
        has_header=False,
        separator=source.separator,
        skip_lines=max(0, header.first_line - source.first_line),
        schema={str(i): pl.Float64 if i in plain else pl.String for i in range(len(header.names))},
        null_values=["NA"],
        glob=False,
    )
    empty = frame.select(pl.all_horizontal(_is_gap(column) for column in frame)).to_series()
    frame = frame.filter(~empty) if empty.any() else frame
    # Polars knows nothing of old Mac line ends, padding, or a space before an opening quote.
    texts = [column for column in frame if column.dtype == pl.String]
    if frame.height < len(sample) or any(c.str.contains(r'^ +"|[\r\x00]').any() for c in texts):
        raise pl.exceptions.ComputeError("the records were split in another way")
    return frame


def _is_gap(column: pl.Series) -> pl.Expr:
    cells = pl.col(column.name)
    if column.dtype == pl.String:
        return cells.str.strip_chars().str.to_lowercase().is_in(list(GAPS)).fill_null(True)
    return cells.is_nan().fill_null(True)


def _plain_columns(sample: list[list[str]], separator: str) -> set[int]:
    """Choose the columns to parse as floats. A later cell that is not one fails the attempt."""
    plain = set()
    has_point = False
    for position, column in enumerate(zip(*sample, strict=True)):
        cells = [cell for cell in column if cell not in ("", "NA")]
        if cells and all(map(PLAIN.fullmatch, cells)):
            plain.add(position)
            has_point = has_point or any("." in c and not EITHER_WAY.fullmatch(c) for c in cells)
        elif any("," in cell and not is_gap(cell) and is_number(cell) for cell in cells):
            return set()
    return plain if has_point or separator != ";" else set()


def _may_hold_comments(frame: pl.DataFrame) -> bool:
    first = frame.to_series(0)
    return first.dtype == pl.String and first.str.contains(r"^\s*(#|```)").any()


def _read_records(source: Source, header: Header) -> pl.DataFrame:
    schema = {str(position): pl.String for position in range(len(header.names))}
    rows = (record.cells for record in data_records(source, header))
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, 1 + _BATCH_CELLS // len(schema))):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches)
