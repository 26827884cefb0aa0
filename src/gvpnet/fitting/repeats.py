"""What the repeats in a table mean: copies that only add weight, or fresh observations.

A *point* is a distinct row of inputs, and a *run* is a point together with one of its targets.
"""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Bools, Floats, Ints

_FEW_POINTS = 100
_CROWD = 100
"""A point with more runs would fill any sample that it fell in."""
_MOST_LEVELS = 12
_LEAST_RECURRENCE = 2.0
"""A bootstrap sample holds each of its rows 1.6 times."""
_LEAST_SINGLES = 0.1
MOST_COUNTED = 50_000


@dataclass(frozen=True)
class Runs:
    """Each array has an entry for each run, and a point's runs are neighbours."""

    points: Ints
    values: Ints
    """These two number the distinct inputs and the distinct targets, from 0."""
    weights: Floats


@dataclass(frozen=True)
class Repeats:
    """Each array has an entry for each run."""

    weights: Floats
    """How many independent observations it counts for."""
    apart: Bools
    """Whether a fold may leave it out without the other runs of its point."""
    counts: Ints | None = None
    """How often it was observed, if equal rows arise by chance and must be spread over folds."""


def read_repeats(runs: Runs, point_inputs: Floats, classify: bool) -> Repeats:
    """``point_inputs`` has a row for each point."""
    weights, sizes = runs.weights, np.bincount(runs.points)
    # Where the same inputs mostly show several targets, repeats are runs and not copies.
    replicated = weights[sizes[runs.points] > 1].sum() > weights.sum() / 2
    discrete = classify or runs.values.max() < max(len(weights) / 2, _MOST_LEVELS)
    apart = np.ones(len(weights), dtype=np.bool_)
    if len(sizes) <= _FEW_POINTS:  # Leaving a whole one out would lose too much.
        recurs = discrete and weights.mean() >= _LEAST_RECURRENCE
        if replicated or (recurs and are_coarse(point_inputs)):
            weights = weights / min(weights.mean(), 1.0)
            return Repeats(weights, apart, _whole(weights) if discrete else None)
    elif discrete and len(weights) <= MOST_COUNTED:
        counts = _chance_counts(runs)
        if counts is not None and are_coarse(point_inputs):
            return Repeats(weights * (counts.sum() / weights.sum()), apart, counts)
    by_chance = not discrete and sizes.mean() >= _LEAST_RECURRENCE and not by_design(sizes)
    if not (by_chance and are_coarse(point_inputs)):
        apart = sizes[runs.points] > _CROWD
    return Repeats(weights / (min(weights.mean(), 1.0) if replicated else weights.mean()), apart)


def by_design(counts: Floats | Ints) -> bool:
    """Whether most points are replicated, and equally often, as chance would not have them."""
    usual = np.median(counts)
    return bool(usual > 1 and (counts == usual).mean() > 0.5 and (counts < usual).mean() < 0.25)


def _chance_counts(runs: Runs) -> Ints | None:
    """The runs' counts, if points recur as they do by chance: often, yet some runs only once.

    Each target's least weight is one observation, so class weights are not taken for repeats.
    """
    units = np.full(runs.values.max() + 1, np.inf)
    np.minimum.at(units, runs.values, runs.weights)
    multiples = runs.weights / units[runs.values]
    recurs = multiples.sum() >= _LEAST_RECURRENCE * (runs.points[-1] + 1)
    singles = np.isclose(multiples, 1.0).mean() >= _LEAST_SINGLES
    return _whole(multiples) if recurs and singles else None


def are_coarse(point_inputs: Floats) -> bool:
    """Whether the points arise from combining a few values of each input."""
    most = max(len(point_inputs) / 2, _MOST_LEVELS)
    return all(len(np.unique(column)) <= most for column in point_inputs.T)


def _whole(counts: Floats) -> Ints:
    return counts.clip(1, 1e12).round().astype(np.int64)
