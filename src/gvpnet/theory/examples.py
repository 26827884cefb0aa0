"""The paper's worked example."""

import numpy as np

from gvpnet._types import Floats


def xor() -> tuple[Floats, Floats]:
    """Return the table of Ness's §3.5: X of shape (4, 2) and y of shape (4,).

    Along w = (1, 1) the two middle rows tie with equal targets, which leaves the three columns
    of eqs 20 to 22.
    """
    X = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    return X, np.array([0.0, 1.0, 1.0, 0.0])
