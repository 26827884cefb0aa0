"""The rows and the loss as the layers see them."""

from functools import partial

import numpy as np

from gvpnet._types import Floats, Singles
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.fitting.smooth.solver import State
from gvpnet.kernels.layer_steps import Lessons

_MOST_ROWS, _MOST_CELLS = 400_000, 12_000_000
_LEAST_VARIANCE, _LEAST_IMPORTANCE = 1e-3, 1e-3
_POWER, _FEW_INPUTS = 0.25, 16
"""Among more inputs, the faint directions are mostly noise, and the importances are rough."""
_NOISE_PER_DEVIANCE, _LEAST_DEVIANCE = 0.7, 0.01
"""Classes that hardly overlap need steep logits, and so a weak prior."""
_LEAST_NOISE_SHARE = 0.01
"""Of the noisiest output's, or an exact one would draw every unit to itself."""


def reading_of(problem: Problem, importance: Floats) -> Floats:
    """The matrix that turns standardised inputs into the layers'.

    It partly undoes their correlations, which slow the steps, and favours the important ones.
    """
    covariance = problem.whole().covariance(np.arange(problem.frame.n_mixed))
    variances, axes = np.linalg.eigh(covariance)
    power = _POWER * np.sqrt(min(_FEW_INPUTS / len(variances), 1))
    hints = (importance / (importance.max() + 1e-300) + _LEAST_IMPORTANCE) ** power
    matrix = axes * (variances + _LEAST_VARIANCE) ** -power @ axes.T * hints
    return matrix / np.sqrt(np.vdot(matrix, covariance @ matrix) / len(matrix))


def lessons_of(problem: Problem, reading: Floats, losses: Floats) -> Lessons:
    """The leading rows, weighted against the prior by each output's mean held-out loss so far."""
    form = problem.frame.form
    most = min(_MOST_ROWS, _MOST_CELLS // (len(reading) + 2 * form.outputs))
    rows = problem.everything().head(max(most, 2 * problem.folds[-1].stop))
    noise = np.maximum(losses, _LEAST_NOISE_SHARE * losses.max())
    if form.logistic:
        noise[:] = _NOISE_PER_DEVIANCE * max(losses.sum(), _LEAST_DEVIANCE)
    inputs = np.vstack([_read(chunk, reading) for chunk in rows])
    targets = np.hstack([chunk.targets for chunk in rows]).T
    weights = np.concatenate([chunk.weights for chunk in rows])[:, None] / noise
    intercept = State.empty(form, rows).curves.intercept
    single = partial(np.ascontiguousarray, dtype=np.float32)
    return Lessons(inputs, single(targets), single(weights), single(intercept), form.logistic)


def _read(rows: Chunk, reading: Floats) -> Singles:
    inputs = np.ones((len(rows), len(reading) + 1), np.float32)
    inputs[:, :-1] = rows.features[: len(reading)].T @ reading
    return inputs
