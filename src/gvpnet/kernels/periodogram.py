"""The power of scattered rows' residuals at a few frequencies, in single precision."""

import math

import numpy as np

from gvpnet._types import Singles
from gvpnet.kernels.compiler import summing_kernel

_AT_ONCE = 32
_SERIES = [(-1) ** (k // 2) * math.pi**k / math.factorial(k) for k in range(7, -1, -1)]
_SINE, _COSINE = tuple(map(np.float32, _SERIES[::2])), tuple(map(np.float32, _SERIES[1::2]))
"""Of half an angle that is given in turns. They are good to 0.001."""
_PER_RADIAN = np.float32(0.5 / math.pi)


@summing_kernel
def fill_powers(
    frequencies: Singles, features: Singles, pulls: Singles, powers: Singles, slopes: Singles
) -> None:
    """Fill each frequency's power, summed over the lines of ``pulls``, and half its gradient.

    A line's power is the squared modulus of the sum of ``pull * exp(i frequency @ row)``.
    """
    count = features.shape[1]
    buffer = np.empty((_AT_ONCE, count), np.float32)
    cosines, sines = np.empty(count, np.float32), np.empty(count, np.float32)
    for first in range(0, len(frequencies), _AT_ONCE):
        some = frequencies[first : first + _AT_ONCE]
        lines = buffer[: len(some)]
        np.dot(some, features, lines)
        for index in range(len(lines)):
            line, power = lines[index], np.float32(0)
            _fill_waves(line, cosines, sines)
            line[:] = 0
            for output in range(len(pulls)):
                pull, real, imaginary = pulls[output], np.float32(0), np.float32(0)
                for row in range(count):
                    real += pull[row] * cosines[row]
                    imaginary += pull[row] * sines[row]
                power += real * real + imaginary * imaginary
                for row in range(count):
                    line[row] += pull[row] * (imaginary * cosines[row] - real * sines[row])
            powers[first + index] = power
        np.dot(lines, features.T, slopes[first : first + _AT_ONCE])


@summing_kernel
def _fill_waves(angles: Singles, cosines: Singles, sines: Singles) -> None:
    for row in range(len(angles)):  # Unlike the C library's sine, this vectorises.
        turns = angles[row] * _PER_RADIAN
        turns -= np.rint(turns)
        square = turns * turns
        even = odd = np.float32(0)
        for k in range(len(_SINE)):
            even, odd = even * square + _COSINE[k], odd * square + _SINE[k]
        odd *= turns
        cosines[row], sines[row] = (even - odd) * (even + odd), (even + even) * odd
