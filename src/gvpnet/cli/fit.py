"""``gvpnet fit``."""

import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gvpnet.cli import options
from gvpnet.cli.report import ReportFile, check_page, save_page
from gvpnet.cli.running import check_output, instant_interrupt
from gvpnet.cli.terminal import note, progress, show, tell
from gvpnet.errors import FitWarning, InputError


class Method(StrEnum):
    parallel = "parallel"
    pursuit = "pursuit"
    gvp = "gvp"


class Task(StrEnum):
    auto = "auto"
    regression = "regression"
    classification = "classification"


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
    target: Annotated[
        list[str],
        typer.Option(metavar="COLUMN", help="The column to predict. Repeatable for numbers."),
    ],
    model: Annotated[
        Method,
        typer.Option(
            help="parallel is the most accurate, pursuit has a few readable terms, gvp has one."
        ),
    ] = Method.parallel,
    task: Annotated[
        Task, typer.Option(help="auto takes text, or two whole numbers, as classes.")
    ] = Task.auto,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Where to save the model.")
    ] = None,
    report: ReportFile = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Take a column's values as names. Repeatable."),
    ] = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=SIGN",
            help="Predictions only rise (=1) or only fall (=-1) with a column. Repeatable.",
        ),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How many times each row counts.")
    ] = None,
    cases: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Labels each row's run, patient or batch, to fit for new ones."
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="In place of --cases: only this input, such as time, varies in one. Repeatable.",
        ),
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
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
) -> None:
    """Fit a model to a table, and print its errors and directions."""
    settings = _method_settings(model, terms, interpolate)
    settings |= {"extrapolation": extrapolation.value, "n_jobs": jobs, "random_state": seed}
    signs = _signs(monotone or [], model)
    in_cases = _has_cases(cases, sweep, model, scheduler)
    if out is not None:
        if str(out) == "-":
            raise InputError("Standard output carries the summary. Give --out a file's name.")
        check_output(out, data)
    check_page(report, "--report", data, out)

    with instant_interrupt():
        from gvpnet.cli import roles, training

        flags = encoding, separator, decimal, header_line, sheet
        if in_cases:  # A sample of a stream would not hold whole cases.
            table, chunks = options.read_data(data, *flags), None
        else:
            table, chunks = options.open_data(data, scheduler, jobs, *flags)
        named = target, ignore or [], weights, categorical or [], cases, sweep or []
        chosen = roles.Roles.of(table, *named)
        given = training.read_training(table, chunks, chosen, task.value)
        if signs:
            settings["monotone"] = {table.find(name): sign for name, sign in signs.items()}
        _require_method_suits(model, given.classify, interpolate)
        tell(
            f"Fitting {', '.join(map(repr, chosen.targets))} on {given.rows:,} rows by "
            f"{len(chosen.inputs):,} columns. {given.reason}"
        )
        estimator = _estimator_class(model, given.classify)(**settings)
        with progress() as advance, warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)  # The summary's notes hold them.
            arguments = given.inputs, given.targets, given.weights
            estimator.fit(*arguments, cases=given.cases, progress=advance)

    from gvpnet.model import save

    # Saved first, so that a closed pipe cannot lose the fit.
    if out is not None:
        save(estimator.model_, out)
    show(estimator.model_.summary())
    if report is not None:
        from gvpnet.report import model_report

        save_page(model_report(estimator, *given.to_draw()), report)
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


def _has_cases(
    cases: str | None, sweep: list[str] | None, method: Method, scheduler: str | None
) -> bool:
    if cases is None and not sweep:
        return False
    flag = "--sweep" if sweep else "--cases"
    if cases is not None and sweep:
        raise InputError("--cases and --sweep both say which rows form a case. Drop one of them.")
    if method == Method.gvp:
        raise InputError(f"{flag} does not apply to --model gvp. Use parallel or pursuit.")
    if scheduler is not None:
        raise InputError(f"{flag} needs the whole table on this machine. Drop --scheduler.")
    return True


def _signs(constraints: list[str], method: Method) -> dict[str, int]:
    if constraints and method == Method.gvp:
        raise InputError("--monotone does not apply to --model gvp. Use parallel or pursuit.")
    signs: dict[str, int] = {}
    for constraint in constraints:
        name, _, sign = constraint.rpartition("=")
        if not name or sign.strip() not in ("1", "+1", "-1"):
            raise InputError(
                f"Cannot read --monotone {constraint!r}. Write COLUMN=1 (rises) or COLUMN=-1."
            )
        if signs.setdefault(name, int(sign)) != int(sign):
            raise InputError(f"--monotone has {name!r} both rising and falling. Keep one.")
    return signs


def _require_method_suits(method: Method, classify: bool, interpolate: Interpolate) -> None:
    if classify and (method == Method.gvp or interpolate != Interpolate.auto):
        flag = "--model gvp" if method == Method.gvp else "--interpolate"
        raise InputError(
            f"The target holds classes, and {flag} is for numbers. "
            "Drop it, or pass --task regression."
        )


def _estimator_class(method: Method, classify: bool) -> Any:
    import gvpnet

    family = {"gvp": "GVP", "pursuit": "ProjectionPursuit", "parallel": "ParallelGVP"}[method]
    return getattr(gvpnet, family + ("Classifier" if classify else "Regressor"))
