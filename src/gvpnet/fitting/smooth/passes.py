"""Passes over the rows. Each returns sums, so its cost is linear and its memory constant."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels.cubics import Pulls, Tabulated, add_pulls, flatten_pulls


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
    work = partial(_gradient_sums, curves.tabulated_with(parameters), curves.sizes, cut, noise)
    sums = rows.total(work, len(curves))
    return Gradient(sums[:outputs], sums[outputs:cut], sums[cut:].reshape(curves.directions.shape))


def _gradient_sums(
    curves: Tabulated, sizes: Ints, cut: int, noise: Floats, chunks: Iterable[Chunk]
) -> Floats:
    """The fields of a ``Gradient`` end to end, with the loadings from ``cut`` on."""
    shapes = noise.shape, noise.shape, curves.directions.shape, curves.cubics.shape
    pulls, sums = Pulls(*map(np.zeros, shapes)), np.empty(cut + curves.directions.size)
    for chunk in chunks:
        add_pulls(curves, chunk.features, chunk.targets, chunk.weights, noise, pulls)
    flatten_pulls(pulls, sizes, basis.CUBICS, sums)
    return sums
