"""Chooses the columns whose logarithms make a target simpler, by a quick kernel ridge."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.kriging.covariance import leave_one_out_misses, solve
from gvpnet.fitting.kriging.likelihood import Block
from gvpnet.fitting.logs.scales import MANY_VALUES, Logs, Scaled
from gvpnet.fitting.ridge_tuning import PenaltyWalk

_PENALTIES = np.geomspace(1e-10, 1, 11)
_BENDING = 0.1
"""The mean squared distance between rows, in the kernel's exponent."""
_NARROW = 0.1
"""A pole this share of the range away, or further, cannot stretch a few rows far from the rest."""
_WORTH_FLIPPING = 0.95
_MOST_FLIPS = 10
_CLEAR_FLIP = 0.95


@dataclass(frozen=True)
class Choice:
    inputs: Logs
    target: Logs

    @property
    def count(self) -> int:
        return int(self.inputs.taken.sum() + self.target.taken.sum())


def choose_scales(
    rows: Block, cases: Ints | None, possible: Choice, skewed: Bools, importance: Floats
) -> tuple[Choice, float]:
    """The logarithms that predict one target best, and their error over that with none."""
    inputs, target = possible.inputs, possible.target
    rates = importance**0.2
    rates *= np.sqrt(_BENDING / 2) / (np.linalg.norm(rates) + 1e-300)
    walk = PenaltyWalk(rows.targets, rows.weights, _PENALTIES, np.sum, cases)

    @cache
    def error(columns: bytes, of_target: bool) -> float:
        along = Scaled.over(inputs.only(np.frombuffer(columns, bool)), rows.inputs)(rows.inputs)
        matrix = 1 / (1 + cdist(along * rates, along * rates, "sqeuclidean"))
        scale = Scaled.over(target.only(np.array([of_target])), rows.targets)
        walk.targets = targets = scale(rows.targets)
        penalty = walk.best(matrix)[1]
        misses = leave_one_out_misses(*solve(matrix, penalty / rows.weights, targets), cases)
        guesses = scale.undone((targets - misses).clip(targets.min() - 1, targets.max() + 1))
        return float(rows.weights @ np.abs(guesses - rows.targets)[:, 0]) + 1e-300

    distances = np.abs(rows.inputs - inputs.poles)
    narrow = inputs.taken & (distances.min(axis=0) > _NARROW * np.ptp(distances, axis=0))
    sets = [np.zeros_like(skewed), skewed, skewed | narrow, inputs.taken]
    trials = [(own.tobytes(), logged) for logged in {False, *target.taken.tolist()} for own in sets]
    plain = error(*trials[0])
    columns, logged = min(trials, key=lambda trial: error(*trial))
    if error(columns, logged) < _WORTH_FLIPPING * plain:
        # Rows cannot show what lies between a few levels, so their spacing decides their scale.
        few = np.array([len(np.unique(values)) < MANY_VALUES for values in rows.inputs.T])
        free = inputs.taken & ~(few & skewed)
        for column in np.argsort(-importance * free, kind="stable")[:_MOST_FLIPS]:
            flipped = np.frombuffer(columns, bool) ^ (free & (np.arange(len(free)) == column))
            if error(flipped.tobytes(), logged) < _CLEAR_FLIP * error(columns, logged):
                columns = flipped.tobytes()
    best = Choice(inputs.only(np.frombuffer(columns, bool)), target.only(np.array([logged])))
    return best, error(columns, logged) / plain
