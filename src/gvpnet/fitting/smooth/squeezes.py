"""Draws in the long tails of a projection, so that a curve's modes lie where its rows are.

A squeeze is a centre c and a rate r, and takes t to ``c + asinh(r (t - c)) / r``. A rate of 0
leaves t as it is. Squeezes have shape (terms, 2), and the values that they act on (terms, any).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from gvpnet._types import Bools, Floats

_SCREENED_ROWS = 200
_FEWEST_LEVELS = 30
_LONG_TAIL = 5.0
"""The span over the range of the middle four fifths. Normal rows give about 2.5."""
_FINEST = 1e-6
"""Of the span. A narrower core would be traced at points that rounding cannot tell apart."""
_SHARES = np.linspace(0, 1, 41)
_RATES = 3.0 ** np.arange(-2, 5)
"""Times that range."""
_PLAIN_MISFIT = 0.01
"""Of a curve's variance. With more, a logarithm would pass for a parabola."""


def squeezed(values: Floats, squeezes: Floats) -> Floats:
    return _through(np.arcsinh, values, squeezes)


def released(values: Floats, squeezes: Floats) -> Floats:
    return _through(np.sinh, values, squeezes)


def _through(bend: Callable[[Floats], Floats], values: Floats, squeezes: Floats) -> Floats:
    if not len(terms := squeezes[:, 1].nonzero()[0]):
        return values
    values, (centres, rates) = values.copy(), squeezes[terms].T[:, :, None]
    values[terms] = centres + bend((values[terms] - centres) * rates) / rates
    return values


def best_squeezes(projections: Floats, ranges: Floats) -> Floats:
    """For each line with a long tail in its range, the squeeze that makes it most like normal."""
    squeezes, some = np.zeros(ranges.shape), np.sort(projections[:, :_SCREENED_ROWS])
    tenth = some.shape[1] // 10
    cores = some[:, -1 - tenth] - some[:, tenth]
    for term in np.flatnonzero(ranges[:, 1] - ranges[:, 0] > 0.8 * _LONG_TAIL * cores):
        squeezes[term] = _best_squeeze(np.unique(projections[term]), *ranges[term])
    return squeezes


def _best_squeeze(levels: Floats, low: float, high: float) -> tuple[float, float]:
    """Judged on distinct values, since a curve needs no modes where all the rows tie."""
    quantiles = levels[(_SHARES * (len(levels) - 1)).round().astype(int)].clip(low, high)
    core = quantiles[-5] - quantiles[4]
    if len(levels) < _FEWEST_LEVELS or not high - low > _LONG_TAIL * core > _FINEST * (high - low):
        return 0.0, 0.0
    centres, rates = (grid.reshape(-1, 1) for grid in np.meshgrid(quantiles[::10], _RATES / core))
    bent, edge = np.arcsinh((quantiles - centres) * rates), min(4 / len(levels), 0.01)
    best = np.argmax(bent @ ndtri(_SHARES.clip(edge, 1 - edge)) / bent.std(axis=1))
    return centres[best, 0], rates[best, 0]


def are_plain(values: Floats, projections: Floats, squeezed_ones: Floats) -> Bools:
    """Which curves are nearly lines or parabolas, which a squeeze would make harder to follow.

    ``values`` has shape (outputs, terms, points), and the points are even once squeezed.
    """
    centred = (values - values.mean(axis=2, keepdims=True)).transpose(1, 2, 0)
    whole = (centred**2).sum(axis=(1, 2))
    plain, bent = (whole - _held_by_parabola(centred, x) for x in (projections, squeezed_ones))
    return plain < np.minimum(bent, _PLAIN_MISFIT * whole)


def _held_by_parabola(values: Floats, points: Floats) -> Floats:
    powers = (points - points.mean(axis=1, keepdims=True))[:, :, None] ** np.arange(3)
    return ((np.linalg.qr(powers).Q.mT @ values) ** 2).sum(axis=(1, 2))
