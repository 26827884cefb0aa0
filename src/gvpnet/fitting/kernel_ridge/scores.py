"""Fits each class's indicator by least squares, and turns the scores into logits and terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.calibration import platt_scaling
from gvpnet.fitting.kernel_ridge.kernel import Kernel
from gvpnet.fitting.kriging.covariance import held_out_means, leave_one_out_misses, solve
from gvpnet.fitting.plane import plane_terms
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels.team import ahead
from gvpnet.network import Term

_FEWEST_ROWS, _MOST_ROWS = 20, 2500
_FEWEST_INPUTS, _MOST_INPUTS = 9, 2000
"""On fewer inputs it gains nothing, and on more its directions make the model too large."""
_MOST_OUTPUTS = 32
_TUNING_ROWS = 500
_FACTORS = (0.3, 0.6, 1.2, 2.4)
_PENALTIES = np.geomspace(1e-4, 30, 12)
_LEVEL_VARIANCE = 1.0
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
    """Shape (rows, outputs): the logits' multiples of the kernel at each row."""
    intercept: Floats
    held_out: Floats
    """Shape (outputs, rows in folds): logits fitted without each row's fold."""

    @staticmethod
    def suits(problem: Problem) -> bool:
        frame, task = problem.frame, problem.frame.task
        return (
            task.classify
            and not (task.monotone or problem.source or problem.table.dealt)
            and _FEWEST_ROWS <= len(problem.table) <= _MOST_ROWS
            and _FEWEST_INPUTS <= frame.n_mixed <= _MOST_INPUTS
            and frame.form.outputs <= _MOST_OUTPUTS
            and len(problem.folds) > 1
        )

    @classmethod
    def begin(cls, problem: Problem, seed: int) -> Callable[[], "KernelRidge"]:
        """Let an idle thread start the fit, and return what fetches it."""
        return ahead(partial(cls.fit, problem, seed))

    @classmethod
    def fit(cls, problem: Problem, seed: int) -> "KernelRidge":
        rows = Chunk.join(problem.everything())
        inputs = rows.features[: problem.frame.n_mixed].T.copy()
        means = np.average(rows.targets, axis=1, weights=rows.weights)
        targets = rows.targets.T - means
        kernel = Kernel.draw(inputs, np.random.default_rng([seed, len(rows)]))
        some = slice(_TUNING_ROWS)
        kernel, penalty = _tuned(
            kernel, inputs[some], targets[some], rows.weights[some], problem.n_jobs
        )
        matrix = kernel.among(inputs, problem.n_jobs) + _LEVEL_VARIANCE
        solved, root = solve(matrix, penalty / rows.weights, targets)
        one_out = targets - leave_one_out_misses(solved, root)
        scale, offsets = platt_scaling(one_out.T, rows)
        held_out = scale * held_out_means(targets, solved, root, problem.folds) + offsets
        intercept = offsets + scale * _LEVEL_VARIANCE * solved.sum(axis=0)
        return cls(problem, kernel, inputs, scale * solved, intercept, held_out.T)

    def terms(self, share: float) -> tuple[Floats, list[Term]]:
        """An intercept and terms that add this share of the logits."""
        frame, waves = self.problem.frame, self.kernel.waves
        coefficients = share * self.coefficients
        terms = plane_terms(frame, self.kernel.slope_variance * coefficients.T @ self.inputs)
        along = self.inputs @ waves.directions.T
        reaches = np.column_stack([along.min(axis=0), along.max(axis=0)])
        reaches += np.outer(np.ptp(reaches, axis=1), [-_MARGIN, _MARGIN])
        heights = waves.features(self.inputs, np.float32, self.problem.n_jobs).T @ coefficients
        curves = waves.unit_curves(heights, reaches, np.full(len(self.intercept), _TRACING_ERROR))
        terms += [frame.term(*curve, "detail") for curve in curves]
        return share * self.intercept, terms


def _tuned(
    kernel: Kernel, inputs: Floats, targets: Floats, weights: Floats, n_jobs: int | None
) -> tuple[Kernel, float]:
    """The length and penalty with the least leave-one-out error."""
    roots, errors = np.sqrt(weights)[:, None], []
    kernels = [kernel.quickened(factor) for factor in _FACTORS]
    for candidate in kernels:
        matrix = (candidate.among(inputs, n_jobs) + _LEVEL_VARIANCE) * roots * roots.T
        strengths, axes = np.linalg.eigh(matrix)
        inverses = 1 / (strengths.clip(0) + _PENALTIES[:, None])
        solved = axes @ (inverses[:, :, None] * (axes.T @ (roots * targets)))
        misses = solved / (inverses @ axes.T**2)[:, :, None]
        errors.append((misses**2).sum(axis=(1, 2)))
    best, penalty = divmod(int(np.argmin(errors)), len(_PENALTIES))
    return kernels[best], _PENALTIES[penalty]
