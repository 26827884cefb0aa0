"""The command line. Commands import the library inside themselves, so that help is instant."""

import atexit
import gc
from collections.abc import Callable
from typing import Annotated

import typer

from gvpnet.cli.drift import drift
from gvpnet.cli.explore import explore
from gvpnet.cli.export import export
from gvpnet.cli.fit import fit
from gvpnet.cli.optimize import optimize
from gvpnet.cli.predict import predict
from gvpnet.cli.report import report
from gvpnet.cli.running import reporting_errors

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: list[Callable[..., None]] = [fit, predict, report, export, optimize, drift, explore]
for command in _COMMANDS:
    app.command()(reporting_errors(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"gvpnet {version('gvpnet')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a table into a readable two-layer ReLU network of curves along directions."""


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, slows a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app(prog_name="gvpnet")
