"""Arguments that several commands take, and the table and columns that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gvpnet.cli.terminal import note
from gvpnet.errors import InputError
from gvpnet.tables.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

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


def split_columns(
    table: "Table", target: str, ignore: list[str], weights: str | None = None
) -> tuple["pl.DataFrame", "pl.Series", Any]:
    """Return the inputs, the target and the weights. Every other column is an input."""
    target = table.find(target)
    weights = None if weights is None else table.find(weights)
    ignored = {table.find(name) for name in ignore}
    if target == weights or target in ignored:
        flag = "--weights" if target == weights else "--ignore"
        raise InputError(f"{target!r} is the target, so it cannot go to {flag}.")
    taken = {target, weights, *ignored}
    names = [name for name in table.frame.columns if name not in taken]
    if not names:
        raise InputError(f"{table.name} has no column left to predict {target!r} from.")
    values = table.numbers([target], "Choose another --target.").to_series()
    inputs = table.numbers(names, "Leave the column out with --ignore.")
    return inputs, values, None if weights is None else _frequencies(table, weights)


def _frequencies(table: "Table", column: str) -> Any:
    weights = table.numbers([column], "Choose other --weights.").to_series().to_numpy()
    if weights.min() < 0:
        place = table.place(int((weights < 0).argmax()), column)
        raise InputError(f"{place}: a weight cannot be negative. Use 0 to leave a row out.")
    return weights
