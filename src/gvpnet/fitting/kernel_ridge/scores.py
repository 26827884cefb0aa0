"""Fits a score for each class, and turns the scores into logits and terms."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.calibration import platt_scaling
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kernel_ridge.kernel import Kernel
from gvpnet.fitting.kernel_ridge.units import Units
from gvpnet.fitting.kriging.covariance import held_out_means, leave_one_out_misses, solve
from gvpnet.fitting.plane import plane_terms
from gvpnet.fitting.ridge_tuning import PenaltyWalk, valley_floor
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels import lapack
from gvpnet.network import Term

_FEWEST_DIRECTIONS, _MOST_DIRECTIONS, _ROWS_PER_DIRECTION = 256, 512, 4
_TUNING_ROWS = 500
_UNITS = 512
_WORTH_UNITS = 0.85
"""The leave-one-out error with them over that without."""
_FACTORS = (0.3, 0.6, 1.2, 2.4)
_PENALTIES = np.geomspace(1e-4, 30, 12)


@dataclass(frozen=True)
class KernelRidge:
    problem: Problem
    kernel: Kernel
    inputs: Floats
    coefficients: Floats
    """Shape (features, outputs): the logits' multiples of the kernel's features."""
    held_out: Floats
    """Shape (outputs, rows in folds): logits fitted without each row's fold."""

    @classmethod
    def fit(cls, problem: Problem, seed: int) -> "KernelRidge":
        """Least squares on the classes' indicators."""
        rows = Chunk.join(problem.everything())
        inputs = rows.features[: problem.frame.n_mixed].T.copy()
        targets = rows.targets.T - np.average(rows.targets, axis=1, weights=rows.weights)
        _, penalty, kernel = _tuned(problem.table, inputs, targets, rows.weights, seed)
        features = kernel.features(inputs, problem.n_jobs)
        matrix = (features @ features.T).astype(np.float64)
        solved, root = solve(matrix, penalty / rows.weights, targets)
        misses = leave_one_out_misses(solved, root, problem.table.cases)
        scale, offsets = platt_scaling((targets - misses).T, rows)
        held_out = scale * held_out_means(targets, solved, root, problem.folds) + offsets
        coefficients = features.T @ (scale * solved)
        coefficients[-1] += offsets
        return cls(problem, kernel, inputs, coefficients, held_out.T)

    def terms(self, share: float) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add this share of the logits."""
        frame, coefficients = self.problem.frame, share * self.coefficients
        slopes, intercept = self.kernel.plane(coefficients)
        curves = self.kernel.unit_curves(coefficients, self.inputs)
        return intercept, plane_terms(frame, slopes) + [frame.term(*c, "detail") for c in curves]


class _Trial(NamedTuple):
    error: float
    penalty: float
    kernel: Kernel


def _tuned(
    table: DistinctRows, inputs: Floats, targets: Floats, weights: Floats, seed: int
) -> _Trial:
    """Choose the length, and then whether to add units."""
    shuffled, rng = inputs[table.fair_rows(len(table))], np.random.default_rng([seed, len(table)])
    directions = min(max(len(table) // _ROWS_PER_DIRECTION, _FEWEST_DIRECTIONS), _MOST_DIRECTIONS)
    drawn = Kernel.draw(shuffled, directions, rng)
    first = table.fair_rows(_TUNING_ROWS)
    cases = table.cases_of(first)
    penalties = PenaltyWalk(targets[first], weights[first], _PENALTIES, np.sum, cases)

    def tried(kernel: Kernel) -> _Trial:
        features = kernel.features(inputs[first], 1)
        return _Trial(*penalties.best(lapack.gram(features).astype(np.float64)), kernel)

    plain = valley_floor(lambda rung: tried(drawn.quickened(_FACTORS[rung])), len(_FACTORS))
    fuller = tried(replace(plain.kernel, units=Units.facing(shuffled, _UNITS)))
    return fuller if fuller.error < _WORTH_UNITS * plain.error else plain
