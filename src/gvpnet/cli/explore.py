"""``gvpnet explore``."""

import io
import math
import tempfile
import warnings
from pathlib import Path
from typing import Annotated

import typer

from gvpnet._files import atomic_write
from gvpnet.cli import options
from gvpnet.cli.running import instant_interrupt
from gvpnet.cli.terminal import show, tell
from gvpnet.errors import FitWarning, InputError

_EXAMPLE = "xor"


def explore(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A small table, or 'xor' for the paper's example."),
    ],
    target: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    direction: Annotated[
        str | None,
        typer.Option(
            metavar="W1,W2,...", help="The direction to examine. Default: the best one found."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where to write the pictures. Default: DATA-explore."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")
    ] = 0,
    jobs: options.Jobs = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Run the GVP paper's analysis on a small table, and draw it."""
    if not target and (str(data) != _EXAMPLE or ignore):
        raise InputError(
            "Name the column to predict with --target, "
            "or run 'gvpnet explore xor' for the paper's example."
        )
    if target and len(target) > 1:
        raise InputError("--target was given more than once. Explore one target at a time.")
    chosen = None if direction is None else _numbers(direction)
    folder = out or Path(f"{'table' if str(data) == '-' else data.stem}-explore")
    _check_folder(folder)

    # The analysis prints the lower bound, so a warning about its gap would add nothing.
    with instant_interrupt(), warnings.catch_warnings(action="ignore", category=FitWarning):
        from gvpnet.cli import walkthrough
        from gvpnet.cli.roles import Roles
        from gvpnet.plots.survey import survey_figures
        from gvpnet.theory import xor
        from gvpnet.theory.survey import survey

        if target:
            table = options.read_data(data, encoding, separator, decimal, header_line, sheet)
            roles = Roles.of(table, target, ignore or [])
            values = table.numbers(roles.targets, "Choose another --target.").to_series()
            inputs = table.numbers(roles.inputs, "Leave the column out with --ignore.")
            names, name = inputs.columns, values.name
            found = survey(inputs.to_numpy(), values.to_numpy(), chosen, seed=seed, n_jobs=jobs)
        else:
            names, name = ["x1", "x2"], _EXAMPLE
            found = survey(*xor(), chosen or [1, 1], seed=seed, n_jobs=jobs)
        pictures = {}
        for title, figure in survey_figures(found, name):
            pictures[f"{title}.png"] = image = io.BytesIO()
            figure.savefig(image, format="png", dpi=120)

    # Written first, so that a closed pipe cannot lose them.
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, image in pictures.items():
        with atomic_write(folder / file_name) as file:
            file.write(image.getbuffer())
    show(walkthrough.words(found, names, name))
    tell(f"Wrote {', '.join(pictures)} to {folder}.")


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise InputError(
            f"--direction takes finite numbers between commas, as 1,-0.5, not {text!r}."
        )
    return numbers


def _check_folder(folder: Path) -> None:
    """Refuse, before any long work, a folder that cannot be made or written in."""
    if str(folder) == "-":
        raise InputError("Standard output carries the analysis. Give --out a folder's name.")
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Choose another --out."
        ) from None
