"""The modes of a curve, tabulated as cubics so that any sum of them is quick to read."""

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.kernels.cubics import add_curves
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


def mode_at(frequencies: Floats) -> Floats:
    """The number of the mode that has each frequency, in radians per cell."""
    return frequencies / (np.pi * CELL_WIDTH)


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
_GRID = np.linspace(0, 1, 3 * MAX_MODES)
_ON_GRID = np.vstack([np.ones(len(_GRID)), mode_values(FIRST + INNER_CELLS * _GRID)[0]])
"""A level, and then the modes."""
_GRID_GRAM = _ON_GRID @ _ON_GRID.T + np.diag([0, *1e-7 * (1.0 + np.arange(MAX_MODES) ** 4.0)])


def cubics(heights: Floats, reach: int) -> Floats:
    """From heights that are zero past this many modes, to shape (outputs, terms, cells, 4)."""
    table = heights.reshape(-1, MAX_MODES)[:, :reach] @ _CUBICS[:reach]
    return table.reshape(*heights.shape[:2], CELLS, 4)


def fill_pulls_on_heights(pulls_on_cubics: Floats, reach: int, pulls: Floats) -> None:
    """The transpose of ``cubics``."""
    table = pulls_on_cubics.reshape(-1, 4 * CELLS)
    np.matmul(table, _CUBICS[:reach].T, out=pulls.reshape(-1, MAX_MODES)[:, :reach])


def between(ends: Floats) -> Floats:
    """The even points at which ``refitted`` reads each curve, from ends of shape (terms, 2)."""
    return ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * _GRID


def refitted(
    heights: Floats, sizes: Ints, places: Floats, penalties: Floats
) -> tuple[Floats, Floats]:
    """Heights and levels for the same curves, whose inner cells now run through these places.

    ``penalties`` weigh each mode's squared height against the mean squared miss.
    """
    reach = max(sizes.tolist())
    values, slopes = np.zeros((2, len(heights), *places.shape))
    add_curves(places, cubics(heights, reach), values, slopes)
    # A mode that a curve lacks is cut off from the rest, so that all are solved at once.
    used, modes = np.arange(reach + 1) <= sizes[:, None], np.arange(1, reach + 1)
    normal = _GRID_GRAM[: reach + 1, : reach + 1] * used[:, None] * used[:, :, None]
    normal[:, modes, modes] += len(_GRID) * penalties[:, :reach] + ~used[:, 1:]
    moments = values @ _ON_GRID[: reach + 1].T * used
    solved = np.linalg.solve(normal, moments.transpose(1, 2, 0)).transpose(2, 0, 1)
    heights = np.zeros(heights.shape)
    heights[:, :, :reach] = solved[:, :, 1:]
    return heights, solved[:, :, 0]
