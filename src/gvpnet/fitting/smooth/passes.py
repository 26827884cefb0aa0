"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves, split_fields
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.cubics import Pulls, Tabulated, add_pulls
from gvpnet.kernels.sines import MAX_MODES


class Gradient(NamedTuple):
    """The loss, and the Jacobian's products with the residuals over the noise."""

    errors: Floats
    """Shape (outputs,)."""
    fields: Floats
    """For the heights, the intercept and the directions, end to end. Idle ones count too."""


def errors(curves: Curves, rows: Rows) -> Floats:
    """The weighted loss, for each output."""
    return rows.total(partial(_errors, curves), len(curves))


def log_error(curves: Curves, rows: Rows) -> float:
    """One figure for all the outputs, by which to compare fits on the same rows."""
    return float(np.log(errors(curves, rows) + 1e-300).sum())


def _errors(curves: Curves, chunks: Iterable[Chunk]) -> Floats:
    loss = curves.form.loss
    each = [loss.errors(c.targets, curves.predict(c.features), c.weights)[0] for c in chunks]
    return np.sum(each, axis=0)


def gradient(curves: Curves, parameters: Floats, rows: Rows, noise: Floats) -> Gradient:
    """The gradient where these curves have these parameters."""
    work = partial(_gradient_sums, curves.tabulated_with(parameters), curves.reach, noise)
    sums = rows.total(work, len(curves))
    return Gradient(sums[: len(noise)], sums[len(noise) :])


def _gradient_sums(curves: Tabulated, reach: int, noise: Floats, chunks: Iterable[Chunk]) -> Floats:
    """The fields of a ``Gradient`` end to end."""
    outputs, (terms, features) = len(noise), curves.directions.shape
    sums = np.zeros(outputs * (2 + terms * MAX_MODES) + terms * features)
    heights, intercept, loadings = split_fields(sums[outputs:], outputs, (terms, features))
    pulls = Pulls(sums[:outputs], intercept, loadings, np.zeros(curves.cubics.shape))
    for chunk in chunks:
        add_pulls(curves, chunk.features, chunk.targets, chunk.weights, noise, pulls)
    basis.fill_pulls_on_heights(pulls.cubics, reach, heights)
    return sums
