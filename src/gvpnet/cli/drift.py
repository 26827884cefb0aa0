"""``gvpnet drift``."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gvpnet.cli import options
from gvpnet.cli.report import ReportFile, check_page, save_page
from gvpnet.cli.running import instant_interrupt
from gvpnet.cli.terminal import note, show
from gvpnet.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from gvpnet.drift import Counts, DriftMonitor
    from gvpnet.tables.chunks import Chunks
    from gvpnet.tables.table import Table

    _Counted = tuple[Counts, dict[str, str]]
    """With the first note on each subject."""

DRIFTED = 1


def drift(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL",
            help="A file from 'gvpnet fit', a saved monitor, or a table of reference rows.",
        ),
    ],
    data: options.Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    alpha: Annotated[
        float | None,
        typer.Option(metavar="P", help="The greatest chance of a false alarm. Default: 0.05."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Leave out a reference table's column, or the labels. Repeatable.",
        ),
    ] = None,
    report: ReportFile = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Say whether and where new rows differ from a model's or a table's. Exits 1 if they do."""
    check_page(report, "--report", model, data)
    flags = encoding, separator, decimal, header_line, sheet
    with instant_interrupt():
        from gvpnet.drift import DriftMonitor
        from gvpnet.model.file import is_saved, load

        settings: dict[str, Any] = {} if alpha is None else {"alpha": alpha}
        if is_saved(model):
            saved = load(model)
            monitor = saved if isinstance(saved, DriftMonitor) else DriftMonitor(saved)
            monitor.alpha = DriftMonitor(alpha=settings.get("alpha", monitor.alpha)).alpha
            targets = _targets(monitor, ignore or [])
        else:
            monitor, targets = DriftMonitor(**settings), ()
            monitor.fit(_reference_rows(*options.open_data(model, scheduler, None, *flags), ignore))
        table, chunks = options.open_data(data, scheduler, None, *flags)
        count = partial(_count, monitor, targets, header_line == 0)
        counts, notes = count(table) if chunks is None else chunks.parts.fold(count, _merge)
        for text in notes.values():
            note(text)
        result = monitor.check(counts)
    if report is not None:
        from gvpnet.report import drift_report

        save_page(drift_report(result), report)
    show(json.dumps(result.to_dict(), indent=1) if as_json else str(result))
    if result.drifted:
        raise typer.Exit(DRIFTED)


def _targets(monitor: "DriftMonitor", ignore: list[str]) -> tuple[str, ...]:
    targets = () if monitor.model is None else monitor.model.targets
    if others := [name for name in ignore if name not in targets]:
        raise InputError(
            f"Cannot ignore {others[0]!r}: a saved file fixes the watched columns. "
            "Give a reference table in its place, or drop --ignore."
        )
    return () if ignore else targets


def _reference_rows(table: "Table", chunks: "Chunks | None", ignore: list[str] | None) -> Any:
    ignored = {table.find(name) for name in ignore or []}
    for name, fault in table.faults.items():
        if name not in ignored:
            note(f"Left out {table.place(fault.row, name)}: {fault.cause}")
    left_out = ignored | set(table.faults)
    kept = [place for place, name in enumerate(table.frame.columns) if name not in left_out]
    if not kept:
        raise InputError(f"{table.name} has no column left to watch.")
    return table.frame[:, kept] if chunks is None else chunks.parts.map(partial(_watched, kept))


def _watched(kept: list[int], table: "Table") -> tuple["pl.DataFrame", None, None]:
    rows = table.frame[:, kept]
    for name in table.faults.keys() & set(rows.columns):
        table.typed(name, "Or give the column to --ignore.")  # Raises, with the place.
    return rows, None, None


def _count(
    monitor: "DriftMonitor", targets: tuple[str, ...], by_position: bool, table: "Table"
) -> "_Counted":
    assert monitor.reference_ is not None
    notes: dict[str, str] = {}
    rows = _columns(table, monitor.reference_.schema.kinds, by_position, notes)
    classes = monitor.model is not None and bool(monitor.model.classes)
    return monitor.count(rows, _labels(table, targets, classes, notes)), notes


def _merge(one: "_Counted", other: "_Counted") -> "_Counted":
    return one[0] + other[0], other[1] | one[1]


def _found(table: "Table", names: Iterable[str]) -> dict[str, str]:
    """Return the table's own name for each that it has."""
    found = {}
    for name in names:
        with suppress(InputError):
            found[name] = table.find(name)
    return found


def _columns(
    table: "Table", kinds: Mapping[str, str], by_position: bool, notes: dict[str, str]
) -> "pl.DataFrame":
    """Match the columns by name, unless the file has none. The monitor reports absent ones."""
    import polars as pl

    found = _found(table, kinds)
    if by_position and not found and table.frame.width == len(kinds):
        notes["position"] = "Matched the columns to the watched ones by position."
        found = dict(zip(kinds, table.frame.columns, strict=True))
    if not found:
        table.find(next(iter(kinds)))  # Raises, with the names that the table has.
    columns = {}
    for name, own in found.items():
        if kinds[name] == "category":
            columns[name] = table.levels(own)
            continue
        columns[name] = table.frame[own]
        if fault := table.faults.get(own):
            notes[f"column {own}"] = f"{table.place(fault.row, own)}: {fault.cause}"
    return pl.DataFrame(columns)


def _labels(table: "Table", targets: tuple[str, ...], classes: bool, notes: dict[str, str]) -> Any:
    import polars as pl

    found = _found(table, targets)
    if not targets or len(found) < len(targets):
        return None
    if classes:
        return table.levels(found[targets[0]])
    labels = pl.DataFrame({name: table.frame[own] for name, own in found.items()})
    if not all(dtype.is_numeric() or dtype == pl.Boolean for dtype in labels.dtypes):
        notes["labels"] = "The labels are not all numbers, so the model's errors were not checked."
        return None
    return labels
