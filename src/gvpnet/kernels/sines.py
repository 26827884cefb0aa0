"""The Jacobian of curves that are short sine series.

Mode 0 of a curve is the line ``u - 1/2`` and mode m is ``sin(pi m u)``. The data lie in
``[MARGIN, 1 - MARGIN]``: the margins free the curve from the sines' end conditions, and outside
that interval every mode continues along its tangent. Past ``TANGENT_REACH`` it turns parallel to
its chord: end slopes are poorly known, and an outlier would multiply their errors. Rows run along
the last axis of every array, so that each inner loop vectorises.
"""

import math

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.kernels.compiler import summing_kernel

MARGIN = 0.15
MAX_MODES = 40
TANGENT_REACH = (1 - 2 * MARGIN) / 8

_BLOCK = 256
_ENDS = np.sin(np.pi * np.outer([MARGIN, 1 - MARGIN], np.arange(MAX_MODES)))
_CHORDS = (_ENDS[1] - _ENDS[0]) / (1 - 2 * MARGIN)
_COSINE_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))


@summing_kernel
def _first_mode(positions: Floats, sine: Floats, cosine: Floats, excess: Floats) -> None:
    """Fill sin(pi u) and cos(pi u) at the clamped positions, and how far each was clamped."""
    for i in range(len(positions)):
        clamped = min(max(positions[i], MARGIN), 1.0 - MARGIN)
        angle = math.pi * (clamped - 0.5)
        square = angle * angle
        even = odd = 0.0
        for k in range(len(_SINE_SERIES)):  # Unlike the C library's sine, this vectorises.
            even = even * square + _COSINE_SERIES[k]
            odd = odd * square + _SINE_SERIES[k]
        sine[i] = even
        cosine[i] = -odd * angle
        excess[i] = positions[i] - clamped


@summing_kernel
def fill_modes(positions: Floats, sizes: Ints, row_scales: Floats, modes: Floats) -> None:
    """Fill ``modes``, of shape (all terms' modes, rows), with each mode times the row's scale."""
    scratch = np.empty((6, _BLOCK))
    sine1, cosine1, excess = scratch[0], scratch[1], scratch[2]
    sine, cosine, far = scratch[3], scratch[4], scratch[5]
    first = 0
    for term in range(positions.shape[0]):
        for start in range(0, positions.shape[1], _BLOCK):
            block = positions[term, start : start + _BLOCK]
            scale = row_scales[start : start + _BLOCK]
            _first_mode(block, sine1, cosine1, excess)
            out = modes[first, start : start + _BLOCK]
            for i in range(len(block)):
                out[i] = scale[i] * (block[i] - 0.5)
                sine[i] = scale[i] * sine1[i]
                cosine[i] = scale[i] * cosine1[i]
                near = min(max(excess[i], -TANGENT_REACH), TANGENT_REACH)
                far[i], excess[i] = scale[i] * (excess[i] - near), near
            for mode in range(1, sizes[term]):
                out = modes[first + mode, start : start + _BLOCK]
                frequency = math.pi * mode
                chord = _CHORDS[mode]
                for i in range(len(block)):
                    s, c = sine[i], cosine[i]
                    out[i] = s + frequency * excess[i] * c + chord * far[i]
                    sine[i] = s * cosine1[i] + c * sine1[i]
                    cosine[i] = c * cosine1[i] - s * sine1[i]
        first += sizes[term]


@summing_kernel
def fill_loadings(
    slopes: Floats, stretch: Floats, row_scales: Floats, features: Floats, free: Bools, out: Floats
) -> None:
    """Fill a row of ``out`` for each free loading: its feature times its curve's slope, scaled."""
    scaled, index = np.empty(len(row_scales)), 0
    for term in range(len(free)):
        slope, per_unit = slopes[term], stretch[term]
        for i in range(len(scaled)):
            scaled[i] = slope[i] * per_unit * row_scales[i]
        for feature in range(len(features)):
            if free[term, feature]:
                values, row = features[feature], out[index]
                for i in range(len(row)):
                    row[i] = scaled[i] * values[i]
                index += 1
