"""What the repeats in a table mean: copies that only add weight, or fresh observations.

A *point* is a distinct row of inputs, and a *run* is a point together with one of its targets.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Bools, Floats, Ints

_FEW_POINTS = 100
_CROWD = 100
"""A point with more runs would fill any sample that it fell in."""
_MOST_LEVELS = 12
_MOST_SHARE = 0.25
_LEAST_RECURRENCE = 2.0
"""A bootstrap sample holds each of its rows 1.6 times."""
_LEAST_SINGLES, _WELL_FILLED = 0.1, 0.75
_HEAVIEST = 1e9
"""Of a run. More would round the priors away."""
MOST_COUNTED = 50_000


@dataclass(frozen=True)
class Runs:
    """Each array has an entry for each run, and a point's runs are neighbours."""

    points: Ints
    values: Ints
    """These two number the distinct inputs and the distinct targets, from 0."""
    weights: Floats

    @property
    def are_replicated(self) -> bool:
        """Where the same inputs mostly show several targets, repeats are runs and not copies."""
        several = np.bincount(self.points)[self.points] > 1
        return bool(self.weights[several].sum() > self.weights.sum() / 2)


@dataclass(frozen=True)
class Repeats:
    """Each array has an entry for each run."""

    weights: Floats
    """How many independent observations it counts for."""
    apart: Bools
    """Whether a fold may leave it out without the other runs of its point."""
    counts: Ints | None = None
    """How often it was observed, if equal rows arise by chance and must be spread over folds."""


def new_points_expected(runs: Runs, finest: Callable[[], int]) -> bool:
    """Whether replicated runs stand for a region, so that new rows will fall between them."""
    sizes, totals = np.bincount(runs.points), np.bincount(runs.points, runs.weights)
    # Where a few points hold most of the rows, new rows will repeat those.
    spread_out = np.median(sizes) > 1 and totals.max() < _MOST_SHARE * totals.sum()
    if len(sizes) <= _MOST_LEVELS or not (spread_out and runs.are_replicated):
        return False
    planned = by_design(sizes) or by_design(totals)
    return finest() > 2 if planned else not are_coarse(finest(), len(sizes))


def read_repeats(runs: Runs, finest: Callable[[], int], classify: bool) -> Repeats:
    """``finest`` answers ``most_values``, which most tables need not be asked."""
    weights, sizes, replicated = runs.weights, np.bincount(runs.points), runs.are_replicated

    def coarse() -> bool:
        return are_coarse(finest(), len(sizes))

    discrete = classify or runs.values.max() < max(len(weights) / 2, _MOST_LEVELS)
    countable = discrete and len(weights) <= MOST_COUNTED
    apart = np.ones(len(weights), dtype=np.bool_)
    if len(sizes) <= _FEW_POINTS:  # Leaving a whole one out would lose too much.
        # One number at each point may be a mean, whose weight does not make it free of noise.
        observed = classify or (discrete and sizes.max() > 1)
        recurs = observed and weights.mean() >= _LEAST_RECURRENCE
        if (replicated or recurs) and coarse():
            weights = _in_full(weights)
            return Repeats(weights, apart, _whole(weights) if countable else None)
    elif countable:
        counts = _chance_counts(runs, sizes)
        if counts is not None and coarse():
            return Repeats(_in_full(weights * (counts.sum() / weights.sum())), apart, counts)
    by_chance = not discrete and sizes.mean() >= _LEAST_RECURRENCE and not by_design(sizes)
    if not (by_chance and coarse()):
        apart = sizes[runs.points] > _CROWD
    return Repeats(_in_full(weights) if replicated else weights / weights.mean(), apart)


def by_design(counts: Floats | Ints) -> bool:
    """Whether most points are replicated, and equally often, as chance would not have them."""
    usual = np.median(counts)
    return bool(usual > 1 and (counts == usual).mean() > 0.5 and (counts < usual).mean() < 0.25)


@np.errstate(over="ignore", invalid="ignore")  # A ratio too large for a float is no count.
def _chance_counts(runs: Runs, sizes: Ints) -> Ints | None:
    """The runs' counts, if their weights are whole numbers such as chance would give.

    A target whose weights are all multiples of its least one has a class weight.
    """
    units = np.full(runs.values.max() + 1, np.inf)
    np.minimum.at(units, runs.values, runs.weights)
    units[runs.values[~_is_whole(runs.weights / units[runs.values])]] = 1.0
    counts = runs.weights / units[runs.values]
    recurs = _is_whole(counts).all() and counts.sum() >= _LEAST_RECURRENCE * len(sizes)
    # Sampling weights can be whole too. They leave no run single, yet many points with one target.
    plausible = (counts < 1.5).mean() >= _LEAST_SINGLES or (sizes > 1).mean() >= _WELL_FILLED
    return _whole(counts) if recurs and plausible else None


def _is_whole(values: Floats) -> Bools:
    return np.abs(values - values.round()) <= 1e-9 * values


def most_values(inputs: Floats, points: Ints, codes: Sequence[int]) -> int:
    """The most values that any input but a level code takes in these rows, one for each point."""
    numbers = (column for place, column in enumerate(inputs.T) if place not in codes)
    return max((len(np.unique(column[points])) for column in numbers), default=0)


def are_coarse(values: int, points: int) -> bool:
    """Whether points combine a few values of each input, given the most that any takes."""
    return values <= max(points / 2, _MOST_LEVELS)


def _in_full(weights: Floats) -> Floats:
    return weights / max(min(weights.mean(), 1.0), weights.max() / _HEAVIEST)


def _whole(counts: Floats) -> Ints:
    return counts.clip(1, _HEAVIEST).round().astype(np.int64)
