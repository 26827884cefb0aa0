"""Gaussian priors on curves and loadings, and their updates by the evidence.

A mode's prior precision is a positive mixture of fixed spectra: level, curvature and fourth
derivative. The Fellner-Schall update sets each weight to the number of parameters that the data
determine under it, over their squared size. A few pseudo-parameters at the value shared by all
terms keep any one weight from running away.
"""

from dataclasses import dataclass, replace

import numpy as np

from gvpnet._lazy import cached_property
from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.form import Form
from gvpnet.kernels.sines import MAX_MODES

_FREQUENCIES = np.arange(MAX_MODES) / 2
_POWERS = np.array([0, 4, 8])
_SPECTRA = _FREQUENCIES ** _POWERS[:, None]
_LOOSE_MODES = 4
_FIRST_STIFFNESS = np.array([0.3, 0.5, 1e-3])
_FIRST_LOGIT_VARIANCE = 3.0
_SHARED_CURVES = 1.0
_SHARED_IN_LOGS = 1.5
_SHARED_INPUTS = 0.5
_SHARED_LOADINGS = 2.0
_LEAST = (1e-4, 1e-6, 1e-14)
_LEAST_LOGIT_STIFFNESS = (1e-3, 1e-3, 1e-14)
"""Separable classes would otherwise drive the logits to infinity."""
_NOISE_FLOOR = 1e-11
_LEAST_NOISE_SHARE = 0.01
"""Of the noisiest output's, while directions move. An exact output would draw them all to it."""


@dataclass(frozen=True)
class Determined:
    """How far the data, and not the prior, fix each parameter: from 0 to 1."""

    modes: Floats
    """Shape (outputs, terms, MAX_MODES)."""
    loadings: Floats
    """Shape (terms, features)."""
    effects: Floats | float = 0.0
    """Each output's sum over the levels' effects."""

    @cached_property
    def per_output(self) -> Floats:
        """The degrees of freedom that each output spends, with its intercept."""
        shared = self.loadings.sum() / len(self.modes)
        return 1 + self.modes.sum(axis=(1, 2)) + shared + self.effects


@dataclass(frozen=True)
class Priors:
    stiffness: Floats
    """Shape (terms, spectra): each spectrum's weight in a curve's precision."""
    spreads: Floats
    """Shape (terms, features): each loading's variance."""
    relevance: Floats
    """Shape (features,): the variance that an input's loadings share."""
    noise: Floats
    """Shape (outputs,): the residuals' variance, or 1 under a logistic loss."""

    @classmethod
    def initial(cls, form: Form) -> "Priors":
        features, noise = len(form.signs), np.full(form.outputs, 1.0 if form.logistic else 0.3)
        return cls(np.empty((0, 3)), np.empty((0, features)), np.ones(features) / features, noise)

    @cached_property
    def precisions(self) -> Floats:
        """Shape (terms, MAX_MODES)."""
        return self.stiffness @ _SPECTRA

    @property
    def overstates_noise(self) -> bool:
        """Whether some output's noise was raised to its least share of another's."""
        return bool(self.noise.min() == _LEAST_NOISE_SHARE * self.noise.max())

    def strengths(self, curves: Curves) -> Floats:
        """The prior precision of each of ``curves.parameters``."""
        fields = [self.precisions] * len(self.noise), np.zeros(len(self.noise)), 1 / self.spreads
        return np.concatenate(fields, axis=None).take(curves.slots)

    def select(self, terms: Ints | Bools) -> "Priors":
        return replace(self, stiffness=self.stiffness[terms], spreads=self.spreads[terms])

    def extended(self, directions: Floats, form: Form, modes: Floats) -> "Priors":
        """Add priors for new terms, loose enough to take up what is left unexplained.

        Each is that loose as far as its number in ``modes``, and always for the first few.
        """
        unexplained = _FIRST_LOGIT_VARIANCE if form.logistic else self.noise.mean()
        widening = np.maximum(modes / _LOOSE_MODES, 1.0)[:, None]
        stiffness = _FIRST_STIFFNESS / unexplained / widening**_POWERS
        spreads = (2 * self.relevance + directions**2) / 3
        return replace(
            self,
            stiffness=np.vstack([self.stiffness, stiffness]),
            spreads=np.vstack([self.spreads, spreads]),
        )

    def updated(
        self, curves: Curves, determined: Determined, errors: Floats, weight: float
    ) -> "Priors":
        """One round of evidence updates, given the loss on rows of this weight."""
        spare = np.maximum(weight - determined.per_output, 0.05 * weight)
        noise = self.noise if curves.form.logistic else np.maximum(errors / spare, _NOISE_FLOOR)
        if curves.free.any():
            noise = np.maximum(noise, _LEAST_NOISE_SHARE * noise.max())
        if not len(curves):
            return replace(self, noise=noise)
        return Priors(
            self._updated_stiffness(curves, determined),
            *self._updated_spreads(curves, determined),
            noise,
        )

    def _updated_stiffness(self, curves: Curves, determined: Determined) -> Floats:
        counts = self.stiffness * ((determined.modes.sum(axis=0) / self.precisions) @ _SPECTRA.T)
        sizes = (curves.heights**2).sum(axis=0) @ _SPECTRA.T
        # Pseudo-parameters are dealt to the spectra in proportion to the real ones.
        totals = counts.sum(axis=0) + 1e-9
        pseudo = totals * (_SHARED_CURVES / totals.sum())
        weights = counts + 1e-12
        own = np.log(weights / (sizes + 1e-18))
        mean = np.vecdot(own.T, weights.T) / weights.sum(axis=0)
        shared = np.exp(mean)
        proposed = (counts + pseudo) / (sizes + pseudo / shared)
        # That would keep an idle curve loose, so a stiffer one is drawn back in logs instead.
        trust = counts / (counts + _SHARED_IN_LOGS * pseudo)
        in_logs = np.exp(mean + trust * (own - mean))
        proposed = np.where(in_logs > shared, np.maximum(proposed, in_logs), proposed)
        proposed = proposed.clip(self.stiffness / 30, self.stiffness * 30)
        return proposed.clip(_LEAST_LOGIT_STIFFNESS if curves.form.logistic else _LEAST, 1e14)

    def _updated_spreads(self, curves: Curves, determined: Determined) -> tuple[Floats, Floats]:
        counts = determined.loadings
        squares = curves.directions**2 * curves.free
        if counts.sum() < 1e-3:
            return self.spreads, self.relevance
        overall = squares.sum() / counts.sum()
        relevance = (squares.sum(axis=0) + _SHARED_INPUTS * overall) / (
            counts.sum(axis=0) + _SHARED_INPUTS
        )
        spreads = (squares + _SHARED_LOADINGS * relevance) / (counts + _SHARED_LOADINGS)
        return spreads.clip(1e-10, 1e6), relevance.clip(1e-10, 1e6)
