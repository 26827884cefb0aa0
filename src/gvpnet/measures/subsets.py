"""The tree of an ordered collection of subsets: one level for each binary feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Bools, Floats
from gvpnet.errors import InputError
from gvpnet.measures.checks import as_masses, refuse_listing, whole
from gvpnet.measures.tree import CompleteTree, Function, Nodes
from gvpnet.network.arrays import sealed

MOST_SUBSETS = 1000


@dataclass(frozen=True, init=False)
class SubsetTree(CompleteTree):
    """Level i sends the members of subset i left, and the others right.

    Give the subsets' names, or their number. A point is a row of flags, one for each subset.
    """

    names: tuple[str, ...]
    depth: int

    def __init__(self, subsets: int | Sequence[str]) -> None:
        if isinstance(subsets, str):
            raise InputError(f"Give the subsets' names as a list, such as [{subsets!r}].")
        count = len(subsets) if hasattr(subsets, "__len__") else subsets
        depth = whole(count, "The number of subsets", 0, MOST_SUBSETS)
        names = subsets if hasattr(subsets, "__iter__") else [f"S{i + 1}" for i in range(depth)]
        object.__setattr__(self, "names", tuple(map(str, names)))
        object.__setattr__(self, "depth", depth)

    def locate(self, points: ArrayLike, clip: bool = False) -> Nodes:
        """Return the leaf of each row of flags, given with shape (rows, subsets)."""
        flags = sealed(points, "The flags", (2,))
        if flags.shape[1] != self.depth:
            raise InputError(f"The flags must have shape (rows, {self.depth}), not {flags.shape}.")
        if np.any((flags != 0) & (flags != 1)):
            raise InputError("The flags must be 0 or 1. Compare first, as in X > threshold.")
        leaves = self._numbers(np.zeros(len(flags), dtype=np.int64))
        for column in flags.T:
            leaves = 2 * leaves + self._numbers((column == 0).astype(np.int64))
        return leaves

    def _cut_at(self, depth: int) -> "SubsetTree":
        return SubsetTree(self.names[:depth])

    def _describe(self, node: int) -> str:
        turns = zip(self.names, f"{node:b}"[1:], strict=False)
        return " and ".join(name if turn == "0" else f"not {name}" for name, turn in turns)

    def _draw(self, cells: Nodes, random: np.random.Generator) -> Bools:
        flags = random.random((len(cells), self.depth)) < 0.5
        levels = self._levels(cells)
        for column in range(self.depth):
            fixed = levels > column
            flags[fixed, column] = (
                cells[fixed] >> self._numbers(levels[fixed] - column - 1) & 1 == 0
            )
        return flags

    def _integrals(self, function: Function, breaks: ArrayLike | None) -> Floats:
        refuse_listing(self.n_leaves * self.depth, "flags")
        flags = 1.0 - (np.arange(self.n_leaves)[:, None] >> np.arange(self.depth)[::-1] & 1)
        return as_masses(function(flags), "The function's values", self.n_leaves)
