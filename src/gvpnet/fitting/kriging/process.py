"""Fitted processes, and their means as terms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.levels import LevelMean
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.tuning import Tuning
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network import Network, Term

_SHARE_OF_ERROR = 0.05
_FLATTERY = 3.0
"""Times the optimism, as measured on new rows. It is 1 for a linear fit, and tuning is not."""

ScaleCurves = Callable[[Floats, Floats], Iterator[tuple[Floats, Floats, Floats]]]
"""Takes each output's share and tolerance. Yields unit directions, their knots and their values."""


@dataclass(frozen=True)
class Process:
    """One covariance's mean. Its arrays have only the part's outputs."""

    part: Part
    scales: list[ScaleCurves]
    """The broad one, and the fine one if it matters."""
    rough: list[tuple[Floats, Floats]]
    """Each input's knots, and its rough curve's values there. Empty if the scales hold those."""
    held_out: Floats
    """Shape (outputs, rows in folds): predictions made without each row's fold."""
    errors: Floats
    """Shape (outputs,): the RMSE of leaving out one row at a time."""
    optimism: float
    """Tuning saw the held-out rows, which lowers their squared error by about twice this share."""
    error_ratio: Floats
    """Shape (outputs,): the RMSE to expect on new rows, over that of the held-out predictions."""
    replaces: bool = False
    """Whether it takes the network's place, whatever the held-out rows say."""
    levels: Sequence[LevelMean] = ()

    @classmethod
    def of(
        cls,
        part: Part,
        tuning: Tuning,
        scales: list[ScaleCurves],
        solved: Floats,
        held_out: Floats,
        errors: Floats,
        levels: Sequence[LevelMean] = (),
    ) -> "Process":
        """From the part's solution and its folds' predictions, each of shape (rows, outputs)."""
        rough = part.rough_curves(tuning.covariance, solved)
        process = cls.tuned(part, tuning, scales, rough, held_out.T, errors)
        return replace(process, levels=levels)._completed()

    @classmethod
    def tuned(
        cls,
        part: Part,
        tuning: Tuning,
        scales: list[ScaleCurves],
        rough: list[tuple[Floats, Floats]],
        held_out: Floats,
        errors: Floats,
    ) -> "Process":
        ratio = np.full(len(errors), 1 + _FLATTERY * tuning.optimism)
        return cls(part, scales, rough, held_out, errors, tuning.optimism, ratio)

    def terms(self, shares: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms, in all the table's outputs, that add ``shares`` of its own."""
        frame = self.part.problem.frame
        tolerance = self._tolerance
        intercept, terms = np.zeros(len(shares)), []
        parts = [
            (*curve, kind)
            for curves, kind in zip(self.scales, ("smooth", "detail"), strict=False)
            for curve in curves(shares, tolerance)
        ]
        for axis, (knots, values) in zip(np.eye(frame.n_mixed), self.rough, strict=False):
            if (np.ptp(values * shares, axis=0) > tolerance).any():
                parts.append((axis, knots, values * shares, "detail"))
            else:
                intercept += values.mean(axis=0) * shares
        placed = np.eye(frame.form.outputs)[self.part.outputs]
        for loadings, knots, values, kind in parts:
            intercept += (level := values.mean(axis=0))
            terms.append(frame.term(loadings, knots, (values - level) @ placed, kind))
        for of_levels in self.levels:
            terms += of_levels.terms(shares[:, None] * placed, tolerance)
        return intercept @ placed * frame.target_scales, terms

    @property
    def _tolerance(self) -> Floats:
        return _SHARE_OF_ERROR * self.errors + 1e-9

    def as_traced(self) -> "Process":
        """Count in the held-out predictions what the levels' curves lose by their few knots."""
        if not self.levels:
            return self
        rows = self.part.problem.all_judges()
        strays = sum(own.strays(rows, self._tolerance) for own in self.levels)
        return replace(self, held_out=self.held_out + np.transpose(strays))

    def _completed(self) -> "Process":
        """Add the predictions of the table's leading rows, where the part lacks them."""
        if not (unseen := self.part.problem.folds[-1].stop - self.held_out.shape[1]):
            return self
        return replace(self, held_out=np.hstack([self.predictions(unseen), self.held_out]))

    def predictions(self, count: int) -> Floats:
        """Shape (outputs, count): what its terms give for the table's leading rows."""
        problem, frame = self.part.problem, self.part.problem.frame
        (intercept, terms), box = self.terms(np.ones(len(self.errors))), frame.box
        network = Network(intercept + frame.target_means, terms, box.lower, box.upper, box.origin)
        predicted = network.predict(problem.table.take(slice(count)).inputs, problem.n_jobs)
        return frame.standardised(predicted.reshape(count, -1))[self.part.outputs]

    def held_out_errors(self) -> Floats:
        return self.part.problem.errors_of(self.held_out, self.part.outputs)


@dataclass(frozen=True)
class Kriging:
    """The processes of different outputs, with their arrays side by side."""

    problem: Problem
    processes: Sequence[Process]
    held_out: Floats
    errors: Floats
    """Infinite for an output that has no process."""
    optimism: Floats
    error_ratio: Floats

    @classmethod
    def of(cls, problem: Problem, found: Sequence[Process | None]) -> "Kriging | None":
        if not (processes := [process.as_traced() for process in found if process]):
            return None
        count = problem.frame.form.outputs
        held_out = np.zeros((count, problem.folds[-1].stop))
        errors, optimism, ratio = np.full(count, np.inf), np.zeros(count), np.ones(count)
        for process in processes:
            own = process.part.outputs
            held_out[own], errors[own] = process.held_out, process.errors
            optimism[own], ratio[own] = process.optimism, process.error_ratio
        return cls(problem, processes, held_out, errors, optimism, ratio)

    def terms(self, shares: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add ``shares`` of each standardised output's mean."""
        intercept, terms = np.zeros(len(shares)), []
        for process in self.processes:
            if (own := shares[process.part.outputs]).any():
                level, curves = process.terms(own)
                intercept += level
                terms += curves
        return intercept, terms
