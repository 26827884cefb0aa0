"""Arguments that several commands take, and the table that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gvpnet.cli.terminal import note
from gvpnet.tables.options import ReadOptions

if TYPE_CHECKING:
    from gvpnet.tables.table import Table

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A table: delimited or aligned text, Parquet or a workbook. '-' is standard input.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from 'gvpnet fit'.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads to use. Default: every core.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text's encoding, such as cp1252.")
]
Separator = Annotated[
    str | None, typer.Option(metavar="CHAR", help="Between fields: a character, 'tab' or 'space'.")
]
Decimal = Annotated[str | None, typer.Option(metavar="CHAR", help="The decimal mark: '.' or ','.")]
HeaderLine = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="The line of column names, or 0 for none.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet to read.")]


def read_data(
    data: Path,
    encoding: str | None,
    separator: str | None,
    decimal: str | None,
    header_line: int | None,
    sheet: str | None,
) -> "Table":
    """Read DATA with the reader's flags, and pass on the reader's notes."""
    from gvpnet.tables.reading import read_table

    separator = separator and _SEPARATOR_NAMES.get(separator, separator)
    table = read_table(data, ReadOptions(encoding, separator, decimal, header_line, sheet))
    for text in table.notes:
        note(text)
    return table
