"""Fits a student to a teacher's answers, in rounds that breed its most useful directions."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import JITTER
from gvpnet.fitting.logs.directions import directions_for
from gvpnet.fitting.logs.lessons import Lessons
from gvpnet.fitting.logs.student import Student
from gvpnet.fitting.logs.teacher import Teacher
from gvpnet.fitting.ridge_tuning import valley_floor
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import map_threads, row_chunks

_ROUNDS = (256, 2000), (256, 2000), (512, 4400)
"""The numbers of directions and of lessons."""
_CLOSE_ENOUGH = 0.4
"""A student that strays by this share of the teacher's error adds 8% to it."""
_NOISY = 0.1
"""Above this RMSE, what a first student misses is rough, and a later one misses it too."""
_BRED, _MUTATION = 0.75, 0.7
"""The share of directions that descend from the last round's, and their loadings' log scatter."""
_PENALTIES = np.geomspace(1e-15, 1e-1, 8)
_FIRST_RUNG = 4
_COST_OF_RUNG = 1.04
"""A lower penalty must repay the knots that its larger heights need."""
_SLOPES_WEIGHT = 60.0
"""Straight pieces that hardly move the sum of large, cancelling curves still spoil its gradient."""
_CHECKED_EVERY = 10
_STRIP = 128


class Taught(NamedTuple):
    student: Student
    heights: Floats
    """Shape (heights, 1 + folds): for the teacher with every fold, and without each."""
    stray: float
    """Its RMSE from the teacher, at lessons that it did not see."""
    rung: int


def teach(teacher: Teacher, rng: np.random.Generator) -> Taught:
    last = None
    for count, length in _ROUNDS:
        lessons = Lessons.draw(teacher, length, rng)
        loadings, origins = directions_for(teacher, lessons, count, rng)
        if last:
            bred = rng.permutation(count)[: int(_BRED * count)]
            loadings[bred], origins[bred] = _offspring(last, len(bred), rng)
        student = Student.along(loadings, origins, teacher.inputs.undone(lessons.points), rng)
        last = _fitted(student, teacher, lessons, last.rung if last else _FIRST_RUNG)
        if teacher.error > _NOISY or last.stray < _CLOSE_ENOUGH * teacher.error:
            break
    assert last
    return last


def _offspring(last: Taught, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    student = last.student
    running = student.usefulness(last.heights[:, 0]).cumsum()
    parents = running.searchsorted((np.arange(count) + 0.5) / count)
    loadings = student.loadings[parents]
    return loadings * rng.lognormal(0, _MUTATION, loadings.shape), student.origins[parents]


def _fitted(student: Student, teacher: Teacher, lessons: Lessons, first_rung: int) -> Taught:
    """Under the penalty that suits the teacher with every fold."""
    checked = np.zeros(len(lessons.points), dtype=bool)
    checked[::_CHECKED_EVERY] = True
    order, count = np.argsort(checked, kind="stable"), np.count_nonzero(~checked)
    inputs, roots = (
        teacher.inputs.undone(lessons.points[order]),
        lessons.weights[order, None] ** 0.5,
    )
    features = np.empty((len(inputs), 2 * student.frequencies.size))

    def fill(strip: slice) -> None:
        features[strip] = student.features(inputs[strip]) * roots[strip]

    map_threads(fill, row_chunks(len(inputs), _STRIP), teacher.part.problem.n_jobs)
    seen, checks = np.split(features, [count])
    known, asked = np.split(lessons.answers[order] * roots, [count])
    gram, moments = seen.T @ seen, seen.T @ known

    def trial(rung: int) -> tuple[float, Taught]:
        lower = lapack.factor(gram, np.full(len(gram), count * _PENALTIES[rung]), JITTER)
        heights = cho_solve((lower, True), moments, check_finite=False)
        misses = checks @ heights[:, 0] - asked[:, 0]
        stray = float(np.linalg.norm(misses) / np.linalg.norm(roots[count:]))
        tracing = _SLOPES_WEIGHT * student.tracing_error(heights[:, 0])
        score = (teacher.error**2 + stray**2 + tracing**2) / _COST_OF_RUNG**rung
        return score, Taught(student, heights, stray, rung)

    return valley_floor(trial, len(_PENALTIES), first_rung)[1]
