"""Putting rows in order along a direction, and merging those that tie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.result import Sample
from gvpnet.kernels.evaluate import column_range
from gvpnet.kernels.hashing import row_hashes
from gvpnet.kernels.sorting import sort_with_order

_ROUNDING = 8 * np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class Ordering:
    """Rows in order, cut into groups that tie. Along a direction, each group is one knot."""

    order: Ints
    """Row numbers, in sorted order."""
    keys: Floats
    """What the rows were sorted by, in sorted order."""
    first: Bools
    """Whether each sorted row opens a group."""

    @classmethod
    def of(cls, projections: Floats) -> "Ordering":
        """Sort finite projections. Only equal ones tie."""
        order, keys = sort_with_order(projections)
        first = np.ones(len(keys), dtype=np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=first[1:])
        return cls(order, keys, first)

    @cached_property
    def has_ties(self) -> bool:
        """Whether any group has several rows."""
        return not self.first.all()

    @cached_property
    def starts(self) -> Ints:
        """Where each group opens among the sorted rows."""
        return np.flatnonzero(self.first)

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each group."""
        return np.diff(self.starts, append=len(self.first))

    @cached_property
    def knots(self) -> Floats:
        """Each group's least key."""
        return self.keys[self.starts] if self.has_ties else self.keys

    def totals(self, weights: Floats) -> Floats:
        """Add up the rows' weights in each group."""
        ordered = weights.take(self.order)
        return np.add.reduceat(ordered, self.starts) if self.has_ties else ordered

    def means(self, targets: Floats, weights: Floats) -> Floats:
        """Average targets of shape (rows, outputs) in each group. Equal targets stay exact."""
        ordered = targets.take(self.order, axis=0)
        if not self.has_ties:
            return ordered
        leaders = ordered[self.starts]
        ordered -= np.repeat(leaders, self.sizes, axis=0)
        shares = weights.take(self.order)[:, None]
        ordered *= shares
        totals = np.add.reduceat(shares, self.starts)
        return leaders + np.add.reduceat(ordered, self.starts) / totals

    def conflicts(self, targets: Floats) -> Bools:
        """Flag the sorted rows whose group holds targets that differ by more than rounding."""
        if not self.has_ties:
            return np.zeros(len(self.order), dtype=np.bool_)
        ordered = targets.take(self.order, axis=0)
        high = np.maximum.reduceat(ordered, self.starts)
        low = np.minimum.reduceat(ordered, self.starts)
        slack = np.minimum(_ROUNDING * np.abs(ordered).max(axis=0), 1e-10 * np.ptp(ordered, axis=0))
        return np.repeat((high - low > slack).any(axis=1), self.sizes)

    def without(self, dropped: Bools) -> "Ordering":
        """Drop the flagged rows, and any group that this empties."""
        kept = ~dropped.take(self.order)
        groups = np.cumsum(self.first)[kept]
        return Ordering(self.order[kept], self.keys[kept], np.diff(groups, prepend=0) > 0)

    def around(self, keys: Floats) -> "Ordering":
        """Keep only the groups that hold these keys, and the group on either side of each."""
        own = np.searchsorted(self.knots, np.sort(keys), side="right") - 1
        near = np.unique(np.clip([own - 1, own, own + 1], 0, len(self.knots) - 1))
        if self.has_ties:
            wanted = np.zeros(len(self.knots), dtype=np.bool_)
            wanted[near] = True
            near = np.flatnonzero(np.repeat(wanted, self.sizes))
        return Ordering(self.order[near], self.keys[near], self.first[near])


def group_equal_rows(inputs: Floats, seed: int) -> Ordering:
    """Group equal rows, in an order that depends on their contents alone."""
    hashes = row_hashes(inputs, seed)
    order = np.argsort(hashes, kind="stable")
    hashes = hashes[order]
    first = np.concatenate([[True], hashes[1:] != hashes[:-1]])
    return Ordering(order, np.cumsum(first, dtype=np.float64), first)


def has_more_distinct(rows: Floats, limit: int) -> bool:
    """A long table's first rows usually settle it."""
    parts = (rows[: 2 * limit], rows) if len(rows) > limit else ()
    return any(len(group_equal_rows(part, 0).sizes) > limit for part in parts)


def merge_rows(sample: Sample, groups: Ordering) -> Sample:
    """Return one row per group, with the group's mean target and total weight."""
    return Sample(
        sample.inputs[groups.order[groups.starts]],
        groups.means(sample.targets, sample.weights),
        groups.totals(sample.weights),
    )


def take_rows(sample: Sample, rows: Ints | Bools) -> Sample:
    """Copy some rows of a sample."""
    picked = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
    inputs, cases = sample.inputs.take(picked, axis=0), sample.cases
    cases = None if cases is None else cases[picked]
    return Sample(inputs, sample.targets[picked], sample.weights[picked], cases)


def inverse_spreads(columns: Floats) -> Floats:
    """Return 1 over each column's standard deviation, or 0 if it is constant, at any magnitude."""
    lower, upper = column_range(columns)
    ranges = upper - lower
    varies = ranges > 1e-300
    ranges = np.where(varies, ranges, 1.0)
    spreads = ((columns - lower) / ranges).std(axis=0) * ranges
    return np.divide(1.0, spreads, out=np.zeros_like(spreads), where=varies)
