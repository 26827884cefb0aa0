"""From a table, whole or in chunks, to the arguments of ``fit``."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from gvpnet.cli.roles import Roles, read_targets
from gvpnet.kernels.parts import Parts
from gvpnet.tables.chunks import Chunks
from gvpnet.tables.table import Table

_MOST_DRAWN = 100_000
_MOST_VALUES = 1000
"""Far more than there may be classes, so these decide the task as all the values would."""


@dataclass(frozen=True)
class Training:
    """The arguments of ``fit``, and what to tell the user about them."""

    inputs: Any
    targets: Any
    weights: Any
    rows: int
    classify: bool
    reason: str
    cases: Any = None

    def to_draw(self) -> tuple[pl.DataFrame, Any]:
        """Return the inputs and targets of positive weight: of chunks, an even share of them."""
        if not isinstance(self.inputs, Parts):
            return _weighted(1, (self.inputs, self.targets, self.weights))
        shares = self.inputs.each(partial(_weighted, 1 + self.rows // _MOST_DRAWN))
        inputs, targets = zip(*shares, strict=True)
        return pl.concat(inputs), pl.concat(targets)


def read_training(table: Table, chunks: Chunks | None, roles: Roles, task: str) -> Training:
    inputs, weights = roles.read_inputs(table), roles.read_weights(table)
    if chunks is None:
        classify, targets, reason = read_targets(table, roles.targets, task)
        cases = roles.read_cases(table, inputs)
        return Training(inputs, targets, weights, inputs.height, classify, reason, cases)
    # A sorted file may show only some of its target's values in the first chunk.
    rows, values = chunks.parts.fold(partial(_target_values, roles.targets, task), _merge_values)
    sample = Table(table.name, values, lambda row: "a row", lambda: values)
    classify, targets, reason = read_targets(sample, roles.targets, task)
    kind = "number" if not classify else "whole" if targets.dtype.is_integer() else "category"
    parts = chunks.parts.map(partial(_arguments, roles, kind))
    return Training(parts, None, None, rows, classify, reason)


def _weighted(step: int, part: tuple[Any, Any, Any]) -> tuple[pl.DataFrame, Any]:
    inputs, targets, weights = part
    if weights is not None:
        inputs, targets = inputs.filter(weights > 0), targets.filter(weights > 0)
    return inputs.gather_every(step), targets.gather_every(step)


def _target_values(names: list[str], task: str, table: Table) -> tuple[int, pl.DataFrame]:
    columns = {}
    for name in names:
        if task == "regression":
            columns[name] = table.column_as(name, "number")
        elif task == "auto":
            columns[name] = table.typed(name, "For classes, pass --task classification.")
        else:
            columns[name] = table.frame[name]
    return table.frame.height, _distinct(pl.DataFrame(columns))


def _merge_values(
    one: tuple[int, pl.DataFrame], other: tuple[int, pl.DataFrame]
) -> tuple[int, pl.DataFrame]:
    return one[0] + other[0], _distinct(pl.concat([one[1], other[1]], how="vertical_relaxed"))


def _distinct(values: pl.DataFrame) -> pl.DataFrame:
    return values.unique(maintain_order=True).head(_MOST_VALUES)


def _arguments(roles: Roles, kind: str, table: Table) -> tuple[Any, Any, Any]:
    name = roles.targets[0]
    targets: Any
    if kind == "number":
        targets = pl.DataFrame({name: table.column_as(name, kind) for name in roles.targets})
    elif kind == "whole":
        targets = table.typed(name).cast(pl.Int64).rename(name)
    else:
        targets = table.levels(name).rename(name)
    return roles.read_inputs(table), targets, roles.read_weights(table)
