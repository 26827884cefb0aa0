"""Fits a score for each class, and turns the scores into logits and terms."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.calibration import platt_scaling
from gvpnet.fitting.kernel_ridge.kernel import Kernel
from gvpnet.fitting.kernel_ridge.margins import fit_margins
from gvpnet.fitting.kriging.covariance import held_out_means, leave_one_out_misses, solve
from gvpnet.fitting.plane import plane_terms
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Term

_MOST_ROWS = 18_000
"""With the rest of their last chunk, their features take about 120 MB."""
_TUNING_ROWS = 500
_FACTORS = (0.3, 0.6, 1.2, 2.4)
_PENALTIES = np.geomspace(1e-4, 30, 12)
_HINGE_PENALTY = 0.2
"""Of the tuned one. Under a hinge only the rows near a boundary pull against it."""
_TRACING_ERROR = 0.01
"""In logits."""
_MARGIN = 0.5
"""How far a curve reaches beyond the rows at each end, as a share of their range."""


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
        directions = int(np.clip(len(rows) // 4, 256, 512))
        inputs, kernel, penalty = _tuned(problem, rows, directions, 4, seed)
        features, targets = kernel.features(inputs, problem.n_jobs), _centred(rows)
        matrix = (features @ features.T).astype(np.float64)
        solved, root = solve(matrix, penalty / rows.weights, targets)
        scale, offsets = platt_scaling((targets - leave_one_out_misses(solved, root)).T, rows)
        held_out = scale * held_out_means(targets, solved, root, problem.folds) + offsets
        coefficients = scale * features.T @ solved
        coefficients[-1] += offsets
        return cls(problem, kernel, inputs, coefficients, held_out.T)

    @classmethod
    def by_waves(cls, problem: Problem, seed: int) -> "KernelRidge":
        """For more rows than features. Those go furthest with a direction for each wave."""
        rows = Chunk.join(problem.everything().head(_MOST_ROWS))
        directions = int(np.clip(len(rows) // 8, 512, 768))
        inputs, kernel, penalty = _tuned(problem, rows, directions, 1, seed)
        features, penalty = kernel.features(inputs, problem.n_jobs), _HINGE_PENALTY * penalty
        coefficients, held_out = fit_margins(features, rows, problem.folds, penalty, problem.n_jobs)
        scale, offsets = platt_scaling(held_out.T, problem.all_judges())
        coefficients *= scale
        coefficients[-1] += offsets
        return cls(problem, kernel, inputs, coefficients, (scale * held_out + offsets).T)

    def terms(self, share: float) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add this share of the logits."""
        frame, waves = self.problem.frame, self.kernel.waves
        heights, slopes, intercept = self.kernel.split(share * self.coefficients)
        along = self.inputs @ waves.directions.T
        reaches = np.column_stack([along.min(axis=0), along.max(axis=0)])
        reaches += np.outer(np.ptp(reaches, axis=1), [-_MARGIN, _MARGIN])
        curves = waves.unit_curves(heights, reaches, np.full(len(intercept), _TRACING_ERROR))
        details = [frame.term(*curve, "detail") for curve in curves]
        return intercept, [*plane_terms(frame, slopes.T), *details]


def _centred(rows: Chunk) -> Floats:
    return rows.targets.T - np.average(rows.targets, axis=1, weights=rows.weights)


def _tuned(
    problem: Problem, rows: Chunk, directions: int, waves_along_each: int, seed: int
) -> tuple[Floats, Kernel, float]:
    """The rows' inputs, and the kernel and penalty with the least leave-one-out error on a few."""
    inputs, some = rows.features[: problem.frame.n_mixed].T.copy(), slice(_TUNING_ROWS)
    rng = np.random.default_rng([seed, len(rows)])
    kernel = Kernel.draw(inputs, directions, waves_along_each, rng)
    roots, errors = np.sqrt(rows.weights[some])[:, None], []
    kernels, targets = [kernel.quickened(factor) for factor in _FACTORS], _centred(rows)[some]
    for candidate in kernels:
        features = candidate.features(inputs[some], problem.n_jobs)
        strengths, axes = np.linalg.eigh(features @ features.T * roots * roots.T)
        inverses = 1 / (strengths.clip(0) + _PENALTIES[:, None])
        solved = axes @ (inverses[:, :, None] * (axes.T @ (roots * targets)))
        misses = solved / (inverses @ axes.T**2)[:, :, None]
        errors.append((misses**2).sum(axis=(1, 2)))
    best, penalty = divmod(int(np.argmin(errors)), len(_PENALTIES))
    return inputs, kernels[best], _PENALTIES[penalty]
