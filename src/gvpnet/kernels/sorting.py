"""A stable argsort of floats at the speed of NumPy's vectorised plain sort."""

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import frozen, kernel

_Words = NDArray[np.uint64]


def sort_with_order(values: Floats) -> tuple[Ints, Floats]:
    """Return the indices that sort finite values, and the sorted values.

    Each value's leading bits share a word with its index. Sorting the words leaves only values
    with the same leading bits out of order, and those are few and adjacent.
    """
    values = frozen(values)
    index_bits = len(values).bit_length()
    words = np.empty(len(values), dtype=np.uint64)
    _pack(values.view(np.uint64), np.uint64(index_bits), words)
    words.sort()
    words &= np.uint64((1 << index_bits) - 1)
    order = words.view(np.int64)
    ordered = values.take(order)
    if not _insertion_sort(ordered, order):
        rest = np.argsort(ordered, kind="stable")
        return order[rest], ordered[rest]
    return order, ordered


@kernel
def _pack(bits: _Words, index_bits: np.uint64, words: _Words) -> None:
    sign = np.uint64(1 << 63)
    for index in range(len(bits)):
        word = bits[index]
        rank = ~word if word > sign else word | sign  # Rises with the value; -0 counts as 0.
        words[index] = (rank >> index_bits << index_bits) | np.uint64(index)


@kernel
def _insertion_sort(values: Floats, order: Ints) -> bool:
    """Finish a nearly complete sort, or give up once that has taken a few moves per value."""
    moves_left = 8 * len(values)
    for end in range(1, len(values)):
        value = values[end]
        if value < values[end - 1]:
            index, place = order[end], end
            while place > 0 and value < values[place - 1]:
                values[place], order[place] = values[place - 1], order[place - 1]
                place -= 1
            values[place], order[place] = value, index
            moves_left -= end - place
            if moves_left < 0:
                return False
    return True
