"""The Gauss-Newton Hessian of the loss, from a sample of the rows. Most of a fit is spent here."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import SAMPLED_ROWS, Chunk, Rows
from gvpnet.kernels import lapack
from gvpnet.kernels.cubics import draw_rare, forward
from gvpnet.kernels.sines import fill_loadings, fill_modes
from gvpnet.kernels.threads import call_threads, map_threads, sum_threads

_WORTH_THREADS = 250
"""In parameters. With fewer, and few rows, a step takes little longer than waking a thread."""
_WORTH_PARTING = 5e7
"""In rows times parameters squared. With less, choosing each class's rows costs what it saves."""
_SURE_SHARE = 0.5
"""A row with this share of a class's mean curvature always counts in that class's blocks."""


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

    @classmethod
    def blank(cls, curves: Curves, dtype: type) -> "Hessian":
        """The loadings' block is zero, and the others are still to be filled."""
        outputs, size = len(curves.intercept), curves.n_coefficients
        free, rounding = curves.n_parameters - size, 3e-7 if dtype is np.float32 else 1e-14
        blocks = np.empty((outputs, size, size)), np.empty((outputs, size, free))
        return cls(*blocks, np.zeros((free, free)), rounding)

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
    many_classes = curves.form.logistic and len(precisions) > 1
    if many_classes and len(rows) * curves.n_parameters**2 > _WORTH_PARTING:
        return _by_class(curves, precisions, dtype, n_jobs, rows)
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
    hessian = Hessian.blank(curves, dtype)
    places, predictions, slopes = forward(curves.tabulated, chunk.features)
    positions = basis.positions(places)
    scales = np.sqrt(chunk.weights * curves.form.loss.curvatures(predictions, chunk.targets))
    for output, precision in enumerate(precisions):
        by_loadings = _by_loadings(curves, slopes[output], scales[output], chunk.features, dtype)
        jobs = [partial(lapack.gram, by_loadings)]
        if output == 0 or curves.form.logistic:  # Or else the modes' block is the same again.
            by_modes = _by_modes(curves, positions, scales[output], dtype)
            jobs.append(partial(lapack.gram, by_modes))
        products = call_threads([partial(np.matmul, by_modes, by_loadings.T), *jobs], n_jobs)
        if len(products) == 3:
            of_modes = products[2]
        np.multiply(products[0], precision, out=hessian.mixed[output])
        hessian.loadings += products[1] * precision
        np.multiply(of_modes, precision, out=hessian.coefficients[output])
    return hessian


def _by_class(
    curves: Curves, precisions: Floats, dtype: type, n_jobs: int | None, rows: Rows
) -> Hessian:
    """Most rows are surely not of a given class, so a few of them stand for the rest there."""
    whole, hessian = Chunk.join(rows), Hessian.blank(curves, dtype)
    logits = np.hstack([curves.predict(chunk.features) for chunk in rows])
    curvatures = whole.weights * curves.form.loss.curvatures(logits, whole.targets)

    def fill(output: int) -> Floats:
        kept, weights = _drawn(curvatures[output] * precisions[output])
        features, scales = whole.features.take(kept, axis=1), np.sqrt(weights)
        places, _, (slopes,) = forward(curves.tabulated.of_output(output), features)
        by_modes = _by_modes(curves, basis.positions(places), scales, dtype)
        by_loadings = _by_loadings(curves, slopes, scales, features, dtype)
        hessian.coefficients[output] = lapack.gram(by_modes)
        hessian.mixed[output] = by_modes @ by_loadings.T
        return lapack.gram(by_loadings).astype(np.float64)

    hessian.loadings = sum_threads(fill, range(len(precisions)), n_jobs)
    return hessian


def _drawn(weights: Floats) -> tuple[Ints, Floats]:
    """The heavy rows and a systematic sample of the light ones, with their new weights."""
    raised = np.maximum(weights, _SURE_SHARE * weights.mean())
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(weights / raised) + 0.5), prepend=0))
    return kept, raised[kept]


def _by_modes(curves: Curves, positions: Floats, scales: Floats, dtype: type) -> Floats:
    """The Jacobian in one output's coefficients, with each row scaled."""
    jacobian: Floats = np.empty((curves.n_coefficients, len(scales)), dtype)
    fill_modes(positions, curves.sizes, scales, jacobian)
    jacobian[-1] = scales
    return jacobian


def _by_loadings(
    curves: Curves, slopes: Floats, scales: Floats, features: Floats, dtype: type
) -> Floats:
    """The same in the free loadings."""
    jacobian: Floats = np.empty((curves.n_parameters - curves.n_coefficients, len(scales)), dtype)
    fill_loadings(slopes, curves.stretch, scales, features, curves.free, jacobian)
    return jacobian
