"""A teacher for a grid, where new points lie between the levels.

Held-out rows share their levels with the others, so they cannot tell a smooth fit from a wild one.
Leaving out a whole level can.
"""

import math
from dataclasses import replace

import numpy as np

from gvpnet._types import Bools
from gvpnet.fitting.kriging.covariance import misses_without
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.logs.lessons import Lessons
from gvpnet.fitting.logs.screening import Choice
from gvpnet.fitting.logs.teacher import Teacher
from gvpnet.network import Network

FEW_LEVELS, NEARLY_FULL = 10, 0.75
_TUNING_ROWS = 400, 150
"""Taken at random, since a block of neighbours may hold one level of an input."""
_COMPARED_ROWS = 1000


def grid_fullness(whole: Part) -> float:
    """The share of its levels' combinations that the table holds, or 0 if no input has few."""
    problem, inputs = whole.problem, whole.rows.inputs
    indicators = [np.isin(problem.frame.columns, own) for own in problem.frame.task.categories]
    numbers = inputs.T[~np.any([np.zeros(inputs.shape[1]), *indicators], axis=0)]
    levels = [len(np.unique(values)) for values in numbers]
    kinds = [len(np.unique(inputs[:, own], axis=0)) for own in indicators if own.any()]
    cells, points = math.prod(levels + kinds), len(problem.table.group_starts)
    return points / cells if points <= cells and any(2 < n <= FEW_LEVELS for n in levels) else 0.0


def grid_teacher(
    part: Part, possible: Choice, skewed: Bools, seed: int
) -> tuple[Teacher, float] | None:
    """The one that best predicts levels that it has not seen, and its RMSE at those."""
    # Equal ranks leave out the rough curves, which would join the levels by straight lines.
    part = replace(part, rows=replace(part.rows, ranks=np.zeros_like(part.rows.ranks)))
    some = np.random.default_rng(seed).permutation(len(part))[:_COMPARED_ROWS]
    sample = replace(part, rows=part.rows.take(some), folds=[], cases=None)
    no_target = possible.target.only(np.array([False]))
    fewer = [Choice(possible.inputs.only(own), no_target) for own in (skewed & False, skewed)]
    choices = {choice.count: choice for choice in [*fewer, possible]}.values()
    teachers = [
        teacher
        for choice in choices
        for count in {min(count, len(part)) for count in _TUNING_ROWS}
        if (teacher := Teacher.fit(sample, choice, np.random.default_rng(seed), count))
    ]
    if not teachers:
        return None
    errors = [_error_at_new_levels(teacher) for teacher in teachers]
    return teachers[np.argmin(errors)].given(part), min(errors)


def gap_between_levels(network: Network, teacher: Teacher, rng: np.random.Generator) -> float:
    """The RMS difference of the two, in target spreads, at points all over the grid."""
    frame, lessons = teacher.part.problem.frame, Lessons.draw(teacher, _COMPARED_ROWS, rng)
    points, answers = lessons.points[lessons.guards :], lessons.answers[lessons.guards :, :1]
    inputs = np.tile(frame.box.lower, (len(points), 1))
    inputs[:, frame.columns] = teacher.inputs.undone(points) * frame.scales + frame.means
    predicted = network.predict(inputs, teacher.part.problem.n_jobs).reshape(len(inputs), -1)
    gaps = frame.standardised(predicted)[teacher.part.outputs].T - answers
    return math.sqrt(np.mean(gaps**2))


def _error_at_new_levels(teacher: Teacher) -> float:
    """Each input's mean squared error at its inner levels, left out in turn, adds to the square."""
    rows, covariance, total = teacher.part.rows, teacher.covariance, 0.0
    solution = rows.solve(covariance, covariance.noise, teacher.part.problem.n_jobs)
    for values in rows.inputs.T:
        levels = [np.flatnonzero(values == level) for level in np.unique(values)[1:-1]]
        errors = [teacher.error_of(misses_without(*solution, own), own) for own in levels]
        total += np.square(errors).sum() / max(len(levels), 1)
    return math.sqrt(total)
