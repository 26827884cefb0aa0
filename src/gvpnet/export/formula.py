"""The model written out for a reader: its equations and knot tables, in original units."""

from collections.abc import Iterator
from typing import Any

from gvpnet.export.lookup import sloped_ends
from gvpnet.export.source import Destination, model_of, write
from gvpnet.model import Model
from gvpnet.model.features import Column, Feature


def to_formula(model: Any, path: Destination | None = None, *, smooth: bool = False) -> str:
    """Return, and write to ``path``, the equations and knot tables as text at full precision."""
    model = model_of(model, smooth)
    parts = [_outputs(model), _inputs(model), _terms(model)]
    text = "\n\n".join("\n".join(lines) for lines in parts) + "\n"
    write(path, text.encode())
    return text


def _outputs(model: Model) -> Iterator[str]:
    network = model.network
    yield "OUTPUTS\n"
    for index, (name, intercept) in enumerate(zip(model.outputs, network.intercept, strict=True)):
        column = f"[{index + 1}]" * (network.n_outputs > 1)
        curves = (f"g{n}{column}(t{n})" for n in range(1, len(network.terms) + 1))
        yield f"y{index + 1} is {'the logit of ' * bool(model.classes)}{name!r}"
        yield f"y{index + 1} = {float(intercept)!r} + {' + '.join(curves)}"
    if len(model.classes) == 2:
        yield f"Its probability is 1 / (1 + exp(-y1)). The other class is {model.classes[0]!r}."
    elif model.classes:
        yield "A class's probability is exp of its logit, over the sum of that for every class."


def _inputs(model: Model) -> Iterator[str]:
    network = model.network
    yield "INPUTS\n"
    for index, feature in enumerate(model.columns.features):
        yield f"x{index + 1} is {_meaning(feature, model.columns.entries[feature.column])}"
        if network.extrapolation == "error":
            yield f"    It must lie from {network.lower[index]} to {network.upper[index]}."


def _meaning(feature: Feature, column: Column) -> str:
    name, default = repr(column.name), float(feature.default)
    levels = ["a gap" if level is None else repr(level) for level in column.levels]
    if feature.kind == "gap":
        return f"1 if {name} is a gap, else 0"
    if feature.level is not None:
        return f"1 if {name} is {levels[feature.level]}, else 0; {default!r} for an unseen level"
    if feature.kind == "code":
        codes = "".join(f"\n    {code} for {level}" for code, level in enumerate(levels))
        return f"the code of {name}:{codes}\n    -1 for an unseen level"
    return f"{name}{' in days since 1970' * (feature.kind == 'date')}; {default!r} for a gap"


def _terms(model: Model) -> Iterator[str]:
    network = model.network
    variables = [
        f"(x{index} - {origin!r})" if origin else f"x{index}"
        for index, origin in enumerate(network.origin.tolist(), 1)
    ]
    yield "TERMS\n\nEach curve g joins the points of its table with straight lines."
    for n, (term, sloped) in enumerate(zip(network.terms, sloped_ends(model), strict=True), 1):
        loadings = zip(term.direction.tolist(), variables, strict=True)
        products = " + ".join(f"{loading!r} * {x}" for loading, x in loadings if loading)
        ends = "keeps its end slopes" if sloped else "stays level"
        yield f"\nTerm {n} ({term.kind}). Beyond its table, g{n} {ends}."
        yield f"t{n} = {products or 0}".replace("+ -", "- ")
        several = [f"g{n}[{index + 1}]" for index in range(network.n_outputs)]
        yield _row([f"t{n}", *(several if network.n_outputs > 1 else [f"g{n}"])])
        for knot, values in zip(term.knots.tolist(), term.table.tolist(), strict=True):
            yield _row([knot, *values])


def _row(cells: list[Any]) -> str:
    return "".join(f"{cell!s:>26}" for cell in cells)
