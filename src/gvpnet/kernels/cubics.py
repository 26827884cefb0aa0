"""The solver's inner loops, on curves that are tabulated as one cubic for each even cell.

A curve's cost is then the same however many modes it has. ``places`` are positions counted in
cells, of shape (terms, rows); the first and last cells reach to infinity. ``cubics`` has shape
(outputs, terms, cells, 4), with the powers of the distance into a cell along its last axis.

One call does all of a chunk, because threads lose their gain in handing over the GIL.
"""

from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import brief_kernel, summing_kernel
from gvpnet.kernels.quads import add_powers, read_four

_RARITY_BINS = 30
_TAIL_ROWS, _MOST_BEYOND = 5, 0.15


class Tabulated(NamedTuple):
    """Curves along directions. A place is a squeezed projection times a scale, plus a shift."""

    directions: Floats
    squeezes: Floats
    """Shape (terms, 2): the centre and rate of an inverse hyperbolic sine, or a rate of 0."""
    scales: Floats
    shifts: Floats
    cubics: Floats
    intercept: Floats
    effects: Floats
    """Shape (outputs, levels)."""
    first_code: int
    """The features from this one on hold level numbers."""
    logistic: bool

    def of_output(self, output: int) -> "Tabulated":
        own = slice(output, output + 1)
        return self._replace(
            cubics=self.cubics[own], intercept=self.intercept[own], effects=self.effects[own]
        )


class Pulls(NamedTuple):
    """The losses, and the Jacobian's products with the residuals over the noise."""

    errors: Floats
    intercept: Floats
    loadings: Floats
    cubics: Floats


@summing_kernel
def _cell(place: float, last: float) -> np.uint32:
    """In range even for NaN."""
    place = place if place > 0.0 else 0.0
    return np.uint32(place if place < last else last)


@summing_kernel
def _fill_cells(places: Floats, last: float, cells: Ints, offsets: Floats) -> None:
    for row in range(len(places)):
        cells[row] = cell = _cell(places[row], last)
        offsets[row] = places[row] - cell


@brief_kernel
def to_places(projections: Floats, squeezes: Floats, scales: Floats, shifts: Floats) -> None:
    """Turn each term's projections into places, where they stand."""
    for term in range(projections.shape[0]):
        line, scale, shift = projections[term], scales[term], shifts[term]
        centre, rate = squeezes[term, 0], squeezes[term, 1]
        if rate > 0.0:
            for row in range(len(line)):
                away = (line[row] - centre) * rate
                size = min(abs(away), 1e150)
                bent = np.log(size + np.sqrt(1 + size * size))  # Quicker than the library's asinh.
                line[row] = centre + np.copysign(bent, away) / rate
        for row in range(len(line)):
            line[row] = line[row] * scale + shift


@summing_kernel
def fill_outlines(projections: Floats, trim: int, norms: Floats, spans: Floats) -> None:
    """Fill ``spans`` (terms, 2) with the range in which new rows will fall on each line.

    That is a little wider than its own if a tail is thin, but ``trim`` values at either end may
    be left out if they lie far away.
    ``norms`` (terms, 1) takes its root mean square, or 1 if that is nearly 0.
    """
    least, beyond = np.empty(min(trim + 1 + _TAIL_ROWS, projections.shape[1])), np.empty(2)
    last = len(least) - 1
    for term in range(projections.shape[0]):
        line, squares = projections[term], 0.0
        for row in range(len(line)):
            squares += line[row] * line[row]
        for side in range(2):
            sign = 1.0 - 2.0 * side
            least[:] = np.inf
            bar = np.inf
            for row in range(len(line)):
                if sign * line[row] < bar:
                    place = last
                    while place > 0 and sign * line[row] < least[place - 1]:
                        least[place] = least[place - 1]
                        place -= 1
                    least[place] = sign * line[row]
                    bar = least[last]
            spans[term, side] = sign * least[trim]
            beyond[side] = max(least[trim] - least[0], bar - least[trim])
        most = _MOST_BEYOND * (spans[term, 1] - spans[term, 0])
        spans[term, 0] -= min(beyond[0], most)
        spans[term, 1] += min(beyond[1], most)
        norm = np.sqrt(squares / len(line))
        norms[term, 0] = 1.0 if norm < 1e-6 else norm
        # Were those extremes all that varied, they would lie countless spans away.
        lacking = max((2.0 if norm < 1e-6 else norm) - (spans[term, 1] - spans[term, 0]), 0.0)
        spans[term, 0] -= lacking / 2
        spans[term, 1] += lacking / 2


@summing_kernel
def add_curves(places: Floats, cubics: Floats, values: Floats, slopes: Floats) -> None:
    """Add the curves to ``values``, and fill ``slopes`` (outputs, terms, rows) per cell.

    ``values`` has shape (outputs, 1, rows) for their sum, or that of ``slopes`` for each one.
    """
    count = places.shape[1]
    cells, offsets, whole = np.empty(count, np.uint32), np.empty(count), count - count % 4
    for term in range(len(places)):
        _fill_cells(places[term], cubics.shape[2] - 1.0, cells, offsets)
        for output in range(len(cubics)):
            table, slope = cubics[output, term], slopes[output, term]
            value = values[output, term if values.shape[1] > 1 else 0]
            for row in range(0, whole, 4):
                read_four(table, cells, offsets, value, slope, row)
            for row in range(whole, count):
                cell, t = cells[row], offsets[row]
                third = table[cell, 3] * t
                second = table[cell, 2] + third
                first = table[cell, 1] + second * t
                value[row] += table[cell, 0] + first * t
                slope[row] = first + (second + third) * t


@summing_kernel
def _places(curves: Tabulated, features: Floats) -> Floats:
    places = np.empty((len(curves.directions), features.shape[1]))
    np.dot(curves.directions, features, places)  # With two arguments, it is slow to compile.
    to_places(places, curves.squeezes, curves.scales, curves.shifts)
    return places


@summing_kernel
def _flatten_tails(curves: Tabulated, places: Floats, slopes: Floats) -> None:
    """Multiply slopes by those of the squeezes, which are hyperbolic secants of the places."""
    for term in range(len(places)):
        centre, rate = curves.squeezes[term, 0], curves.squeezes[term, 1]
        if rate > 0.0:
            scale = rate / curves.scales[term]
            shift = curves.shifts[term] * scale + centre * rate
            for row in range(places.shape[1]):
                fall = np.exp(-abs(places[term, row] * scale - shift))
                secant = 2 * fall / (1 + fall * fall)
                for output in range(len(slopes)):
                    slopes[output, term, row] *= secant


@summing_kernel
def forward(curves: Tabulated, features: Floats) -> tuple[Floats, Floats, Floats]:
    """The rows' places, predictions of shape (outputs, rows), and slopes per unsqueezed cell."""
    outputs, count = len(curves.intercept), features.shape[1]
    places = _places(curves, features)
    values, slopes = np.empty((outputs, 1, count)), np.empty((outputs, len(places), count))
    for output in range(outputs):
        value, effects = values[output, 0], curves.effects[output]
        value[:] = curves.intercept[output]
        for codes in features[curves.first_code :]:
            for row in range(count):
                value[row] += effects[int(codes[row])]
    add_curves(places, curves.cubics, values, slopes)
    _flatten_tails(curves, places, slopes)
    return places, values.reshape(outputs, count), slopes


@summing_kernel
def add_pulls(
    curves: Tabulated, features: Floats, targets: Floats, weights: Floats, noise: Floats, to: Pulls
) -> None:
    """Add these rows' share of the losses and their gradient."""
    places, pulls, slopes = forward(curves, features)
    if curves.logistic:
        _logistic_pulls(targets, weights, pulls, to.errors)
    else:
        _squared_pulls(targets, weights, noise, pulls, to.errors)
    count, total = len(weights), slopes[0]
    for output in range(len(pulls)):
        pull, level = pulls[output], 0.0
        for row in range(count):
            level += pull[row]
        to.intercept[output] += level
    cells, offsets = np.empty(count, np.uint32), np.empty(count)
    for term in range(len(places)):
        _fill_cells(places[term], curves.cubics.shape[2] - 1.0, cells, offsets)
        for output in range(len(pulls)):
            pull, table = pulls[output], to.cubics[output, term]
            slope, summed = slopes[output, term], total[term]
            for row in range(count):
                add_powers(table, cells[row], offsets[row], pull[row])
            if output:
                for row in range(count):
                    summed[row] += slope[row] * pull[row]
            else:
                for row in range(count):
                    summed[row] *= pull[row]
    per_cell = np.empty((len(total), len(features)))
    np.dot(total, features.T, per_cell)
    for term in range(len(places)):
        for feature in range(len(features)):
            to.loadings[term, feature] += per_cell[term, feature] * curves.scales[term]


@summing_kernel
def _squared_pulls(
    targets: Floats, weights: Floats, noise: Floats, values: Floats, errors: Floats
) -> None:
    """Overwrite predictions with weighted residuals over the noise, and add up their losses."""
    for output in range(len(values)):
        value, target, loss, precision = values[output], targets[output], 0.0, 1.0 / noise[output]
        for row in range(len(value)):
            residual = target[row] - value[row]
            loss += weights[row] * residual * residual
            value[row] = weights[row] * residual * precision
        errors[output] += loss


@summing_kernel
def _logistic_pulls(targets: Floats, weights: Floats, values: Floats, errors: Floats) -> None:
    """The same for logits, whose deviance is shared equally between the outputs."""
    outputs, loss = len(values), 0.0
    for row in range(len(weights)):
        peak = values[0, row] if outputs > 1 else 0.0  # One logit competes with a logit of 0.
        for output in range(outputs):
            peak = max(peak, values[output, row])
        total, fitted = 0.0 if outputs > 1 else _odds(-peak), 0.0
        for output in range(outputs):
            fitted += targets[output, row] * values[output, row]
            values[output, row] = _odds(values[output, row] - peak)
            total += values[output, row]
        loss += weights[row] * abs(peak + np.log(total) - fitted)
        for output in range(outputs):
            values[output, row] = weights[row] * (
                targets[output, row] - values[output, row] / total
            )
    for output in range(outputs):
        errors[output] += 2 * loss / outputs


@summing_kernel
def _odds(logit: float) -> float:
    return 1.0 if logit == 0.0 else np.exp(max(logit, -200.0))


@summing_kernel
def draw_rare(
    curves: Tabulated, features: Floats, weights: Floats, importance: Floats, share: float
) -> tuple[Ints, Floats]:
    """The numbers and new weights of up to this share of the rows, drawn systematically.

    A row's chance grows with its ``importance``, and with how few rows lie near it on each curve.
    """
    places = _places(curves, features)
    rarity, counts = np.empty(len(weights)), np.empty(_RARITY_BINS)
    rarity[:], width, last = 1e-9, _RARITY_BINS / curves.cubics.shape[2], _RARITY_BINS - 1.0
    for line in places:
        counts[:] = 0.0
        for row in range(len(line)):
            counts[_cell(line[row] * width, last)] += 1.0
        for index in range(_RARITY_BINS):
            counts[index] = 1.0 / max(counts[index], 1.0)
        for row in range(len(line)):
            rarity[row] += counts[_cell(line[row] * width, last)]
    total = 0.0
    for row in range(len(rarity)):
        total += rarity[row] * importance[row]
    kept, heavier = np.empty(len(rarity), np.uint32), np.empty(len(rarity))
    scale, due, count = share * len(rarity) / total, 0.5, 0
    for row in range(len(rarity)):
        chance = min(rarity[row] * importance[row] * scale, 1.0)
        due += chance
        kept[count], heavier[count] = row, weights[row] / chance
        count += int(due >= count + 1)
    return kept[:count], heavier[:count]
