"""Sums of residuals along projections, for quick one-dimensional fits."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel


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
