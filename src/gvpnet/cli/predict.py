"""``gvpnet predict``."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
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
_COUNTED = re.compile(r"(?P<subject>.*? in )(?P<count>[0-9,]+) rows?(?=, )")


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
    scheduler: options.Scheduler = None,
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
        from gvpnet.model.file import load_model

        fitted = load_model(model)
        if interval is not None and fitted.classes:
            raise InputError("--interval is for numbers, and this model gives classes. Drop it.")
        flags = encoding, separator, decimal, header_line, sheet
        table, chunks = options.open_data(data, scheduler, jobs, *flags)
        names = input_names(fitted, table, by_position=header_line == 0)
        threads = jobs if chunks is None else 1
        work = _Work(fitted, names, interval, with_inputs, flag_outside, threads)
        answers = [work(table)] if chunks is None else chunks.parts.each(work)

    if out is None:
        _write_all(answers, sys.stdout.buffer)
    else:
        with atomic_write(out) as file:
            rows = _write_all(answers, file)
        tell(f"Wrote {rows:,} predictions to {out}.")


@dataclass(frozen=True)
class _Answer:
    """The results for a table or for one of its chunks."""

    results: "pl.DataFrame"
    notes: tuple[str, ...]
    outside: int
    first_outside: str


@dataclass(frozen=True)
class _Work:
    model: "Model"
    names: list[str]
    """The table's own name for each column that the model reads."""
    interval: float | None
    with_inputs: bool
    flag_outside: bool
    jobs: int | None

    def __call__(self, table: "Table") -> _Answer:
        import polars as pl

        rows = read_inputs(self.model, table, self.names)
        features, notes = self.model.columns.read(rows)
        outside, first = _outside(self.model, table, features)
        # The notes hold these. Chunks run in threads, where catch_warnings is not safe.
        warnings.simplefilter("ignore", FitWarning)
        columns = _results(self.model, rows, self.interval, self.jobs)
        if self.flag_outside:
            columns["outside"] = outside
        if self.with_inputs:
            carried, skipped = _carried(table, columns)
            columns, notes = carried | columns, (*notes, *skipped)
        return _Answer(pl.DataFrame(columns), notes, int(outside.sum()), first)


def _write_all(answers: Iterable[_Answer], file: BinaryIO) -> int:
    """Write the results in order, give the notes on all of them, and count the rows."""
    rows, outside, first = 0, 0, ""
    notes: list[str] = []
    for answer in answers:
        # Python does the writing, because polars hides a closed pipe in an error of its own.
        for part in answer.results.iter_slices(_ROWS_PER_WRITE):
            file.write(part.write_csv(include_header=not rows).encode())
            rows += part.height
        notes += answer.notes
        outside, first = outside + answer.outside, first or answer.first_outside
    file.flush()
    for text in _summed(notes):
        note(text)
    if outside:
        note(f"{_count_outside(outside, rows)}, {first}. --flag-outside marks such rows.")
    return rows


def _summed(notes: list[str]) -> list[str]:
    """Make one of the notes that differ only in their count of rows and their example."""
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text in notes:
        found = _COUNTED.match(text)
        subject = found["subject"] if found else text
        first.setdefault(subject, text)
        counts[subject] += int(found["count"].replace(",", "")) if found else 0
    return [
        _COUNTED.sub(rf"\g<subject>{counts[subject]:,} rows", text) if counts[subject] > 1 else text
        for subject, text in first.items()
    ]


def read_inputs(model: "Model", table: "Table", names: list[str]) -> "pl.DataFrame":
    import polars as pl

    pairs = zip(model.columns.entries, names, strict=True)
    return pl.DataFrame({entry.name: table.column_as(name, entry.kind) for entry, name in pairs})


def input_names(model: "Model", table: "Table", by_position: bool) -> list[str]:
    """Match the columns by name, unless the file has none."""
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
    return table.find_all(names)


def _outside(model: "Model", table: "Table", features: "Floats") -> tuple["Bools", str]:
    """Flag the rows with a number or date beyond its training range, and describe the first."""
    network = model.network
    beyond = (features < network.lower) | (features > network.upper)
    beyond &= [feature.is_quantity for feature in model.columns.features]
    outside: Bools = beyond.sum(axis=1) > 0
    if not outside.any():
        return outside, ""
    row, place = divmod(int(beyond.argmax()), beyond.shape[1])
    feature = model.columns.features[place]
    first = (
        f"first at {table.locate(row)}, where {feature.label!r} is "
        f"{feature.show(features[row, place])} and training saw "
        f"{feature.show(network.lower[place])} to {feature.show(network.upper[place])}"
    )
    if network.extrapolation == "error":
        raise InputError(
            f"{table.name}: {_count_outside(int(outside.sum()), len(features))}, {first}. "
            "Remove such rows, or fit with --extrapolation flat or linear."
        )
    return outside, first


def _count_outside(count: int, rows: int) -> str:
    return f"{count:,} of {rows:,} rows {'lies' if count == 1 else 'lie'} outside the training box"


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


def _carried(table: "Table", results: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the file's columns, and notes. Numbers take a decimal point, but 007 stays 007."""
    carried, notes = {}, []
    for typed, written in zip(table.frame, table.written(), strict=True):
        name = typed.name
        if typed.dtype.is_nested() or typed.dtype.to_python() is bytes:
            notes.append(f"Did not carry column {name!r}, which CSV cannot hold.")
            continue
        while name in results or (name != typed.name and name in table.frame.columns):
            name = f"input_{name}"
        has_comma = typed.dtype.is_float() and written.cast(str).str.contains(",").any()
        carried[name] = typed if has_comma else written
    return carried, notes
