"""Counting and listing the cones of generic directions: a table's orderings (§3.3, footnote 2)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.theory.checks import refuse_beyond
from gvpnet.theory.generic import Cone, Points, cone_of, rising_direction

MOST_CONES = 5_040
MOST_ROWS = 2_000
MOST_STEPS = 1_000_000
_ROUNDING = 4 * np.finfo(np.float64).eps
_WIDEST_TIE = 1e-9
_ALTERNATIVE = "generic_cone_count bounds the count, and cone_of finds one direction's cone"


def generic_cone_count(rows: int, inputs: int) -> int:
    """Return Q(m, n), the number of cones for rows in general position. No table has more.

    It follows Cover's recurrence Q(m + 1, n) = Q(m, n) + m Q(m, n - 1), and is m! once
    n ≥ m - 1. Rows times inputs may be a million.
    """
    for name, value in (("rows", rows), ("inputs", inputs)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    if rows == 1:
        return 1
    dimensions = int(min(inputs, rows - 1))
    refuse_beyond(
        int(rows) * dimensions,
        MOST_STEPS,
        "rows times inputs for generic_cone_count",
        "The count is at most rows ** (2 * inputs)",
    )
    counts = [2] * dimensions
    for m in range(2, rows):
        counts = [own + m * lower for own, lower in zip(counts, [0, *counts], strict=False)]
    return counts[-1]


def count_cones(X: ArrayLike) -> int:
    """Return how many orderings the rows of X have, allowing for collinear and parallel rows.

    Up to 2,000 distinct rows are counted directly if they lie in a plane or are affinely
    independent. Other tables have the limit of ``enumerate_cones``.
    """
    span = _Span(X)
    size, rank = span.coordinates.shape
    if rank == size - 1:
        return math.factorial(size)
    if rank <= 2:
        return 2 if rank == 1 else 2 * len(_between_ties(span))
    return len(enumerate_cones(X))


def enumerate_cones(X: ArrayLike) -> list[Cone]:
    """Return every cone wider than rounding, sorted by its ordering.

    The table's size must allow at most 5,040: 71 rows in a plane, 12 in three dimensions, 8 in
    four, or 7 in any number.
    """
    span = _Span(X)
    points, (size, rank) = span.points, span.coordinates.shape
    if rank == 0:
        return [cone_of(points.rows, np.ones(points.rows.shape[1]))]
    # The bound only grows with the rows, so a capped table decides, and keeps the number short.
    if rank > 6 or generic_cone_count(min(size, 100), rank) > MOST_CONES:
        raise InputError(
            f"Too many cones to list: {size:,} rows in {rank} dimensions can have more than the "
            f"limit of {MOST_CONES:,}. {_ALTERNATIVE}."
        )
    half = _between_ties(span) if rank == 2 else _by_insertion(span.coordinates)
    found = [points.cone(w) for w in np.vstack([half, -half]) @ span.to_inputs]
    cones = {tuple(cone.order.tolist()): cone for cone in found if isinstance(cone, Cone)}
    if not cones:
        raise InputError(f"{found[0]} They differ only by rounding. Round X, or drop one of them.")
    return [cones[order] for order in sorted(cones)]


class _Span:
    """The distinct rows in coordinates of their affine span. Linear maps keep the orderings."""

    def __init__(self, X: ArrayLike) -> None:
        self.points = Points(X)
        rows = self.points.distinct
        refuse_beyond(len(rows), MOST_ROWS, "rows to count cones", _ALTERNATIVE)
        ranges = np.ptp(rows, axis=0)
        scales = np.divide(1.0, ranges, out=np.zeros_like(ranges), where=ranges > 0)
        self.rounding = min(_ROUNDING * float(np.abs(rows).max(axis=0) @ scales), _WIDEST_TIE)
        scaled = (rows - rows[0]) * scales
        _, lengths, axes = np.linalg.svd(scaled, full_matrices=False)
        axes = axes[lengths > self.rounding * math.sqrt(len(rows))]
        self.coordinates = scaled @ axes.T
        self.to_inputs = axes * scales


def _between_ties(span: _Span) -> Floats:
    """Return the middle of each arc between tie angles, on half of the plane's circle."""
    i, j = np.triu_indices(len(span.coordinates), 1)
    across, up = (span.coordinates[j] - span.coordinates[i]).T
    angles = np.arctan2(across, -up) % np.pi
    # Rounding turns a short difference further than a long one.
    doubts = span.rounding / np.maximum(np.hypot(across, up), span.rounding / _WIDEST_TIE)
    order = np.argsort(angles - doubts)
    opens, closes = (angles - doubts)[order], (angles + doubts)[order]
    closes = np.maximum(np.maximum.accumulate(closes), closes.max() - np.pi)
    following = np.append(opens[1:], opens[0] + np.pi)
    middles = ((closes + following) / 2)[following > closes]
    return np.column_stack([np.cos(middles), np.sin(middles)])


def _by_insertion(points: Floats) -> Floats:
    """Return a direction in each cone that puts point 0 before point 1, adding a point at a time.

    A cone is convex, so the places that a new point can take in its order are consecutive. The
    search runs outwards from the place that the cone's known direction gives it.
    """
    cones = [([0, 1], points[1] - points[0])]
    if points.shape[1] == 1:
        return np.ones((1, 1))
    for new in range(2, len(points)):
        grown = []
        for order, known in cones:
            start = int(np.searchsorted(points[order] @ known, points[new] @ known))
            for places in (range(start, -1, -1), range(start + 1, new + 1)):
                for place in places:
                    longer = [*order[:place], new, *order[place:]]
                    w = rising_direction(np.diff(points[longer], axis=0))
                    if w is not None:
                        grown.append((longer, w))
                    elif place != start:  # The known direction may tie the new point.
                        break
        cones = grown
    return np.array([w for _, w in cones])
