"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.cubics import add_rarity, pull_back
from gvpnet.kernels.sines import MARGIN, fill_loadings, fill_modes

_RARITY_BINS = 24


@dataclass(frozen=True)
class Gradient:
    """Squared errors, and the Jacobian's products with the residuals over the noise."""

    errors: Floats
    """Shape (outputs,)."""
    heights: Floats
    """Shape (outputs, terms, the most modes that a curve uses)."""
    intercept: Floats
    loadings: Floats
    """Shape (terms, features)."""


def squared_errors(curves: Curves, rows: Rows) -> Floats:
    """The weighted sum of squared residuals, for each output."""
    errors = np.zeros(len(curves.intercept))
    for chunk in rows:
        errors += (chunk.targets - curves.predict(chunk.features)) ** 2 @ chunk.weights
    return errors


def gradient(curves: Curves, rows: Rows, noise: Floats) -> Gradient:
    errors, intercept = np.zeros((2, len(noise)))
    loadings = np.zeros(curves.directions.shape)
    moments = np.zeros((len(noise), len(curves), basis.INNER_CELLS + 2, 4))
    for chunk in rows:
        places = curves.places(curves.directions @ chunk.features)
        predictions, slopes = curves.evaluate(places, summed=True)
        residuals = chunk.targets - predictions
        pulls = residuals * chunk.weights
        errors += np.vecdot(pulls, residuals)
        pulls /= noise[:, None]
        intercept += pulls.sum(axis=1)
        pull_back(places, pulls, slopes, moments)
        loadings += (slopes[0] if len(noise) == 1 else slopes.sum(axis=0)) @ chunk.features.T
    heights = basis.to_modes(moments, curves.sizes.max(initial=1))
    return Gradient(errors, heights, intercept, loadings * curves.stretch[:, None])


def gram_matrices(curves: Curves, rows: Rows, share: float, dtype: type) -> Floats:
    """Each output's weighted J'J, over the coefficients and then the free loadings.

    It is estimated from about this share of the rows.
    """
    size = curves.n_coefficients + int(curves.free.sum())
    grams = np.zeros((len(curves.intercept), size, size))
    for chunk in rows if share >= 1 else Rows.of(_thinned(curves, c, share) for c in rows):
        _add_grams(curves, chunk, np.empty((size, len(chunk)), dtype), grams)
    return grams


def _thinned(curves: Curves, chunk: Chunk, share: float) -> Chunk:
    """A weighted sample that favours rows in the curves' tails, which few others stand for."""
    rarity = np.full(len(chunk), 1e-9)
    places = curves.places(curves.directions @ chunk.features)
    add_rarity(places, basis.INNER_CELLS + 2, _RARITY_BINS, rarity)
    rarity *= chunk.weights
    chances = np.minimum(rarity * (share / rarity.mean()), 1.0)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0.0))
    features, targets = chunk.features.take(kept, axis=1), chunk.targets.take(kept, axis=1)
    return Chunk(features, targets, chunk.weights[kept] / chances[kept])


def _add_grams(curves: Curves, chunk: Chunk, jacobian: Floats, grams: Floats) -> None:
    terms, inputs = map(np.ascontiguousarray, np.nonzero(curves.free))
    modes = curves.n_coefficients - 1
    scales = np.sqrt(chunk.weights)
    places = curves.places(curves.directions @ chunk.features)
    fill_modes(MARGIN + (places - 1) * basis.CELL_WIDTH, curves.starts, scales, jacobian)
    jacobian[modes] = scales
    for gram, slopes in zip(grams, curves.evaluate(places, summed=True)[1], strict=True):
        slopes *= curves.stretch[:, None]
        slopes *= scales
        fill_loadings(slopes, chunk.features, terms, inputs, jacobian[modes + 1 :])
        gram += jacobian @ jacobian.T
