"""A model and some rows, in the form that its pictures share."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.fitting.far_values import far_values, near_rows
from gvpnet.model import Model
from gvpnet.model.model import fitted_model
from gvpnet.model.summary import shown_name
from gvpnet.network import Network
from gvpnet.network.box import Box
from gvpnet.plots.style import plain

MOST_POINTS = 2000
_GRID, _BACKGROUND, _MOST_LEVELS = 40, 150, 12
_QUANTILES = np.linspace(0.025, 0.975, 20)


def as_model(model: Any) -> Model:
    return fitted_model(model, "show")


def short(name: object) -> str:
    """Return a user's name as a label that fits on an axis."""
    return plain(shown_name(str(name)))


def checked_index(index: Any, count: int, name: str) -> int:
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        raise InputError(
            f"{name} must count from 0 and be below {count}, as many as the model has; "
            f"got {index!r}."
        )
    return int(index)


def lenient(network: Network) -> Network:
    """Return a network that answers outside its box, where a report must still draw."""
    return replace(network, extrapolation="flat") if network.extrapolation == "error" else network


def unit_directions(model: Model) -> Floats:
    """A parallel network's leading directions, or another's terms', on standardised features."""
    training = model.training
    if model.method == "parallel":
        return training.leading_directions.reshape(-1, model.network.n_inputs)
    rows = np.reshape(
        [term.direction * training.input_spreads for term in model.network.smooth().terms],
        (-1, model.network.n_inputs),
    )
    lengths = np.hypot.reduce(rows, axis=1, keepdims=True, initial=0.0)
    return rows / np.where(lengths > 0, lengths, 1.0)


def ranked(shares: Floats) -> Ints:
    return np.argsort(-shares, kind="stable")


def read_rows(model: Model, X: Any, y: Any) -> tuple[Floats, Floats | None, tuple[str, ...]]:
    """Return the features, the targets by output with NaN for a gap, and the encoder's notes."""
    features, notes = model.columns.read(X)
    if not len(features):
        raise InputError("There are no rows to show. Pass at least one.")
    if y is None:
        return features, None, notes
    actual = model.lens.labels(y)
    if len(actual) != len(features):
        raise InputError(
            f"X has {len(features):,} rows but y has {len(actual):,}. Give one for each row."
        )
    known = np.isfinite(actual)
    return features, np.where(known, actual, np.nan) if known.all(axis=1).any() else None, notes


def _without_far_values(model: Model, features: Floats) -> tuple[Bools, Floats]:
    """The rows to draw, and each feature's range."""
    network, weights = model.network, np.ones(len(features))
    box = Box(network.lower, network.upper, network.origin)
    found = [
        far
        for far in far_values(features, weights, features, box)
        if model.columns.features[far.column].is_quantity
        # The box also ends far from new rows that crowd into one corner of it.
        and (
            far.in_rows(features).any()
            or model.training.input_spreads[far.column] < np.ptp(far.near)
        )
    ]
    near, ranges = near_rows(features, found), np.column_stack([box.lower, box.upper])
    if near.mean() <= 0.5:
        return weights > 0, ranges
    for far in found:
        ends = ranges[far.column]
        ranges[far.column] = np.where(ends == ends.clip(*far.fences), ends, far.near)
    return near, ranges


@dataclass(frozen=True, eq=False)
class ModelRows:
    """A seeded sample of rows, shuffled, and few enough to draw."""

    model: Model
    features: Floats
    actual: Floats | None
    ranges: Floats
    """Shape (features, 2): the training box, less far values that would flatten a picture."""

    @classmethod
    def of(cls, model: Any, X: Any, y: Any = None) -> Self:
        model = as_model(model)
        return cls.sampled(model, *read_rows(model, X, y)[:2])

    @classmethod
    def sampled(cls, model: Model, features: Floats, actual: Floats | None) -> Self:
        known = np.ones(len(features)) if actual is None else np.isfinite(actual).all(axis=1)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(known))[:MOST_POINTS]
        near, ranges = _without_far_values(model, features[rows])
        rows = rows[near]
        return cls(model, features[rows], None if actual is None else actual[rows], ranges)

    @cached_property
    def smooth(self) -> Network:
        return lenient(self.model.network.smooth())

    @cached_property
    def predicted(self) -> Floats:
        return self.predict(self.features)

    @cached_property
    def standardised(self) -> Floats:
        spreads = self.model.training.input_spreads
        return (self.features - self.model.training.input_means) / np.where(
            spreads, spreads, np.inf
        )

    @property
    def scales(self) -> Floats:
        """What to divide each output by, so that several can share an axis."""
        spreads = self.model.training.target_spread
        mixed = len(self.model.targets) > 1
        return np.where(spreads > 0, spreads, 1.0) if mixed else np.ones(len(self.model.outputs))

    def predict(self, features: Floats) -> Floats:
        return self.smooth.predict(features).reshape(len(features), -1)

    def own_features(self, column: int) -> list[int]:
        return [i for i, f in enumerate(self.model.columns.features) if f.column == column]

    def codes(self, column: int) -> Ints:
        """Return each row's level of a category, or -1 for one that training did not see."""
        entry = self.model.columns.entries[column]
        values = self.features[:, self.own_features(column)]
        if entry.coded:
            return values[:, -1].astype(np.int64)
        rest = min(set(range(len(entry.levels))) - set(entry.indicated), default=-1)
        codes = np.where(values.any(axis=1), -1, rest)
        for level, flags in zip(entry.indicated, values.T, strict=True):
            codes[flags == 1] = level
        return codes

    def common_levels(self, column: int, most: int) -> Ints:
        """Return the levels of a category that these rows hold most often, the commonest first."""
        codes, levels = self.codes(column), self.model.columns.entries[column].levels
        return ranked(np.bincount(codes[codes >= 0], minlength=len(levels)).astype(float))[:most]

    def sweep(self, column: int) -> tuple[Floats, Floats]:
        """Set a column to each of some values or levels, in each of some rows.

        Returns those values, and the outputs of shape (values, rows, outputs).
        """
        entry, own = self.model.columns.entries[column], self.own_features(column)
        if entry.kind == "category":
            grid = np.sort(self.common_levels(column, _MOST_LEVELS)).astype(np.float64)
            settings = entry.of_codes(grid)
        else:
            grid = np.unique(self.features[:, own[0]])
            if not 2 <= len(grid) <= _GRID or len(grid) > len(self.features) / 2:
                # Quantiles too, or a skewed input's rows would mostly share one cell.
                (low, high), dense = self.ranges[own[0]], np.quantile(grid, _QUANTILES)
                grid = np.union1d(np.linspace(low, high, _GRID), dense.clip(low, high))
            settings = [grid] + [np.zeros(len(grid))] * entry.gaps
        rows = np.repeat(self.features[None, :_BACKGROUND], len(grid), axis=0)
        for feature, values in zip(own, settings, strict=True):
            rows[:, :, feature] = values[:, None]
        return grid, self.predict(rows.reshape(-1, rows.shape[2])).reshape(*rows.shape[:2], -1)

    def additive_share(self, columns: list[int]) -> float:
        """The share of the outputs' variance that the sum of these columns' mean effects holds."""
        left = self.predicted.copy()
        for column in columns:
            grid, outputs = self.sweep(column)
            is_category = self.model.columns.entries[column].kind == "category"
            own = self.own_features(column)
            values = self.codes(column) if is_category else self.features[:, own[0]]
            for rest, means in zip(left.T, outputs.mean(axis=1).T, strict=True):
                effects = np.interp(values, grid, means)
                if is_category:
                    effects[~np.isin(values, grid)] = means.mean()
                rest -= effects
        whole = (self.predicted / self.scales).var(axis=0).sum()
        return max(0.0, 1 - (left / self.scales).var(axis=0).sum() / whole) if whole else 1.0
