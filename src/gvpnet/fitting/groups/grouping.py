"""Many groups' curves as one term.

Like the digits of a number, each key moves the projection by more than all the lesser ones can, and
the axis moves it least. So the groups lie far apart along one direction, each with its own short
stretch of curve. Between the stretches the curve is zero, and that is what a row gets if training
had no such group.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats
from gvpnet.fitting.groups.variables import Axis, Key
from gvpnet.network import Term

SPACING = 256.0
"""Of the groups, in ranges of the axis."""
_STAGGER = 1.381966
"""A key's extra steps are not whole, so that a value past its range meets no other group."""
_MARGINS = np.array([1.0, 2.0])
"""Beyond its axis's range, a curve is level as far as the first and has faded by the second."""
_FURTHEST = 1e9
"""A projection that may be larger is too coarse to find a place within a stretch."""
_MOST_COMBINATIONS = 2_000_000


@dataclass(frozen=True)
class Groups:
    """The rows, sorted by their levels of some keys."""

    keys: tuple[Key, ...]
    numbers: NDArray[np.int32]
    """Each row's group."""
    count: int

    @classmethod
    def by(cls, keys: list[Key]) -> "Groups | None":
        """Return None if there are too many, or one direction cannot tell them apart."""
        # A key far from zero, such as a year, takes the shortest steps.
        keys = sorted(keys, key=lambda key: -np.abs(key.levels).max() / np.ptp(key.levels))
        if not _scales(keys) @ [np.abs(key.levels).max() for key in keys] < _FURTHEST:
            return None
        numbers, count = np.zeros(len(keys[0].numbers), np.int32), 1
        for key in keys:
            if (combinations := count * len(key.levels)) > _MOST_COMBINATIONS:
                return None
            numbers = numbers * len(key.levels) + key.numbers
            occurs = np.zeros(combinations, np.bool_)
            occurs[numbers] = True
            numbers = (np.cumsum(occurs, dtype=np.int32) - 1).take(numbers)
            count = int(occurs.sum())
        return cls(tuple(keys), numbers, count)


@dataclass(frozen=True)
class Grouping:
    """A curve along the axis for each group or, with no axis, a level."""

    groups: Groups
    axis: Axis | None

    @property
    def length(self) -> int:
        """The values that each group has."""
        return len(self.axis.knots) if self.axis else 1

    @property
    def size(self) -> int:
        return self.groups.count * self.length

    @property
    def n_knots(self) -> int:
        """Those of its term."""
        return self.size + self.groups.count * 2 * len(_MARGINS) + 2

    def positions(self) -> Floats:
        """Where the rows fall among all the groups' values, laid end to end."""
        positions = np.multiply(self.groups.numbers, self.length, dtype=np.float64)
        if self.axis:
            positions += self.axis.positions
        return positions

    def term(self, values: Floats, inputs: int) -> Term:
        """``values`` has shape (outputs, size)."""
        direction, starts, along = np.zeros(inputs), np.zeros(self.groups.count), np.zeros(1)
        examples = np.empty(self.groups.count, np.int64)
        examples[self.groups.numbers] = np.arange(len(self.groups.numbers))
        for key, scale in zip(self.groups.keys, _scales(self.groups.keys), strict=True):
            direction[key.variable.inputs] = key.variable.loadings * scale
            starts += key.levels[key.numbers[examples]] * scale
        if self.axis:
            direction[self.axis.variable.inputs] = scale = 1 / np.ptp(self.axis.knots)
            along = self.axis.knots * scale
        order = np.argsort(starts)
        curves = values.T.reshape(self.groups.count, self.length, -1)[order]
        return end_to_end(direction, starts[order], along, curves, "group")


def end_to_end(direction: Floats, starts: Floats, along: Floats, curves: Floats, kind: str) -> Term:
    """Each of ``curves`` (groups, knots, outputs) has the knots ``along``, moved by its start."""
    along = np.concatenate([along[0] - _MARGINS[::-1], along, along[-1] + _MARGINS])
    curves = np.pad(np.pad(curves, [(0, 0), (1, 1), (0, 0)], "edge"), [(0, 0), (1, 1), (0, 0)])
    knots = (starts[:, None] + along).ravel()
    # With a level piece at each end, it stays zero under any extrapolation.
    knots = np.concatenate([knots[:1] - 1, knots, knots[-1:] + 1])
    table = np.pad(curves.reshape(-1, curves.shape[2]), [(1, 1), (0, 0)])
    return Term(direction, knots, table, kind)


def _scales(keys: list[Key] | tuple[Key, ...]) -> Floats:
    """How far the projection moves for each unit of each key."""
    steps = np.cumprod([SPACING, *(np.ptp(key.levels) / key.gap + _STAGGER for key in keys[:-1])])
    return steps / [key.gap for key in keys]
