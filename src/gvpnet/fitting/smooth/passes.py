"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.cubics import Pulls, Tabulated, add_pulls


class Gradient(NamedTuple):
    """The loss, and the Jacobian's products with the residuals over the noise."""

    errors: Floats
    """Shape (outputs,)."""
    coefficients: Floats
    """Each output's heights and intercept in turn."""
    loadings: Floats
    """Shape (terms, features)."""


def errors(curves: Curves, rows: Rows) -> Floats:
    """The weighted loss, for each output."""
    return rows.total(partial(_errors, curves), len(curves))


def _errors(curves: Curves, chunks: Iterable[Chunk]) -> Floats:
    loss = curves.form.loss
    each = [loss.errors(c.targets, curves.predict(c.features), c.weights)[0] for c in chunks]
    return np.sum(each, axis=0)


def gradient(curves: Curves, parameters: Floats, rows: Rows, noise: Floats) -> Gradient:
    """The gradient where these curves have these parameters."""
    outputs = len(noise)
    cut = outputs * (1 + curves.n_coefficients)
    work = partial(_gradient_sums, curves.tabulated_with(parameters), curves.reached, noise)
    sums = rows.total(work, len(curves))
    return Gradient(sums[:outputs], sums[outputs:cut], sums[cut:].reshape(curves.directions.shape))


def _gradient_sums(
    curves: Tabulated, used: Bools, noise: Floats, chunks: Iterable[Chunk]
) -> Floats:
    """The fields of a ``Gradient`` end to end."""
    shapes = noise.shape, noise.shape, curves.directions.shape, curves.cubics.shape
    pulls = Pulls(*map(np.zeros, shapes))
    for chunk in chunks:
        add_pulls(curves, chunk.features, chunk.targets, chunk.weights, noise, pulls)
    heights = basis.pulls_on_heights(pulls.cubics, used.shape[1])[:, used]
    coefficients = np.concatenate([heights, pulls.intercept[:, None]], axis=1)
    return np.concatenate([pulls.errors, coefficients.ravel(), pulls.loadings.ravel()])
