"""Sums of residuals along projections, for quick one-dimensional fits."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel

_REACH = 2.5
"""Histograms run this far to either side of 0, and their end bins hold all beyond."""
_LINES_AT_ONCE = 8


@summing_kernel
def add_histograms(projections: Floats, values: Floats, sums: Floats) -> None:
    """Add ``values`` (sets, rows) at each line's nearest bins in ``sums`` (lines, sets, bins)."""
    last, bins = sums.shape[2] - 1.0, np.empty(values.shape[1], np.uint32)
    scale, middle = last * (0.5 / _REACH), 0.5 * (last + 1)
    for line in range(len(projections)):
        along = projections[line]
        for row in range(len(bins)):
            place = along[row] * scale + middle
            place = place if place > 0.0 else 0.0
            bins[row] = np.uint32(place if place < last else last)
        for first in range(0, len(values) - 1, 2):  # Two at once hide each other's latency.
            one, other = values[first], values[first + 1]
            ones, others = sums[line, first], sums[line, first + 1]
            for row in range(len(bins)):
                ones[bins[row]] += one[row]
                others[bins[row]] += other[row]
        if len(values) % 2:
            one, ones = values[-1], sums[line, -1]
            for row in range(len(bins)):
                ones[bins[row]] += one[row]


@summing_kernel
def add_histograms_along(
    directions: Floats, features: Floats, values: Floats, sums: Floats
) -> None:
    """The same along directions, a few at a time, so that their projections stay in the cache."""
    buffer = np.empty((_LINES_AT_ONCE, features.shape[1]))
    for first in range(0, len(directions), _LINES_AT_ONCE):
        some = directions[first : first + _LINES_AT_ONCE]
        projections = buffer[: len(some)]
        np.dot(some, features, projections)
        add_histograms(projections, values, sums[first:])


@summing_kernel
def add_hat_sums(
    positions: Floats, weights: Floats, residuals: Floats, bands: Floats, moments: Floats
) -> None:
    """Add the normal equations of a piecewise-linear fit along each line.

    ``positions`` (lines, rows) are measured in two or more knots, and clamped; ``residuals`` is
    (outputs, rows). ``bands`` (lines, 2, knots) takes the Gram matrix's diagonal and
    subdiagonal, and ``moments`` (lines, outputs, knots) the right-hand sides.
    """
    last, count, one = bands.shape[2] - 1.0, len(weights), np.uint32(1)
    knots, shares = np.empty(count, np.uint32), np.empty(count)
    for line in range(len(positions)):
        along, diagonal, below = positions[line], bands[line, 0], bands[line, 1]
        for row in range(count):  # Apart from the sums, so that it vectorises.
            position = min(along[row], last) if along[row] > 0.0 else 0.0
            knots[row] = knot = np.uint32(min(position, last - 1))
            shares[row] = position - knot
        for row in range(count):
            knot, share = knots[row], shares[row]
            right = weights[row] * share
            left = weights[row] - right
            diagonal[knot] += left * (1.0 - share)
            diagonal[knot + one] += right * share
            below[knot] += left * share
        for output in range(len(residuals)):
            sums, values = moments[line, output], residuals[output]
            for row in range(count):
                pull = weights[row] * values[row]
                sums[knots[row]] += pull * (1.0 - shares[row])
                sums[knots[row] + one] += pull * shares[row]


@summing_kernel
def add_readings(positions: Floats, curve: Floats, sign: float, sums: Floats) -> None:
    """Add ``sign`` times a curve's values at positions that lie among its knots."""
    last = np.uint64(len(curve) - 2)
    for row in range(len(positions)):
        knot = min(np.uint64(positions[row]), last)
        rise = curve[knot + np.uint64(1)] - curve[knot]
        sums[row] += sign * (curve[knot] + (positions[row] - knot) * rise)
