"""Write reference.md, beside this file, from the public names and their docstrings."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_suffix(".md")
GUIDES = {
    "gvpnet": "choosing.md",
    "gvpnet.drift": "drift.md",
    "gvpnet.export": "export.md",
    "gvpnet.optimize": "optimize.md",
    "gvpnet.report": "report.md",
    "gvpnet.plots": "report.md",
    "gvpnet.theory": "theory/index.md",
    "gvpnet.measures": "theory/measures.md",
    "gvpnet.geometry": "hyperplanes/index.md",
    "gvpnet.linear": "hyperplanes/linear.md",
}
INTRODUCTION = """# API reference

Every public name. Anything else may change between releases. `help(name)` gives the whole
docstring, and `python docs/reference.py` rewrites this page."""


def call(name, function):
    """The call with its defaults, and without its types."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception class has no signature.
        return f"`{name}`"
    shown = []
    for p in parameters:
        plain = p.default is p.empty or isinstance(p.default, str | int | float | tuple | None)
        if p.name != "self":
            shown.append(p.replace(annotation=p.empty, default=p.default if plain else ...))
    return f"`{name}{inspect.Signature(shown)}`".replace("Ellipsis", "...")


def summary(thing):
    return " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split()).replace("``", "`")


def members(kind):
    """Our own public methods and properties, with the inherited ones."""
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = getattr(kind, name)
        ours = owner.__module__.startswith("gvpnet") and not name.endswith("_request")
        if ours and not name.startswith("_"):
            if inspect.isroutine(member) and callable(member):
                yield f"  - {call(name, member)} {summary(member)}".rstrip()
            elif hasattr(member, "__get__"):
                yield f"  - `{name}` {summary(member)}".rstrip()


def entry(name, thing):
    if not (inspect.isclass(thing) or inspect.isfunction(thing)):
        return [f"- `{name}`"]
    generated = dataclasses.is_dataclass(thing) and thing.__doc__.startswith(f"{name}(")
    lines = [f"- {call(name, thing)} {'' if generated else summary(thing)}".rstrip()]
    return [*lines, *members(thing)] if inspect.isclass(thing) else lines


def text():
    parts = [INTRODUCTION]
    for name, guide in GUIDES.items():
        module = import_module(name)
        lines = [line for n in module.__all__ for line in entry(n, getattr(module, n))]
        parts += [f"## `{name}`", f"{summary(module)} See [the guide]({guide}).", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
