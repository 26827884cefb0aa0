"""``gvpnet predict``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from gvpnet._files import atomic_write
from gvpnet.cli import options
from gvpnet.cli.running import check_output, instant_interrupt
from gvpnet.cli.terminal import note, tell
from gvpnet.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from gvpnet._types import Floats
    from gvpnet.model import Model
    from gvpnet.tables.table import Table

_ROWS_PER_WRITE = 100_000


def predict(
    model: options.ModelFile,
    data: options.Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write. Default: standard output.")
    ] = None,
    flag_outside: Annotated[
        bool,
        typer.Option(
            "--flag-outside", help="Add a column 'outside': true beyond the training ranges."
        ),
    ] = False,
    jobs: options.Jobs = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Predict each row of a table, and write the results as CSV."""
    out = None if str(out) == "-" else out
    if out is not None:
        check_output(out, model, data)

    with instant_interrupt():
        import polars as pl

        from gvpnet.model import load

        fitted = load(model)
        table = options.read_data(data, encoding, separator, decimal, header_line, sheet)
        rows = _rows(fitted, table, by_position=header_line == 0)
        outside = fitted.outside(rows)
        if outside.any():
            _report_outside(fitted, table, rows, int(outside.argmax()), int(outside.sum()))
        predictions = fitted.predict(rows, n_jobs=jobs).reshape(len(rows), -1)
        results = pl.DataFrame(predictions, schema=_result_names(fitted), orient="row")
        if flag_outside:
            results = results.with_columns(outside=pl.Series(outside))

    if out is None:
        _write_csv(results, sys.stdout.buffer)
    else:
        with atomic_write(out) as file:
            _write_csv(results, file)
        tell(f"Wrote {len(rows):,} predictions to {out}.")


def _rows(model: "Model", table: "Table", by_position: bool) -> "Floats":
    """Match the columns by name, unless the file has none."""
    names = list(model.columns.names)
    if by_position and not set(names) <= set(table.frame.columns):
        if table.frame.width != len(names):
            raise InputError(
                f"{table.name} has {table.frame.width} columns and no names, but the model reads "
                f"{len(names)}. Add a line of column names."
            )
        note("Matched the columns to the model's inputs by position.")
        names = table.frame.columns
    return table.numbers(names).to_numpy(order="c")


def _report_outside(model: "Model", table: "Table", rows: "Floats", first: int, count: int) -> None:
    network, row = model.network, rows[first]
    column = int(((row < network.lower) | (row > network.upper)).argmax())
    example = (
        f"{table.locate(first)}, where {model.columns.names[column]!r} is {row[column]:.10g} and "
        f"training saw {network.lower[column]:.10g} to {network.upper[column]:.10g}"
    )
    verb = "lies" if count == 1 else "lie"
    summary = f"{count:,} of {len(rows):,} rows {verb} outside the training box"
    if network.extrapolation == "error":
        raise InputError(
            f"{table.name}: {summary}, first at {example}. "
            "Remove such rows, or fit with --extrapolation flat or linear."
        )
    note(f"{summary}, first at {example}. --flag-outside marks such rows.")


def _result_names(model: "Model") -> list[str]:
    if len(model.targets) == 1:
        return ["prediction"]
    return [f"prediction_{target}" for target in model.targets]


def _write_csv(results: "pl.DataFrame", file: BinaryIO) -> None:
    # Python does the writing, because polars hides a closed pipe in an error of its own.
    for index, part in enumerate(results.iter_slices(_ROWS_PER_WRITE)):
        file.write(part.write_csv(include_header=index == 0).encode())
    file.flush()
