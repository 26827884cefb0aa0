"""A stable argsort of floats by radix.

NumPy's stable argsort is several times slower, and so is its plain sort on AMD's Zen 4 processors.
"""

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import frozen, kernel

_Words = NDArray[np.uint64]

_DIGITS = 3
_WIDEST_DIGIT = 11
"""In bits. A wider one's buckets would leave the cache."""


def sort_with_order(values: Floats) -> tuple[Ints, Floats]:
    """Return the indices that sort finite values, and the sorted values.

    Each value's leading bits share a word with its index. Sorting the words leaves only values
    with the same leading bits out of order, and those are few and adjacent.
    """
    values = frozen(values)
    index_bits = len(values).bit_length()
    width = min(index_bits + 1, _WIDEST_DIGIT, (64 - index_bits) // _DIGITS)
    words, spare = np.empty(len(values), np.uint64), np.empty(len(values), np.uint64)
    counts = np.zeros((_DIGITS, 1 << width), np.uint64)
    _pack(values.view(np.uint64), np.uint64(index_bits), np.uint64(width), spare, counts)
    _deal(spare, np.uint64(index_bits), np.uint64(width), counts, words)
    words &= np.uint64((1 << index_bits) - 1)
    order = words.view(np.int64)
    ordered = values.take(order, out=spare.view(np.float64), mode="clip")
    if not _insertion_sort(ordered, order):
        rest = np.argsort(ordered, kind="stable")
        return order[rest], ordered[rest]
    return order, ordered


@kernel
def _pack(
    bits: _Words, index_bits: np.uint64, width: np.uint64, words: _Words, counts: _Words
) -> None:
    """Fill the words with the leading bits in which the values differ, and count each digit."""
    one, sign = np.uint64(1), np.uint64(1 << 63)
    least, most = ~np.uint64(0), np.uint64(0)
    for index in range(len(bits)):
        word = bits[index]
        rank = ~word if word > sign else word | sign  # Rises with the value; -0 counts as 0.
        words[index] = rank
        least, most = rank if rank < least else least, rank if rank > most else most
    dropped, mask = np.uint64(0), (one << width) - one
    while (most - least) >> dropped >> (np.uint64(_DIGITS) * width):
        dropped += one
    for index in range(len(bits)):
        key = (words[index] - least) >> dropped
        words[index] = key << index_bits | np.uint64(index)
        for digit in range(_DIGITS):
            counts[digit, key & mask] += one
            key >>= width


@kernel
def _deal(words: _Words, shift: np.uint64, width: np.uint64, counts: _Words, dealt: _Words) -> None:
    """Order the words by each digit in turn, back and forth. An odd number end in ``dealt``."""
    mask = np.uint64(counts.shape[1] - 1)
    for digit in range(_DIGITS):
        places, total = counts[digit], np.uint64(0)
        for bucket in range(len(places)):
            places[bucket], total = total, total + places[bucket]
        for index in range(len(words)):
            own = words[index] >> shift & mask
            dealt[places[own]] = words[index]
            places[own] += np.uint64(1)
        words, dealt, shift = dealt, words, shift + width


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
