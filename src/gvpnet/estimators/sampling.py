"""Draws a fair sample from a table in parts, whatever their sizes and the order of the rows.

The sample is the distinct rows with the smallest hashes, each with the weight of all its copies.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.estimators import labels, validation
from gvpnet.kernels.hashing import Hashes, row_hashes
from gvpnet.model.cells import SECONDS_PER_DAY, Cells, spelled
from gvpnet.model.columns import side_by_side
from gvpnet.model.frames import as_table, frame_names, require_finite, split

MOST_ROWS = 150_000
MOST_CELLS = 10_000_000
_FEWEST_ROWS = 2000
_ROWS_PER_CLASS = 20
_SEED = 0x5A3B_1E5E  # Not the seed of the folds, which come from the same hash.


def sample_rows(width: int) -> int:
    return min(MOST_ROWS, max(_FEWEST_ROWS, MOST_CELLS // max(1, width)))


@dataclass(frozen=True)
class Labelled:
    """One part's targets, for the rows that have a target and a positive weight."""

    names: tuple[str, ...]
    kept: Ints
    values: np.ndarray
    """Labels of shape (kept,), or numbers of shape (kept, outputs)."""
    weights: Floats
    unlabelled: int

    @classmethod
    def of(cls, y: Any, weights: Any, rows: int, classify: bool) -> Self:
        weights = validation.part_weights(weights, rows)
        if classify:
            name, (values, missing) = labels.read_labels(y)
            names: tuple[str, ...] = (name,)
            validation.require_one_each(rows, len(values))
        else:
            names, values = validation.numeric_targets(y, rows)
            missing = np.logical_or.reduce(np.isnan(values), axis=1)
        kept = np.flatnonzero((weights > 0) & ~missing)
        unlabelled = int(np.count_nonzero(weights[missing]))
        return cls(names, kept, values[kept], weights[kept], unlabelled)


@dataclass(frozen=True)
class Draw:
    """Some rows in a form that every kind of table shares, and counts of all the rows."""

    inputs: pl.DataFrame
    """Floats, times and text, with columns named by position."""
    targets: np.ndarray
    weights: Floats
    hashes: Hashes
    names: tuple[str, ...] | None
    target_names: tuple[str, ...]
    categorical: frozenset[int]
    rows: int
    unlabelled: int
    class_totals: Counter[Any]

    @classmethod
    def of(cls, classify: bool, part: tuple[Any, Any, Any]) -> "Draw | None":
        """Take all of a part's usable rows."""
        table = as_table(part[0])
        rows, width = table.shape
        if not width:
            raise InputError("The table has no input columns. Fitting needs at least one.")
        if not rows:
            return None
        given, found = frame_names(table), Labelled.of(*part[1:], rows, classify)
        cells = split(table, given or [f"x{index}" for index in range(width)], range(width))
        columns, keys = zip(*map(_plain, cells), strict=True)
        inputs = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
        totals: Counter[Any] = Counter()
        target_keys = found.values
        if classify:
            classes, numbers = labels.number_classes(found.values)
            if len(classes) > labels.MOST_CLASSES:
                labels.class_targets(part[1], np.ones(rows), None)  # Refuses, and says why.
            numbers = numbers.astype(np.int64)
            totals.update(dict(zip(classes, np.bincount(numbers, found.weights), strict=True)))
            target_keys = np.array([_key(spelled(label)) for label in classes])[numbers, None]
        hashes = row_hashes(side_by_side(keys), _SEED)[found.kept]
        hashes += row_hashes(target_keys, _SEED + 1)
        return cls(
            inputs if len(found.kept) == rows else inputs[found.kept],
            found.values,
            found.weights,
            hashes,
            given,
            found.names,
            frozenset(i for i, column in enumerate(cells) if column.stored_kind == "category"),
            len(found.kept),
            found.unlabelled,
            totals,
        )

    def thinned(self) -> "Draw":
        """Keep the smallest distinct hashes, and a few more of each class that would be scarce."""
        _, first, groups = np.unique(self.hashes, return_index=True, return_inverse=True)
        chosen = np.arange(len(first)) < sample_rows(self.inputs.width)
        if self.class_totals:
            classes, numbers = labels.number_classes(self.targets[first])
            for number in range(len(classes)):
                chosen[np.flatnonzero(numbers == number)[:_ROWS_PER_CLASS]] = True
        rows = first[chosen]
        return replace(
            self,
            inputs=self.inputs[rows],
            targets=self.targets[rows],
            weights=np.bincount(groups, self.weights)[chosen].astype(np.float64),
            hashes=self.hashes[rows],
        )

    def table(self) -> Any:
        """The inputs, as a frame if they had names and otherwise as an array."""
        if self.names is None:
            if set(self.inputs.dtypes) == {pl.Float64}:
                return self.inputs.to_numpy(order="c")
            return np.array(self.inputs.rows(), dtype=object)
        columns = [
            column.cast(pl.Categorical) if place in self.categorical else column
            for place, column in enumerate(self.inputs)
        ]
        return pl.DataFrame(dict(zip(self.names, columns, strict=True)))

    def fair_weights(self) -> Floats:
        """The weights, with the classes in the proportions of the whole table."""
        if not self.class_totals:
            return self.weights
        classes, numbers = labels.number_classes(self.targets)
        totals = np.array([self.class_totals[label] for label in classes])
        drawn = np.bincount(numbers, self.weights)
        return self.weights * (totals / totals.sum() * drawn.sum() / drawn)[numbers]


def draw_sample(classify: bool, part: tuple[Any, Any, Any]) -> Draw | None:
    draw = Draw.of(classify, part)
    return draw and draw.thinned()


def merge_samples(one: Draw | None, other: Draw | None) -> Draw | None:
    draw = join(one, other)
    return draw and draw.thinned()


def join(one: Draw | None, other: Draw | None) -> Draw | None:
    if one is None or other is None:
        return one or other
    # A part without a usable row may have other types.
    filled = [draw for draw in (one, other) if draw.rows] or [one]
    return replace(
        one,
        inputs=pl.concat(_alike([draw.inputs for draw in filled], one.names)),
        targets=np.concatenate([draw.targets for draw in filled]),
        weights=np.concatenate([draw.weights for draw in filled]),
        hashes=np.concatenate([draw.hashes for draw in filled]),
        categorical=one.categorical | other.categorical,
        rows=one.rows + other.rows,
        unlabelled=one.unlabelled + other.unlabelled,
        class_totals=one.class_totals + other.class_totals,
    )


def _alike(frames: list[pl.DataFrame], names: tuple[str, ...] | None) -> list[pl.DataFrame]:
    """Give a column of nothing but gaps the type that it has in the other frame."""
    schema = {}
    for place, columns in enumerate(zip(*frames, strict=True)):
        types = {column.dtype for column in columns if column.count()} or {columns[0].dtype}
        if len(types) > 1:
            raise InputError(
                f"Column {names[place] if names else place!r} has different types in different "
                "partitions. Cast it to one type."
            )
        schema[str(place)] = types.pop()
    return [frame.cast(pl.Schema(schema)) for frame in frames]


def _plain(cells: Cells) -> tuple[pl.Series, Floats]:
    """Return a column as floats, times or text, and for each cell a number to hash."""
    if cells.stored_kind not in ("number", "date"):
        words, places = cells.words
        return pl.Series(words, dtype=pl.String)[places], np.array(list(map(_key, words)))[places]
    values = cells.numbers(cells.stored_kind)
    require_finite(values[:, None], (cells.name,), gaps=True)  # While the row has its number.
    column = pl.Series(values, nan_to_null=True)
    if cells.stored_kind == "date":
        column = (column * (SECONDS_PER_DAY * 1e6)).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return column, np.where(np.isnan(values), np.nan, values)  # NaN has many bit patterns.


def _key(word: str | None) -> float:
    if word is None:
        return np.nan
    digest = hashlib.blake2b(word.encode(errors="replace"), digest_size=6).digest()
    return float(int.from_bytes(digest))
