"""``gvpnet predict``."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from gvpnet._files import atomic_write
from gvpnet.cli import options
from gvpnet.cli.running import check_output, instant_interrupt
from gvpnet.cli.terminal import note, tell
from gvpnet.errors import FitWarning, InputError

if TYPE_CHECKING:
    import polars as pl

    from gvpnet._types import Bools, Floats
    from gvpnet.model import Model
    from gvpnet.tables.table import Table

_ROWS_PER_WRITE = 100_000


def predict(
    model: options.ModelFile,
    data: options.Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write. Default: standard output.")
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(metavar="P", help="Add 'lower' and 'upper' with this coverage, such as 0.9."),
    ] = None,
    with_inputs: Annotated[
        bool, typer.Option("--with-inputs", help="Put every column of DATA before the results.")
    ] = False,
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
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"--interval must lie between 0 and 1, such as 0.9; got {interval:g}.")
    if out is not None:
        check_output(out, model, data)

    with instant_interrupt():
        import polars as pl

        from gvpnet.model.file import load_model

        fitted = load_model(model)
        if interval is not None and fitted.classes:
            raise InputError("--interval is for numbers, and this model gives classes. Drop it.")
        table = options.read_data(data, encoding, separator, decimal, header_line, sheet)
        rows = _rows(fitted, table, by_position=header_line == 0)
        features, notes = fitted.columns.read(rows)
        for text in notes:
            note(text)
        outside = _outside(fitted, table, features)
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # Noted above.
            columns = _results(fitted, rows, interval, jobs)
        if flag_outside:
            columns["outside"] = outside
        results = pl.DataFrame(_carried(table, columns) | columns if with_inputs else columns)

    if out is None:
        _write_csv(results, sys.stdout.buffer)
    else:
        with atomic_write(out) as file:
            _write_csv(results, file)
        tell(f"Wrote {len(rows):,} predictions to {out}.")


def _rows(model: "Model", table: "Table", by_position: bool) -> "pl.DataFrame":
    """Match the columns by name, unless the file has none."""
    import polars as pl

    names = list(model.columns.names)
    if by_position and not set(names) <= set(table.frame.columns):
        if table.frame.width not in (len(names), model.columns.width):
            raise InputError(
                f"{table.name} has {table.frame.width} columns and no names, but the model reads "
                f"{len(names)}. Add a line of column names."
            )
        note("Matched the columns to the model's inputs by position.")
        unread = dict(model.columns.left_out) if table.frame.width > len(names) else {}
        names = [name for place, name in enumerate(table.frame.columns) if place not in unread]
    pairs = zip(model.columns.entries, table.find_all(names), strict=True)
    return pl.DataFrame({entry.name: table.column_as(name, entry.kind) for entry, name in pairs})


def _outside(model: "Model", table: "Table", features: "Floats") -> "Bools":
    """Flag and report the rows with a number or date beyond its training range."""
    network = model.network
    beyond = (features < network.lower) | (features > network.upper)
    beyond &= [feature.kind in ("number", "date") for feature in model.columns.features]
    outside: Bools = beyond.sum(axis=1) > 0
    if not outside.any():
        return outside
    row, place = divmod(int(beyond.argmax()), beyond.shape[1])
    feature, count = model.columns.features[place], int(outside.sum())
    summary = (
        f"{count:,} of {len(features):,} rows {'lies' if count == 1 else 'lie'} outside the "
        f"training box, first at {table.locate(row)}, where {feature.label!r} is "
        f"{feature.show(features[row, place])} and training saw "
        f"{feature.show(network.lower[place])} to {feature.show(network.upper[place])}"
    )
    if network.extrapolation == "error":
        raise InputError(
            f"{table.name}: {summary}. "
            "Remove such rows, or fit with --extrapolation flat or linear."
        )
    note(f"{summary}. --flag-outside marks such rows.")
    return outside


def _results(
    model: "Model", rows: "pl.DataFrame", interval: float | None, jobs: int | None
) -> dict[str, Any]:
    predictions = model.predict(rows, n_jobs=jobs)
    if model.classes:
        chances = zip(model.classes, model.predict_proba(rows, n_jobs=jobs).T, strict=True)
        return {"prediction": predictions.tolist()} | {f"probability_{c}": p for c, p in chances}
    tables = {"prediction": predictions}
    if interval is not None:
        bounds = model.predict_interval(rows, interval, n_jobs=jobs)
        tables |= {"lower": bounds[..., 0], "upper": bounds[..., 1]}
    if len(model.targets) == 1:
        return tables
    return {
        f"{name}_{target}": table[:, output]
        for output, target in enumerate(model.targets)
        for name, table in tables.items()
    }


def _carried(table: "Table", results: dict[str, Any]) -> dict[str, "pl.Series"]:
    """Return the file's columns. Numbers take a decimal point, but 007 keeps its zeros."""
    carried = {}
    for typed, written in zip(table.frame, table.written(), strict=True):
        name = typed.name
        if typed.dtype.is_nested() or typed.dtype.to_python() is bytes:
            note(f"Did not carry column {name!r}, which CSV cannot hold.")
            continue
        while name in results or (name != typed.name and name in table.frame.columns):
            name = f"input_{name}"
        has_comma = typed.dtype.is_float() and written.cast(str).str.contains(",").any()
        carried[name] = typed if has_comma else written
    return carried


def _write_csv(results: "pl.DataFrame", file: BinaryIO) -> None:
    # Python does the writing, because polars hides a closed pipe in an error of its own.
    for index, part in enumerate(results.iter_slices(_ROWS_PER_WRITE)):
        file.write(part.write_csv(include_header=index == 0).encode())
    file.flush()
