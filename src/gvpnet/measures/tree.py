"""The shapes of trees, and how mass passes up and down them.

Nodes are numbered from 1 at the root, level by level. A measure is a sorted array of nodes, which
holds each one's ancestors, and their ``halves``: the left and right masses, of shape (nodes, 2).
A node that is not listed splits its mass evenly, so empty and flat regions cost no memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gvpnet._types import Floats, Ints
from gvpnet.measures.checks import refuse_listing

Nodes = NDArray[Any]  # int64, or Python integers in a tree too deep for that.
Function = Callable[[Floats], ArrayLike]


class Tree(ABC):
    """A set that is cut in two again and again. A cell is a part whose mass is not cut further."""

    depth: int

    @property
    @abstractmethod
    def n_leaves(self) -> int:
        """The number of smallest sets."""

    @abstractmethod
    def locate(self, points: ArrayLike, clip: bool = False) -> Nodes:
        """Return the leaf of each point, counting from 0 on the left."""

    @abstractmethod
    def _integrals(self, function: Function, breaks: ArrayLike | None) -> Floats:
        """Integrate over each leaf."""

    @abstractmethod
    def _draw(self, cells: Nodes, random: np.random.Generator) -> NDArray[Any]:
        """Return a uniform point of each cell."""

    @abstractmethod
    def _sides(self, node: int) -> tuple[str, str]:
        """Put a node's left and right sets in words."""

    @abstractmethod
    def _top(self, depth: int) -> Nodes:
        """Return every node of the first ``depth`` levels."""

    @abstractmethod
    def _levels(self, nodes: Nodes) -> Ints:
        """Return each node's distance from the root."""

    @abstractmethod
    def _spans(self, nodes: Nodes) -> Floats:
        """Return where each node starts, is cut and ends along an axis, shape (nodes, 3)."""

    @abstractmethod
    def _fold(self, leaves: Nodes, masses: Floats) -> tuple[Nodes, Floats]:
        """Add sorted, distinct leaves up to the root."""

    @abstractmethod
    def _unfold(self, total: float, nodes: Nodes, shares: Floats) -> Floats:
        """Apply the product formula: return the halves, given each node's two shares."""

    @abstractmethod
    def _halves_at(self, total: float, nodes: Nodes, halves: Floats, wanted: Nodes) -> Floats:
        """Return the halves of other nodes, which are sorted and include their ancestors."""

    @abstractmethod
    def _cells(self, total: float, nodes: Nodes, halves: Floats) -> tuple[Nodes, Floats]:
        """Return the cells that have mass, and their masses."""

    @abstractmethod
    def _leaves(self, cells: Nodes, masses: Floats) -> tuple[Nodes, Floats]:
        """Spread cells over their leaves, and sort those."""

    @abstractmethod
    def _coarsen(self, nodes: Nodes, halves: Floats, depth: int) -> tuple["Tree", Nodes, Floats]:
        """Cut the tree, and a measure on it, at ``depth``."""

    @abstractmethod
    def _coefficient(self, nodes: Nodes, halves: Floats, path: str) -> float:
        """Return the coefficient at the end of a path of L and R."""


class CompleteTree(Tree):
    """A tree with 2^s sets at level s. The children of node i are 2i and 2i + 1."""

    @property
    def n_leaves(self) -> int:
        """The number of smallest sets."""
        return 1 << self.depth

    @abstractmethod
    def _cut_at(self, depth: int) -> "CompleteTree":
        """Return the first levels of this tree."""

    @abstractmethod
    def _describe(self, node: int) -> str:
        """Put a node's set in words."""

    def _sides(self, node: int) -> tuple[str, str]:
        return self._describe(2 * node), self._describe(2 * node + 1)

    def _numbers(self, values: Any) -> Nodes:
        return np.array(values, dtype=np.int64 if self.depth < 62 else object)

    def _firsts(self) -> Nodes:
        return self._numbers([1 << level for level in range(self.depth + 1)])

    def _top(self, depth: int) -> Nodes:
        refuse_listing(1 << depth, "nodes")
        return self._numbers(np.arange(1, 1 << depth))

    def _levels(self, nodes: Nodes) -> Ints:
        return np.searchsorted(self._firsts(), nodes, side="right") - 1

    def _spans(self, nodes: Nodes) -> Floats:
        widths = 0.5 ** self._levels(nodes)[:, None]
        return (nodes.astype(np.float64)[:, None] + [0, 0.5, 1]) * widths - 1

    def _by_level(self, nodes: Nodes) -> list[slice]:
        starts = np.searchsorted(nodes, self._firsts())
        return [slice(starts[level], starts[level + 1]) for level in range(self.depth)]

    def _fold(self, leaves: Nodes, masses: Floats) -> tuple[Nodes, Floats]:
        children, masses = self._numbers(leaves[masses > 0]) + self.n_leaves, masses[masses > 0]
        nodes, halves = [children[:0]], [np.zeros((0, 2))]
        for _ in range(self.depth if len(children) else 0):
            parents = children >> 1
            first = np.concatenate([[True], parents[1:] != parents[:-1]])
            pairs = np.zeros((first.sum(), 2))
            pairs[first.cumsum() - 1, (children & 1).astype(np.intp)] = masses
            children, masses = parents[first], pairs[:, 0] + pairs[:, 1]
            nodes.append(children)
            halves.append(pairs)
        return np.concatenate(nodes[::-1]), np.concatenate(halves[::-1])

    def _unfold(self, total: float, nodes: Nodes, shares: Floats) -> Floats:
        halves = shares * total
        parents, sides = _parents(nodes)
        for level in self._by_level(nodes)[1:]:
            halves[level] = shares[level] * halves[parents[level], sides[level], None]
        return halves

    def _halves_at(self, total: float, nodes: Nodes, halves: Floats, wanted: Nodes) -> Floats:
        found = np.full((len(wanted), 2), total / 2)
        places = np.searchsorted(nodes, wanted)
        listed = np.append(nodes, 0)[places] == wanted
        found[listed] = halves[places[listed]]
        parents, sides = _parents(wanted)
        for level in self._by_level(wanted)[1:]:
            even = level.start + np.flatnonzero(~listed[level])
            found[even] = found[parents[even], sides[even], None] / 2
        return found

    def _cells(self, total: float, nodes: Nodes, halves: Floats) -> tuple[Nodes, Floats]:
        if not len(nodes):
            return self._numbers([1]), np.array([total])
        ends = halves > 0
        parents, sides = _parents(nodes)
        ends[parents[1:], sides[1:]] = False
        return np.column_stack([2 * nodes, 2 * nodes + 1])[ends], halves[ends]

    def _leaves(self, cells: Nodes, masses: Floats) -> tuple[Nodes, Floats]:
        below = self.depth - self._levels(cells)
        refuse_listing(np.exp2(np.minimum(below, 64)).sum(), "leaves")
        starts = (cells << self._numbers(below)) - self.n_leaves
        order = np.argsort(starts)
        sizes = 1 << below[order]
        steps = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        leaves = np.repeat(starts[order], sizes) + self._numbers(steps)
        return leaves, np.repeat(masses[order] / sizes, sizes)

    def _coarsen(self, nodes: Nodes, halves: Floats, depth: int) -> tuple[Tree, Nodes, Floats]:
        tree, kept = self._cut_at(depth), nodes < 1 << depth
        return tree, tree._numbers(nodes[kept]), halves[kept]

    def _coefficient(self, nodes: Nodes, halves: Floats, path: str) -> float:
        node = int("1" + path.replace("L", "0").replace("R", "1"), 2)
        return float(coefficients_of(halves[nodes == node]).sum())


def shares_of(halves: Floats) -> Floats:
    """Return each half over its node's mass; an empty node is even (eq 60)."""
    sums = halves.sum(axis=1, keepdims=True)
    return np.divide(halves, sums, out=np.full(halves.shape, 0.5), where=sums > 0)


def coefficients_of(halves: Floats) -> Floats:
    """Return (left - right) / (left + right), and 0 for an empty node (eqs 59, 60)."""
    left, right = halves.T
    return np.divide(left - right, left + right, out=np.zeros(len(halves)), where=left + right > 0)


def _parents(nodes: Nodes) -> tuple[Ints, Ints]:
    return np.searchsorted(nodes, nodes >> 1), (nodes & 1).astype(np.intp)
