"""Random directions for a Gaussian process's curves."""

import numpy as np

from gvpnet._types import Floats


def even_directions(count: int, width: int, rng: np.random.Generator) -> Floats:
    """Unit vectors in orthogonal sets, which cover the sphere more evenly than independent ones."""
    sets = np.linalg.qr(rng.standard_normal((-(-count // width), width, width))).Q
    return sets.reshape(-1, width)[:count]
