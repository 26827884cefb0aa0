"""Sums of residuals along projections, for quick one-dimensional fits."""

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel

FRACTION_BITS = 7
"""A 16-bit place is a knot's number, followed by this many bits of the way to the next."""
_FRACTION = np.uint32((1 << FRACTION_BITS) - 1)
_UNIT = np.float32(0.5**FRACTION_BITS)
_Singles = NDArray[np.float32]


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


@summing_kernel
def deal_to_knots(places: NDArray[np.uint16], values: _Singles, sums: _Singles) -> None:
    """Share each row's value between its two knots on each line. ``places`` is (lines, rows)."""
    for line in range(len(places)):
        along, table = places[line], sums[line]
        for row in range(len(values)):
            knot = np.uint64(along[row] >> FRACTION_BITS)
            right = np.float32(along[row] & _FRACTION) * _UNIT * values[row]
            table[knot] += values[row] - right
            table[knot + np.uint64(1)] += right


@summing_kernel
def read_from_knots(places: NDArray[np.uint16], curves: _Singles, sums: _Singles) -> None:
    """Add every line's curve to ``sums``: the transpose of ``deal_to_knots``."""
    for line in range(len(places)):
        along, table = places[line], curves[line]
        for row in range(len(sums)):
            knot = np.uint64(along[row] >> FRACTION_BITS)
            rise = table[knot + np.uint64(1)] - table[knot]
            sums[row] += table[knot] + np.float32(along[row] & _FRACTION) * _UNIT * rise
