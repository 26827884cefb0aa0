"""The solver's inner loops, on curves that are tabulated as one cubic for each even cell.

A curve's cost is then the same however many modes it has. ``places`` are positions counted in
cells, of shape (terms, rows); the first and last cells reach to infinity. ``cubics`` has shape
(outputs, terms, cells, 4), with the powers of the distance into a cell along its last axis.
"""

from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel


class Tabulated(NamedTuple):
    """Curves along directions. A place is a projection times a scale, plus a shift."""

    directions: Floats
    scales: Floats
    shifts: Floats
    cubics: Floats
    intercept: Floats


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
def trimmed_ends(projections: Floats, trim: int, ends: Floats) -> None:
    """Fill ``ends`` (terms, 2) with each line's range, less ``trim`` values at either end."""
    least = np.empty(trim + 1)
    for term in range(projections.shape[0]):
        line = projections[term]
        for side in range(2):
            sign = 1.0 - 2.0 * side
            least[:] = np.inf
            bar = np.inf
            for row in range(len(line)):
                if sign * line[row] < bar:
                    place = trim
                    while place > 0 and sign * line[row] < least[place - 1]:
                        least[place] = least[place - 1]
                        place -= 1
                    least[place] = sign * line[row]
                    bar = least[trim]
            ends[term, side] = sign * bar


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
def pull_back(
    features: Floats, places: Floats, slopes: Floats, pulls: Floats, sums: Floats
) -> None:
    """Add the pulls on the intercept, loadings and cubics to ``sums``, end to end.

    Those on the loadings are per cell. ``slopes`` is overwritten.
    """
    outputs, terms = slopes.shape[:2]
    first = outputs + terms * len(features)
    size = (len(sums) - first) // max(outputs * terms, 1)
    last, total = size // 4 - 1.0, slopes[0]
    for output in range(outputs):
        pull, level = pulls[output], 0.0
        for row in range(len(pull)):
            level += pull[row]
        sums[output] += level
        for term in range(terms):
            table = sums[first + (output * terms + term) * size :]
            line, slope, summed = places[term], slopes[output, term], total[term]
            for row in range(len(line)):
                cell = _cell(line[row], last)
                t, at = line[row] - cell, np.uint64(4) * cell
                once = pull[row] * t
                table[at] += pull[row]
                table[at + np.uint64(1)] += once
                table[at + np.uint64(2)] += once * t
                table[at + np.uint64(3)] += once * t * t
            if output:
                for row in range(len(line)):
                    summed[row] += slope[row] * pull[row]
            else:
                for row in range(len(line)):
                    summed[row] *= pull[row]
    loadings = np.dot(total, features.T).ravel()
    for index in range(len(loadings)):
        sums[outputs + index] += loadings[index]


@summing_kernel
def add_squared_gradient(
    curves: Tabulated,
    features: Floats,
    targets: Floats,
    weights: Floats,
    noise: Floats,
    sums: Floats,
) -> None:
    """Add each output's squared error to ``sums``, followed by what ``pull_back`` adds.

    One call does all of a chunk, because threads lose their gain in handing over the GIL.
    """
    directions, scales, shifts, cubics, intercept = curves
    outputs, count = targets.shape
    places = np.dot(directions, features)
    to_places(places, scales, shifts)
    values, slopes = np.zeros((outputs, 1, count)), np.empty((outputs, len(places), count))
    add_curves(places, cubics, values, slopes)
    pulls = values.reshape(outputs, count)
    for output in range(outputs):
        pull, target, level = pulls[output], targets[output], intercept[output]
        loss, precision = 0.0, 1.0 / noise[output]
        for row in range(count):
            residual = target[row] - level - pull[row]
            loss += weights[row] * residual * residual
            pull[row] = weights[row] * residual * precision
        sums[output] += loss
    pull_back(features, places, slopes, pulls, sums[outputs:])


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
