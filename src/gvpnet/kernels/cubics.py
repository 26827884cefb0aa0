"""The solver's inner loops, on curves that are tabulated as one cubic for each even cell.

A curve's cost is then the same however many modes it has. ``places`` are positions counted in
cells, of shape (terms, rows); the first and last cells reach to infinity. ``cubics`` has shape
(outputs, terms, cells, 4), with the powers of the distance into a cell along its last axis.
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel


@summing_kernel
def _cell(place: float, last: float) -> np.uint32:
    """In range even for NaN."""
    place = place if place > 0.0 else 0.0
    return np.uint32(place if place < last else last)


@summing_kernel
def to_places(projections: Floats, scales: Floats, shifts: Floats) -> None:
    """Turn each term's projections into places, where they stand."""
    for term in range(projections.shape[0]):
        line, scale, shift = projections[term], scales[term], shifts[term]
        for row in range(len(line)):
            line[row] = line[row] * scale + shift


@summing_kernel
def add_curves(places: Floats, cubics: Floats, values: Floats, slopes: Floats) -> None:
    """Add the curves to ``values``, and fill ``slopes`` (outputs, terms, rows) per cell.

    ``values`` has shape (outputs, 1, rows) for their sum, or that of ``slopes`` for each one.
    """
    last = cubics.shape[2] - 1.0
    for output in range(cubics.shape[0]):
        for term in range(places.shape[0]):
            line, table, slope = places[term], cubics[output, term].ravel(), slopes[output, term]
            value = values[output, term if values.shape[1] > 1 else 0]
            for row in range(len(line)):
                cell = _cell(line[row], last)
                t, at = line[row] - cell, np.uint64(4) * cell
                third = table[at + np.uint64(3)] * t
                second = table[at + np.uint64(2)] + third
                first = table[at + np.uint64(1)] + second * t
                value[row] += table[at] + first * t
                slope[row] = first + (second + third) * t


@summing_kernel
def pull_back(places: Floats, pulls: Floats, slopes: Floats, moments: Floats) -> None:
    """Add the gradient with respect to the cubics to ``moments``; scale ``slopes`` by ``pulls``."""
    last = moments.shape[2] - 1.0
    for output in range(moments.shape[0]):
        pull = pulls[output]
        for term in range(places.shape[0]):
            line, table, slope = places[term], moments[output, term].ravel(), slopes[output, term]
            for row in range(len(line)):
                cell = _cell(line[row], last)
                t, at = line[row] - cell, np.uint64(4) * cell
                once = pull[row] * t
                table[at] += pull[row]
                table[at + np.uint64(1)] += once
                table[at + np.uint64(2)] += once * t
                table[at + np.uint64(3)] += once * t * t
            for row in range(len(line)):
                slope[row] *= pull[row]


@summing_kernel
def add_rarity(places: Floats, cells: int, bins: int, rarity: Floats) -> None:
    """For each term, add to each row one over the number of rows in its bin of cells."""
    counts = np.empty(bins)
    for term in range(places.shape[0]):
        line = places[term]
        counts[:] = 0.0
        for row in range(len(line)):
            counts[_cell(line[row] * (bins / cells), bins - 1.0)] += 1.0
        for index in range(bins):
            counts[index] = 1.0 / max(counts[index], 1.0)
        for row in range(len(line)):
            rarity[row] += counts[_cell(line[row] * (bins / cells), bins - 1.0)]
