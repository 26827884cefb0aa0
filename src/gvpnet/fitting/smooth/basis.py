"""The modes of a curve, tabulated as cubics so that any sum of them is quick to read."""

from functools import cache

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.sines import MARGIN, MAX_MODES

INNER_CELLS = 128
"""The cells from place 1 to place 129, between two outer ones along the tangents."""
CELL_WIDTH = (1 - 2 * MARGIN) / INNER_CELLS


def mode_values(places: Floats) -> tuple[Floats, Floats]:
    """Each mode's values and slopes per cell, of shape (modes, places), within the inner cells."""
    positions = MARGIN + (places - 1) * CELL_WIDTH
    frequencies = np.pi * np.arange(MAX_MODES)[:, None]
    values = np.sin(frequencies * positions)
    slopes = frequencies * np.cos(frequencies * positions)
    values[0], slopes[0] = positions - 0.5, 1.0
    return values, slopes * CELL_WIDTH


def _hermite_cubics() -> Floats:
    values, slopes = mode_values(np.arange(1.0, INNER_CELLS + 2))
    rise, left, right = np.diff(values), slopes[:, :-1], slopes[:, 1:]
    cubics = np.zeros((MAX_MODES, INNER_CELLS + 2, 4))
    cubics[:, 1:, 0], cubics[:, 1:, 1] = values, slopes
    cubics[:, 1:-1, 2], cubics[:, 1:-1, 3] = 3 * rise - 2 * left - right, left + right - 2 * rise
    cubics[:, 0, 0], cubics[:, 0, 1] = values[:, 0] - slopes[:, 0], slopes[:, 0]
    return cubics.reshape(MAX_MODES, -1)


_CUBICS = _hermite_cubics()
GRID = np.linspace(1, INNER_CELLS + 1, 3 * MAX_MODES)


def to_cubics(heights: Floats) -> Floats:
    """From (outputs, terms, leading modes) to (outputs, terms, cells, 4)."""
    return (heights @ _CUBICS[: heights.shape[2]]).reshape(*heights.shape[:2], INNER_CELLS + 2, 4)


def to_modes(moments: Floats, modes: int) -> Floats:
    """The transpose of ``to_cubics``, which carries a gradient back to the heights."""
    return moments.reshape(*moments.shape[:2], _CUBICS.shape[1]) @ _CUBICS[:modes].T


@cache
def grid_fitter(size: int) -> Floats:
    """The map from a curve's values on ``GRID`` to its smoothest heights and its level."""
    modes = np.vstack([mode_values(GRID)[0][:size], np.ones(len(GRID))])
    roughness = 1e-7 * np.append(1.0 + np.arange(size) ** 4.0, 0.0)
    return np.linalg.solve(modes @ modes.T + np.diag(roughness), modes).T
