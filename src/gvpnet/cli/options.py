"""Arguments that several commands take, and the table that they name."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gvpnet.cli.terminal import note
from gvpnet.errors import InputError
from gvpnet.tables.options import ReadOptions

if TYPE_CHECKING:
    from gvpnet.tables.chunks import Chunks
    from gvpnet.tables.table import Table

STREAM_BYTES = 200_000_000

_CONNECT_SECONDS = 10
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
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers then read DATA."),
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

    table = read_table(data, _read_options(encoding, separator, decimal, header_line, sheet))
    for text in table.notes:
        note(text)
    return table


def open_data(
    data: Path, scheduler: str | None, jobs: int | None, *flags: Any
) -> tuple["Table", "Chunks | None"]:
    """Return DATA whole or, if it is large or for a cluster, its first chunk and all its chunks."""
    if scheduler is None and not (data.is_file() and data.stat().st_size > STREAM_BYTES):
        return read_data(data, *flags), None
    from gvpnet.tables.chunks import open_chunks

    chunks = open_chunks(data, _read_options(*flags))
    if chunks is None:
        table = read_data(data, *flags)
        note(f"Read {table.name} whole and here. Only Parquet and plain text files are streamed.")
        return table, None
    if scheduler is not None:
        _connect(scheduler)
    count = len(chunks.parts.pieces)
    where = "" if scheduler is None else f", on the workers of {scheduler}"
    note(f"Streaming {data} in {count:,} chunk{'s' * (count > 1)}{where}.")
    for text in chunks.head.notes:
        note(text)
    parts = replace(chunks.parts, on_dask=scheduler is not None, n_jobs=jobs)
    return chunks.head, replace(chunks, parts=parts)


def _read_options(encoding: str | None, separator: str | None, *others: Any) -> ReadOptions:
    return ReadOptions(encoding, separator and _SEPARATOR_NAMES.get(separator, separator), *others)


@cache
def _connect(address: str) -> object:
    """Make this Dask's default scheduler. The cache keeps the client alive."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it: pip install 'gvpnet[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address."
        ) from None
    if not client.nthreads():
        note(f"The scheduler at {address} has no workers yet. Waiting for one.")
    return client
