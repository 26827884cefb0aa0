"""Random directions for a kernel's curves, and how far the rows reach along them."""

import numpy as np

from gvpnet._types import Floats


def even_directions(count: int, width: int, rng: np.random.Generator) -> Floats:
    """Unit vectors in orthogonal sets, which cover the sphere more evenly than independent ones."""
    sets = np.linalg.qr(rng.standard_normal((-(-count // width), width, width))).Q
    return sets.reshape(-1, width)[:count]


def reaches(directions: Floats, inputs: Floats, margin: float) -> Floats:
    """Shape (directions, 2): the rows' range along each, widened at both ends by this share."""
    along = directions @ inputs.T
    ranges = np.column_stack([along.min(axis=1), along.max(axis=1)])
    return ranges + np.outer(np.ptp(ranges, axis=1), [-margin, margin])
