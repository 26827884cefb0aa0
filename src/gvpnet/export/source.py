"""What the formats share: the model, its inputs as numbers, and its outputs' names."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np

from gvpnet._files import atomic_write
from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model import Model
from gvpnet.model.cells import Cells
from gvpnet.model.features import Column
from gvpnet.model.frames import as_table, split
from gvpnet.model.model import fitted_model
from gvpnet.network import Term, without_kind

Destination: TypeAlias = str | os.PathLike[str]

TOLERANCE = 1e-9
"""How far an export may differ from ``predict`` in silence, as a share of the target's spread."""


def model_of(source: Any, smooth: bool = False) -> Model:
    """Return the model to export, with at least one term, since C has no empty arrays."""
    model = fitted_model(source, "export")
    network = model.network.smooth() if smooth else model.network
    if not network.terms:
        zero = Term(np.zeros(network.n_inputs), np.zeros(1), np.zeros((1, network.n_outputs)))
        network = replace(network, terms=[zero])
    return replace(model, network=network)


def lightened(model: Model, suits: Callable[[Model], bool]) -> tuple[Model, str]:
    """Leave out the interpolating terms, and then the group terms, unless the model ``suits``.

    The words count what was left out, and are empty if nothing was.
    """
    words = []
    for kind in "interpolating", "group":
        if (lighter := without_kind(model.network, kind)) and not suits(model):
            count = len(model.network.terms) - len(lighter.terms)
            model = model_of(replace(model, network=lighter))
            words.append(f"{count} {kind} term{'s' * (count > 1)}")
    return model, " and ".join(words)


def input_matrix(model: Any, X: Any) -> Floats:
    """Turn a table into the matrix that the ONNX, PyTorch and C exports read.

    It has a column for each that the model reads. A gap is NaN, a date is days since 1970, and a
    category is its level's position, or -1 for a level that training did not see.
    """
    model = model_of(model)
    pairs = zip(model.columns.entries, cells_of(model, X), strict=True)
    return np.column_stack([_numbers(column, cells) for column, cells in pairs])


def cells_of(model: Model, X: Any) -> list[Cells]:
    table = as_table(X)
    return list(split(table, model.columns.names, model.columns.positions_in(table)))


def _numbers(column: Column, cells: Cells) -> Floats:
    if column.kind != "category":
        return cells.numbers(column.kind)
    words, places = cells.words
    codes = column.code_of | {None: np.nan}
    return np.array([codes.get(word, -1.0) for word in words], dtype=np.float64)[places]


def gap_value(column: Column) -> float:
    """What stands in for a gap: the median, or the position of the level for gaps, or -1."""
    if column.kind != "category":
        return column.fill
    return len(column.levels) - 1 if None in column.levels else -1


def output_labels(model: Model) -> list[str]:
    """Name an export's outputs: the targets, or each class's probability."""
    return [f"probability_{label}" for label in model.classes] or list(model.targets)


def output_scales(model: Model) -> Floats:
    """The unit of each of the network's outputs: the target's spread, or 1 for a logit."""
    spread = model.training.target_spread
    return np.where(spread > 0, 1.0 if model.classes else spread, 1.0)


def require(package: str) -> None:
    if find_spec(package) is None:
        raise InputError(f"This export needs {package}. Run: pip install 'gvpnet[{package}]'")


def write(path: Destination | None, content: bytes) -> None:
    if path is not None:
        with atomic_write(path) as file:
            file.write(content)
