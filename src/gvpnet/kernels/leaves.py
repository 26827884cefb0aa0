"""Counting values between sorted edges."""

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import frozen, kernel

_BLOCK = 64


def count_leaves(edges: Floats, values: Floats) -> Ints:
    """Count the values in each leaf, which includes its lower edge, and last the NaNs."""
    padded = np.full(1 << len(edges).bit_length(), np.nan)  # No value is at or above a NaN.
    padded[: len(edges)] = edges
    counts = np.zeros(len(edges) + 2, dtype=np.int64)
    _count(padded, frozen(values), counts, np.empty(_BLOCK, dtype=np.uint64))
    return counts


@kernel
def _count(padded: Floats, values: Floats, counts: Ints, places: NDArray[np.uint64]) -> None:
    """Search a block of values in step and without branches, so that the loads overlap.

    Each step appends a bit to a place. Adding the step or not would be compiled as a branch.
    """
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        places[:] = 0
        step = len(padded) // 2
        while step:
            stride, offset = np.uint64(2 * step), np.uint64(step - 1)
            for lane in range(len(block)):
                place = places[lane]
                above = padded[place * stride + offset] <= block[lane]
                places[lane] = place + place + np.uint64(above)
            step //= 2
        for lane in range(len(block)):
            if np.isnan(block[lane]):
                counts[-1] += 1
            else:
                counts[places[lane]] += 1
