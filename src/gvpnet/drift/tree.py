"""The sets of leaves that are tested, and each one's share of a view's false-alarm budget."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats, Ints

INTERVALS, ENDS, LOCATION, SPREAD = 0.35, 0.15, 0.35, 0.15


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes, level by level without the root. A node holds the leaves ``start:stop``."""

    starts: Ints
    stops: Ints
    depths: Ints
    shares: Floats


def median_tree(counts: Ints) -> Tree:
    """Halve each node's mass until single leaves remain."""
    leaves = len(counts)
    mass = np.append(0.0, np.cumsum(counts + 1e-3))  # So that runs of empty leaves halve too.
    levels: list[tuple[Ints, Ints, Ints]] = []
    starts, stops = np.array([0]), np.array([leaves])
    while (wide := stops - starts > 1).any():
        starts, stops = starts[wide], stops[wide]
        half = (mass[starts] + mass[stops]) / 2
        middles = np.searchsorted(mass, half)
        middles -= half - mass[middles - 1] < mass[middles] - half
        middles = np.clip(middles, starts + 1, stops - 1)
        starts, stops = np.c_[starts, middles].ravel(), np.c_[middles, stops].ravel()
        levels.append((starts, stops, np.full(len(starts), len(levels) + 1)))
    if not levels:
        return flat_tree(1)
    starts, stops, depths = map(np.concatenate, zip(*levels, strict=True))
    by_level = 1 / np.minimum(2.0**depths, leaves)
    at_end = (starts == 0) | (stops == leaves)
    shares = INTERVALS * by_level / by_level.sum() + ENDS * at_end / at_end.sum()
    return Tree(starts, stops, depths, shares)


def flat_tree(leaves: int) -> Tree:
    """One node for each unordered leaf. The last, for new values, gets an extra third."""
    shares = np.full(leaves, 2 / 3 / leaves)
    shares[-1] += 1 / 3
    return Tree(np.arange(leaves), np.arange(leaves) + 1, np.ones(leaves, np.int64), shares)
