"""``gvpnet optimize``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gvpnet.cli import options
from gvpnet.cli.running import instant_interrupt
from gvpnet.cli.terminal import note, show
from gvpnet.errors import InputError

if TYPE_CHECKING:
    from gvpnet.model.features import Column


def optimize(
    model: options.ModelFile,
    minimize: Annotated[bool, typer.Option("--minimize", help="Seek the least value.")] = False,
    maximize: Annotated[bool, typer.Option("--maximize", help="Seek the greatest value.")] = False,
    target: Annotated[float | None, typer.Option(metavar="VALUE", help="Seek this value.")] = None,
    bound: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LOW..HIGH",
            help="Default: the training range. For a category, NAME=LEVEL,LEVEL. Repeatable.",
        ),
    ] = None,
    fix: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Hold an input. Repeatable.")
    ] = None,
    integer: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep an input whole. Repeatable.")
    ] = None,
    constraint: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Such as 'a + 2 * b <= 5'. Repeatable."),
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of several targets or classes.")
    ] = None,
    stay_near: Annotated[
        bool, typer.Option("--stay-near", help="Keep close to the training rows.")
    ] = False,
    data: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="The training rows, to judge nearness row by row."),
    ] = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Then return the best point so far.")
    ] = 20.0,
    interval: Annotated[
        float, typer.Option(metavar="P", help="The prediction interval's coverage.")
    ] = 0.9,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Find the inputs that minimise or maximise the prediction, or that hit a target."""
    if minimize + maximize + (target is not None) != 1:
        raise InputError("Give exactly one of --minimize, --maximize and --target VALUE.")
    with instant_interrupt():
        import polars as pl

        from gvpnet import optimize as goals
        from gvpnet.model.file import load_model

        fitted = load_model(model)
        columns = {column.name: column for column in fitted.columns.entries}
        ranges = _assignments("--bound", bound, columns)
        settings: dict[str, Any] = {
            "bounds": {name: _bounds(columns[name], text) for name, text in ranges.items()},
            "fixed": {n: text or None for n, text in _assignments("--fix", fix, columns).items()},
            "integer": integer or (),
            "constraints": constraint or (),
            "output": output,
            "stay_near": stay_near,
            "time_limit": time_limit,
            "coverage": interval,
        }
        if data is not None:
            table = options.read_data(data, encoding, separator, decimal, header_line, sheet)
            pairs = zip(columns.values(), table.find_all(list(columns)), strict=True)
            settings["data"] = pl.DataFrame({c.name: table.column_as(n, c.kind) for c, n in pairs})
        if target is not None:
            optimum = goals.hit_target(fitted, target, **settings)
        else:
            optimum = (goals.minimize if minimize else goals.maximize)(fitted, **settings)
    show(json.dumps(optimum.to_dict(), indent=1) if as_json else str(optimum))
    for text in optimum.notes:
        note(text)
    if optimum.far:
        note(
            "--stay-near keeps close to the training rows" + ", best with --data" * (not data) + "."
        )


def _assignments(
    flag: str, texts: list[str] | None, columns: dict[str, "Column"]
) -> dict[str, str]:
    """Split each NAME=VALUE. Both may hold "=", so the longest name that fits counts."""
    from gvpnet.model.frames import listed

    values: dict[str, str] = {}
    for text in texts or []:
        name = max((name for name in columns if text.startswith(f"{name}=")), key=len, default=None)
        if name is None:
            raise InputError(
                f"{flag} {text!r} must start with an input's name and '='. "
                f"Use {listed(list(columns))}."
            )
        if name in values:
            raise InputError(f"{flag} is given twice for {name!r}. Drop one.")
        values[name] = text[len(name) + 1 :]
    return values


def _bounds(column: "Column", text: str) -> list[str | None]:
    if column.kind == "category":
        return [text] if text in column.levels else list(text.split(","))
    if len(ends := text.split("..")) != 2:
        raise InputError(f"--bound for {column.name!r} must be LOW..HIGH, not {text!r}.")
    return [end or None for end in ends]
