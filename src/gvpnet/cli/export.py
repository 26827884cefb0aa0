"""``gvpnet export``."""

import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gvpnet.cli import options
from gvpnet.cli.running import check_output
from gvpnet.cli.terminal import note, tell
from gvpnet.errors import FitWarning, InputError

Format = StrEnum("Format", ["onnx", "torch", "c", "xlsx", "formula"])
Form = StrEnum("Form", ["auto", "relu", "lookup"])


def export(
    model: options.ModelFile,
    kind: Annotated[Format, typer.Option("--format", help="What to write.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")],
    smooth: Annotated[
        bool,
        typer.Option("--smooth", help="Leave out the group and interpolating terms."),
    ] = False,
    form: Annotated[
        Form | None, typer.Option(help="For onnx: 'relu' suits OMLT, and 'lookup' any model.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="For c: the function's name. Default: gvpnet_predict.")
    ] = None,
) -> None:
    """Write a model in a form that runs without gvpnet."""
    settings = {}
    for key, value, owner in [("form", form, "onnx"), ("name", name, "c")]:
        if value is not None:
            if kind != owner:
                raise InputError(f"--{key} is for --format {owner}, not {kind}. Drop it.")
            settings[key] = str(value)
    out = Path("/dev/stdout") if str(out) == "-" else out
    check_output(out, model)

    from gvpnet import export as formats
    from gvpnet.model.file import load_model

    fitted = load_model(model)
    with warnings.catch_warnings(record=True, action="always", category=FitWarning) as caught:
        result = getattr(formats, f"to_{kind}")(fitted, out, smooth=smooth, **settings)
    for warning in caught:
        if warning.category is FitWarning:
            note(str(warning.message))
    if kind == "onnx" and form in (None, "auto"):
        if {entry.key: entry.value for entry in result.metadata_props}["form"] == "lookup":
            note("The graph looks up its knots. OMLT needs --form relu.")
        else:
            note("The graph is ReLU layers, which cannot fill gaps. --form lookup can.")
    tell(f"Wrote {out}.")
