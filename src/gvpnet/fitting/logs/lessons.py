"""Made-up points, at which terms learn the teacher's answers."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from gvpnet._types import Bools, Floats
from gvpnet.fitting.logs.teacher import Teacher

_WIDENING = 1.25
"""Of the rows' normal scores. Terms stray most at the edges."""
_TAIL_ROWS, _TAIL_GAPS, _LONGEST_TAIL = 3, 3.0, 0.2
"""New rows pass an end by a few times the span of its last rows, up to this share of the range."""
_AT_LEVELS = 3
"""One lesson in this many keeps to an input's repeated values. New rows may fall between them."""
_POOL = 3
"""Points drawn for each lesson that is kept, where the target is skewed."""
_SPACED_ROWS = 100
_GUARDS, _GUARDS_REACH = 0.12, 0.15
"""Their share of the points, and how far they pass an end as a share of the range."""
_GUARDS_ERROR = 1.0
"""In target spreads: a miss that costs a guard as much as the teacher's own costs a lesson."""


@dataclass(frozen=True)
class Lessons:
    """Guards come first: points unlike any row, where terms need only not run wild."""

    points: Floats
    """On the teacher's scales."""
    answers: Floats
    """Shape (points, 1 + folds)."""
    weights: Floats
    guards: int

    @classmethod
    def draw(cls, teacher: Teacher, count: int, rng: np.random.Generator) -> "Lessons":
        rows, guards = teacher.part.rows.inputs, int(_GUARDS * count)
        quantiles = _extended(np.sort(rows, axis=0))
        frame = teacher.part.problem.frame
        flags = ((frame.box.lower == 0) & (frame.box.upper == 1))[frame.columns]
        pool = (count - guards) * (_POOL if teacher.target.logs.taken.any() else 1)
        shares = np.array_split(
            ndtr(_WIDENING * _scores_like(rows, pool, rng)), [pool // _AT_LEVELS]
        )
        points = np.vstack([_at(quantiles, shares[0]), _at(_untied(quantiles, flags), shares[1])])
        answers = teacher.answers(points)
        # The error of a skewed target lies in its few large values, so they get more lessons.
        sizes = np.abs(answers[:, 0] - np.median(answers[:, 0])) * (pool > count)
        chances = 1 + sizes / (sizes.mean() + 1e-300)
        kept = np.sort(np.argsort(rng.exponential(size=pool) / chances)[: count - guards])
        inside, outside = _guards(quantiles, guards, rng)
        answers = np.vstack(
            [teacher.answers(inside).clip(answers.min(), answers.max()), answers[kept]]
        )
        light = np.full(guards, min(teacher.error / _GUARDS_ERROR, 0.3) ** 2)
        weights = np.concatenate([light, 1 / chances[kept]])
        return cls(np.vstack([outside, points[kept]]), answers, weights, guards)


def _extended(ordered: Floats) -> Floats:
    """Sorted columns, with one more value beyond each end."""
    ends, most = ordered[[0, -1]], _LONGEST_TAIL * np.ptp(ordered, axis=0)
    low, high = ends + np.clip(
        _TAIL_GAPS * (ends - ordered[[_TAIL_ROWS, -1 - _TAIL_ROWS]]), -most, most
    )
    return np.vstack([low, ordered, high])


def _untied(quantiles: Floats, flags: Bools) -> Floats:
    """With each run of equal values spread towards its neighbours, unless it is a flag's 0 or 1."""
    spread = quantiles.copy()
    for column, flag in zip(spread.T, flags, strict=True):
        levels, starts, counts = np.unique(column, return_index=True, return_counts=True)
        if len(levels) > 1 + flag:
            middles = np.r_[0, (starts + (counts - 1) / 2)[1:-1], len(column) - 1]
            column[:] = np.interp(np.arange(len(column)), middles, levels)
    return spread


def _at(quantiles: Floats, shares: Floats) -> Floats:
    even = np.linspace(0, 1, len(quantiles))
    return np.column_stack(
        [np.interp(own, even, values) for own, values in zip(shares.T, quantiles.T, strict=True)]
    )


def _scores_like(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Normal scores that are related as the rows' are, from near one row to far from all."""
    length, width = rows.shape
    order = np.lexsort([rng.random(rows.shape), rows], axis=0)
    scores = ndtri((order.argsort(axis=0) + 0.5) / length)
    doubt = width / (width + length)
    related = (1 - doubt) * scores.T @ scores / length + doubt * np.eye(width)
    fresh = rng.standard_normal((count, width)) @ np.linalg.cholesky(related).T
    # Lessons that cling to the rows would make the student look better there than it is.
    gap = np.median(np.partition(cdist(scores[:_SPACED_ROWS], scores), 1)[:, 1]) / np.sqrt(width)
    angles = rng.uniform(min(2 * gap, np.pi / 2), np.pi / 2, (count, 1))
    return np.cos(angles) * scores[rng.integers(length, size=count)] + np.sin(angles) * fresh


def _guards(quantiles: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Independent draws, of which half lie at an end of some input; and those moved past it."""
    shares = rng.beta(0.5, 0.5, (count, quantiles.shape[1]))
    at_ends = np.arange(count // 2), rng.integers(quantiles.shape[1], size=count // 2)
    shares[at_ends] = shares[at_ends].round()
    inside, steps = _at(quantiles, shares), np.zeros(shares.shape)
    steps[at_ends] = (2 * shares[at_ends] - 1) * _GUARDS_REACH * rng.random(count // 2)
    return inside, inside + steps * np.ptp(quantiles, axis=0)
