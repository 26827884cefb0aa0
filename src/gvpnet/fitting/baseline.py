"""The linear model that a network's held-out error is compared with."""

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.result import Sample

_RIDGE = 1e-8
"""On standardised inputs: too small to bias a fit, and enough to settle a singular one."""
_MOST_FOLDS = 20


def linear_baseline(sample: Sample, folds: Ints, queries: Floats, query_folds: Ints) -> Floats:
    """Predict each query row by weighted least squares on the sample's rows of other folds.

    Rows of fold -1 are in every fit. More than 20 folds, as in leave-one-out, are pooled into 20.
    Returns shape (queries, outputs).
    """
    weights = sample.weights / sample.weights.sum()
    centre, scale = _standardisation(sample.inputs, weights)
    level = weights @ sample.targets
    roots = np.sqrt(weights)[:, None]
    design = roots * _with_ones((sample.inputs - centre) / scale)
    targets = roots * (sample.targets - level)
    folds, query_folds = np.where(folds < 0, -1, folds % _MOST_FOLDS), query_folds % _MOST_FOLDS

    solve = _solve_wide if design.shape[1] > len(design) else _solve_tall
    predictions = np.tile(level, (len(queries), 1))
    wanted = [fold for fold in np.unique(query_folds) if (folds != fold).any()]
    for fold, coefficients in zip(wanted, solve(design, targets, folds, wanted), strict=True):
        rows = query_folds == fold
        predictions[rows] += _with_ones((queries[rows] - centre) / scale) @ coefficients
    return predictions


def _standardisation(inputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    # Measured from the first row, so that a constant column comes out as exactly zero.
    centre = inputs[0] + weights @ (inputs - inputs[0])
    scale = weights @ np.abs(inputs - centre)
    return centre, np.where(scale > 0, scale, 1.0)


def _with_ones(inputs: Floats) -> Floats:
    return np.column_stack([np.ones(len(inputs)), inputs])


def _solve_tall(design: Floats, targets: Floats, folds: Ints, wanted: list[int]) -> list[Floats]:
    """Solve the normal equations, taking each fold's sums away from those of all rows."""
    ridge = _RIDGE * np.eye(design.shape[1])
    ridge[0, 0] = 1e-14  # The intercept is all but free.
    gram, moments = design.T @ design + ridge, design.T @ targets
    solutions = []
    for fold in wanted:
        left_out = design[folds == fold]
        solutions.append(
            np.linalg.solve(
                gram - left_out.T @ left_out, moments - left_out.T @ targets[folds == fold]
            )
        )
    return solutions


def _solve_wide(design: Floats, targets: Floats, folds: Ints, wanted: list[int]) -> list[Floats]:
    """Solve the same problem with one unknown per row, after centring to free the intercept."""
    solutions = []
    for fold in wanted:
        roots, inputs = design[folds != fold, 0], design[folds != fold, 1:]
        kept = targets[folds != fold]
        centre, level = roots @ inputs / (roots @ roots), roots @ kept / (roots @ roots)
        inputs = inputs - np.outer(roots, centre)
        gram = inputs @ inputs.T + _RIDGE * np.eye(len(inputs))
        slopes = inputs.T @ np.linalg.solve(gram, kept - np.outer(roots, level))
        solutions.append(np.vstack([level - centre @ slopes, slopes]))
    return solutions
