"""From the user's table to the matrix that a network reads."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from gvpnet._types import Floats
from gvpnet.drift.batch import Schema
from gvpnet.errors import InputError
from gvpnet.kernels.threads import map_threads, row_chunks, threads_for
from gvpnet.model.features import Column, Feature
from gvpnet.model.frames import (
    all_finite,
    as_table,
    frame_names,
    is_frame,
    listed,
    positions_of,
    require_finite,
    split,
)

__all__ = ["Columns", "frame_names", "is_frame", "require_finite"]

_CHUNK_CELLS = 200_000


@dataclass(frozen=True)
class Columns:
    """The columns that a model reads, and the features that it makes of them."""

    entries: tuple[Column, ...]
    named: bool = True
    """False if the training table had no names. Frames are then matched by position."""
    left_out: tuple[tuple[int, str], ...] = ()
    """The position and name of each column of the training table that is not read."""

    @classmethod
    def of_numbers(cls, names: Iterable[str], named: bool = True) -> Self:
        """Describe columns of numbers whose gaps are filled with 0."""
        return cls(tuple(map(Column, names)), named)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Undo ``to_data``. Data that does not fit together raises ValueError or the like."""
        entries = tuple(Column(**_with_tuples(entry)) for entry in data["entries"])
        columns = cls(entries, data["named"], tuple(map(tuple, data["left_out"])))
        known = {entry.kind for entry in entries} <= {"number", "date", "category"}
        if not known or not np.isfinite([feature.default for feature in columns.features]).all():
            raise ValueError("a column has an unknown kind or no finite default")
        return columns

    def to_data(self) -> dict[str, Any]:
        """Return what JSON can hold. A column leaves out the fields that are 0, false or empty."""
        entries = [
            {key: value for key, value in asdict(entry).items() if value or key == "name"}
            for entry in self.entries
        ]
        return {"entries": entries, "named": self.named, "left_out": self.left_out}

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def width(self) -> int:
        """The number of columns of the training table."""
        return len(self) + len(self.left_out)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The network's inputs, in its order."""
        return tuple(f for index, entry in enumerate(self.entries) for f in entry.features(index))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(feature.label for feature in self.features)

    @property
    def codes(self) -> tuple[int, ...]:
        """The features that number a category's levels."""
        return tuple(i for i, feature in enumerate(self.features) if feature.kind == "code")

    @cached_property
    def categories(self) -> tuple[tuple[int, ...], ...]:
        """The features of each category that has any."""
        by_column: dict[int, tuple[int, ...]] = {}
        for index, feature in enumerate(self.features):
            if feature.kind in ("level", "code"):
                by_column[feature.column] = (*by_column.get(feature.column, ()), index)
        return tuple(by_column.values())

    @cached_property
    def plain(self) -> bool:
        """Whether the features are the columns themselves."""
        return all(feature.kind == "number" for feature in self.features)

    @property
    def schema(self) -> Schema:
        """The same columns, as the drift monitor watches them."""
        return Schema({entry.name: entry.kind for entry in self.entries}, self.named)

    def value_feature(self, column: str | int) -> int:
        """Return the feature that holds a number or date, by its name or training position."""
        names = list(self.names)
        for position, name in self.left_out:
            names.insert(position, name)
        if isinstance(column, Integral) and 0 <= int(column) < len(names):
            column = names[int(column)]
        if column not in self.names:
            raise InputError(f"The model reads no column {column!r}. Use {listed(self.names)}.")
        index = self.names.index(column)
        if self.entries[index].kind == "category":
            raise InputError(f"Column {column!r} is a category, which has no order. Use numbers.")
        return next(i for i, feature in enumerate(self.features) if feature.column == index)

    def encode(self, table: Any, *, check_finite: bool = True, n_jobs: int | None = 1) -> Floats:
        """Return the matrix of ``read`` alone."""
        return self.read(table, check_finite=check_finite, n_jobs=n_jobs)[0]

    def read(
        self, table: Any, *, check_finite: bool = True, n_jobs: int | None = 1
    ) -> tuple[Floats, tuple[str, ...]]:
        """Return the features, and notes that count unseen levels and unexpected gaps.

        Frames are matched by name and their other columns ignored. Arrays and lists of rows are
        matched by position. A plain C-ordered float64 matrix is not copied, and without
        ``check_finite`` it is not searched for gaps either.
        """
        table = as_table(table)
        positions = self.positions_in(table)
        numeric = isinstance(table, np.ndarray) and table.dtype.kind in "biuf"
        if numeric and self.plain and table.shape[1] == len(self):
            matrix = np.ascontiguousarray(table, dtype=np.float64)
            if not check_finite or all_finite(matrix):
                return matrix, ()
        n_jobs = threads_for(table.shape[0], n_jobs)
        pairs = zip(self.entries, split(table, self.names, positions), strict=True)
        encoded = map_threads(lambda pair: Column.encode(*pair), pairs, n_jobs)
        features = [feature for values, _ in encoded for feature in values]
        return side_by_side(features, n_jobs), tuple(note for _, note in encoded if note)

    def positions_in(self, table: Any) -> Sequence[int]:
        if self.named and (present := frame_names(table)) is not None:
            return positions_of(self.names, present)
        width = table.shape[1]
        if width == len(self):
            return range(width)
        if width == self.width:
            return sorted(set(range(width)) - dict(self.left_out).keys())
        raise InputError(
            f"The table has {width} columns, but the model reads {len(self)}: "
            f"{listed(self.names)}. Pass those, in that order."
        )


def side_by_side(features: Sequence[Floats], n_jobs: int | None = 1) -> Floats:
    matrix = np.empty((len(features[0]), len(features)))

    def fill(rows: slice) -> None:  # Quicker than writing each column in strides.
        matrix[rows] = np.array([feature[rows] for feature in features]).T

    map_threads(fill, row_chunks(len(matrix), max(_CHUNK_CELLS // len(features), 512)), n_jobs)
    return matrix


def _with_tuples(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}
