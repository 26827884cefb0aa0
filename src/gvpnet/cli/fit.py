"""``gvpnet fit``."""

import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gvpnet.cli import options
from gvpnet.cli.running import check_output, instant_interrupt
from gvpnet.cli.terminal import note, progress, show, tell
from gvpnet.errors import FitWarning, InputError


class Method(StrEnum):
    parallel = "parallel"
    pursuit = "pursuit"
    gvp = "gvp"


class Interpolate(StrEnum):
    auto = "auto"
    yes = "yes"
    no = "no"


class Extrapolation(StrEnum):
    flat = "flat"
    linear = "linear"
    error = "error"


def fit(
    data: options.Data,
    target: Annotated[list[str], typer.Option(metavar="COLUMN", help="The column to predict.")],
    model: Annotated[
        Method,
        typer.Option(
            help="parallel is the most accurate, pursuit has a few readable terms, gvp has one."
        ),
    ] = Method.parallel,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Where to save the model.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How many times each row counts.")
    ] = None,
    terms: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="For pursuit: the number of terms. Default: chosen."),
    ] = None,
    interpolate: Annotated[
        Interpolate, typer.Option(help="For parallel: pass through every training row.")
    ] = Interpolate.auto,
    extrapolation: Annotated[
        Extrapolation, typer.Option(help="What to predict beyond the training ranges.")
    ] = Extrapolation.flat,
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
    """Fit a model to a table, and print its errors and directions."""
    settings = _method_settings(model, terms, interpolate)
    settings |= {"extrapolation": extrapolation.value, "n_jobs": jobs, "random_state": seed}
    if len(target) > 1:
        raise InputError("--target was given more than once. Fit one model for each target.")
    if out is not None:
        if str(out) == "-":
            raise InputError("Standard output carries the summary. Give --out a file's name.")
        check_output(out, data)

    with instant_interrupt():
        table = options.read_data(data, encoding, separator, decimal, header_line, sheet)
        inputs, values, frequencies = options.split_columns(table, target[0], ignore or [], weights)
        tell(f"Fitting {values.name!r} on {inputs.height:,} rows by {inputs.width:,} inputs.")
        estimator = _estimator_class(model)(**settings)
        with progress() as report, warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)  # The summary's notes hold them.
            estimator.fit(inputs, values, sample_weight=frequencies, progress=report)

    from gvpnet.model import save

    # Saved first, so that a closed pipe cannot lose the fit.
    if out is not None:
        save(estimator.model_, out)
    show(estimator.model_.summary())
    if out is None:
        note("The model was not saved. Add --out MODEL to keep it.")
    else:
        tell(f"Saved the model to {out}.")


def _method_settings(method: Method, terms: int | None, interpolate: Interpolate) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if terms is not None:
        if method != Method.pursuit:
            raise InputError("--terms applies only to --model pursuit. Add that, or drop --terms.")
        settings["n_terms"] = terms
    if interpolate != Interpolate.auto:
        if method != Method.parallel:
            raise InputError("--interpolate applies only to --model parallel. Drop one of them.")
        settings["interpolate"] = interpolate == Interpolate.yes
    return settings


def _estimator_class(method: Method) -> Any:
    if method == Method.gvp:
        from gvpnet.estimators.gvp import GVPRegressor

        return GVPRegressor
    if method == Method.pursuit:
        from gvpnet.estimators.pursuit import ProjectionPursuitRegressor

        return ProjectionPursuitRegressor
    from gvpnet.estimators.parallel import ParallelGVPRegressor

    return ParallelGVPRegressor
