"""Fits a score for each class, and turns the scores into logits and terms."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.calibration import platt_scaling
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kernel_ridge.kernel import Kernel
from gvpnet.fitting.kernel_ridge.margins import centred_targets, fit_margins
from gvpnet.fitting.kernel_ridge.units import Units
from gvpnet.fitting.kriging.covariance import held_out_means, leave_one_out_misses, solve
from gvpnet.fitting.plane import plane_terms
from gvpnet.fitting.ridge_tuning import PenaltyWalk, valley_floor
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels import lapack
from gvpnet.network import Term


class _Plan(NamedTuple):
    """How many directions the waves get."""

    fewest: int
    most: int
    rows_per_direction: int
    waves_along_each: int


_SHORT_PLAN, _LONG_PLAN = _Plan(256, 512, 4, 4), _Plan(512, 768, 8, 1)
"""Where each feature is an unknown, a wave does most on a direction of its own."""
MOST_ROWS = 16_000
"""With the rest of their last chunk, their features take 100 to 180 MB."""
_DRAWING_ROWS, _TUNING_ROWS = 4000, 500
_UNITS = 512
_WORTH_UNITS = 0.85
"""The leave-one-out error with them over that without."""
_FACTORS = (0.3, 0.6, 1.2, 2.4)
_PENALTIES = np.geomspace(1e-4, 30, 12)
_HINGE_PENALTY = 0.2
"""Of the tuned one. Under a hinge only the rows near a boundary pull against it."""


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
    def by_rows(cls, problem: Problem, seed: int) -> "KernelRidge":
        """Least squares on the classes' indicators, with one unknown for each row."""
        rows = Chunk.join(problem.everything())
        inputs = _inputs(problem, rows)
        _, penalty, kernel = _tuned(problem.table, inputs, rows, _SHORT_PLAN, seed)
        features, targets = kernel.features(inputs, problem.n_jobs), centred_targets(rows)
        matrix = (features @ features.T).astype(np.float64)
        solved, root = solve(matrix, penalty / rows.weights, targets)
        misses = leave_one_out_misses(solved, root, problem.table.cases)
        scale, offsets = platt_scaling((targets - misses).T, rows)
        held_out = scale * held_out_means(targets, solved, root, problem.folds) + offsets
        coefficients = features.T @ (scale * solved)
        coefficients[-1] += offsets
        return cls(problem, kernel, inputs, coefficients, held_out.T)

    @classmethod
    def by_features(cls, problem: Problem, seed: int) -> "KernelRidge":
        """The squared hinge, with one unknown for each feature."""
        rows = Chunk.join(problem.everything().head(max(MOST_ROWS, problem.folds[-1].stop)))
        inputs = _inputs(problem, rows)
        _, penalty, kernel = _tuned(problem.table, inputs, rows, _LONG_PLAN, seed)
        features, penalty = kernel.features(inputs, problem.n_jobs), _HINGE_PENALTY * penalty
        coefficients, held_out = fit_margins(features, rows, problem.folds, penalty, problem.n_jobs)
        scale, offsets = platt_scaling(held_out.T, problem.all_judges())
        coefficients *= scale
        coefficients[-1] += offsets
        return cls(problem, kernel, inputs, coefficients, (scale * held_out + offsets).T)

    def terms(self, share: float) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add this share of the logits."""
        frame, coefficients = self.problem.frame, share * self.coefficients
        slopes, intercept = self.kernel.plane(coefficients)
        curves = self.kernel.unit_curves(coefficients, self.inputs)
        return intercept, plane_terms(frame, slopes) + [frame.term(*c, "detail") for c in curves]


def _inputs(problem: Problem, rows: Chunk) -> Floats:
    return rows.features[: problem.frame.n_mixed].T.copy()


class _Trial(NamedTuple):
    error: float
    penalty: float
    kernel: Kernel


def _tuned(table: DistinctRows, inputs: Floats, rows: Chunk, plan: _Plan, seed: int) -> _Trial:
    """Choose the length, and then whether to add units."""
    some, rng = inputs[table.fair_rows(_DRAWING_ROWS)], np.random.default_rng([seed, len(rows)])
    directions = min(max(len(rows) // plan.rows_per_direction, plan.fewest), plan.most)
    drawn = Kernel.draw(some, directions, plan.waves_along_each, rng)
    first = table.fair_rows(_TUNING_ROWS)
    targets, cases = centred_targets(rows)[first], table.cases_of(first)
    penalties = PenaltyWalk(targets, rows.weights[first], _PENALTIES, np.sum, cases)

    def tried(kernel: Kernel) -> _Trial:
        features = kernel.features(inputs[first], 1)
        return _Trial(*penalties.best(lapack.gram(features).astype(np.float64)), kernel)

    plain = valley_floor(lambda rung: tried(drawn.quickened(_FACTORS[rung])), len(_FACTORS))
    fuller = tried(replace(plain.kernel, units=Units.facing(some, _UNITS)))
    return fuller if fuller.error < _WORTH_UNITS * plain.error else plain
