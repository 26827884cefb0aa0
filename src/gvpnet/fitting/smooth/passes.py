"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.sines import add_mode_sums, fill_loadings, fill_modes


@dataclass(frozen=True)
class Gradient:
    """Squared errors, and the Jacobian's products with the residuals, for each output."""

    errors: Floats
    """Shape (outputs,)."""
    loadings: Floats
    """Shape (outputs, terms, features)."""
    coefficients: Floats
    """Shape (outputs, coefficients)."""


def squared_errors(curves: Curves, rows: Rows) -> Floats:
    """The weighted sum of squared residuals, for each output."""
    errors = np.zeros(len(curves.intercept))
    for chunk in rows:
        errors += (chunk.targets - curves.predict(chunk.features)) ** 2 @ chunk.weights
    return errors


def gradient(curves: Curves, rows: Rows) -> Gradient:
    outputs = len(curves.intercept)
    errors = np.zeros(outputs)
    directions = np.zeros((outputs, *curves.directions.shape))
    coefficients = np.zeros(curves.coefficients.shape)
    for chunk in rows:
        positions = curves.positions(curves.directions @ chunk.features)
        values, slopes = curves.evaluate(positions)
        residuals = chunk.targets - values.sum(axis=1) - curves.intercept[:, None]
        pulls = residuals * chunk.weights
        errors += np.vecdot(pulls, residuals)
        slopes *= pulls[:, None]
        directions += slopes @ chunk.features.T
        coefficients[:, -1] += pulls.sum(axis=1)
        for output in range(outputs):
            add_mode_sums(positions, curves.starts, pulls[output], coefficients[output])
    return Gradient(errors, directions * curves.stretch, coefficients)


def gram_matrices(curves: Curves, rows: Rows, dtype: type) -> Floats:
    """Each output's weighted J'J, over the coefficients and then the free loadings."""
    size = curves.coefficients.shape[1] + int(curves.free.sum())
    grams = np.zeros((len(curves.intercept), size, size))
    for chunk in rows:
        _add_grams(curves, chunk, np.empty((size, len(chunk)), dtype), grams)
    return grams


def _add_grams(curves: Curves, chunk: Chunk, jacobian: Floats, grams: Floats) -> None:
    terms, inputs = map(np.ascontiguousarray, np.nonzero(curves.free))
    modes = curves.starts[-1]
    scales = np.sqrt(chunk.weights)
    positions = curves.positions(curves.directions @ chunk.features)
    fill_modes(positions, curves.starts, scales, jacobian)
    jacobian[modes] = scales
    for gram, slopes in zip(grams, curves.evaluate(positions)[1], strict=True):
        slopes *= curves.stretch
        slopes *= scales
        fill_loadings(slopes, chunk.features, terms, inputs, jacobian[modes + 1 :])
        gram += jacobian @ jacobian.T
