"""The two trees on a line: dyadic intervals, and the chain on a term's knots."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.measures.checks import as_masses, refuse_listing, whole
from gvpnet.measures.tree import CompleteTree, Function, Nodes, Tree, coefficients_of
from gvpnet.network.arrays import sealed

MOST_HALVINGS = 48  # Beyond this, float64 cannot place a point within its interval.


@dataclass(frozen=True)
class IntervalTree(CompleteTree):
    """[lower, upper], halved ``depth`` times. A point on a cut goes right."""

    lower: float = 0.0
    upper: float = 1.0
    depth: int = 6

    def __post_init__(self) -> None:
        lower, upper = sealed([self.lower, self.upper], "lower and upper").tolist()
        if not 0 < upper - lower < np.inf:
            raise InputError(f"upper must exceed lower by a finite amount: got {lower}, {upper}.")
        object.__setattr__(self, "lower", lower)
        object.__setattr__(self, "upper", upper)
        object.__setattr__(self, "depth", whole(self.depth, "depth", 0, MOST_HALVINGS))

    @classmethod
    def around(cls, *samples: ArrayLike, depth: int = 6) -> "IntervalTree":
        """Return the tree on the range of all these samples together."""
        if not samples:
            raise InputError("There is no range to cover. Give at least one sample.")
        points = np.concatenate([sealed(sample, "A sample") for sample in samples])
        lower, upper = points.min(), points.max()
        margin = 0.0 if lower < upper else max(abs(lower), 1.0) / 2
        return cls(lower - margin, upper + margin, depth)

    @property
    def edges(self) -> Floats:
        """The ends of the leaves, shape (leaves + 1,)."""
        refuse_listing(self.n_leaves, "leaves")
        return self._at(np.arange(self.n_leaves + 1) / self.n_leaves)

    def locate(self, points: ArrayLike, clip: bool = False) -> Nodes:
        """Return each value's leaf. With ``clip``, one outside the tree goes to the nearest."""
        values = sealed(points, "The points")
        inside = np.clip(values, self.lower, self.upper)
        if not clip and np.any(inside != values):
            raise InputError(
                f"The point {values[inside != values][0]} lies outside the tree's {self.lower} to "
                f"{self.upper}. Widen the tree, or pass clip=True to count it in an end leaf."
            )
        count = self.n_leaves
        leaves = ((inside - self.lower) / (self.upper - self.lower) * count).astype(np.int64)
        leaves -= inside < self._at(leaves / count)  # Rounding may have crossed an edge.
        leaves += inside >= self._at((leaves + 1) / count)
        return np.minimum(leaves, count - 1)

    def _at(self, fractions: Floats) -> Floats:
        return np.where(
            fractions >= 1, self.upper, self.lower + (self.upper - self.lower) * fractions
        )

    def _spans(self, nodes: Nodes) -> Floats:
        return self._at(super()._spans(nodes))

    def _cut_at(self, depth: int) -> "IntervalTree":
        return replace(self, depth=depth)

    def _describe(self, node: int) -> str:
        start, _, stop = self._spans(np.array([node]))[0]
        return interval_words(start, stop)

    def _draw(self, cells: Nodes, random: np.random.Generator) -> Floats:
        start, _, stop = self._spans(cells).T
        return random.uniform(start, stop)

    def _integrals(self, function: Function, breaks: ArrayLike | None) -> Floats:
        return _integrate(function, self.edges, breaks)


class ChainTree(Tree):
    """Lemma 5's tree: m knots cut the line into m + 1 sets, and level i parts one from the rest.

    A point on a knot goes right. The end sets are unbounded; integrals, samples and pictures stop
    at ``lower`` and ``upper``, by default one mean gap beyond the end knots. Only the m + 1 nodes
    of the rightmost path are listed, since the others say no more than which sets are empty.
    """

    def __init__(
        self, knots: ArrayLike, lower: float | None = None, upper: float | None = None
    ) -> None:
        cuts = sealed(knots, "The knots")
        if np.any(cuts[1:] <= cuts[:-1]):
            raise InputError("The knots must strictly increase. Pass np.unique(knots).")
        gap = np.ptp(cuts) / (len(cuts) - 1) if len(cuts) > 1 else max(abs(cuts[0]), 1.0)
        start = cuts[0] - gap if lower is None else lower
        stop = cuts[-1] + gap if upper is None else upper
        self.edges = sealed(np.hstack([start, cuts, stop]), "lower and upper")
        if self.edges[0] > cuts[0] or self.edges[-1] < cuts[-1]:
            raise InputError(f"lower and upper must enclose the knots, {cuts[0]} to {cuts[-1]}.")
        self.depth = len(cuts) + 1

    @property
    def n_leaves(self) -> int:
        """The number of sets: one more than the knots."""
        return self.depth

    def locate(self, points: ArrayLike, clip: bool = False) -> Nodes:
        """Return each value's set."""
        return np.searchsorted(self.edges[1:-1], sealed(points, "The points"), side="right")

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, ChainTree) and np.array_equal(self.edges, other.edges)

    def __hash__(self) -> int:
        return hash((self.depth, self.edges[0], self.edges[-1]))

    def __repr__(self) -> str:
        return f"<ChainTree: {self.depth - 1:,} knots, {interval_words(*self.edges[[1, -2]])}>"

    def _integrals(self, function: Function, breaks: ArrayLike | None) -> Floats:
        return _integrate(function, self.edges, breaks)

    def _draw(self, cells: Nodes, random: np.random.Generator) -> Floats:
        return random.uniform(self.edges[cells], self.edges[cells + 1])

    def _sides(self, node: int) -> tuple[str, str]:
        start, cut = self.edges[node - 1 : node + 1]
        if node == self.depth:
            return f"{start:.6g} and above", "nothing"
        left = f"below {cut:.6g}" if node == 1 else interval_words(start, cut)
        return left, f"{cut:.6g} and above"

    def _top(self, depth: int) -> Nodes:
        return np.arange(1, depth + 1)

    def _levels(self, nodes: Nodes) -> Ints:
        return nodes - 1

    def _spans(self, nodes: Nodes) -> Floats:
        return self.edges[np.column_stack([nodes - 1, nodes, np.full(len(nodes), -1)])]

    def _fold(self, leaves: Nodes, masses: Floats) -> tuple[Nodes, Floats]:
        halves = np.zeros((self.depth, 2))
        halves[leaves, 0] = masses
        halves[:-1, 1] = halves[:0:-1, 0].cumsum()[::-1]
        return self._top(self.depth), halves

    def _unfold(self, total: float, nodes: Nodes, shares: Floats) -> Floats:
        masses = np.cumprod(np.append(total, shares[:-1, 1]))
        halves = masses[:, None] * shares
        halves[-1] = halves[-1].sum(), 0.0  # The last right set is empty, so it can take no mass.
        return halves

    def _halves_at(self, total: float, nodes: Nodes, halves: Floats, wanted: Nodes) -> Floats:
        return halves[wanted - 1]

    def _cells(self, total: float, nodes: Nodes, halves: Floats) -> tuple[Nodes, Floats]:
        cells = np.flatnonzero(halves[:, 0])
        return cells, halves[cells, 0]

    def _leaves(self, cells: Nodes, masses: Floats) -> tuple[Nodes, Floats]:
        return cells, masses

    def _coarsen(self, nodes: Nodes, halves: Floats, depth: int) -> tuple[Tree, Nodes, Floats]:
        tree = ChainTree(self.edges[1 : whole(depth, "A chain's depth", 2)], *self.edges[[0, -1]])
        masses = np.append(halves[: depth - 1, 0], halves[depth - 1].sum())
        return tree, *tree._fold(np.arange(depth), masses)

    def _coefficient(self, nodes: Nodes, halves: Floats, path: str) -> float:
        if "L" not in path:
            return float(coefficients_of(halves[[len(path)]])[0])
        return -1.0 if path.count("L") == 1 and halves[path.index("L"), 0] > 0 else 0.0


def interval_words(start: float, stop: float) -> str:
    """Name an interval with enough digits to tell its ends apart."""
    size = max(abs(start), abs(stop))
    digits = 3 + int(np.log10(size / (stop - start)) + 1) if stop > start else 6
    return f"{start:.{digits}g} to {stop:.{digits}g}"


def _integrate(function: Function, edges: Floats, breaks: ArrayLike | None) -> Floats:
    """Apply Gauss-Legendre between neighbouring edges and breaks."""
    kinks = edges[:0] if breaks is None else sealed(breaks, "breaks")
    floor = np.linspace(edges[0], edges[-1], 65)  # So that a shallow tree is as accurate.
    cuts = np.union1d(edges, np.clip(np.append(kinks, floor), edges[0], edges[-1]))
    places, weights = np.polynomial.legendre.leggauss(5)
    radii = np.diff(cuts) / 2
    points = (cuts[:-1, None] + radii[:, None] * (1 + places)).ravel()
    values = as_masses(function(points), "The function's values", len(points))
    leaves = np.searchsorted(edges[1:-1], cuts[:-1], side="right")
    return np.bincount(leaves, values.reshape(-1, 5) @ weights * radii, len(edges) - 1).astype(
        float
    )
