"""The penalised Gauss-Newton model of the loss around the present curves.

Given the directions, each output's coefficients are a linear problem of their own. They are
eliminated first, which leaves a Schur complement in the loadings. The damping acts on that part.
"""

from collections.abc import Callable

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curvature import Hessian
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.priors import Determined, Priors
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.kernels import lapack
from gvpnet.kernels.sines import MAX_MODES

Inverse = Callable[[Floats], Floats]
"""Turns a pull on the parameters into the step to a model's minimum."""


_RESTRAINTS = 0.07 * (1.0 + np.arange(MAX_MODES) ** 2)
"""About each mode's mean squared change, when its projection changes by 1."""
_FIRST_SLOPE = 0.2
"""The squared slope, over the noise, to expect of a curve that is still level."""


class Quadratic:
    def __init__(
        self, curves: Curves, priors: Priors, hessian: Hessian, rows: Rows, motion: float
    ) -> None:
        """Factor the model, overwriting ``hessian``.

        ``motion`` is the mean squared change to expect in a projection. Curves that cancel each
        other stop doing so as they turn, so their heights are restrained in proportion.
        """
        covariance, jitter = rows.covariance, hessian.rounding
        self._curves, self._jitter = curves, jitter
        self._stiffness = np.append(priors.precisions[curves.used], 0.0)
        self._shrinkage = 1 / priors.spreads[curves.free]
        restraints = np.outer(motion * curves.free.any(axis=1), _RESTRAINTS)[curves.used]
        restraints = np.append(restraints, 0.0)
        self._roots = [
            lapack.inverse_root(block, self._stiffness + block[-1, -1] * restraints, jitter)
            for block in hessian.coefficients
        ]
        couplings, loadings = hessian.mixed, hessian.loadings
        for root, coupling in zip(self._roots, couplings, strict=True):
            lapack.multiply_in_place(root, coupling)
        self._couplings = couplings.reshape(len(couplings) * len(self._stiffness), -1)
        self._schur = loadings - self._couplings.T @ self._couplings
        self._floor = self._shrinkage + jitter * loadings.diagonal()

        terms, inputs = np.nonzero(curves.free)
        self._same_term = first, second = np.nonzero(terms[:, None] == terms)
        counts = np.bincount(terms)[terms]
        strengths = np.bincount(terms, loadings.diagonal())[terms] / counts
        # A curve can undo any change in its direction's length, so such steps are forbidden.
        radial = (curves.directions @ covariance)[curves.free]
        radial *= np.sqrt(30 * (strengths * counts + np.bincount(terms, self._shrinkage)[terms]))
        self._schur[first, second] += radial[first] * radial[second]
        shared = covariance[inputs[first], inputs[second]]
        # A level curve's direction has no curvature yet, but will have after the first step.
        level = np.abs(curves.heights).sum(axis=(0, 2))[terms] == 0
        self._schur[first, second] += shared * level[first] * (_FIRST_SLOPE * rows.weight)
        # Damping limits the change in each projection, whatever the inputs' correlations.
        resistance = np.sqrt(strengths * strengths.sum() / max(len(terms), 1)) + 10.0
        self._metric = shared * resistance[first]

    def inverse(self, damping: float) -> Inverse:
        """The inverse of the Hessian, with the loadings' change damped."""
        damped = self._schur.copy()
        damped[self._same_term] += damping * self._metric
        lower = lapack.factor(damped, self._floor, self._jitter)

        def apply(pull: Floats) -> Floats:
            whitened = self._whiten(pull)
            loadings = lapack.solve(lower, pull[len(whitened) :] - whitened @ self._couplings)
            return self._step(whitened - self._couplings @ loadings, loadings)

        return apply

    def inverse_of_heights(self, pull: Floats) -> Floats:
        """The same, with the directions held still."""
        return self._step(self._whiten(pull), np.zeros(len(self._shrinkage)))

    def determined(self) -> Determined:
        """One minus each parameter's posterior variance over its prior variance."""
        curves = self._curves
        loadings_root = lapack.inverse_root(self._schur, self._floor, self._jitter)
        modes, loadings = np.zeros(curves.heights.shape), np.zeros(curves.directions.shape)
        through_loadings = np.split(self._couplings @ loadings_root.T, len(modes))
        for shares, root, through in zip(modes, self._roots, through_loadings, strict=True):
            lapack.multiply_in_place(root, through, transposed=True)
            variances = np.einsum("ij,ij->j", root, root) + np.vecdot(through, through)
            shares[curves.used] = (1 - variances * self._stiffness)[:-1]
        variances = np.einsum("ij,ij->j", loadings_root, loadings_root)
        loadings[curves.free] = 1 - variances * self._shrinkage
        return Determined(modes.clip(0, 1), loadings.clip(0, 1))

    def _whiten(self, pull: Floats) -> Floats:
        pulls = pull[: len(self._couplings)].reshape(len(self._roots), -1)
        return np.concatenate([root @ part for root, part in zip(self._roots, pulls, strict=True)])

    def _step(self, whitened: Floats, loadings: Floats) -> Floats:
        parts = zip(whitened.reshape(len(self._roots), -1), self._roots, strict=True)
        return np.concatenate([*(part @ root for part, root in parts), loadings])
