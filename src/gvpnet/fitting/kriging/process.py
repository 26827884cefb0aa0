"""Fits the process, and turns its mean into terms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import rankdata

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import (
    Covariance,
    held_out_means,
    leave_one_out_errors,
    solve,
)
from gvpnet.fitting.kriging.distilling import Mean, distilled
from gvpnet.fitting.kriging.likelihood import Block
from gvpnet.fitting.kriging.spectrum import Spectrum
from gvpnet.fitting.kriging.tuning import Race, tune
from gvpnet.fitting.kriging.waves import Waves
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels.team import ahead
from gvpnet.network import Term

_FEWEST_ROWS = 8
_MOST_ROWS = 2500
_MOST_INPUTS = 40
_SHARE_OF_ERROR = 0.05


@dataclass(frozen=True)
class Kriging:
    problem: Problem
    scales: list[tuple[Waves, Floats]]
    """The broad waves and any fine ones, with coefficients of shape (features, outputs)."""
    rough: list[tuple[Floats, Floats]]
    """Each input's knots, and its rough curve's values there."""
    held_out: Floats
    """Shape (outputs, rows in folds): predictions made without each row's fold."""
    errors: Floats
    """Shape (outputs,): the RMSE of leaving out one row at a time."""
    optimism: float
    """Tuning saw the held-out rows, which lowers their squared error by about twice this share."""

    @staticmethod
    def suits(problem: Problem) -> bool:
        """Whether the table is small, and the task plain regression."""
        task, inputs = problem.frame.task, problem.frame.n_mixed
        small = _FEWEST_ROWS <= len(problem.table) <= _MOST_ROWS and inputs <= _MOST_INPUTS
        return small and not (task.classify or task.monotone or task.codes or problem.source)

    @classmethod
    def begin(cls, problem: Problem, seed: int) -> Callable[[Floats], "Kriging | None"]:
        """Let an idle thread start the fit, and return what ends it.

        That takes a rival's RMSE on each output, and gives None if there is no hope of coming near.
        The answer does not depend on how far the fit had got.
        """
        race = Race()
        fitted = ahead(partial(cls._fit, problem, race, seed))

        def against(rival_errors: Floats) -> Kriging | None:
            race.rival = rival_errors[problem.frame.target_scales > 0]
            return None if race.is_lost() else fitted()

        return against

    @classmethod
    def _fit(cls, problem: Problem, race: Race, seed: int) -> "Kriging | None":
        rows = Chunk.join(problem.everything())
        inputs, targets = rows.features[: problem.frame.n_mixed].T.copy(), rows.targets.T
        ranks = rankdata(inputs, axis=0) / len(inputs)
        varying = problem.frame.target_scales > 0
        block = Block(inputs, ranks, targets[:, varying], rows.weights)
        tuning = tune(block, race, problem.n_jobs)
        if tuning is None:
            return None
        covariance, rng = tuning.covariance, np.random.default_rng([seed, len(rows)])
        block, spectrum = (
            replace(block, targets=targets),
            Spectrum.draw(covariance, inputs, rng, problem.n_jobs),
        )
        mean = distilled(
            _through_rows(covariance, spectrum, block), covariance, spectrum, block, rng
        )
        held_out = held_out_means(targets, mean.solved, mean.root, problem.folds)
        rough = []
        for values, rank, variance in zip(inputs.T, ranks.T, covariance.rough, strict=True):
            knots, first = np.unique(values, return_index=True)
            curve = (1 - np.abs(rank[first, None] - rank)) @ mean.solved
            rough.append((knots, variance * curve))
        fitted = list(zip(spectrum.scales, mean.coefficients, strict=True))
        return cls(problem, fitted, rough, held_out.T, mean.errors, tuning.optimism)

    def terms(self, shares: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add ``shares`` of each standardised output's mean."""
        frame = self.problem.frame
        tolerance = _SHARE_OF_ERROR * self.errors + 1e-9
        intercept, terms = np.zeros(len(shares)), []
        parts = list(self._wave_curves(shares, tolerance))
        for axis, (knots, values) in zip(np.eye(frame.n_mixed), self.rough, strict=True):
            if (np.ptp(values * shares, axis=0) > tolerance).any():
                parts.append((axis, knots, values * shares, "detail"))
            else:
                intercept += values.mean(axis=0) * shares
        for loadings, knots, values, kind in parts:
            intercept += (level := values.mean(axis=0))
            terms.append(frame.term(loadings, knots, values - level, kind))
        return intercept * frame.target_scales, terms

    def _wave_curves(
        self, shares: Floats, tolerance: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats, str]]:
        frame = self.problem.frame
        for (waves, coefficients), kind in zip(self.scales, ("smooth", "detail"), strict=False):
            reaches = frame.reach(waves.directions)
            if frame.n_mixed > 1:  # Curves that cancel must not end where the next row may fall.
                reaches += np.outer(np.ptp(reaches, axis=1), [-3, 3]) / len(self.problem.table)
            for curve in waves.unit_curves(coefficients * shares, reaches, tolerance):
                yield *curve, kind


def _through_rows(covariance: Covariance, spectrum: Spectrum, rows: Block) -> Mean:
    """The mean of the process that the waves themselves make."""
    features = spectrum.features(rows.inputs)
    matrix = covariance.rough_part(rows.ranks)
    matrix += spectrum.gram(features)
    solved, root = _solve_with_best_noise(matrix, spectrum.noise / rows.weights, rows.targets)
    return Mean(solved, root, spectrum.coefficients(features, solved))


def _solve_with_best_noise(
    matrix: Floats, noises: Floats, targets: Floats
) -> tuple[Floats, Floats]:
    """The waves only approximate the covariance, which can act like more noise."""
    best = solve(matrix, noises, targets)
    for _ in range(3):
        misses = leave_one_out_errors(best)
        # Noise that makes up most of the error is already large enough.
        if (np.sqrt(np.mean((best[0] * noises[:, None]) ** 2, axis=0)) >= misses / 2).all():
            break
        noises = noises * (100 if noises.mean() < 1e-7 else 6)
        trial = solve(matrix, noises, targets)
        if leave_one_out_errors(trial).sum() >= misses.sum():
            break
        best = trial
    return best
