"""The tree of directions, in spherical coordinates (§5.5.2)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.measures.checks import as_masses, refuse_listing, whole
from gvpnet.measures.lines import MOST_HALVINGS, interval_words
from gvpnet.measures.tree import CompleteTree, Function, Nodes
from gvpnet.network.arrays import sealed


@dataclass(frozen=True)
class SphereTree(CompleteTree):
    """The unit vectors of ``inputs`` entries, with each angle halved in turn, over and over.

    u₁ = cos θ₁, u₂ = sin θ₁ cos θ₂, and so on. The last angle runs to 2π, and the others to π.
    """

    inputs: int
    depth: int = 6

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", whole(self.inputs, "A sphere's number of inputs", 2))
        object.__setattr__(self, "depth", whole(self.depth, "depth", 0, MOST_HALVINGS))

    def locate(self, points: ArrayLike, clip: bool = False) -> Nodes:
        """Return the leaf of each direction, of any length, given with shape (rows, inputs)."""
        vectors = sealed(points, "The directions", (2,))
        if vectors.shape[1] != self.inputs or not vectors.any(axis=1).all():
            raise InputError(f"The directions must be non-zero, with shape (rows, {self.inputs}).")
        tails = np.hypot.accumulate(np.abs(vectors[:, ::-1]), axis=1)[:, ::-1]
        rest = np.arctan2(tails[:, 1:], vectors[:, :-1]) / np.pi
        rest[:, -1] = np.arctan2(vectors[:, -1], vectors[:, -2]) / (2 * np.pi) % 1
        leaves = np.zeros(len(vectors), dtype=np.int64)
        for level in range(self.depth):
            angle = level % (self.inputs - 1)
            right = rest[:, angle] >= 0.5
            rest[:, angle] = 2 * rest[:, angle] - right
            leaves = 2 * leaves + right
        return leaves

    def areas(self) -> Floats:
        """Return each leaf's share of the sphere. With three or more inputs they differ."""
        refuse_listing(self.n_leaves * self.inputs, "angles")
        start, stop = map(self._area_below, self._boxes(self.n_leaves + np.arange(self.n_leaves)))
        return np.prod(stop - start, axis=1)

    def means(self, function: Function, samples: int = 64, seed: int = 0) -> Floats:
        """Average a function of (directions, inputs) over each leaf, on a Latin hypercube."""
        count = whole(samples, "samples", 1)
        refuse_listing(self.n_leaves * count * self.inputs, "entries (leaves, samples and inputs)")
        strata = np.tile((np.arange(count)[:, None] + 0.5) / count, self.inputs - 1)
        design = np.random.default_rng(whole(seed, "seed")).permuted(strata, axis=0)
        cells = np.repeat(self.n_leaves + np.arange(self.n_leaves), count)
        directions = self._inside(cells, np.tile(design, (self.n_leaves, 1)))
        values = as_masses(function(directions), "The function's values", len(cells))
        return values.reshape(-1, count).mean(axis=1)

    def _boxes(self, cells: Nodes) -> tuple[Floats, Floats]:
        """Return each cell's least and greatest angles, as fractions of their ranges."""
        start = np.zeros((len(cells), self.inputs - 1))
        width, levels = np.ones_like(start), self._levels(cells)
        for level in range(self.depth):
            angle, cut = level % (self.inputs - 1), levels > level
            width[cut, angle] /= 2
            start[cut, angle] += width[cut, angle] * (cells[cut] >> (levels[cut] - level - 1) & 1)
        return start, start + width

    @property
    def _shapes(self) -> Floats:
        # On a uniform sphere, sin²(θ/2) of each polar angle follows a symmetric beta law.
        return np.arange(self.inputs - 1, 1, -1) / 2

    def _area_below(self, fractions: Floats) -> Floats:
        polar = betainc(self._shapes, self._shapes, np.sin(np.pi / 2 * fractions[:, :-1]) ** 2)
        return np.column_stack([polar, fractions[:, -1]])

    def _inside(self, cells: Nodes, uniform: Floats) -> Floats:
        """Carry points of the unit cube into cells, evenly by area."""
        start, stop = map(self._area_below, self._boxes(cells))
        areas = start + (stop - start) * uniform
        polar = 2 * np.arcsin(np.sqrt(betaincinv(self._shapes, self._shapes, areas[:, :-1])))
        angles = np.column_stack([polar, 2 * np.pi * areas[:, -1]])
        vectors = np.column_stack([np.cos(angles), np.ones(len(cells))])
        vectors[:, 1:] *= np.cumprod(np.sin(angles), axis=1)
        return vectors

    def _draw(self, cells: Nodes, random: np.random.Generator) -> Floats:
        sizes = 1 << (self.depth - self._levels(cells))  # Even by leaf, which is not by area.
        leaves = cells * sizes + random.integers(sizes)
        return self._inside(leaves, random.random((len(cells), self.inputs - 1)))

    def _integrals(self, function: Function, breaks: ArrayLike | None) -> Floats:
        return self.means(function) * self.areas()

    def _cut_at(self, depth: int) -> "SphereTree":
        return replace(self, depth=depth)

    def _spans(self, nodes: Nodes) -> Floats:
        return super()._spans(nodes) * (360 if self.inputs == 2 else 1)

    def _describe(self, node: int) -> str:
        degrees = np.append(np.full(self.inputs - 2, 180), 360)
        start, stop = (side[0] * degrees for side in self._boxes(np.array([node])))
        cut = np.flatnonzero(stop - start < degrees)
        return ", ".join(f"θ{i + 1} {interval_words(start[i], stop[i])}°" for i in cut)
