"""Notes on sweeps and grids, whose held-out rows are much easier to predict than new runs."""

import math

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.gvp_rows import group_equal_rows, has_more_distinct
from gvpnet.fitting.logs.grids import FEW_LEVELS, NEARLY_FULL
from gvpnet.model import Model

_MOST_ROWS, _MOST_INPUTS = 100_000, 40
_FEWEST_CASES = 8
_LITTLE_NOISE = 0.1
"""Of the target's spread. More hides what the curves miss between a grid's values."""


def design_notes(model: Model, inputs: Floats) -> tuple[str, ...]:
    if model.classes or len(inputs) > _MOST_ROWS or not 1 < inputs.shape[1] <= _MOST_INPUTS:
        return ()
    ordered = np.sort(inputs.T)
    values = 1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1)
    values[[not feature.is_quantity for feature in model.columns.features]] = 1
    points = len(group_equal_rows(inputs, 0).sizes)
    note = _sweep_note(model, inputs, values, points) or _grid_note(model, values, points)
    return (note,) if note else ()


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


def _grid_note(model: Model, values: Ints, points: int) -> str | None:
    levels = [len(entry.levels) for entry in model.columns.entries if entry.levels]
    cells = math.prod(values.tolist() + levels)
    few = (values > 2) & (values <= FEW_LEVELS)
    exact = model.calibration.rmse < _LITTLE_NOISE * model.training.target_spread
    if not (few.any() and exact.any() and NEARLY_FULL * cells <= points <= cells):
        return None
    return (
        "The rows form a grid. The held-out error and the intervals hold at its values, and "
        "predictions between them may be far worse. Check a few runs there, and fit those too."
    )
