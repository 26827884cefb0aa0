"""Lower bounds on F over arcs of directions (1, s) in which no two rows swap places."""

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.kernels.compiler import kernel

ROUNDING = 2 * np.finfo(np.float64).eps
"""Relative to the size of two rows, how far apart projections must be for a sure order."""


@kernel
def bound_arcs(
    points: Floats, is_knot: Bools, values: Floats, weights: Floats, arcs: Floats, order: Ints
) -> Floats:
    """Return a lower bound and the middle value of the weighted squared residuals on each arc.

    Each point is predicted by the nearest other knots. ``arcs`` holds rising (low, high) pairs of
    s, and ``order`` sorts the points on the first. On an arc a residual is a ratio of linear
    functions of s, so it and its slope are monotone and lie between their values at the ends.
    That bounds the sum directly, and also through its slope, which is far tighter near a minimum.
    """
    count = len(points)
    out = np.empty((len(arcs), 2))
    t, after = np.empty(count), np.empty(count, dtype=np.int64)
    for arc in range(len(arcs)):
        low, high = arcs[arc, 0], arcs[arc, 1]
        middle = (low + high) / 2
        _reorder(points, middle, order, t)
        b = -1
        for place in range(count - 1, -1, -1):
            after[place] = b
            b = order[place] if is_knot[order[place]] else b
        a = -1
        direct = centre = least_slope = most_slope = 0.0
        for place in range(count):
            j, b = order[place], after[place]
            if weights[j] > 0:
                if a < 0 or b < 0:
                    r0 = r = r1 = values[j] - values[max(a, b)]
                    d0 = d1 = 0.0
                else:
                    s0, s, s1, d0, d1 = _shares(points, a, j, b, low, middle, high)
                    base, rise = values[j] - values[a], values[a] - values[b]
                    r0, r, r1 = base + rise * s0, base + rise * s, base + rise * s1
                    d0, d1 = 2 * rise * d0, 2 * rise * d1
                direct += weights[j] * max(0.0, min(r0, r1), -max(r0, r1)) ** 2
                centre += weights[j] * r * r
                least_slope += weights[j] * min(r0 * d0, r0 * d1, r1 * d0, r1 * d1)
                most_slope += weights[j] * max(r0 * d0, r0 * d1, r1 * d0, r1 * d1)
            a = j if is_knot[j] else a
        sloped = centre - max(most_slope, -least_slope) * (high - low) / 2
        out[arc, 0], out[arc, 1] = sloped if sloped > direct else direct, centre
    return out


@kernel
def _reorder(points: Floats, s: float, order: Ints, t: Floats) -> None:
    """Sort by insertion, since one arc's order differs little from the last one's."""
    for end in range(len(order)):
        point, place = order[end], end
        position = points[point, 0] + s * points[point, 1]
        while place > 0 and position < t[place - 1]:
            t[place], order[place] = t[place - 1], order[place - 1]
            place -= 1
        t[place], order[place] = position, point


@kernel
def _shares(
    points: Floats, a: int, j: int, b: int, low: float, middle: float, high: float
) -> tuple[float, float, float, float, float]:
    """How far j lies from a towards b at three values of s, and the slope of that at the ends."""
    px, py = points[j, 0] - points[a, 0], points[j, 1] - points[a, 1]
    qx, qy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    cross = py * qx - px * qy
    blur = abs(points[j, 0]) * abs(qy) + abs(points[j, 1]) * abs(qx) + abs(px * qy) + abs(py * qx)
    if abs(cross) <= ROUNDING * blur:  # In line: the share is constant, and 0/0 at the tie.
        share = px / qx if abs(qx) > abs(qy) else py / qy
        return share, share, share, 0.0, 0.0
    span0, span1 = qx + low * qy, qx + high * qy
    return (
        (px + low * py) / span0,
        (px + middle * py) / (qx + middle * qy),
        (px + high * py) / span1,
        cross / span0**2,
        cross / span1**2,
    )
