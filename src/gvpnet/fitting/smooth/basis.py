"""The modes of a curve, tabulated as cubics so that any sum of them is quick to read."""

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
"""Shape (modes, 4 * cells)."""
GRID = FIRST + np.linspace(0, INNER_CELLS, 3 * MAX_MODES)
_ON_GRID = mode_values(GRID)[0]


def cubics(heights: Floats) -> Floats:
    """From the first modes' heights, of shape (outputs, terms, modes), to (..., cells, 4)."""
    modes = heights.shape[2]
    return (heights.reshape(-1, modes) @ _CUBICS[:modes]).reshape(*heights.shape[:2], CELLS, 4)


def pulls_on_heights(pulls_on_cubics: Floats, modes: int) -> Floats:
    """The transpose of ``cubics``."""
    pulls = pulls_on_cubics.reshape(-1, 4 * CELLS) @ _CUBICS[:modes].T
    return pulls.reshape(*pulls_on_cubics.shape[:2], modes)


def refitted(values: Floats, penalties: Floats) -> Floats:
    """From each output's values on ``GRID`` to its heights and then its level.

    ``penalties`` weigh each mode's squared height against the mean squared miss.
    """
    modes = np.vstack([_ON_GRID[: len(penalties)], np.ones(len(GRID))])
    floor = 1e-7 * (1.0 + np.arange(len(penalties)) ** 4.0)
    normal = modes @ modes.T + np.diag(np.append(floor + len(GRID) * penalties, 0.0))
    return np.linalg.solve(normal, modes @ values.T).T
