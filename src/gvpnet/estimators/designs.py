"""Recognises sweeps and grids, whose held-out rows are much easier to predict than new runs."""

import math
from dataclasses import replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.estimators.between_levels import doubt_between_levels
from gvpnet.fitting.gvp_rows import group_equal_rows, has_more_distinct
from gvpnet.fitting.logs.grids import FEW_LEVELS, NEARLY_FULL
from gvpnet.model import Model

_MOST_ROWS, _MOST_INPUTS = 100_000, 40
_FEWEST_CASES = 8
_LITTLE_NOISE = 0.1
"""Of the target's spread. More hides what the curves miss between a grid's values."""
_PARTLY_FULL = 0.25
_TYPICAL_ROWS = 32
_GRID_NOTE = (
    "The rows form a grid. The held-out error holds at its values, and predictions between them "
    "may be far worse. The intervals widen there, by a rough estimate. Check a few such runs, and "
    "fit those too."
)


def with_design(model: Model, inputs: Floats, in_cases: bool) -> Model:
    """Add a note on a sweep or a grid, and widen the intervals between an input's few levels."""
    if model.classes or len(inputs) > _MOST_ROWS or not 1 < inputs.shape[1] <= _MOST_INPUTS:
        return model
    ordered = np.sort(inputs.T)
    values = 1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1)
    values[[not feature.is_quantity for feature in model.columns.features]] = 1
    groups = group_equal_rows(inputs, 0)
    points, typical = len(groups.starts), inputs[groups.order[groups.starts[:_TYPICAL_ROWS]]]
    # With as many levels as points, held-out rows do lie between them.
    coarse = np.flatnonzero((values > 2) & (values <= min(FEW_LEVELS, points // 2)))
    exact = (model.calibration.rmse < _LITTLE_NOISE * model.training.target_spread).any()
    fullness = _fullness(model, values, points)
    if exact or fullness >= _PARTLY_FULL:
        model = _widened(model, inputs, typical, coarse)
    if in_cases:
        return model
    is_grid = len(coarse) and exact and fullness >= NEARLY_FULL
    note = _sweep_note(model, inputs, values, points) or (_GRID_NOTE if is_grid else None)
    return replace(model, notes=(*model.notes, note)) if note else model


def _sweep_note(model: Model, inputs: Floats, values: Ints, points: int) -> str | None:
    """Cases are scattered if two of their inputs take about as many values as there are cases."""
    for swept in np.flatnonzero(values > 1):
        others = np.sort(np.delete(values, swept))
        if len(others) < 2 or others[-2] < _FEWEST_CASES or 2 * others[-1] > points:
            continue
        cases = np.delete(inputs, swept, axis=1)
        if not has_more_distinct(cases, min(2 * int(others[-2]), points // 2)):
            name = model.columns.labels[swept]
            return (
                f"The rows fall into {len(group_equal_rows(cases, 0).sizes):,} cases, within which "
                f"only {name!r} varies. The held-out error and the intervals hold for those cases, "
                "and a new one may be predicted far worse. To fit for new cases, pass the other "
                f"columns as cases (--sweep {name!r}). If {name!r} only numbers repeated runs, "
                "leave it out (--ignore)."
            )
    return None


def _fullness(model: Model, values: Ints, points: int) -> float:
    """The share of its levels' combinations that the table holds."""
    levels = [len(entry.levels) for entry in model.columns.entries if entry.levels]
    cells = math.prod(values.tolist() + levels)
    return points / cells if points <= cells else 0.0


def _widened(model: Model, inputs: Floats, typical: Floats, coarse: Ints) -> Model:
    if model.intervals is None or not len(coarse):
        return model
    levels = {column: np.unique(inputs[:, column]) for column in coarse.tolist()}
    between = doubt_between_levels(model.network, typical, levels, model.training.target_spread)
    return replace(model, intervals=replace(model.intervals, between=between))
