"""The inputs that sort rows into groups, and those that a group's curve can run along."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats, Ints, Singles
from gvpnet.fitting.smooth.frame import Frame

_MOST_VARIABLES = 24
_MOST_LEVELS = 1024
_ROWS_PER_LEVEL = 8
GLIMPSE = 4 * _MOST_LEVELS
"""In rows."""
_KNOTS, _MOST_EXACT_KNOTS = 32, 48
_CLOSEST_KNOTS = 1e-4
"""As a share of the input's range. A term's large projections would round closer ones together."""
_ROWS_PER_EXTREME = 500
_LEAST_STEP = 1e-280
"""A direction divides by it, and must stay finite."""


@dataclass(frozen=True)
class Variable:
    """One number, or a category whose indicators ``loadings`` turn back into one number."""

    inputs: Ints
    loadings: Floats
    ordered: bool

    def read(self, table: Floats, rows: Ints, origin: Floats) -> Floats:
        columns = (table[rows, column] - origin[column] for column in self.inputs)
        return sum(map(np.multiply, self.loadings, columns))


@dataclass(frozen=True)
class Key:
    """A variable with few values, each of which many rows share."""

    variable: Variable
    levels: Floats
    numbers: NDArray[np.uint16]
    """Each row's level."""

    @classmethod
    def of(cls, variable: Variable, values: Floats) -> "Key | None":
        levels = np.unique(values)
        if not 1 < len(levels) <= min(_MOST_LEVELS, len(values) // _ROWS_PER_LEVEL):
            return None
        key = cls(variable, levels, np.searchsorted(levels, values).astype(np.uint16))
        return key if key.gap >= _LEAST_STEP else None

    @property
    def gap(self) -> float:
        """The least between two levels."""
        return float(np.diff(self.levels).min())


@dataclass(frozen=True)
class Axis:
    """An ordered variable, with a knot at each value or else at quantiles."""

    variable: Variable
    knots: Floats
    positions: Singles
    """Where each row falls, counted in knots."""

    @classmethod
    def of(cls, variable: Variable, values: Floats) -> "Axis | None":
        usual = np.sort(values[:GLIMPSE])
        usual = usual[(trim := len(usual) // _ROWS_PER_EXTREME) : len(usual) - trim]
        knots = np.unique(usual)
        if len(knots) > _MOST_EXACT_KNOTS:
            knots = usual[np.linspace(0, len(usual) - 1, _KNOTS).astype(int)]
        knots = knots[np.diff(knots, prepend=-np.inf) > _CLOSEST_KNOTS * np.ptp(knots)]
        if len(knots) < 3 or np.ptp(knots) < _LEAST_STEP:
            return None
        positions = np.interp(values, knots, np.arange(len(knots)))
        return cls(variable, knots, positions.astype(np.float32))


def may_be_key(glimpse: Floats) -> bool:
    return len(np.unique(glimpse)) <= _MOST_LEVELS


def leading_variables(frame: Frame, importance: Floats) -> list[Variable]:
    """The unconstrained variables, by the ``importance`` of the frame's varying inputs."""
    task, worth = frame.task, np.full(len(frame.box.origin), -1.0)
    worth[frame.columns] = importance
    worth[list(task.codes)] = np.inf  # Their effects are fitted apart, and so have no importance.
    variables, numbers = [], set(frame.columns.tolist())
    for inputs in task.categories:
        numbers -= set(inputs)
        used = np.array(inputs[-1:] if inputs[-1] in task.codes else inputs)
        # Uneven, so that an unseen level, which takes each indicator's share, is no level at all.
        counts = np.arange(1.0, len(used) + 1)
        variables.append(Variable(used, counts + 0.2 * np.sin(counts - 1), ordered=False))
    variables += [Variable(np.array([column]), np.ones(1), True) for column in sorted(numbers)]
    free = [variable for variable in variables if task.monotone.keys().isdisjoint(variable.inputs)]
    return sorted(free, key=lambda variable: -worth[variable.inputs].max())[:_MOST_VARIABLES]
