"""The curves of one grouping, under the Markov prior that has the most evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.groups.grouping import Grouping
from gvpnet.kernels.binning import add_hat_sums, add_readings
from gvpnet.kernels.chains import add_evidence, chain_priors, solve_chains

_VARIANCES = np.geomspace(0.001, 3, 8)
"""Over the noise variance, or of a logit."""
_PRIORS = chain_priors(_VARIANCES)
_LEVEL_PRIORS = np.array([_VARIANCES, 0 * _VARIANCES])
_WILD = 4.0
"""In spreads. A few residuals beyond this must not pass for evidence."""


@dataclass(frozen=True)
class Residuals:
    """Both have shape (outputs, rows). For classes the values are Newton's step in each logit."""

    values: Floats
    weights: Floats
    logistic: bool

    def tamed(self) -> "Residuals":
        """In units of their own spread, unless they are of logits."""
        if self.logistic:
            return self
        clipped = Residuals(self._standardised().clip(-_WILD, _WILD), self.weights, False)
        return Residuals(clipped._standardised(), self.weights, False)

    def add(self, grouping: Grouping, curves: Floats, sign: float) -> None:
        positions = grouping.positions()
        for curve, values in zip(curves, self.values, strict=True):
            add_readings(positions, curve, sign, values)

    def _standardised(self) -> Floats:
        squares = np.vecdot(self.values**2, self.weights) / self.weights.sum(axis=1)
        return self.values / np.sqrt(squares + 1e-300)[:, None]


def best_prior(grouping: Grouping, tamed: Residuals) -> tuple[float, Floats]:
    """The log evidence for any curves at all, and the variance and correlation that give it."""
    priors = _PRIORS if grouping.axis else _LEVEL_PRIORS
    evidence = np.zeros(priors.shape[1])
    for sums in _sums(grouping, tamed):
        add_evidence(*sums, grouping.length, priors, evidence)
    return float(evidence.max()), priors[:, evidence.argmax()]


def fit_curves(grouping: Grouping, residuals: Residuals, prior: Floats) -> Floats:
    """Shape (outputs, the grouping's size)."""
    curves = np.empty((len(residuals.values), grouping.size))
    for sums, curve in zip(_sums(grouping, residuals), curves, strict=True):
        solve_chains(*sums, grouping.length, prior, curve)
    return curves


def _sums(grouping: Grouping, residuals: Residuals) -> Iterator[tuple[Floats, Floats]]:
    """Each output's normal equations."""
    positions = grouping.positions()[None]
    for values, weights in zip(residuals.values, residuals.weights, strict=True):
        bands, moments = np.zeros((1, 2, grouping.size)), np.zeros((1, 1, grouping.size))
        add_hat_sums(positions, weights, values[None], bands, moments)
        yield bands[0], moments[0, 0]
