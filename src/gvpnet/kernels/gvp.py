"""The loop behind the exact average of a curve over subsets of its knots."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import frozen, kernel

_BLOCK = 1024


def average_chords(knots: Floats, values: Floats, chances: Floats) -> Floats:
    """At each knot, add up the chords that pass over it, for one output.

    A chord joins two knots, and has weight ``chances[d]`` if d knots lie between them.
    """
    knots, values, chances = frozen(knots), frozen(values), frozen(chances)
    sums = np.zeros(len(knots))
    for start in range(0, len(knots), _BLOCK):  # In Python, so that Ctrl-C is heard.
        _add_chords(knots[start:], values[start:], chances, sums[start:])
    return sums


@kernel
def _add_chords(knots: Floats, values: Floats, chances: Floats, sums: Floats) -> None:
    """Add the chords that start at the first block of knots.

    Going from the longest to the shortest, ``level`` and ``slope`` hold the sum of all chords
    from a knot that are long enough to pass over the knot ``skipped`` places on.
    """
    level, slope = np.zeros(_BLOCK), np.zeros(_BLOCK)
    for skipped in range(min(len(chances), len(knots) - 1) - 1, 0, -1):
        chance = chances[skipped]
        end_knots, end_values = knots[skipped + 1 :], values[skipped + 1 :]
        over, out = knots[skipped:], sums[skipped:]
        for a in range(min(_BLOCK, len(end_knots))):
            level[a] += chance * values[a]
            slope[a] += chance * (end_values[a] - values[a]) / (end_knots[a] - knots[a])
            out[a] += level[a] + slope[a] * (over[a] - knots[a])
