"""Stretches the inputs as the members' fits are steep, so that a surface spends its freedom there.

This is the mean outer product of gradients, as in active subspaces (Constantine, 2015).
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.frame import Frame

_HALF_CHORD = 0.25
_FLOOR = 1e-3
"""Of the mean squared slope, so that a direction that the fit missed still counts a little."""


def slope_products(fit: Curves, frame: Frame, features: Floats) -> Floats:
    """Shape (inputs, inputs), summed over the outputs. A warped copy counts as its input."""
    along = fit.directions @ features
    slopes = (fit.at(along + _HALF_CHORD) - fit.at(along - _HALF_CHORD)) / (2 * _HALF_CHORD)
    loadings, warped = fit.directions[:, : frame.n_mixed].copy(), frame.axes >= frame.n_mixed
    loadings[:, warped] += fit.directions[:, frame.axes[warped]]
    return loadings.T @ (slopes @ slopes.mT).sum(axis=0) @ loadings / features.shape[1]


def stretching(products: Floats, inputs: Floats) -> Floats:
    """The matrix that stretches rows of centred inputs, to a mean squared length of 1.

    Half of it goes by single inputs, since a fit to few rows knows those better than directions.
    """
    mean = products.diagonal().mean()
    blend = (products + np.diag(products.diagonal())) / (2 * mean or 1.0)
    root = np.linalg.cholesky(blend + _FLOOR * np.eye(len(blend)))
    return root / np.sqrt((inputs @ root).var(axis=0).sum())
