"""A view is one value for each row, counted in leaves that the reference rows decide."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from gvpnet._levels import level_codes
from gvpnet._types import Floats, Ints
from gvpnet.drift.batch import Column
from gvpnet.drift.tree import Tree, flat_tree, median_tree
from gvpnet.kernels.leaves import count_leaves

_MOST_LEVELS = 1000


@dataclass(frozen=True, eq=False)
class View:
    """Counts have one entry for each leaf, and a last one for gaps."""

    role: str
    """"column", "dependence", "distance", "direction", "prediction" or "residual"."""
    name: str
    """The column, direction or output."""
    kind: str
    """"number", "date" or "category"."""
    edges: Floats
    """Leaf i runs from edge i - 1 up to edge i. The two outer leaves are out of range."""
    levels: tuple[str, ...]
    """A category's leaves, before one more for every other value."""
    counts: Ints
    """Of the reference rows."""
    held_out: Ints | None = None
    """Of rows that did not shape the view, where the reference rows did.

    New rows may resemble either, so only a departure from both is drift.
    """

    @cached_property
    def tree(self) -> Tree:
        if self.kind == "category":
            return flat_tree(len(self.levels) + 1)
        return median_tree(sum(self.references[1:], self.counts)[:-1])

    @property
    def references(self) -> list[Ints]:
        return [self.counts] if self.held_out is None else [self.counts, self.held_out]

    def count(self, values: Column, weights: Floats | None = None) -> Ints:
        if self.kind == "category":
            return count_levels(self.levels, values, weights)
        return count_numbers(self.edges, values, weights)


def make_view(
    role: str,
    name: str,
    kind: str,
    values: Column,
    weights: Floats | None,
    leaves: int,
    held_out: tuple[Floats, Floats] | None = None,
) -> View:
    """Choose the leaves, and count the values. ``held_out`` is more values, with weights."""
    if kind == "category":
        tally = Counter(values.tolist())
        del tally[None]
        ranked = sorted(tally, key=lambda level: (-tally[level], level))
        too_rare = tally[ranked[_MOST_LEVELS]] if len(ranked) > _MOST_LEVELS else 0
        levels = tuple(level for level in ranked if tally[level] > too_rare)
        counts = count_levels(levels, values, weights)
        return View(role, name, kind, np.empty(0), levels, counts, left_out(counts, too_rare))
    edges = _edges(values if held_out is None else np.append(values, held_out[0]), leaves)
    second = None if held_out is None else count_numbers(edges, *held_out)
    return View(role, name, kind, edges, (), count_numbers(edges, values, weights), second)


def left_out(counts: Ints, too_rare: int) -> Ints | None:
    """Count each row against the levels of the other rows, as Good and Turing would."""
    marginal = np.flatnonzero(counts[:-2] <= too_rare + 1)
    if not len(marginal):
        return None
    moved = counts.copy()
    moved[-2] += counts[marginal].sum()
    moved[marginal] = 0
    return moved


def count_numbers(edges: Floats, values: Floats, weights: Floats | None) -> Ints:
    if weights is None:
        return count_leaves(edges, values)
    leaves = np.searchsorted(np.append(edges, np.nan), values, side="right")  # NaN sorts last.
    return _effective(leaves, weights, len(edges) + 2)


def count_levels(levels: tuple[str, ...], values: Column, weights: Floats | None) -> Ints:
    places = level_codes(levels) | {None: len(levels) + 1}
    leaves = np.fromiter(map(places.get, values, repeat(len(levels))), np.int64, len(values))
    if weights is not None:
        return _effective(leaves, weights, len(levels) + 2)
    return np.bincount(leaves, minlength=len(levels) + 2)


def _effective(leaves: Ints, weights: Floats, size: int) -> Ints:
    """Share out as many rows as the weighted ones are worth (Kish's effective sample size)."""
    if not len(weights):
        return np.zeros(size, dtype=np.int64)
    weights = weights / weights.max()
    masses = np.bincount(leaves, weights, size) * weights.sum() / (weights @ weights)
    return np.diff(np.rint(masses.cumsum()).astype(np.int64), prepend=0)


def _edges(values: Floats, leaves: int) -> Floats:
    """Cut just below each quantile, and also just above a tied one and the greatest."""
    ordered = np.sort(values[np.isfinite(values)])
    if not len(ordered):
        return np.empty(0)
    last = len(ordered) - 1
    places = np.arange(leaves + 1) * last // leaves
    cuts = ordered[places]
    below, above = ordered[np.maximum(places - 1, 0)], ordered[np.minimum(places + 1, last)]
    span = (ordered[last - last // 100] / 2 - ordered[last // 100] / 2) or np.abs(cuts).max()
    # Wide enough that a trip through float32 is no change, unless the spread is that small too.
    slack = np.clip(1e-7 * np.abs(cuts), 1e-9 * span, 1e-4 * span) + 4 * np.spacing(np.abs(cuts))
    closed = ((cuts - below <= slack) & (places > 0)) | (above - cuts <= slack)
    return np.unique(np.append(cuts - slack, (cuts + slack)[closed]))
