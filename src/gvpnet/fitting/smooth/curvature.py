"""The Gauss-Newton Hessian of the loss, from a sample of the rows. Most of a fit is spent here."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import SAMPLED_ROWS, Chunk, Rows
from gvpnet.kernels import lapack
from gvpnet.kernels.cubics import draw_rare, forward
from gvpnet.kernels.sines import fill_loadings, fill_modes
from gvpnet.kernels.threads import call_threads, map_threads, sum_threads

_WORTH_THREADS = 250
"""In parameters. With fewer, and few rows, a step takes little longer than waking a thread."""


@dataclass
class Hessian:
    """The blocks of J'J that are not zero, of which the symmetric ones lack their lower halves.

    Outputs share the free loadings and nothing else.
    """

    coefficients: Floats
    """Shape (outputs, coefficients, coefficients)."""
    mixed: Floats
    """Shape (outputs, coefficients, loadings)."""
    loadings: Floats
    """Shape (loadings, loadings)."""
    rounding: float
    """The entries' relative error."""

    def __iadd__(self, other: "Hessian") -> "Hessian":
        self.coefficients += other.coefficients
        self.mixed += other.mixed
        self.loadings += other.loadings
        return self


def step_threads(curves: Curves, rows: Rows) -> int | None:
    """The threads that may share one step of the solver."""
    return rows.n_jobs if curves.n_parameters >= _WORTH_THREADS or len(rows) > SAMPLED_ROWS else 1


def hessian(curves: Curves, rows: Rows, precisions: Floats, share: float, dtype: type) -> Hessian:
    """Estimate it from about this share of the rows, with each output's loss times a precision."""
    n_jobs = step_threads(curves, rows)
    if share < 1:
        rows = Rows.of(map_threads(partial(_thinned, curves, share), rows, n_jobs), rows.n_jobs)
    return sum_threads(partial(_of_chunk, curves, precisions, dtype, n_jobs), rows, rows.n_jobs)


def _thinned(curves: Curves, share: float, chunk: Chunk) -> Chunk:
    """A weighted sample that favours rows in the curves' tails, which few others stand for."""
    importance = chunk.weights
    if curves.form.logistic:
        curvatures = curves.form.loss.curvatures(curves.predict(chunk.features), chunk.targets)
        importance = importance * curvatures.mean(axis=0)
    kept, weights = draw_rare(curves.tabulated, chunk.features, chunk.weights, importance, share)
    return Chunk(chunk.features.take(kept, axis=1), chunk.targets.take(kept, axis=1), weights)


def _of_chunk(
    curves: Curves, precisions: Floats, dtype: type, n_jobs: int | None, chunk: Chunk
) -> Hessian:
    outputs, size, free = len(precisions), curves.n_coefficients, np.count_nonzero(curves.free)
    by_modes: Floats = np.empty((size, len(chunk)), dtype)
    by_loadings: Floats = np.empty((free, len(chunk)), dtype)
    coefficients, mixed = np.empty((outputs, size, size)), np.empty((outputs, size, free))
    places, predictions, slopes = forward(curves.tabulated, chunk.features)
    positions = basis.positions(places)
    scales = np.sqrt(chunk.weights * curves.form.loss.curvatures(predictions, chunk.targets))
    loadings = np.zeros((free, free))
    for output, precision in enumerate(precisions):
        jobs = [partial(np.matmul, by_modes, by_loadings.T), partial(lapack.gram, by_loadings)]
        if output == 0 or curves.form.logistic:  # Or else the modes' block is the same again.
            fill_modes(positions, curves.sizes, scales[output], by_modes)
            by_modes[-1] = scales[output]
            jobs.append(partial(lapack.gram, by_modes))
        fill_loadings(
            slopes[output], curves.stretch, scales[output], chunk.features, curves.free, by_loadings
        )
        products = call_threads(jobs, n_jobs)
        if len(products) == 3:
            of_modes = products[2]
        np.multiply(products[0], precision, out=mixed[output])
        loadings += products[1] * precision
        np.multiply(of_modes, precision, out=coefficients[output])
    return Hessian(coefficients, mixed, loadings, 3e-7 if dtype is np.float32 else 1e-14)
