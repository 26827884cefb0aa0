"""The modes of a curve, tabulated as cubics so that any sum of them is quick to read."""

from functools import cache

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.sines import MARGIN, MAX_MODES, TANGENT_REACH

INNER_CELLS = 128
"""The cells in which a curve may bend."""
CELL_WIDTH = (1 - 2 * MARGIN) / INNER_CELLS
TANGENT_CELLS = round(TANGENT_REACH / CELL_WIDTH)
FIRST = TANGENT_CELLS + 1
"""The place at which the inner cells begin."""
CELLS = INNER_CELLS + 2 * FIRST


def positions(places: Floats) -> Floats:
    """The sines' argument, which runs from 0 to 1 over the inner cells and their margins."""
    return MARGIN + (places - FIRST) * CELL_WIDTH


def mode_values(places: Floats) -> tuple[Floats, Floats]:
    """Each mode's values and slopes per cell, of shape (modes, places), within the inner cells."""
    along, frequencies = positions(places), np.pi * np.arange(MAX_MODES)[:, None]
    values = np.sin(frequencies * along)
    slopes = frequencies * np.cos(frequencies * along)
    values[0], slopes[0] = along - 0.5, 1.0
    return values, slopes * CELL_WIDTH


def _hermite_cubics() -> Floats:
    values, slopes = mode_values(FIRST + np.arange(INNER_CELLS + 1.0))
    rise, left, right = np.diff(values), slopes[:, :-1], slopes[:, 1:]
    cubics = np.zeros((MAX_MODES, CELLS, 4))
    cubics[:, :FIRST, 1], cubics[:, -FIRST:, 1] = slopes[:, :1], slopes[:, -1:]
    cubics[:, [0, -1], 1] = rise.mean(axis=1, keepdims=True)
    bends = [left, 3 * rise - 2 * left - right, left + right - 2 * rise]
    cubics[:, FIRST:-FIRST, 1:] = np.stack(bends, axis=2)
    cubics[:, 1:, 0] = cubics.sum(axis=2).cumsum(axis=1)[:, :-1]
    cubics[:, :, 0] += (values[:, 0] - cubics[:, FIRST, 0])[:, None]
    return cubics.reshape(MAX_MODES, -1)


_CUBICS = _hermite_cubics()
GRID = FIRST + np.linspace(0, INNER_CELLS, 3 * MAX_MODES)


def to_cubics(heights: Floats) -> Floats:
    """From (outputs, terms, leading modes) to (outputs, terms, cells, 4)."""
    return (heights @ _CUBICS[: heights.shape[2]]).reshape(*heights.shape[:2], CELLS, 4)


def to_modes(moments: Floats, modes: int) -> Floats:
    """The transpose of ``to_cubics``, which carries a gradient back to the heights."""
    return moments.reshape(*moments.shape[:2], _CUBICS.shape[1]) @ _CUBICS[:modes].T


@cache
def grid_fitter(size: int) -> Floats:
    """The map from a curve's values on ``GRID`` to its smoothest heights and its level."""
    modes = np.vstack([mode_values(GRID)[0][:size], np.ones(len(GRID))])
    roughness = 1e-7 * np.append(1.0 + np.arange(size) ** 4.0, 0.0)
    return np.linalg.solve(modes @ modes.T + np.diag(roughness), modes).T
