"""Which of a table's columns play which part in a fit, and what the targets ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from gvpnet.errors import InputError
from gvpnet.tables.table import Table

_FEW_VALUES = 10
"""Up to this many whole numbers may as well be classes."""


@dataclass(frozen=True)
class Roles:
    """Columns by the table's own names."""

    targets: list[str]
    inputs: list[str]
    weights: str | None
    categorical: list[str]
    cases: str | None
    swept: list[str]
    """The inputs that vary within a case, if the others tell the cases apart."""

    @classmethod
    def of(
        cls,
        table: Table,
        targets: Sequence[str],
        ignore: Sequence[str],
        weights: str | None = None,
        categorical: Sequence[str] = (),
        cases: str | None = None,
        sweep: Sequence[str] = (),
    ) -> Self:
        """Every column that no flag takes is an input."""
        named = {
            "--target": targets,
            "--weights": [] if weights is None else [weights],
            "--cases": [] if cases is None else [cases],
            "--ignore": ignore,
            "--categorical": categorical,
        }
        flags: dict[str, str] = {}
        for flag, names in named.items():
            for name in map(table.find, names):
                if flags.setdefault(name, flag) != flag:
                    hint = " For classes, use --task." * (flags[name] == "--target")
                    raise InputError(
                        f"{name!r} is given to both {flags[name]} and {flag}. Drop one.{hint}"
                    )
        found = [name for name, flag in flags.items() if flag == "--target"]
        forced = [name for name, flag in flags.items() if flag == "--categorical"]
        inputs = [name for name in table.frame.columns if name not in flags or name in forced]
        if not inputs:
            raise InputError(f"{table.name} has no column left to predict {found[0]!r} from.")
        swept = [table.find(name) for name in sweep]
        for name in swept:
            if name not in inputs:
                raise InputError(f"{name!r} is given to both {flags[name]} and --sweep. Drop one.")
        if set(swept) == set(inputs):
            raise InputError(
                "--sweep names every input, so none is left to tell the cases apart. "
                "Name only those that vary within a case, or give its label to --cases."
            )
        weights, cases = (name and table.find(name) for name in (weights, cases))
        return cls(found, inputs, weights, forced, cases, swept)

    def read_inputs(self, table: Table) -> pl.DataFrame:
        remedy = "Or give the column to --categorical or --ignore."
        columns = {}
        for name in self.inputs:
            if name in self.categorical:
                columns[name] = table.levels(name).cast(pl.String).cast(pl.Categorical)
            else:
                columns[name] = table.typed(name, remedy)
        return pl.DataFrame(columns)

    def read_weights(self, table: Table) -> Any:
        if self.weights is None:
            return None
        weights = table.numbers([self.weights], "Choose other --weights.").to_series().to_numpy()
        if weights.min() < 0:
            place = table.place(int((weights < 0).argmax()), self.weights)
            raise InputError(f"{place}: a weight cannot be negative. Use 0 to leave a row out.")
        return weights

    def read_cases(self, table: Table, inputs: pl.DataFrame) -> pl.DataFrame | pl.Series | None:
        if self.swept:
            return pl.DataFrame([column for column in inputs if column.name not in self.swept])
        if self.cases is None:
            return None
        labels = table.levels(self.cases)
        if labels.has_nulls():
            place = table.place(labels.is_null().arg_true()[0], self.cases)
            raise InputError(f"{place}: the case is missing. Give every row its case's label.")
        return labels


def read_targets(table: Table, names: list[str], task: str) -> tuple[bool, Any, str]:
    """Return whether to classify, the targets with their gaps, and the reason in words."""
    for name in names:
        if not table.frame[name].count():
            raise InputError(f"{table.name}, column {name!r} is empty. Choose another --target.")
    if task == "classification" and len(names) > 1:
        raise InputError("Classes take one --target. Fit a model for each.")
    classify, reason = task == "classification", f"The task is {task}."
    if task == "auto":
        classify, reason = _infer_task(table, names)
    if classify:
        return True, _classes(table, names[0]).rename(names[0]), reason
    values = {name: table.column_as(name, "number") for name in names}
    return False, pl.DataFrame(values), reason


def _infer_task(table: Table, names: list[str]) -> tuple[bool, str]:
    columns = [table.typed(name, "For classes, pass --task classification.") for name in names]
    worded = [column.dtype in (pl.String, pl.Categorical, pl.Enum) for column in columns]
    if len(names) > 1:
        if any(worded):
            raise InputError(
                f"{names[worded.index(True)]!r} holds classes, and several targets must all be "
                "numbers. Fit it on its own."
            )
        return False, "The task is regression."
    column, count = columns[0], columns[0].drop_nulls().n_unique()
    if worded[0] or column.dtype == pl.Boolean:
        return True, f"The task is classification, since the target has {count:,} labels."
    if not 2 <= count <= _FEW_VALUES or not _is_whole(column):
        return False, "The task is regression, since the target holds numbers."
    if count == 2:
        return True, (
            "The task is classification, since the target has only two whole numbers. "
            "--task regression overrides that."
        )
    return False, (
        f"The task is regression, but the target has only {count} whole numbers. "
        "If they are classes, pass --task classification."
    )


def _classes(table: Table, name: str) -> pl.Series:
    """Whole numbers stay numbers, so that 10 comes after 9."""
    column = table.frame[name].rename("values")
    if column.dtype.is_float() and _is_whole(column):
        return column.fill_nan(None).cast(pl.Int64)
    return table.levels(name)


def _is_whole(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    values = column.cast(pl.Float64).fill_nan(None)
    return bool(((values == values.floor()) & (values.abs() < 2**53)).all())
