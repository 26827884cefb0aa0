"""Adam's steps for a layer of bumps along free directions, in single precision.

A unit's bump is ``(1 - z^2)^3`` where its projection z lies within 1 of 0, and 0 elsewhere.
"""

from typing import NamedTuple

import numpy as np

from gvpnet._types import Ints, Singles
from gvpnet.kernels.compiler import summing_kernel

_ZERO, _ONE, _SLOPE = np.float32(0), np.float32(1), np.float32(-6)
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
    loadings: Parameters,
    heights: Parameters,
) -> None:
    """Take a step for each line of ``batches``, on its rows' summed loss plus a ridge penalty.

    The loadings have shape (units, inputs), and the heights (units, outputs).
    """
    (units, width), outputs, size = loadings.values.shape, len(lessons.intercept), batches.shape[1]
    rows, columns = np.empty((size, width), np.float32), np.empty((width, size), np.float32)
    along, bumps = np.empty((units, size), np.float32), np.empty((units, size), np.float32)
    misses = np.empty((outputs, size), np.float32)
    by_loading, by_height = np.empty_like(loadings.values), np.empty_like(heights.values)
    for step in range(len(batches)):
        batch = batches[step]
        for row in range(size):
            for column in range(width):
                rows[row, column] = columns[column, row] = lessons.inputs[batch[row], column]
        np.dot(loadings.values, columns, along)
        fill_bumps(along, bumps)
        np.dot(heights.values.T, bumps, misses)
        _to_misses(lessons, batch, misses)
        np.dot(bumps, misses.T, by_height)
        np.dot(heights.values, misses, bumps)
        slopes, pulls = along.ravel(), bumps.ravel()
        for index in range(len(slopes)):
            slopes[index] *= pulls[index]
        np.dot(along, rows, by_loading)
        _step(loadings, by_loading, rates[step], penalty)
        _step(heights, by_height, rates[step], penalty)


@summing_kernel
def fill_bumps(along: Singles, bumps: Singles) -> None:
    """Fill ``bumps``, and turn the projections ``along`` into the bumps' slopes."""
    places, values = along.ravel(), bumps.ravel()
    for index in range(len(places)):
        inner = max(_ONE - places[index] * places[index], _ZERO)
        values[index] = inner * inner * inner
        places[index] *= _SLOPE * inner * inner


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
