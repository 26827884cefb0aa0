"""A measure on a binary tree, and the product formula (eqs 59 to 61)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.measures.checks import as_masses, refuse_listing, whole
from gvpnet.measures.difference import Difference
from gvpnet.measures.lines import ChainTree, IntervalTree
from gvpnet.measures.tree import Function, Nodes, Tree, coefficients_of, shares_of
from gvpnet.network.arrays import sealed

_MOST_NOISE = np.sqrt(2 * np.log(2))


@dataclass(frozen=True, eq=False, repr=False)
class DyadicMeasure:
    """A total mass, and at each node of a tree a coefficient a = (left - right) / (left + right).

    A node of mass μ gives μ(1 + a)/2 to its left child and μ(1 - a)/2 to its right. Build one with
    a ``from_`` method. It takes memory in proportion to its occupied nodes.
    """

    tree: Tree
    total: float
    _nodes: Nodes
    _halves: Floats

    @classmethod
    def from_masses(cls, masses: ArrayLike, tree: Tree | None = None) -> "DyadicMeasure":
        """Take each leaf's mass, left to right. The default tree is the intervals of [0, 1]."""
        values = as_masses(masses, "The masses", None if tree is None else _tree(tree).n_leaves)
        tree = _unit_tree(len(values), "masses") if tree is None else tree
        return cls._from_leaves(tree, np.arange(len(values)), values)

    @classmethod
    def from_samples(
        cls,
        points: ArrayLike,
        tree: Tree | None = None,
        *,
        weights: ArrayLike | None = None,
        clip: bool = False,
    ) -> "DyadicMeasure":
        """Count points, or add up their ``weights``. The default tree is on their own range.

        A point outside an ``IntervalTree`` is refused, or with ``clip`` counted in an end leaf.
        """
        tree = IntervalTree.around(points) if tree is None else _tree(tree)
        leaves, places = np.unique(tree.locate(points, clip), return_inverse=True)
        each = None if weights is None else as_masses(weights, "The weights", len(places))
        return cls._from_leaves(tree, leaves, np.bincount(places, each).astype(np.float64))

    @classmethod
    def from_function(
        cls, function: Function, tree: Tree, *, breaks: ArrayLike | None = None
    ) -> "DyadicMeasure":
        """Integrate a non-negative function, which takes an array of points, over each leaf.

        On a line this is exact for a polynomial of degree 9 or less between the ``breaks``. On the
        sphere it is sampled, and the whole area counts as 1.
        """
        if breaks is not None and not isinstance(tree, IntervalTree | ChainTree):
            raise InputError("breaks are points on a line, and this tree is not on one. Drop them.")
        return cls.from_masses(_tree(tree)._integrals(function, breaks), tree)

    @classmethod
    def from_coefficients(
        cls, coefficients: ArrayLike, total: float = 1.0, tree: Tree | None = None
    ) -> "DyadicMeasure":
        """Apply the product formula to coefficients listed root first, level by level."""
        values = np.zeros(0) if np.size(coefficients) == 0 else sealed(coefficients, "Coefficients")
        mass = float(as_masses([total], "The total")[0])
        tree = _unit_tree(len(values) + 1, "coefficients plus one") if tree is None else _tree(tree)
        nodes = tree._top(tree.depth)
        if len(values) != len(nodes) or np.any(np.abs(values) > 1):
            raise InputError(f"This tree needs {len(nodes):,} coefficients, each from -1 to 1.")
        shares = np.column_stack([1 + values, 1 - values]) / 2
        return cls(tree, mass, nodes, tree._unfold(mass, nodes, shares))

    @classmethod
    def average(
        cls, measures: Iterable["DyadicMeasure"], weights: ArrayLike | None = None
    ) -> "DyadicMeasure":
        """Return the measure with the mean total and the mean coefficients.

        An empty node has coefficient 0, so the result can have mass where no measure has any.
        """
        parts = list(measures)
        nodes, each = _union(parts), _proportions(weights, len(parts))
        shares = np.zeros((len(nodes), 2))
        for weight, part in zip(each, parts, strict=True):
            shares += weight * shares_of(part._at(nodes))
        tree, total = parts[0].tree, float(each @ [part.total for part in parts])
        return cls(tree, total, nodes, tree._unfold(total, nodes, shares))

    @classmethod
    def mixture(
        cls, measures: Iterable["DyadicMeasure"], weights: ArrayLike | None = None
    ) -> "DyadicMeasure":
        """Return the measure that gives each set its mean mass."""
        parts = list(measures)
        nodes, each = _union(parts), _proportions(weights, len(parts))
        halves = np.zeros((len(nodes), 2))
        for weight, part in zip(each, parts, strict=True):
            halves += weight * part._at(nodes)
        return cls(parts[0].tree, float(each @ [part.total for part in parts]), nodes, halves)

    @property
    def depth(self) -> int:
        """The number of levels of coefficients."""
        return self.tree.depth

    @property
    def coefficients(self) -> Floats:
        """Every coefficient, root first and level by level; on a chain, the rightmost path's."""
        return coefficients_of(self._at(self.tree._top(self.depth)))

    def coefficient(self, path: str) -> float:
        """Return one coefficient, however deep: "" is the root's, and "LR" is left then right."""
        if not isinstance(path, str) or set(path) - set("LR") or len(path) >= self.depth:
            raise InputError(f"A path is fewer than {self.depth} letters L and R, not {path!r}.")
        return self.tree._coefficient(self._nodes, self._halves, path)

    def masses(self) -> Floats:
        """Return the mass of each leaf, left to right."""
        refuse_listing(self.tree.n_leaves, "leaves")
        leaves, values = self.occupied()
        masses = np.zeros(self.tree.n_leaves)
        masses[leaves] = values
        return masses

    def occupied(self) -> tuple[Nodes, Floats]:
        """Return the numbers of the leaves that have mass, and their masses."""
        if self.total == 0:
            return self._nodes[:0], np.zeros(0)
        return self.tree._leaves(*self._cells())

    def coarsen(self, depth: int) -> "DyadicMeasure":
        """Keep the first ``depth`` levels."""
        kept = whole(depth, "depth", 0, self.depth)
        tree, nodes, halves = self.tree._coarsen(self._nodes, self._halves, kept)
        return DyadicMeasure(tree, self.total, nodes, halves)

    def normalised(self) -> "DyadicMeasure":
        """Return the probability measure with the same coefficients."""
        return replace(self, total=1.0, _halves=self._halves / self._positive_total())

    def on(self, tree: Tree) -> "DyadicMeasure":
        """Move the masses to a tree of the same kind and depth, such as another interval's."""
        if type(tree) is not type(self.tree) or tree.depth != self.depth:
            raise InputError(f"Give a tree of the same kind and depth as {self.tree}, not {tree}.")
        return replace(self, tree=tree)

    def sample(self, size: int, seed: int = 0) -> NDArray[Any]:
        """Draw points, uniform within a leaf: values, rows of flags, or unit vectors."""
        self._positive_total()
        random = np.random.default_rng(whole(seed, "seed"))
        cells, masses = self._cells()
        chosen = random.choice(len(cells), whole(size, "size"), p=masses / masses.sum())
        return self.tree._draw(cells[chosen], random)

    def with_noise(self, sigma: ArrayLike, seed: int = 0) -> "DyadicMeasure":
        """Multiply each node's halves by exp(±sigma Z - sigma²/2), with Z standard normal.

        ``sigma`` is one number or one per level, below √(2 ln 2). Every set keeps its mass in
        expectation only.
        """
        single = np.ndim(sigma) == 0
        scales = as_masses(np.atleast_1d(sigma), "sigma", 1 if single else self.depth)
        if scales.max() >= _MOST_NOISE:
            raise InputError(
                f"sigma must be below {_MOST_NOISE:.4f}, or the mass dies out as the tree deepens."
            )
        tree, random = self.tree, np.random.default_rng(whole(seed, "seed"))
        nodes, halves = tree._fold(*self.occupied())
        spread = np.broadcast_to(scales, self.depth)[tree._levels(nodes), None]
        normal = random.standard_normal((len(nodes), 1)) * [1, -1]
        shares = shares_of(halves) * np.exp(spread * normal - spread**2 / 2)
        noisy = DyadicMeasure(tree, self.total, nodes, tree._unfold(self.total, nodes, shares))
        return self._from_leaves(tree, *noisy.occupied())  # Only the leaves have all their factors.

    def distance(self, other: "DyadicMeasure", decay: float = 0.5) -> float:
        """Return the root of Σ decay^level (a - a')² over the nodes. Totals play no part."""
        nodes = _union([self, other])
        if not 0 < sealed([decay], "decay")[0] <= 1:
            raise InputError(f"decay must be above 0 and at most 1, not {decay!r}.")
        change = coefficients_of(self._at(nodes)) - coefficients_of(other._at(nodes))
        return float(np.sqrt(change**2 @ float(decay) ** self.tree._levels(nodes)))

    def differences(
        self, other: "DyadicMeasure", top: int = 5, by: Literal["mass", "distance"] = "mass"
    ) -> list[Difference]:
        """Return the nodes where the two differ most, largest first.

        They are ranked by the mass that changes sides, which discounts nearly empty nodes, or by
        their terms in ``distance``.
        """
        if by not in ("mass", "distance"):
            raise InputError(f"by must be 'mass' or 'distance', not {by!r}.")
        nodes = _union([self, other])
        ours, theirs = (part._at(nodes) / part._positive_total() for part in (self, other))
        first, second = coefficients_of(ours), coefficients_of(theirs)
        change, levels = np.abs(first - second), self.tree._levels(nodes)
        change[change < 1e-12] = 0.0  # Rounding, between measures that differ only in scale.
        moved = change / 2 * np.minimum(ours.sum(axis=1), theirs.sum(axis=1))
        scores = moved if by == "mass" else change**2 * 0.5**levels
        return [
            Difference(
                int(levels[i]),
                *self.tree._sides(int(nodes[i])),
                coefficients=(float(first[i]), float(second[i])),
                left_shares=(float(ours[i, 0]), float(theirs[i, 0])),
                right_shares=(float(ours[i, 1]), float(theirs[i, 1])),
                moved=float(moved[i]),
            )
            for i in np.argsort(-scores, kind="stable")[: whole(top, "top", 1)]
            if scores[i] > 0
        ]

    def __repr__(self) -> str:
        return f"<DyadicMeasure: total {self.total:g} on {self.tree}>"

    @classmethod
    def _from_leaves(cls, tree: Tree, leaves: Nodes, masses: Floats) -> "DyadicMeasure":
        return cls(tree, float(masses.sum()), *tree._fold(leaves, masses))

    def _at(self, nodes: Nodes) -> Floats:
        return self.tree._halves_at(self.total, self._nodes, self._halves, nodes)

    def _cells(self) -> tuple[Nodes, Floats]:
        return self.tree._cells(self.total, self._nodes, self._halves)

    def _positive_total(self) -> float:
        if self.total == 0:
            raise InputError("This measure has no mass, so it has no shares. Give it some.")
        return self.total


def common_tree(measures: Sequence[DyadicMeasure]) -> Tree:
    """Return the one tree that all the measures lie on."""
    if not measures or not all(isinstance(measure, DyadicMeasure) for measure in measures):
        raise InputError("Give one or more DyadicMeasure objects, and nothing else.")
    tree = measures[0].tree
    for measure in measures:
        if measure.tree != tree:
            raise InputError(
                f"The measures lie on different trees, {tree} and {measure.tree}. "
                "Build them on one tree, or match them with coarsen() and on()."
            )
    return tree


def _union(measures: Sequence[DyadicMeasure]) -> Nodes:
    common_tree(measures)
    nodes = np.sort(np.concatenate([measure._nodes for measure in measures]), kind="stable")
    return nodes[np.diff(nodes, prepend=0) != 0]


def _proportions(weights: ArrayLike | None, count: int) -> Floats:
    each = np.ones(count) if weights is None else as_masses(weights, "The weights", count)
    if not each.any():
        raise InputError("The weights are all zero. Make at least one positive.")
    return each / each.sum()


def _tree(tree: object) -> Tree:
    if not isinstance(tree, Tree):
        raise InputError(f"tree must be a tree, such as IntervalTree(0, 1, depth=6), not {tree!r}.")
    return tree


def _unit_tree(leaves: int, what: str) -> IntervalTree:
    if leaves & (leaves - 1):
        raise InputError(
            f"The number of {what} must be a power of two, not {leaves:,}. "
            "Pad with zeros, or give a ChainTree."
        )
    return IntervalTree(depth=leaves.bit_length() - 1)
