"""Generic vectors, the hyperplanes on which rows tie, and the cones between them (§3.3).

The paper's table is a set, so equal rows are one point, named by the first of them.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_rows import inverse_spreads
from gvpnet.geometry import Hyperplane
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_rows, refuse_beyond
from gvpnet.theory.programs import least_excess
from gvpnet.theory.triangle import Line

MOST_ROWS_FOR_PLANES = 300
MOST_PAIRS = 1_000_000
MOST_INPUTS = 200
_THINNEST = 1e-12


@dataclass(frozen=True, eq=False)
class Genericity:
    """True if a direction gives distinct rows distinct projections."""

    groups: tuple[Ints, ...]
    """The sets of rows that tie, by rising projection."""

    @property
    def pairs(self) -> Ints:
        """Shape (k, 2): every pair of rows that ties, up to a million of them."""
        count = sum(math.comb(len(group), 2) for group in self.groups)
        refuse_beyond(count, MOST_PAIRS, "tying pairs", "Use groups, which lists each row once")
        pairs = [pair for group in self.groups for pair in combinations(group.tolist(), 2)]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2)

    def __bool__(self) -> bool:
        return not self.groups

    def __str__(self) -> str:
        if self:
            return "The direction is generic: no two distinct rows tie."
        a, b = self.groups[0][:2]
        others = sum(math.comb(len(group), 2) for group in self.groups) - 1
        more = f" Other pairs that tie: {others:,}." if others else ""
        return f"The direction is not generic: rows {a} and {b} tie.{more}"


@dataclass(frozen=True, eq=False)
class Cone:
    """The directions that put a table's rows in one order: a component of G_D (eq 13)."""

    order: Ints
    """Row numbers, by rising projection. Equal rows stand together."""
    direction: Floats
    """A unit vector inside the cone, from which ``distance`` and ``angle`` are measured."""
    _rows: Floats = field(repr=False)
    _chain: Ints = field(repr=False)
    """``order``, with each distinct row once."""

    @property
    def walls(self) -> list[Hyperplane]:
        """The tie hyperplanes of neighbours in the order, facing inwards.

        The cone is where all of them are positive. Some may touch it only at an edge or its tip.
        """
        return [Hyperplane(step) for step in np.diff(self._rows[self._chain], axis=0)]

    @property
    def distance(self) -> float:
        """How far ``direction`` is from the nearest wall. Infinite if all the rows are equal."""
        return float(self._distances.min(initial=np.inf))

    @property
    def angle(self) -> float:
        """How far ``direction`` can turn, in radians, before two rows tie."""
        return math.asin(min(self.distance, 1.0)) if len(self._distances) else math.inf

    @property
    def nearest_pair(self) -> tuple[int, int] | None:
        """The rows that tie on the nearest wall, in the cone's order."""
        if not len(self._distances):
            return None
        wall = self._distances.argmin()
        return int(self._chain[wall]), int(self._chain[wall + 1])

    def contains(self, w: ArrayLike) -> bool:
        """Return whether w is strictly inside."""
        ordering = Line(self._rows[self._chain], w).ordering
        return not ordering.has_ties and bool(np.all(np.diff(ordering.order) > 0))

    @cached_property
    def _distances(self) -> Floats:
        return unit_length(np.diff(self._rows[self._chain], axis=0)) @ self.direction


class Points:
    """A table's distinct rows."""

    def __init__(self, X: ArrayLike) -> None:
        self.rows = as_rows(X)
        _, first, inverse = np.unique(self.rows, axis=0, return_index=True, return_inverse=True)
        self.leaders = first[inverse.ravel()]
        """For each row, the first that equals it."""
        self.names = np.sort(first)
        self.distinct = self.rows[self.names]

    def cone(self, w: ArrayLike) -> Cone | Genericity:
        """Return the cone around w, or else its ties."""
        line = Line(self.distinct, w)
        ordering, chain = line.ordering, self.names[line.ordering.order]
        if ordering.has_ties:
            tied = ordering.sizes > 1
            spans = zip(ordering.starts[tied], ordering.sizes[tied], strict=True)
            return Genericity(tuple(np.sort(chain[start : start + size]) for start, size in spans))
        ranks = np.empty(len(self.rows), dtype=np.int64)
        ranks[chain] = np.arange(len(chain))
        order = np.argsort(ranks[self.leaders], kind="stable")
        return Cone(order, unit_length(line.direction), self.rows, chain)


def is_generic(X: ArrayLike, w: ArrayLike) -> Genericity:
    """Test w by sorting. Rows tie if rounding could explain the gap between their projections."""
    found = Points(X).cone(w)
    return Genericity(()) if isinstance(found, Cone) else found


def tie_hyperplanes(X: ArrayLike) -> dict[tuple[int, int], Hyperplane]:
    """Return H_D (eqs 11, 12): for rows i < j, the plane of directions with normal x_i - x_j.

    Parallel differences repeat a plane. There may be 300 distinct rows.
    """
    points = Points(X)
    refuse_beyond(
        len(points.names),
        MOST_ROWS_FOR_PLANES,
        "rows for tie_hyperplanes",
        "cone_of finds the planes around one direction at any size",
    )
    pairs = combinations(points.names.tolist(), 2)
    return {(i, j): Hyperplane(points.rows[i] - points.rows[j]) for i, j in pairs}


def cone_of(X: ArrayLike, w: ArrayLike) -> Cone:
    """Return the cone around a generic w, by sorting."""
    found = Points(X).cone(w)
    if isinstance(found, Genericity):
        raise InputError(f"{found} It lies on a wall, in no cone. Turn it slightly.")
    return found


def realise_ordering(X: ArrayLike, order: ArrayLike) -> Cone | None:
    """Return the cone whose directions list the rows in ``order``, or None if there is none.

    Its direction lies well inside. Equal rows must stand together. X may have 200 inputs.
    """
    points = Points(X)
    given, (size, inputs) = sealed(order, "order"), points.rows.shape
    if not np.array_equal(np.sort(given), np.arange(size)):
        raise InputError(f"order must list each row number from 0 to {size - 1} once.")
    refuse_beyond(
        inputs, MOST_INPUTS, "inputs for realise_ordering", "cone_of orders rows at any size"
    )
    leaders = points.leaders[given.astype(np.int64)]
    chain = leaders[np.diff(leaders, prepend=-1) != 0]
    if len(chain) > len(points.names):
        return None
    if len(chain) == 1:
        return cone_of(points.rows, np.ones(inputs))
    scales = inverse_spreads(points.distinct)
    inside = rising_direction(np.diff(points.rows[chain], axis=0) * scales)
    found = None if inside is None else points.cone(inside * scales)
    return found if isinstance(found, Cone) and np.array_equal(found._chain, chain) else None


def rising_direction(steps: Floats) -> Floats | None:
    """Return a direction along which every step rises, by a wide margin, if there is one."""
    normals = unit_length(steps)
    # The point of the normals' hull nearest to 0 is such a direction, or else is 0. It is far
    # quicker to find than a linear program's answer, but has too few digits for thin cones.
    system = np.vstack([normals.T, np.ones(len(normals))])
    shares, _ = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(normals))
    nearest = shares @ normals / shares.sum()
    if np.linalg.norm(nearest) <= _THINNEST:
        return None
    if np.min(normals @ nearest) > nearest @ nearest / 2:
        return unit_length(nearest)
    w, _ = least_excess(-normals, np.zeros(len(normals)), floor=-1.0, reach=1.0)
    return w if np.min(normals @ w) > _THINNEST else None


def unit_length(vectors: Floats) -> Floats:
    """Scale vectors along the last axis to length 1, at any magnitude. Zero stays zero."""
    lengths = np.hypot.reduce(vectors, axis=-1, keepdims=True, initial=0.0)
    return vectors / np.where(lengths > 0, lengths, 1.0)
