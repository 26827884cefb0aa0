"""A fitted process, and its mean as terms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network import Network, Term

_SHARE_OF_ERROR = 0.05

ScaleCurves = Callable[[Floats, Floats], Iterator[tuple[Floats, Floats, Floats]]]
"""Takes each output's share and tolerance. Yields unit directions, their knots and their values."""


@dataclass(frozen=True)
class Kriging:
    problem: Problem
    scales: list[ScaleCurves]
    """The broad one, and the fine one if it matters."""
    rough: list[tuple[Floats, Floats]]
    """Each input's knots, and its rough curve's values there."""
    held_out: Floats
    """Shape (outputs, rows in folds): predictions made without each row's fold."""
    errors: Floats
    """Shape (outputs,): the RMSE of leaving out one row at a time."""
    optimism: float
    """Tuning saw the held-out rows, which lowers their squared error by about twice this share."""

    def terms(self, shares: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add ``shares`` of each standardised output's mean."""
        frame = self.problem.frame
        tolerance = _SHARE_OF_ERROR * self.errors + 1e-9
        intercept, terms = np.zeros(len(shares)), []
        parts = [
            (*curve, kind)
            for curves, kind in zip(self.scales, ("smooth", "detail"), strict=False)
            for curve in curves(shares, tolerance)
        ]
        for axis, (knots, values) in zip(np.eye(frame.n_mixed), self.rough, strict=True):
            if (np.ptp(values * shares, axis=0) > tolerance).any():
                parts.append((axis, knots, values * shares, "detail"))
            else:
                intercept += values.mean(axis=0) * shares
        for loadings, knots, values, kind in parts:
            intercept += (level := values.mean(axis=0))
            terms.append(frame.term(loadings, knots, values - level, kind))
        return intercept * frame.target_scales, terms

    def completed(self) -> "Kriging":
        """Add the predictions of the leading rows, where it was fitted only to later ones."""
        problem, frame = self.problem, self.problem.frame
        if not (unseen := problem.folds[-1].stop - self.held_out.shape[1]):
            return self
        intercept, terms = self.terms(np.ones(len(self.errors)))
        box = frame.box
        network = Network(intercept + frame.target_means, terms, box.lower, box.upper, box.origin)
        predicted = network.predict(problem.table.take(slice(unseen)).inputs, problem.n_jobs)
        leading = frame.standardised(predicted.reshape(unseen, -1))
        return replace(self, held_out=np.hstack([leading, self.held_out]))
