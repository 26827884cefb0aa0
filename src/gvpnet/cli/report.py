"""``gvpnet report``."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gvpnet.cli import options
from gvpnet.cli.predict import input_names, read_inputs
from gvpnet.cli.running import check_output, instant_interrupt
from gvpnet.cli.terminal import note, tell
from gvpnet.errors import InputError

if TYPE_CHECKING:
    from gvpnet.model import Model
    from gvpnet.report import Report
    from gvpnet.tables.table import Table

ReportFile = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Also write a self-contained HTML report.")
]


def report(
    model: options.ModelFile,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write the page.")],
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Write one HTML page about a model, drawn over its training rows or new ones."""
    check_page(out, "--out", model, data)
    with instant_interrupt():
        from gvpnet.model.file import load_model
        from gvpnet.report import model_report

        fitted = load_model(model)
        table = options.read_data(data, encoding, separator, decimal, header_line, sheet)
        rows = read_inputs(fitted, table, input_names(fitted, table, header_line == 0))
        page = model_report(fitted, rows, _targets(fitted, table))
    save_page(page, out)


def check_page(path: Path | None, flag: str, *others: Path | None) -> None:
    """Refuse, before any long work, a path that the page cannot take."""
    if path is None:
        return
    if str(path) == "-":
        raise InputError(f"A report is a file. Give {flag} a name such as report.html.")
    if any(other is not None and other.resolve() == path.resolve() for other in others):
        raise InputError(f"{flag} {path} would overwrite the model or the data. Choose another.")
    try:
        check_output(path, *filter(None, others))
    except InputError as error:
        raise InputError(str(error).replace("--out", flag)) from None


def save_page(page: "Report", path: Path) -> None:
    page.save(path)
    tell(f"Wrote the report to {path}.")


def _targets(model: "Model", table: "Table") -> Any:
    import polars as pl

    names = []
    with suppress(InputError):
        names = table.find_all(list(model.targets))
    if not names:
        note(f"{table.name} lacks the model's target, so its rows are not scored.")
        return None
    if model.classes:
        return table.levels(names[0])
    return pl.DataFrame({name: table.column_as(name, "number") for name in names})
