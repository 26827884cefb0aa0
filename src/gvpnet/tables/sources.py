"""Text files and workbooks as numbered records of cells."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gvpnet.errors import InputError
from gvpnet.tables.cells import EITHER_WAY, is_number
from gvpnet.tables.options import ReadOptions

Content = Path | bytes
"""A regular file, or all that came through a pipe."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = 4 << 20
_DIALECT_SAMPLE_LINES = 60
_DIALECT_SAMPLE_CHARACTERS = 30_000


class Record(NamedTuple):
    line: int
    cells: list[str]


def open_content(content: Content) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


@dataclass(frozen=True)
class TextFile:
    name: str
    content: Content
    encoding: str
    separator: str
    first_line: int = 1
    """Above 1 if the content is a later chunk of the file."""
    unit = "line"

    def records(self) -> Iterator[Record]:
        lines = _lines(self.name, self.content, self.encoding)
        if self.separator == " ":
            lines = (_squeezed(line) + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = self.first_line
        try:
            for cells in reader:
                yield Record(line, cells)
                line = reader.line_num + self.first_line
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line}: {error}. Look for a quote that is never closed."
            ) from None


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[str]]
    unit = "row"

    def records(self) -> Iterator[Record]:
        return (Record(line, cells) for line, cells in enumerate(self.rows, 1))


Source = TextFile | Sheet


def open_text(name: str, content: Content, options: ReadOptions) -> TextFile:
    encoding = codecs.lookup(options.encoding or _detect_encoding(name, content)).name
    separator = options.separator or _detect_separator(_lines(name, content, encoding))
    return TextFile(name, content, encoding, separator)


def open_sheet(name: str, content: Content, sheet: str | None) -> Sheet:
    """Read the named sheet, or else the only one that holds numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_content(content) as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for title in book.sheet_names
            if sheet in (None, title)
        }
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}). Unpack it, or save it as CSV or xlsx."
        ) from None
    tables = [rows for rows in sheets.values() if len(sheets) == 1 or _holds_numbers(rows)]
    if len(tables) != 1:
        titles = ", ".join(map(repr, book.sheet_names))
        raise InputError(f"{name} has the sheets {titles}. Choose one of them with --sheet.")
    return Sheet(name, [[_spelled(cell) for cell in row] for row in tables[0]])


def _holds_numbers(rows: Iterable[Iterable[object]]) -> bool:
    return any(is_number(str(cell)) for row in rows for cell in row)


def _spelled(cell: object) -> str:
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored 1.234 is never a thousand, and a fourth decimal says so.
        return text + "0" if EITHER_WAY.fullmatch(text) else text
    return str(cell)


def _lines(name: str, content: Content, encoding: str) -> Iterator[str]:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with io.TextIOWrapper(open_content(content), codec, newline="") as file:
            yield from (line.replace("\0", "") for line in file)  # Padding, in some exports.
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding} text throughout. "
            "Name its encoding with --encoding, such as cp1252."
        ) from None


def _detect_encoding(name: str, content: Content) -> str:
    from charset_normalizer import from_bytes

    with open_content(content) as file:
        sample = file.read(_ENCODING_SAMPLE_BYTES)
        if rest := file.readline():
            sample += rest[: len(rest) // 2 * 2]  # End on a whole character, in UTF-16 too.
    # Tables do not look like prose, so the order of preference decides and not the score.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    possible = [encoding for match in matches for encoding in match.could_be_from_charset]
    if not possible:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or cp1252, nor Parquet, nor a workbook. "
            "If it is text, name its encoding with --encoding."
        )
    return min(possible, key=_ENCODINGS.index)


def _squeezed(line: str) -> str:
    return re.sub(r"[ \t]+", " ", line.strip())


def _detect_separator(lines: Iterable[str]) -> str:
    # Alignment and comments say nothing about the separator.
    telling = (line for line in lines if line.strip() and not line.startswith(("#", "`")))
    sample: list[str] = []
    for line in islice(telling, _DIALECT_SAMPLE_LINES):
        sample.append(re.sub(r" *([,;|\t]) *|( ) +", r"\1\2", line.strip(" \r\n")))
        if len(sample) > 2 and sum(map(len, sample)) > _DIALECT_SAMPLE_CHARACTERS:
            break
    separators = ",;\t| " if sample and " " in sample[len(sample) // 2] else ",;\t|"
    text = "\n".join(sample)
    if not any(other in text for other in separators[1:]):
        return ","
    from clevercsv import Detector  # It takes a sixth of a short prediction's time to load.

    dialect = Detector().detect(text, delimiters=list(separators))
    return (dialect and dialect.delimiter) or ","
