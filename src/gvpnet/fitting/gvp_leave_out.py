"""What a curve through points does when some of them are left out (Ness, sections 5.2, 5.3).

Knots strictly increase, values have shape (knots, outputs), and curves end flat.
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.gvp_rows import Ordering, inverse_spreads
from gvpnet.kernels.gvp import average_chords

_NEGLIGIBLE = 1e-18
_CHORD_BUDGET = 1e9


def leave_one_out_predictions(knots: Floats, values: Floats) -> Floats:
    """Predict each of two or more knots from the curve through the others."""
    predictions = np.empty(values.shape)
    share = (knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2])
    predictions[1:-1] = values[:-2] + share[:, None] * (values[2:] - values[:-2])
    predictions[0], predictions[-1] = values[1], values[-2]
    return predictions


def leave_one_out_error(projections: Floats, targets: Floats, weights: Floats) -> float:
    """Return the weighted mean squared error, summed over outputs, of leaving out each knot.

    Projections come in any order, and rows that tie leave together. If all tie, nothing is left
    to predict from, and the error is infinite.
    """
    ordering = Ordering.of(projections)
    if len(ordering.knots) < 2:
        return np.inf
    values = ordering.means(targets, weights)
    predictions = leave_one_out_predictions(ordering.knots, values)
    if ordering.has_ties:
        predictions = np.repeat(predictions, ordering.sizes, axis=0)
        values = targets[ordering.order]
    return _mean_square(values - predictions, weights.take(ordering.order))


def hold_out_error(
    projections: Floats, targets: Floats, weights: Floats, training_rows: int
) -> float:
    """Return the weighted mean squared error at the later rows, of the curve through the first."""
    ordering = Ordering.of(projections[:training_rows])
    values = ordering.means(targets, weights)
    held = training_rows + np.argsort(projections[training_rows:])  # np.interp is faster in order.
    predictions = [np.interp(projections[held], ordering.knots, column) for column in values.T]
    return _mean_square(targets[held] - np.column_stack(predictions), weights[held])


def leave_out_average(knots: Floats, values: Floats, k: int) -> Floats:
    """Average the curves through all subsets that leave out ``k`` knots, with 0 <= k < knots.

    The average has the same knots. At each one, a subset's curve is the knot's own value if it
    stayed, else the chord between the nearest knots that stayed, or the level end of the curve.
    The cost is knots times k at most, because chords too unlikely to change a float are skipped.
    """
    if k == 0:
        return values
    count = len(knots)
    one_stays, two_stay = _chances(count, k, 1), _chances(count, k, 2)
    centre = values[count // 2]
    centred = values - centre
    average = one_stays[0] * centred
    for output in range(values.shape[1]):
        average[:, output] += average_chords(knots, centred[:, output], two_stay)
    for curve, out in ((centred, average), (centred[::-1], average[::-1])):
        first_to_stay = one_stays[1:, None] * curve[1 : len(one_stays)]
        out[: len(first_to_stay)] += np.cumsum(first_to_stay[::-1], axis=0)[::-1]
    return average + centre


def choose_leave_out(knots: Floats, values: Floats, weights: Floats) -> int:
    """Return the k, from a geometric grid, whose average has the least leave-one-out error.

    The subsets of size m - k - 1 that omit a knot are the leave-k-out subsets of the other knots.
    So one average for k + 1, less each knot's own share, gives the exact errors for k.
    """
    count = len(knots)
    values = (values - values[0]) * inverse_spreads(values)
    best, least, rises = 0, np.inf, 0
    for k in _leave_out_grid(count):
        average = leave_out_average(knots, values, k + 1)
        error = _mean_square((values - average) * (count / (k + 1)), weights)
        rises = rises + 1 if error > least else 0
        if error < least * (1 - 1e-9):
            best, least = k, error
        if rises >= 4 and error > 1.02 * least:
            break
    return best


def _leave_out_grid(count: int) -> list[int]:
    """Keep 2/3 as many knots at each step, for as long as the average stays affordable."""
    if count < 3:
        return []
    kept = count * (2 / 3) ** np.arange(1 + int(np.log(count / 2) / np.log(1.5)))
    longest_chord = np.minimum(-np.log(_NEGLIGIBLE) * (count / kept - 1), count / 2)
    affordable = kept[count * longest_chord <= _CHORD_BUDGET]
    return sorted({count - round(size) for size in affordable} | {count // 8})


def _chances(count: int, k: int, staying: int) -> Floats:
    """For d = 0, 1, ..., the chance that ``staying`` given knots stay and d given others go."""
    stay = np.prod([(count - k - index) / (count - index) for index in range(staying)])
    longest = min(k, count - staying, int(100 * count / (count - k)))  # Then under exp(-100).
    gone = np.arange(longest)
    chances = stay * np.cumprod(np.append(1.0, (k - gone) / (count - staying - gone)))
    tails = np.cumsum((chances * np.arange(len(chances)) ** (staying - 1))[::-1])
    return chances[: max(1, np.count_nonzero(tails > _NEGLIGIBLE))]


def _mean_square(errors: Floats, weights: Floats) -> float:
    return float(np.einsum("i,ij,ij->", weights, errors, errors) / weights.sum())
