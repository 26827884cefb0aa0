"""Keeps the few rows with a far input, such as a mistyped one, out of the smooth fit.

One such row would set the input's scale, and no direction could then use that input.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.fitting.far_values import SCREENED_ROWS, FarCells, FarValues, far_values, near_rows
from gvpnet.fitting.gvp_rows import has_more_distinct, take_rows
from gvpnet.fitting.result import Fit, RunOptions, Sample, Source
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network.box import Box

_FEWEST_ROWS = 20
_FEW, _ROWS_PER_MORE = 2, 1000
"""A far value in more rows is a code, which new rows will hold too."""
_LEAST_KEPT = 0.9
_USUAL, _TARGET_MARGIN, _MOST_UNUSUAL = (0.01, 0.99), 0.25, 0.25


def far_cells(problem: Problem) -> FarCells:
    table, task = problem.table, problem.frame.task
    sample, some = table.sample, table.take(table.fair_rows(SCREENED_ROWS))
    if len(table) < _FEWEST_ROWS:
        return FarCells()
    inputs = far_values(sample.inputs, sample.weights, some.inputs, problem.frame.box)
    targets = far_values(sample.targets, sample.weights, some.targets, Box.around(sample.targets))
    inputs = [far for far in inputs if far.column not in task.codes]
    distinct = len(sample.weights) if table.places is None else len(table)
    most = _FEW + distinct // _ROWS_PER_MORE
    strays = [far for far in inputs if _are_strays(far, sample, some, most)]
    if strays and np.average(near_rows(sample.inputs, strays), 0, sample.weights) < _LEAST_KEPT:
        strays = []
    return FarCells(tuple(strays), tuple(f for f in inputs if f not in strays), tuple(targets))


def without_strays(
    fit_method: Callable[[Sample, RunOptions], Fit],
    strays: tuple[FarValues, ...],
    problem: Problem,
    options: RunOptions,
) -> Fit:
    """Fit the other rows. The network's box still holds every row."""
    sample, box = problem.table.sample, problem.frame.box
    kept = near_rows(sample.inputs, strays)
    source = _FencedSource.of(options.source, strays) if options.source else None
    fit = fit_method(take_rows(sample, kept), replace(options, source=source))
    folds = np.full(len(kept), -1, fit.folds.dtype)
    folds[kept] = fit.folds
    network = replace(fit.network, lower=box.lower, upper=box.upper)
    far = replace(fit.far, set_aside=(*strays, *fit.far.set_aside))
    return replace(fit, network=network, folds=folds, far=far)


def _are_strays(far: FarValues, sample: Sample, some: Sample, most: int) -> bool:
    rows = far.in_rows(sample.inputs)
    if has_more_distinct(np.hstack([sample.inputs[rows], sample.targets[rows]]), most):
        return False
    # Unusual targets, or a rare class, show that the far value has a real effect.
    theirs, others = sample.targets[rows], Box.around(sample.targets[~rows])
    usual = np.quantile(some.targets[~far.in_rows(some.inputs)], _USUAL, 0, method="nearest")
    unusual = _beyond(theirs, *usual) @ sample.weights[rows]
    few = unusual <= _MOST_UNUSUAL * sample.weights[rows].sum()
    return bool(few and not _beyond(theirs, others.lower, others.upper).any())


def _beyond(targets: Floats, lower: Floats, upper: Floats) -> Bools:
    margin = _TARGET_MARGIN * (upper - lower)
    return np.any((targets < lower - margin) | (targets > upper + margin), axis=1)


@dataclass(frozen=True)
class _FencedSource:
    """A source less its strays, which are too few to change its totals of rows and weight."""

    whole: Source
    strays: tuple[FarValues, ...]
    rows: int
    weight: float
    box: Box

    @classmethod
    def of(cls, whole: Source, strays: tuple[FarValues, ...]) -> "_FencedSource":
        corners = np.array([whole.box.lower, whole.box.upper])
        for far in strays:
            corners[:, far.column] = corners[:, far.column].clip(*far.fences)
        return cls(whole, strays, whole.rows, whole.weight, Box.around(corners))

    def total(self, work: Callable[[Sample], Floats]) -> Floats:
        return self.whole.total(partial(_on_near_rows, work, self.strays))


def _on_near_rows(
    work: Callable[[Sample], Floats], strays: tuple[FarValues, ...], part: Sample
) -> Floats:
    return work(take_rows(part, near_rows(part.inputs, strays)))
