"""A teacher for a complete grid, where every new point lies between the levels.

Held-out rows share their levels with the others, so they cannot tell a smooth fit from a wild one.
Leaving out a whole level can.
"""

import math
from dataclasses import replace

import numpy as np

from gvpnet._types import Bools
from gvpnet.fitting.kriging.covariance import misses_without
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.logs.screening import Choice
from gvpnet.fitting.logs.teacher import Teacher

FEW_LEVELS = 10
_COMPLETE = 0.95
"""A few runs may have failed. With more missing, new rows may well be those."""
_TUNING_ROWS = 400, 150
"""Taken at random, since a block of neighbours may hold one level of an input."""
_COMPARED_ROWS = 1000


def is_coarse_grid(whole: Part) -> bool:
    """Whether the table holds nearly every combination of its levels, and some input has few."""
    problem, inputs = whole.problem, whole.rows.inputs
    indicators = [np.isin(problem.frame.columns, own) for own in problem.frame.task.categories]
    numbers = inputs.T[~np.any([np.zeros(inputs.shape[1]), *indicators], axis=0)]
    levels = [len(np.unique(values)) for values in numbers]
    kinds = [len(np.unique(inputs[:, own], axis=0)) for own in indicators if own.any()]
    cells, points = math.prod(levels + kinds), len(problem.table.group_starts)
    return points <= cells <= points / _COMPLETE and any(2 < n <= FEW_LEVELS for n in levels)


def grid_teacher(
    part: Part, possible: Choice, skewed: Bools, seed: int
) -> tuple[Teacher | None, float]:
    """The teacher that best predicts levels that it has not seen, and its RMSE at those."""
    # Equal ranks leave out the rough curves, which would join the levels by straight lines.
    part = replace(part, rows=replace(part.rows, ranks=np.zeros_like(part.rows.ranks)))
    some = np.random.default_rng(seed).permutation(len(part))[:_COMPARED_ROWS]
    sample = replace(part, rows=part.rows.take(some), folds=[], cases=None)
    no_target = possible.target.only(np.array([False]))
    fewer = [Choice(possible.inputs.only(own), no_target) for own in (skewed & False, skewed)]
    choices = {choice.count: choice for choice in [*fewer, possible]}.values()
    trials = [
        (_error_at_new_levels(teacher), teacher)
        for choice in choices
        for count in {min(count, len(part)) for count in _TUNING_ROWS}
        if (teacher := Teacher.fit(sample, choice, np.random.default_rng(seed), count))
    ]
    if not trials:
        return None, 0.0
    error, best = min(trials, key=lambda trial: trial[0])
    return best.given(part), error


def _error_at_new_levels(teacher: Teacher) -> float:
    """Each input's mean squared error at its inner levels, left out in turn, adds to the square."""
    rows, covariance, total = teacher.part.rows, teacher.covariance, 0.0
    solution = rows.solve(covariance, covariance.noise, teacher.part.problem.n_jobs)
    for values in rows.inputs.T:
        levels = [np.flatnonzero(values == level) for level in np.unique(values)[1:-1]]
        errors = [teacher.error_of(misses_without(*solution, own), own) for own in levels]
        total += np.square(errors).sum() / max(len(levels), 1)
    return math.sqrt(total)
