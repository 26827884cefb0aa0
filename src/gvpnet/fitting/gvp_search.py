"""Searching the sphere for the direction along which one GVP term predicts best.

The error jumps wherever two rows swap places, and is not convex between the jumps. So the search
takes the best of a few good starts, then keeps the random steps that lower the error.
"""

from collections.abc import Callable

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.gvp_leave_out import hold_out_error, leave_one_out_error
from gvpnet.fitting.gvp_rows import inverse_spreads, take_rows
from gvpnet.fitting.pursuit import leading_direction
from gvpnet.fitting.result import Sample

CRITERIA = ("leave-one-out", "hold-out")

_STEPS_PER_INPUT = 40
_MOST_STEPS = 400
_RANDOM_STARTS = 16
_JITTER = 1e-6


def random_direction(rows: Sample, seed: int) -> Floats:
    """Draw a direction that is uniform in standardised inputs, in the columns' own units."""
    scales = inverse_spreads(rows.inputs)
    return _in_own_units(np.random.default_rng(seed).standard_normal(len(scales)), scales)


def search_direction(rows: Sample, criterion: str, seed: int) -> Floats:
    """Return the best direction found, in the columns' own units.

    ``rows`` are distinct and shuffled. "hold-out" scores the last quarter of them.
    """
    scales = inverse_spreads(rows.inputs)
    varies = scales > 0
    target_scales = inverse_spreads(rows.targets)
    if varies.sum() < 2 or len(rows.inputs) < 3 or not target_scales.any():
        return random_direction(rows, seed)
    inputs = _standardised(rows.inputs[:, varies], scales[varies])
    targets = _standardised(rows.targets, target_scales) / np.sqrt(len(target_scales))
    standard = Sample(inputs, targets, rows.weights / rows.weights.mean())
    training = len(inputs) if criterion == "leave-one-out" else 3 * len(inputs) // 4

    def error(direction: Floats) -> float:
        projections = inputs @ direction
        if training == len(inputs):
            return leave_one_out_error(projections, targets, standard.weights)
        return hold_out_error(projections, targets, standard.weights, training)

    random = np.random.default_rng(seed)
    seen = take_rows(rows, np.arange(training))
    smooth = leading_direction(seen, seed)[varies] / scales[varies]
    starts = _starts(smooth, take_rows(standard, np.arange(training)), random)
    best = np.zeros(len(scales))
    best[varies] = _descend(error, min(starts, key=error), inputs, random)
    if np.sum(inputs @ best[varies] * targets[:, 0] * standard.weights) < 0:
        best = -best
    return _in_own_units(best, scales)


def _standardised(columns: Floats, scales: Floats) -> Floats:
    scaled = (columns - columns[0]) * scales
    return scaled - scaled.mean(axis=0)


def _starts(smooth: Floats, standard: Sample, random: np.random.Generator) -> Floats:
    """The smooth fit's direction, the least-squares ones and random ones, nudged off any tie."""
    roots = np.sqrt(standard.weights)[:, None]
    design = np.column_stack([standard.inputs, np.ones(len(roots))])
    linear = np.linalg.lstsq(design * roots, standard.targets * roots, rcond=1e-9)[0][:-1]
    starts = np.vstack([smooth, linear.T, random.standard_normal((_RANDOM_STARTS, len(smooth)))])
    lengths = np.linalg.norm(starts, axis=1, keepdims=True)
    return starts / np.where(lengths > 0, lengths, 1) + _JITTER * random.normal(size=starts.shape)


def _descend(
    error: Callable[[Floats], float], start: Floats, inputs: Floats, random: np.random.Generator
) -> Floats:
    """Keep the random steps that help.

    Steps are whitened, so that each moves the projections about as far, however strongly
    the inputs correlate. Its size follows the error, which bounds how far off the direction is.
    """
    _, singular, axes = np.linalg.svd(inputs[:2000], full_matrices=False)
    spreads = singular / np.sqrt(len(inputs[:2000]))
    whiten = axes.T * (spreads / (spreads**2 + 1e-4)) / np.sqrt(len(spreads))
    best = start / np.linalg.norm(spreads * (axes @ start))
    least = error(best)
    for _ in range(min(_STEPS_PER_INPUT * len(start), _MOST_STEPS)):
        size = np.sqrt(min(least, 1.0)) * 10 ** random.uniform(-2.0, 0.0)
        step = size * (whiten @ (axes @ random.standard_normal(len(start))))
        for trial in (best + step, best - step):
            trial_error = error(trial)
            if trial_error < least * (1 - 1e-9):
                best, least = trial, trial_error
                break
    return best


def _in_own_units(standard: Floats, scales: Floats) -> Floats:
    varies = scales > 0
    if varies.sum() < 2:  # Only one ordering exists, and a loading of 1 rounds nothing.
        return np.eye(1, len(scales), int(np.argmax(varies)))[0]
    return standard / np.linalg.norm(standard[varies]) * scales
