"""Sums of residuals along projections, for quick one-dimensional fits."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel


@summing_kernel
def add_hat_sums(
    positions: Floats, weights: Floats, residuals: Floats, bands: Floats, moments: Floats
) -> None:
    """Add the normal equations of a piecewise-linear fit along each line.

    ``positions`` (lines, rows) are measured in knots and clamped to them; ``residuals`` is
    (outputs, rows). ``bands`` (lines, 2, knots) takes the Gram matrix's diagonal and
    subdiagonal, and ``moments`` (lines, outputs, knots) the right-hand sides.
    """
    last = bands.shape[2] - 1
    for line in range(positions.shape[0]):
        for row in range(positions.shape[1]):
            position = min(max(positions[line, row], 0.0), last)
            knot = min(int(position), last - 1)
            share = position - knot
            right = weights[row] * share
            left = weights[row] - right
            bands[line, 0, knot] += left * (1.0 - share)
            bands[line, 0, knot + 1] += right * share
            bands[line, 1, knot] += left * share
            for output in range(residuals.shape[0]):
                moments[line, output, knot] += left * residuals[output, row]
                moments[line, output, knot + 1] += right * residuals[output, row]


@summing_kernel
def add_readings(positions: Floats, curve: Floats, sign: float, sums: Floats) -> None:
    """Add ``sign`` times a curve's values at positions that lie among its knots."""
    last = np.uint64(len(curve) - 2)
    for row in range(len(positions)):
        knot = min(np.uint64(positions[row]), last)
        rise = curve[knot + np.uint64(1)] - curve[knot]
        sums[row] += sign * (curve[knot] + (positions[row] - knot) * rise)
