"""Fits the waves to the exact process, where fitting them to the rows loses accuracy.

Between few rows, waves stray from the process that they approximate. Its mean at many made-up
points holds them to it.
"""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Covariance, leave_one_out_errors, solve
from gvpnet.fitting.kriging.levels import LevelWaves, add_grams
from gvpnet.fitting.kriging.likelihood import Block
from gvpnet.fitting.kriging.spectrum import Spectrum

_MOST_ROWS = 600
_POINTS, _CHECKS = 1200, 300
_WORTHWHILE = 0.9
"""The exact process's error over the waves', above which the time is not spent."""
_MOST_STRAY = 0.6
"""Of the exact process's error, which the held-out record will then stand for."""


@dataclass(frozen=True)
class Mean:
    """A process's mean: what ``solve`` returned for the rows, and each scale's coefficients."""

    solved: Floats
    root: Floats
    coefficients: list[Floats]
    noise: float


def distilled(
    direct: Mean,
    covariance: Covariance,
    spectrum: Spectrum,
    levels: list[LevelWaves],
    rows: Block,
    rng: np.random.Generator,
) -> Mean:
    """The exact process, as the waves follow it; or ``direct`` if that is about as good."""
    inputs = rows.inputs
    if len(inputs) > _MOST_ROWS:
        return direct
    matrix = covariance.matrix(inputs, rows.ranks, spectrum.n_jobs)
    add_grams(matrix, levels)
    noise = covariance.noise + sum(own.left_out for own in levels)
    solved, root = solve(matrix, noise / rows.weights, rows.targets)
    errors = leave_one_out_errors((solved, root))
    rival = leave_one_out_errors((direct.solved, direct.root))
    if _ratio(errors, rival) > _WORTHWHILE:
        return direct
    points = np.vstack([inputs, made_up_rows(inputs, _POINTS - len(inputs) + _CHECKS, rng)])
    answers, checked = np.split(covariance.smooth_mean(points, inputs, solved), [_POINTS])
    lessons, checks = np.split(points, [_POINTS])
    coefficients = taught(spectrum, lessons, answers)
    learned = spectrum.values(checks, coefficients)
    strays = np.sqrt(np.mean((learned - checked) ** 2, axis=0))
    if _ratio(strays, errors) > _MOST_STRAY or _ratio(np.hypot(errors, strays), rival) > 1:
        return direct
    return Mean(solved, root, coefficients, noise)


def made_up_rows(inputs: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws from each input's own distribution."""
    return np.column_stack([np.quantile(values, rng.random(count)) for values in inputs.T])


def taught(spectrum: Spectrum, points: Floats, answers: Floats) -> list[Floats]:
    """For each scale, the heights of waves that give these answers."""
    spectrum.add_gram(points, matrix := np.zeros((len(points),) * 2))
    forces = solve(matrix, np.full(len(points), spectrum.noise), answers)[0]
    return spectrum.coefficients(points, forces)


def _ratio(errors: Floats, others: Floats) -> float:
    """The mean over the outputs that are not constant."""
    return float(np.mean(errors[others > 0] / others[others > 0]))
