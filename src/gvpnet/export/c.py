"""One C99 file with no dependencies, no heap and no state."""

import json
import re
import textwrap
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gvpnet.errors import InputError
from gvpnet.export.lookup import lookup_arrays
from gvpnet.export.source import Destination, model_of, output_labels, write

_TAKEN = re.compile(
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|"
    "inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|"
    "union|unsigned|void|volatile|while|main|exp|strcmp|NAN"
)


def to_c(
    model: Any,
    path: Destination | None = None,
    *,
    name: str = "gvpnet_predict",
    smooth: bool = False,
) -> str:
    """Return, and write to ``path``, C that defines ``void name(const double *, double *)``.

    It reads one row of ``input_matrix`` and writes the targets, or each class's probability.
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) or _TAKEN.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a C function. Start with a letter, go on with letters, digits "
            "and underscores, and avoid C's own words."
        )
    model = model_of(model, smooth)
    environment = Environment(
        loader=PackageLoader("gvpnet.export", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"comment": _comment, "literal": _literal, "numbers": _numbers}
    text = environment.get_template("model.c.jinja").render(
        name=name,
        columns=model.columns.entries,
        outputs=output_labels(model),
        classes=len(model.classes),
        network=model.network,
        arrays=lookup_arrays(model),
    )
    write(path, text.encode())
    return text


def _comment(text: str) -> str:
    """Quote text so that it can neither end a comment, nor start one, nor hold a trigraph."""
    return re.sub(r"(?<=\*)/|/(?=\*)|(?<=\?)\?", lambda m: f"\\x{ord(m[0]):x}", json.dumps(text))


def _literal(text: str) -> str:
    escaped = re.sub(rb"[^\w .,+=-]", lambda m: b"\\%03o" % m[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _numbers(array: np.ndarray) -> str:
    words = list(map(repr, array.ravel().tolist()))
    lines = (", ".join(words[start : start + 4]) for start in range(0, len(words), 4))
    return textwrap.indent(",\n".join(lines), " " * 8)
