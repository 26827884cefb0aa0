"""Find the column names among titles, comments and units."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile, zip_longest
from statistics import median_high

from gvpnet.errors import InputError
from gvpnet.tables.cells import NUMBER_GAPS, is_gap, is_number
from gvpnet.tables.sources import Record, Source

_SAMPLE_RECORDS = 200


@dataclass(frozen=True)
class Header:
    names: list[str]
    """One for each field, and empty where the file gives none."""
    first_line: int
    """Where the data starts."""
    notes: tuple[str, ...] = ()


def find_header(source: Source, header_line: int | None) -> Header:
    """The header is the full row that has the most words above columns of numbers."""
    filled = (record for record in source.records() if _filled(record))
    sample = list(islice(filled, _SAMPLE_RECORDS + (header_line or 0)))
    plain = [record for record in sample if not _starts_comment(record)]
    if not plain:
        raise InputError(f"{source.name} is empty. It needs column names and rows of data.")
    shape = _Shape.of(plain[len(plain) // 2 :][-20:])
    if header_line == 0:
        first = next(record for record in plain if shape.is_wide(record))
        return Header([f"column{i}" for i in range(1, len(first.cells) + 1)], first.line)
    if header_line is None:
        header = _likeliest(source, sample, shape)
    else:
        header = _stated(source, sample, header_line, shape)

    below = [record for record in sample if record.line > header.line]
    units = list(takewhile(shape.is_caption, below))
    if len(below) == len(units):
        raise InputError(f"{source.name} has column names but no rows of data.")
    notes = [f"Skipped {source.unit} {unit.line}, which holds no numbers." for unit in units]
    if any(record.line < header.line for record in plain):
        notes.insert(0, f"Took the column names from {source.unit} {header.line}.")
    return Header(_names(source, header), below[len(units)].line, tuple(notes))


def data_records(source: Source, header: Header) -> Iterator[Record]:
    """Yield the records that hold data, each with one cell for each name."""
    width = len(header.names)
    aligned = getattr(source, "separator", None) == " "
    for record in source.records():
        line, cells = record
        if line < header.first_line or all(map(is_gap, cells)):
            continue
        if _starts_comment(record) and (aligned or len(cells) != width or cells[0][:2] == "# "):
            continue
        if len(cells) == width:
            yield record
        elif aligned or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{source.name}, {source.unit} {line} has {len(cells)} fields, but the header has "
                f"{width}. Quote values that hold the separator, or state the layout with "
                "--separator and --header-line."
            )
        else:
            yield Record(line, cells[:width] + [""] * (width - len(cells)))


@dataclass(frozen=True)
class _Shape:
    """What rows of data look like."""

    filled: int
    numeric: frozenset[int]

    @classmethod
    def of(cls, rows: list[Record]) -> "_Shape":
        numeric = set()
        for position, cells in enumerate(zip_longest(*(row.cells for row in rows), fillvalue="")):
            numbers = sum(map(is_number, cells))
            if numbers and numbers >= sum(map(_is_word, cells)):
                numeric.add(position)
        return cls(median_high(map(_filled, rows)), frozenset(numeric))

    def is_wide(self, record: Record) -> bool:
        return 2 * _filled(record) > self.filled

    def words(self, record: Record) -> int:
        """Count the words that stand where the data has numbers."""
        return sum(_is_word(cell) for i, cell in enumerate(record.cells) if i in self.numeric)

    def is_caption(self, record: Record) -> bool:
        """Tell a row of units, or a rule, from data that has a stray word."""
        numberless = len(self.numeric) > 1 and not any(map(is_number, record.cells))
        return numberless and self.words(record) > 0

    def is_data(self, record: Record) -> bool:
        whole = _filled(record) >= self.filled and not _starts_comment(record)
        return whole and not self.words(record)


def _likeliest(source: Source, sample: list[Record], shape: _Shape) -> Record:
    wide = [record for record in sample if shape.is_wide(record)]
    if not shape.numeric:
        return next(record for record in wide if not _starts_comment(record))
    above = list(takewhile(lambda record: not shape.is_data(record), wide))
    candidates = [r for r in above if shape.words(r) and not _starts_comment(r)]
    if not candidates:
        # Simulation codes and numpy.savetxt write the names in the last comment.
        comments = [_uncommented(record, shape) for record in above if _starts_comment(record)]
        width = len(sample[-1].cells)
        candidates = [r for r in comments if len(r.cells) == width and shape.words(r)][-1:]
    if not candidates:
        line = next(record.line for record in wide if not _starts_comment(record))
        raise InputError(
            f"{source.name}, {source.unit} {line} holds numbers where column names should be. "
            f"Pass --header-line {line} if they are the names, or --header-line 0 to call the "
            "columns column1, column2 and so on."
        )
    scores = [_score(record, shape) for record in candidates]
    best = [r for r, score in zip(candidates, scores, strict=True) if score == max(scores)]
    rivals = [r for r in best[1:] if r.cells != best[0].cells and shape.is_caption(r)]
    if rivals:
        raise InputError(
            f"{source.name}: both {source.unit} {best[0].line} and {source.unit} {rivals[0].line} "
            "could hold the column names. Choose one with --header-line."
        )
    return best[0]


def _score(record: Record, shape: _Shape) -> tuple[int, int]:
    """Names are words and differ from each other, while units and group titles repeat."""
    distinct = {cell.strip() for cell in record.cells if _is_word(cell)}
    return min(len(distinct), shape.filled), shape.words(record)


def _stated(source: Source, sample: list[Record], line: int, shape: _Shape) -> Record:
    for record in sample:
        if record.line == line:
            return _uncommented(record, shape) if _starts_comment(record) else record
    raise InputError(f"{source.name} has no names on {source.unit} {line}. Check --header-line.")


def _uncommented(record: Record, shape: _Shape) -> Record:
    first, *rest = record.cells
    name = first.strip().lstrip("#").strip()
    if name:
        return Record(record.line, [name, *rest])
    # A lone "#" is either the comment's mark or the name of a column of row numbers.
    return Record(record.line, rest) if len(rest) >= shape.filled else record


def _names(source: Source, header: Record) -> list[str]:
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in header.cells]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(
                f"{source.name}, {source.unit} {header.line}: {count} columns are called {name!r}. "
                "Rename them, or say where the names are with --header-line."
            )
    return names


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in NUMBER_GAPS and not is_number(cell)


def _starts_comment(record: Record) -> bool:
    first = record.cells[0].lstrip()
    return first.startswith(("#", "```")) and not is_gap(first)
