"""The penalised Gauss-Newton model of the loss around the present curves.

Given the directions, each output's coefficients are a linear problem of their own. They are
eliminated first, which leaves a Schur complement in the loadings. Only that part is damped.
"""

import numpy as np
from scipy.linalg import lapack

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.passes import Gradient
from gvpnet.fitting.smooth.priors import Determined, Priors


class Quadratic:
    def __init__(
        self, curves: Curves, priors: Priors, hessians: Floats, covariance: Floats, jitter: float
    ) -> None:
        """Factor the model. ``jitter`` is the relative rounding error in ``hessians``."""
        self._curves, self._noise, self._jitter = curves, priors.noise[:, None], jitter
        self._stiffness = np.append(priors.precisions[curves.used], 0.0)
        self._shrinkage = 1 / priors.spreads[curves.free]
        size = len(self._stiffness)
        self._roots = np.empty((len(hessians), size, size)).mT
        for root, hessian in zip(self._roots, hessians, strict=True):
            root[:] = _inverse_root(hessian[:size, :size], self._stiffness, jitter)
        self._couplings = self._roots @ hessians[:, :size, size:]
        stacked = self._couplings.reshape(len(hessians) * size, -1)
        loadings = hessians[:, size:, size:].sum(axis=0)
        self._schur = loadings - stacked.T @ stacked
        self._floor = self._shrinkage + jitter * loadings.diagonal()

        terms, inputs = np.nonzero(curves.free)
        same_term = terms[:, None] == terms
        counts = np.bincount(terms)[terms]
        strengths = np.bincount(terms, loadings.diagonal())[terms] / counts
        # A curve can undo any change in its direction's length, so such steps are forbidden.
        radial = (curves.directions @ covariance)[curves.free]
        radial *= np.sqrt(30 * (strengths * counts + np.bincount(terms, self._shrinkage)[terms]))
        self._schur += np.outer(radial, radial) * same_term
        # Damping limits the change in each projection, whatever the inputs' correlations.
        resistance = np.sqrt(strengths * strengths.sum() / max(len(terms), 1)) + 10.0
        self._metric = covariance[np.ix_(inputs, inputs)] * same_term * resistance

    def step(self, curves: Curves, gradient: Gradient, damping: float) -> Curves:
        """The minimum of the model, with the loadings' change damped."""
        whitened = self._whitened_pull(curves, gradient)
        pull = (gradient.loadings[:, curves.free] / self._noise).sum(axis=0)
        pull -= self._shrinkage * curves.directions[curves.free]
        pull -= np.einsum("oc,ocl->l", whitened, self._couplings)
        loadings = _solve(self._schur + damping * self._metric, self._floor, pull, self._jitter)
        return curves.moved(loadings, self._unwhiten(whitened - self._couplings @ loadings))

    def refit_heights(self, curves: Curves, gradient: Gradient) -> Curves:
        """The minimum of the model, with the directions held still."""
        return curves.moved(0.0, self._unwhiten(self._whitened_pull(curves, gradient)))

    def determined(self) -> Determined:
        """One minus each parameter's posterior variance over its prior variance."""
        curves = self._curves
        root = _inverse_root(self._schur, self._floor, self._jitter)
        through_loadings = self._roots.mT @ (self._couplings @ root.T)
        variances = np.vecdot(self._roots, self._roots, axis=1)
        variances += np.vecdot(through_loadings, through_loadings)
        modes, loadings = np.zeros(curves.heights.shape), np.zeros(curves.directions.shape)
        modes[:, curves.used] = (1 - variances * self._stiffness)[:, :-1]
        loadings[curves.free] = 1 - np.vecdot(root, root, axis=0) * self._shrinkage
        return Determined(modes.clip(0, 1), loadings.clip(0, 1))

    def _whitened_pull(self, curves: Curves, gradient: Gradient) -> Floats:
        pull = gradient.coefficients / self._noise - self._stiffness * curves.coefficients
        return (self._roots @ pull[:, :, None])[:, :, 0]

    def _unwhiten(self, whitened: Floats) -> Floats:
        return (whitened[:, None] @ self._roots)[:, 0]


def _cholesky(matrix: Floats, diagonal: Floats, jitter: float) -> Floats:
    """Factor ``matrix + diag(diagonal)``, with as much jitter as rounding makes necessary."""
    scale = np.abs(matrix.diagonal()) + diagonal
    while jitter < 1e3:
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += diagonal + jitter * scale
        factor, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
        jitter *= 30
    raise np.linalg.LinAlgError("the curvature of the fit is not finite")


def _inverse_root(matrix: Floats, diagonal: Floats, jitter: float) -> Floats:
    """The triangular R for which R'R inverts ``matrix + diag(diagonal)``."""
    if not len(matrix):
        return matrix
    return lapack.dtrtri(_cholesky(matrix, diagonal, jitter), lower=True, overwrite_c=True)[0]


def _solve(matrix: Floats, diagonal: Floats, pull: Floats, jitter: float) -> Floats:
    if not len(matrix):
        return pull
    return lapack.dpotrs(_cholesky(matrix, diagonal, jitter), pull, lower=True)[0]
