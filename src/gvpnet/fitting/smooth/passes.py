"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.cubics import add_squared_gradient, pull_back


@dataclass(frozen=True)
class Gradient:
    """The loss, and the Jacobian's products with the residuals over the noise."""

    errors: Floats
    """Shape (outputs,)."""
    heights: Floats
    """Shape (outputs, terms, the most modes that a curve uses)."""
    intercept: Floats
    loadings: Floats
    """Shape (terms, features)."""


def errors(curves: Curves, rows: Rows) -> Floats:
    """The weighted loss, for each output."""
    return rows.total(partial(_errors, curves), len(curves))


def _errors(curves: Curves, chunk: Chunk) -> Floats:
    return curves.form.loss.errors(chunk.targets, curves.predict(chunk.features), chunk.weights)[0]


def gradient(curves: Curves, rows: Rows, noise: Floats) -> Gradient:
    outputs, modes = len(noise), int(curves.sizes.max(initial=1))
    sums = rows.total(partial(_gradient_sums, curves, noise), len(curves))
    losses, intercept = sums[: 2 * outputs].reshape(2, outputs)
    cut = 2 * outputs + curves.directions.size
    loadings, moments = sums[2 * outputs : cut], sums[cut:]
    heights = basis.to_modes(moments.reshape(outputs, len(curves), basis.CELLS, 4), modes)
    loadings = loadings.reshape(curves.directions.shape) * curves.stretch[:, None]
    return Gradient(losses, heights, intercept, loadings)


def _gradient_sums(curves: Curves, noise: Floats, chunk: Chunk) -> Floats:
    """The losses, and the pulls on the intercept, loadings and cubics, end to end."""
    outputs = len(noise)
    sums = np.zeros(2 * outputs + curves.directions.size + outputs * len(curves) * basis.CELLS * 4)
    if not (curves.form.logistic or curves.effects.size):
        add_squared_gradient(
            curves.tabulated, chunk.features, chunk.targets, chunk.weights, noise, sums
        )
        return sums
    places, predictions, slopes = curves.forward(chunk.features)
    sums[:outputs], pulls = curves.form.loss.errors(chunk.targets, predictions, chunk.weights)
    pulls *= chunk.weights / noise[:, None]
    pull_back(chunk.features, places, slopes, pulls, sums[outputs:])
    return sums
