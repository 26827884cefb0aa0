"""Finds values that a wide gap parts from the rest of their column, such as a typo or -999."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.network.box import Box

SCREENED_ROWS = 1000

_FEWEST_LEVELS, _FEW_LEVELS = 3, 5
_WIDE_GAP, _WIDE_GAP_IF_FEW = 10.0, 50.0
"""Over the distance from the median, and more in a long tail, where wide gaps are natural."""


@dataclass(frozen=True)
class FarValues:
    column: int
    near: tuple[float, float]
    """The range of the column's other values."""
    farthest: float

    @property
    def fences(self) -> tuple[float, float]:
        """A range that lacks the far values, and has room for near ones that a sample missed."""
        low, high = self.near
        return low - (high - low), high + (high - low)

    def in_rows(self, values: Floats) -> Bools:
        low, high = self.fences
        return (values[:, self.column] < low) | (values[:, self.column] > high)


@dataclass(frozen=True)
class FarCells:
    """All the far values of a table."""

    set_aside: tuple[FarValues, ...] = ()
    """Of the inputs, those whose rows the smooth fit leaves out."""
    fitted: tuple[FarValues, ...] = ()
    """Of the inputs, the rest."""
    targets: tuple[FarValues, ...] = ()


def near_rows(inputs: Floats, columns: Iterable[FarValues]) -> Bools:
    """The rows that have none of these far values."""
    near = np.ones(len(inputs), np.bool_)
    for far in columns:
        near &= ~far.in_rows(inputs)
    return near


def far_values(values: Floats, weights: Floats, some: Floats, box: Box) -> list[FarValues]:
    """``some`` rows, a fair sample, tell which columns are worth reading whole."""
    found = []
    for column, ends in enumerate(zip(box.lower, box.upper, strict=True)):
        if not _in_column(column, np.append(some[:, column], ends)):
            continue
        far = _in_column(column, np.append(values[:, column], ends))
        if far and 2 * weights[far.in_rows(values)].sum() < weights.sum():
            found.append(far)
    return found


def _in_column(column: int, values: Floats) -> FarValues | None:
    """Judged on distinct values, so that a common code counts once."""
    levels = np.unique(values)
    if len(levels) < _FEWEST_LEVELS:
        return None
    low, high = -_last_near(-levels[::-1]), _last_near(levels)
    least, greatest = levels[[0, -1]].tolist()
    far = FarValues(column, (low, high), least if low - least > greatest - high else greatest)
    return None if far.fences[0] <= far.farthest <= far.fences[1] else far


@np.errstate(over="ignore", invalid="ignore")
def _last_near(levels: Floats) -> float:
    """The level before the first wide gap above the upper quartile, or else the last."""
    quarter, gap = len(levels) // 4, _WIDE_GAP if len(levels) > _FEW_LEVELS else _WIDE_GAP_IF_FEW
    tail = levels[-1 - max(quarter, 1) :]
    spread = tail[0] - levels[quarter]
    reach = np.maximum(tail[:-1] - levels[len(levels) // 2], spread)
    wide = np.diff(tail) > gap * reach * (reach / spread)
    return float(tail[np.append(wide, True).argmax()])
