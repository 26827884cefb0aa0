"""Fits the process as waves along a few hundred directions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import (
    Covariance,
    held_out_means,
    leave_one_out_misses,
    solve,
)
from gvpnet.fitting.kriging.distilling import Mean, distilled
from gvpnet.fitting.kriging.levels import LevelMean, LevelWaves, add_grams
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Process, ScaleCurves
from gvpnet.fitting.kriging.spectrum import Spectrum
from gvpnet.fitting.kriging.tuning import Tuning
from gvpnet.fitting.kriging.waves import Waves

MOST_ROWS = 2500

_USUAL_GAIN = 0.95
"""From the rows that a fold's fit lacks. Every parallel network's intervals allow for this much."""
_CAUTION = 0.75
"""A power that tempers the measured gain, as too narrow an interval is the worse fault."""


def fit_waves(part: Part, tuning: Tuning, seed: int) -> Process:
    covariance, rows, rng = tuning.covariance, part.rows, np.random.default_rng([seed, len(part)])
    spectrum = Spectrum.draw(covariance, rows.inputs, rng, part.problem.n_jobs)
    levels = [LevelWaves.draw(part, covariance, number, rng) for number in range(len(rows.codes))]
    direct = _through_rows(covariance, spectrum, levels, part)
    mean = distilled(direct, covariance, spectrum, levels, rows, rng)
    held_out = held_out_means(rows.targets, mean.solved, mean.root, part.folds)
    scales = scale_curves(part, spectrum, mean.coefficients)
    errors = part.errors(mean.solved, mean.root)
    of_levels = [LevelMean(own, mean.solved, mean.noise) for own in levels]
    process = Process.of(part, tuning, scales, mean.solved, held_out, errors, of_levels)
    gain = _gain_from_all_rows(part, mean, held_out)
    return replace(process, error_ratio=process.error_ratio * gain)


def scale_curves(part: Part, spectrum: Spectrum, coefficients: list[Floats]) -> list[ScaleCurves]:
    return [
        partial(_curves, waves, own, part.reach(waves.directions))
        for waves, own in zip(spectrum.scales, coefficients, strict=True)
    ]


def _gain_from_all_rows(part: Part, mean: Mean, held_out: Floats) -> Floats | float:
    """Without noise, lacking a fold can double the error. Lacking one row shows by how much."""
    table = part.problem.table
    if not len(part) == len(table) == len(table.group_starts):  # A replicate would keep its twin.
        return 1.0
    misses = leave_one_out_misses(mean.solved, mean.root), part.rows.targets - held_out
    # Not their squares, which a few rows at the edges would decide.
    by_rows, by_folds = np.average(np.abs(misses), axis=1, weights=part.rows.weights)
    return np.minimum(by_rows / (_USUAL_GAIN * by_folds + 1e-300), 1.0) ** _CAUTION


def _curves(
    waves: Waves, coefficients: Floats, reaches: Floats, shares: Floats, tolerance: Floats
) -> Iterator[tuple[Floats, Floats, Floats]]:
    return waves.unit_curves(coefficients * shares, reaches, tolerance)


def _through_rows(
    covariance: Covariance, spectrum: Spectrum, levels: list[LevelWaves], part: Part
) -> Mean:
    """The mean of the process that the waves themselves make."""
    rows = part.rows
    matrix = covariance.rough_part(rows.ranks, rows.ranks)
    spectrum.add_gram(rows.inputs, matrix)
    add_grams(matrix, levels)
    noise = spectrum.noise + sum(own.left_out for own in levels)
    solved, root, noise = _solve_with_best_noise(matrix, noise, part)
    return Mean(solved, root, spectrum.coefficients(rows.inputs, solved), noise)


def _solve_with_best_noise(
    matrix: Floats, noise: float, part: Part
) -> tuple[Floats, Floats, float]:
    """The waves only approximate the covariance, which can act like more noise."""
    noises = noise / part.rows.weights
    best = solve(matrix, noises, part.rows.targets)
    for _ in range(3):
        misses, left = part.errors(*best), (best[0] * noises[:, None])[: part.typical]
        # Noise that makes up most of the error is already large enough.
        if (np.sqrt(np.mean(left**2, axis=0)) >= misses / 2).all():
            break
        noises = noises * (factor := 100 if noises.mean() < 1e-7 else 6)
        trial = solve(matrix, noises, part.rows.targets)
        if part.errors(*trial).sum() >= misses.sum():
            break
        best, noise = trial, noise * factor
    return *best, noise
