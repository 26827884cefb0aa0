"""Adam's steps for a layer of bumps and ramps along free directions, in single precision.

A unit bends only where its projection z lies within 1 of 0. A bump is ``(1 - z^2)^3`` there, and 0
elsewhere. A ramp is ``4 max(z, 0)``, with its corner rounded by a quartic.
"""

from typing import NamedTuple

import numpy as np

from gvpnet._types import Bools, Ints, Singles
from gvpnet.kernels.compiler import summing_kernel

_ZERO, _ONE, _TWO, _THREE, _FOUR, _SLOPE = map(np.float32, (0, 1, 2, 3, 4, -6))
_MEAN_PACE, _SQUARE_PACE = np.float32(0.1), np.float32(0.01)
_LEAST_SQUARE, _LEAST_LOGIT = np.float32(1e-16), np.float32(-20)
"""Both keep clear of subnormal numbers, which are very slow."""


class Lessons(NamedTuple):
    """The rows, along the first axis of each array, and their loss."""

    inputs: Singles
    targets: Singles
    weights: Singles
    """Shape (rows, outputs). Classes share one weight."""
    intercept: Singles
    logistic: bool


class Parameters(NamedTuple):
    values: Singles
    means: Singles
    squares: Singles
    """The running moments of their gradients."""
    pace: float
    """A multiple of the step size."""


@summing_kernel
def descend(
    lessons: Lessons,
    batches: Ints,
    rates: Singles,
    penalty: float,
    ramps: Bools,
    loadings: Parameters,
    heights: Parameters,
) -> None:
    """Take a step for each line of ``batches``, on its rows' summed loss plus a ridge penalty.

    The loadings have shape (units, inputs), and the heights (units, outputs).
    """
    (units, width), outputs, size = loadings.values.shape, len(lessons.intercept), batches.shape[1]
    rows, columns = np.empty((size, width), np.float32), np.empty((width, size), np.float32)
    along, values = np.empty((units, size), np.float32), np.empty((units, size), np.float32)
    misses = np.empty((outputs, size), np.float32)
    by_loading, by_height = np.empty_like(loadings.values), np.empty_like(heights.values)
    for step in range(len(batches)):
        batch = batches[step]
        for row in range(size):
            for column in range(width):
                rows[row, column] = columns[column, row] = lessons.inputs[batch[row], column]
        np.dot(loadings.values, columns, along)
        fill_units(along, ramps, values)
        np.dot(heights.values.T, values, misses)
        _to_misses(lessons, batch, misses)
        np.dot(values, misses.T, by_height)
        np.dot(heights.values, misses, values)
        slopes, pulls = along.ravel(), values.ravel()
        for index in range(len(slopes)):
            slopes[index] *= pulls[index]
        np.dot(along, rows, by_loading)
        _step(loadings, by_loading, rates[step], penalty)
        _step(heights, by_height, rates[step], penalty)


@summing_kernel
def fill_units(along: Singles, ramps: Bools, values: Singles) -> None:
    """Fill ``values``, a line for each unit, and turn the projections ``along`` into slopes."""
    for unit in range(len(along)):
        if ramps[unit]:
            for row in range(along.shape[1]):
                bent = min(max(along[unit, row] + _ONE, _ZERO), _TWO)
                beyond = max(along[unit, row] - _ONE, _ZERO)
                values[unit, row] = bent * bent * bent * (_ONE - bent / _FOUR) + _FOUR * beyond
                along[unit, row] = bent * bent * (_THREE - bent)
        else:
            for row in range(along.shape[1]):
                inner = max(_ONE - along[unit, row] * along[unit, row], _ZERO)
                values[unit, row] = inner * inner * inner
                along[unit, row] *= _SLOPE * inner * inner


@summing_kernel
def _to_misses(lessons: Lessons, batch: Ints, sums: Singles) -> None:
    """Turn the sums into half the slopes of the weighted loss."""
    outputs = len(sums)
    for row in range(len(batch)):
        peak = _ZERO if outputs == 1 else -np.float32(np.inf)
        for output in range(outputs):
            sums[output, row] += lessons.intercept[output]
            peak = max(peak, sums[output, row])
        total = _ONE
        if lessons.logistic:
            total = np.exp(max(-peak, _LEAST_LOGIT)) if outputs == 1 else _ZERO
            for output in range(outputs):
                sums[output, row] = np.exp(max(sums[output, row] - peak, _LEAST_LOGIT))
                total += sums[output, row]
        for output in range(outputs):
            miss = sums[output, row] / total - lessons.targets[batch[row], output]
            sums[output, row] = miss * lessons.weights[batch[row], output]


@summing_kernel
def _step(parameters: Parameters, gradient: Singles, rate: float, penalty: float) -> None:
    values, slopes = parameters.values.ravel(), gradient.ravel()
    means, squares = parameters.means.ravel(), parameters.squares.ravel()
    length, restraint = np.float32(rate * parameters.pace), np.float32(penalty)
    for index in range(len(values)):
        slope = slopes[index] + restraint * values[index]
        means[index] += _MEAN_PACE * (slope - means[index])
        squares[index] += _SQUARE_PACE * (slope * slope + _LEAST_SQUARE - squares[index])
        values[index] -= length * means[index] / np.sqrt(squares[index])
