"""Fits the process, and turns its mean into terms."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import most_likely, solve
from gvpnet.fitting.kriging.waves import Waves
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Term

_FEWEST_ROWS = 8
_MOST_ROWS = 1500
_MOST_INPUTS = 40
_TUNING_ROWS = 420
_SHARE_OF_ERROR = 0.05


@dataclass(frozen=True)
class Kriging:
    problem: Problem
    waves: Waves
    coefficients: Floats
    """Shape (features of the waves, outputs)."""
    rough: list[tuple[Floats, Floats]]
    """Each input's knots, and its rough curve's values there."""
    held_out: Floats
    """Shape (outputs, rows in folds): predictions made without each row's fold."""
    errors: Floats
    """Shape (outputs,): the RMSE of leaving out one row at a time."""

    @staticmethod
    def suits(problem: Problem) -> bool:
        """Whether the table is small, and the task plain regression."""
        task, inputs = problem.frame.task, problem.frame.n_mixed
        small = _FEWEST_ROWS <= len(problem.table) <= _MOST_ROWS and inputs <= _MOST_INPUTS
        return small and not (task.classify or task.monotone or task.codes or problem.source)

    @classmethod
    def fit(cls, problem: Problem, seed: int) -> "Kriging":
        rows = Chunk.join(problem.everything())
        inputs, targets = rows.features[: problem.frame.n_mixed].T.copy(), rows.targets.T
        ranks = rankdata(inputs, axis=0) / len(inputs)
        varying = targets[:, problem.frame.target_scales > 0]
        covariance = most_likely(
            *(a[:_TUNING_ROWS] for a in (inputs, ranks, varying, rows.weights))
        )
        waves = Waves.draw(covariance, np.random.default_rng([seed, len(rows)]))
        features = waves.features(inputs, np.float32 if covariance.noise > 1e-3 else np.float64)
        matrix = features @ features.T + covariance.rough_part(ranks)
        # The waves only approximate the covariance, which can act like more noise.
        noises = covariance.noise * np.array([1, 1e2, 1e4] if covariance.noise < 1e-7 else [1])
        fits = [solve(matrix, noise / rows.weights, targets) for noise in noises]
        solved, root = min(fits, key=lambda fit: _leave_one_out_errors(*fit).sum())
        misses = [
            np.linalg.solve(root[:, fold].T @ root[:, fold], solved[fold]) for fold in problem.folds
        ]
        held_out = targets[: problem.folds[-1].stop] - np.vstack(misses)
        rough = []
        for values, rank, variance in zip(inputs.T, ranks.T, covariance.rough, strict=True):
            knots, first = np.unique(values, return_index=True)
            curve = (1 - np.abs(rank[first, None] - rank)) @ solved
            rough.append((knots, variance * curve))
        errors = _leave_one_out_errors(solved, root)
        return cls(problem, waves, features.T @ solved, rough, held_out.T, errors)

    def terms(self, shares: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add ``shares`` of each standardised output's mean."""
        frame = self.problem.frame
        tolerance = _SHARE_OF_ERROR * self.errors + 1e-9
        lengths = np.linalg.norm(self.waves.directions, axis=1)
        reaches = np.array([frame.reach(direction) for direction in self.waves.directions])
        if frame.n_mixed > 1:  # Curves that cancel must not end where the next row may well fall.
            reaches += np.outer(np.ptp(reaches, axis=1), [-3, 3]) / len(self.problem.table)
        smooth = self.waves.curves(self.coefficients * shares, reaches, tolerance)
        parts = [
            (direction / length, knots / length, values, "smooth")
            for direction, length, (knots, values) in zip(
                self.waves.directions, lengths, smooth, strict=True
            )
        ]
        for axis, (knots, values) in zip(np.eye(frame.n_mixed), self.rough, strict=True):
            parts.append((axis, knots, values * shares, "detail"))
        intercept, terms = np.zeros(len(shares)), []
        for loadings, knots, values, kind in parts:
            intercept += (level := values.mean(axis=0))
            if kind == "smooth" or (np.ptp(values, axis=0) > tolerance).any():
                terms.append(frame.term(loadings, knots, values - level, kind))
        return intercept * frame.target_scales, terms


def _leave_one_out_errors(solved: Floats, root: Floats) -> Floats:
    return np.sqrt(np.mean((solved.T / np.einsum("ij,ij->j", root, root)) ** 2, axis=1))
