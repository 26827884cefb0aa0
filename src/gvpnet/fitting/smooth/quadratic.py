"""The penalised Gauss-Newton model of the loss around the present curves.

Given the directions, each output's coefficients are a linear problem of their own. They are
eliminated first, which leaves a Schur complement in the loadings. The damping acts on that part.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curvature import Hessian
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.priors import Determined, Priors
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.kernels import lapack
from gvpnet.kernels.sines import MAX_MODES
from gvpnet.kernels.steps import add_within_terms, fill_step

Inverse = Callable[[Floats], Floats]
"""Turns a pull on the parameters into the step to a model's minimum."""


_RESTRAINTS = 0.07 * (1.0 + np.arange(MAX_MODES) ** 2)
"""About each mode's mean squared change, when its projection changes by 1."""
_FIRST_SLOPE = 0.2
"""The squared slope, over the noise, to expect of a curve that is still level."""
_PROBES, _FEWEST_PROBED_OUTPUTS = 64, 4


class Quadratic:
    def __init__(
        self, curves: Curves, priors: Priors, hessian: Hessian, rows: Rows, motion: float
    ) -> None:
        """Factor the model, overwriting ``hessian``.

        ``motion`` is the mean squared change to expect in a projection. Curves that cancel each
        other stop doing so as they turn, so their heights are restrained in proportion.
        """
        self._curves, self._jitter = curves, hessian.rounding
        self._read = np.nonzero(np.logical_or(curves.free, curves.directions).any(axis=0))[0]
        self._covariance, free = rows.covariance(self._read), curves.free.take(self._read, axis=1)
        precisions, size = priors.strengths(curves), curves.n_coefficients
        self._stiffness, self._shrinkage = precisions[:size], precisions[size * len(priors.noise) :]
        terms, self._inputs = np.array(free.nonzero())
        self._counts = counts = np.bincount(terms, minlength=len(curves))
        restraints = np.zeros(size)
        restraints[:-1] = ((motion * (counts > 0))[:, None] * _RESTRAINTS)[curves.used]
        self._roots, couplings = hessian.coefficients, hessian.mixed
        for block, coupling in zip(self._roots, couplings, strict=True):
            diagonal = self._stiffness + block[-1, -1] * restraints
            block[:] = lapack.inverse_root(block, diagonal, self._jitter).T
            lapack.multiply_in_place(block.T, coupling)
        self._couplings = couplings.reshape(len(couplings) * len(self._stiffness), -1)
        self._schur, curvatures = hessian.loadings, hessian.loadings.diagonal().copy()
        lapack.subtract_gram(self._schur, self._couplings)
        self._floor = self._shrinkage + self._jitter * curvatures

        strengths = np.bincount(terms, curvatures, len(counts))
        # A curve can undo any change in its direction's length, so such steps are forbidden.
        radial = (curves.directions.take(self._read, axis=1) @ self._covariance)[free]
        radial *= np.sqrt(30 * np.bincount(terms, curvatures + self._shrinkage))[terms]
        # A level curve's direction has no curvature yet, but will have after the first step.
        level = np.where(curves.heights.any(axis=(0, 2)), 0.0, _FIRST_SLOPE * rows.weight)
        self._add_within_terms(self._schur, level, radial)
        # Damping limits the change in each projection, whatever the inputs' correlations.
        overall = strengths.sum() / max(len(terms), 1)
        self._resistance = np.sqrt(strengths / np.maximum(counts, 1) * overall) + 10.0

    def inverse(self, damping: float) -> Inverse:
        """The inverse of the Hessian, with the loadings' change damped."""
        damped = self._schur.copy()
        self._add_within_terms(damped, damping * self._resistance, np.zeros(len(damped)))
        return partial(self._step, lapack.factor(damped, self._floor, self._jitter).T)

    def inverse_of_heights(self, pull: Floats) -> Floats:
        """The same, with the directions held still."""
        return self._step(np.empty((0, 0)), pull)

    def determined(self) -> Determined:
        """One minus each parameter's posterior variance over its prior variance."""
        loadings_root = lapack.inverse_root(self._schur, self._floor, self._jitter)
        through_loadings = self._couplings @ _sketched(loadings_root, len(self._roots)).T
        by_output = through_loadings.reshape(*self._roots.shape[:2], -1)
        for root, through in zip(self._roots, by_output, strict=True):
            lapack.multiply_in_place(root.T, through, transposed=True)
        variances = np.vecdot(self._roots, self._roots) + np.vecdot(by_output, by_output)
        of_loadings = np.vecdot(loadings_root.T, loadings_root.T) * self._shrinkage
        shares = 1 - np.concatenate([variances * self._stiffness, of_loadings], axis=None)
        modes, _, loadings = self._curves.laid_out(np.maximum(shares, 0.0))
        return Determined(modes, loadings)

    def motion(self, moved: Curves) -> float:
        """The mean squared change in a free term's projection, from the model's curves to these."""
        turns = (moved.directions - self._curves.directions)[self._counts > 0][:, self._read]
        return float(np.vdot(turns @ self._covariance, turns) / max(len(turns), 1))

    def _add_within_terms(self, matrix: Floats, scales: Floats, radial: Floats) -> None:
        add_within_terms(matrix, self._counts, self._inputs, self._covariance, scales, radial)

    def _step(self, upper: Floats, pull: Floats) -> Floats:
        step = pull.copy()
        fill_step(self._roots, self._couplings, upper, step)
        return step


def _sketched(root: Floats, outputs: int) -> Floats:
    """Fewer rows with about the same Gram matrix, where many outputs would each pay for all."""
    if outputs < _FEWEST_PROBED_OUTPUTS or len(root) < 2 * _PROBES:
        return root
    signs = np.random.default_rng(len(root)).choice([-1.0, 1.0], (_PROBES, len(root)))
    return signs @ root / np.sqrt(_PROBES)
