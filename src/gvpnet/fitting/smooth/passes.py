"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.cubics import add_rarity, add_squared_gradient, pull_back
from gvpnet.kernels.sines import fill_loadings, fill_modes
from gvpnet.kernels.threads import sum_threads

_RARITY_BINS = 30
_WORTH_THREADS = 350
"""In parameters."""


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
    return rows.total(partial(_errors, curves))


def _errors(curves: Curves, chunk: Chunk) -> Floats:
    return curves.form.loss.errors(chunk.targets, curves.predict(chunk.features), chunk.weights)[0]


def gradient(curves: Curves, rows: Rows, noise: Floats) -> Gradient:
    outputs, modes = len(noise), int(curves.sizes.max(initial=1))
    sums = rows.total(partial(_gradient_sums, curves, noise))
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


def gram_matrices(curves: Curves, rows: Rows, share: float, dtype: type) -> Floats:
    """Each output's weighted J'J, over the coefficients and then the free loadings.

    It is estimated from about this share of the rows.
    """
    if share < 1:
        rows = Rows.of((_thinned(curves, chunk, share) for chunk in rows), rows.n_jobs)
    large = curves.n_coefficients + curves.free.sum() >= _WORTH_THREADS
    return sum_threads(partial(_grams, curves, dtype), rows, rows.n_jobs if large else 1)


def _thinned(curves: Curves, chunk: Chunk, share: float) -> Chunk:
    """A weighted sample that favours rows in the curves' tails, which few others stand for."""
    rarity = np.full(len(chunk), 1e-9)
    places = curves.places(curves.directions @ chunk.features)
    add_rarity(places, basis.CELLS, _RARITY_BINS, rarity)
    rarity *= chunk.weights
    if curves.form.logistic:
        rarity *= curves.form.loss.curvatures(curves.predict(chunk.features)).mean(axis=0)
    chances = np.minimum(rarity * (share / rarity.mean()), 1.0)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0.0))
    features, targets = chunk.features.take(kept, axis=1), chunk.targets.take(kept, axis=1)
    return Chunk(features, targets, chunk.weights[kept] / chances[kept])


def _grams(curves: Curves, dtype: type, chunk: Chunk) -> Floats:
    terms, inputs = map(np.ascontiguousarray, np.nonzero(curves.free))
    modes, size = curves.n_coefficients - 1, curves.n_coefficients + len(terms)
    jacobian: Floats = np.empty((size, len(chunk)), dtype)
    grams = np.empty((len(curves.intercept), size, size))
    places, predictions, all_slopes = curves.forward(chunk.features)
    positions = basis.positions(places)
    all_scales = np.sqrt(chunk.weights * curves.form.loss.curvatures(predictions))
    for output, (gram, slopes, scales) in enumerate(
        zip(grams, all_slopes, all_scales, strict=True)
    ):
        if output == 0 or curves.form.logistic:
            fill_modes(positions, curves.starts, scales, jacobian)
            jacobian[modes] = scales
        slopes *= curves.stretch[:, None]
        slopes *= scales
        fill_loadings(slopes, chunk.features, terms, inputs, jacobian[modes + 1 :])
        gram[:] = jacobian @ jacobian.T
    return grams
