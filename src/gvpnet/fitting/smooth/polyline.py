"""A few straight pieces through noisy points.

The line starts with a knot at each of many points, and sheds those that the points do not need.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import minimum_filter1d

from gvpnet._types import Floats
from gvpnet.kernels.binning import add_hat_sums
from gvpnet.kernels.evaluate import read_curve

_MOST_KNOTS, _ROWS_PER_KNOT = 400, 2
_LEAST_EVIDENCE = 12.0
"""A knot's squared z-score. It is high because the knot was chosen among many."""
_LEAST_WEIGHT = 1e-3
"""Of the mean. A lighter row would leave a knot of its own almost free."""
_EVEN_SHARE = 0.25
_LEAST_NOISE = 1e-10
_END_SHARE = 1 / 8


@dataclass(frozen=True)
class Polyline:
    knots: Floats
    values: Floats
    """Shape (outputs, knots)."""

    def __call__(self, places: Floats) -> Floats:
        """Beyond either end it keeps its mean slope over the last stretch of that end."""
        ends, table = self.knots[[0, -1]], self.values.T
        inner = ends + _END_SHARE * (ends[::-1] - ends)
        slopes = (self.values[:, [0, -1]] - read_curve(inner, self.knots, table)) / (ends - inner)
        inside = places.clip(*ends)
        beyond = slopes[:, (places > inside).astype(int)] * (places - inside)
        return read_curve(inside, self.knots, table) + beyond


def fit_polyline(places: Floats, targets: Floats, weights: Floats) -> Polyline | None:
    """With the knots that any line of ``targets`` needs. None if there are too few places."""
    order = np.argsort(places, kind="stable")
    order = order[weights[order] > _LEAST_WEIGHT * weights.mean()]
    places, targets, weights = places[order], targets.take(order, axis=1), weights[order]
    distinct = places[np.diff(places, prepend=-np.inf) > 1e-7]
    count = min(_MOST_KNOTS, len(distinct), len(places) // _ROWS_PER_KNOT)
    if count < 2:
        return None
    knots = _first_knots(distinct, count)
    line, covariance = _least_squares(knots, places, targets, weights)
    noise = (targets - line(places)) ** 2 @ weights / (len(places) - len(knots)) + _LEAST_NOISE
    while len(line.knots) > 2:
        spreads = _turns(line.knots, _turns(line.knots, covariance).T).diagonal()
        evidence = (1 / noise) @ _turns(line.knots, line.values) ** 2 / spreads
        # Neighbours can stand in for each other, so only the weakest of them goes at once.
        ranks = evidence.argsort().argsort()
        idle = (evidence < _LEAST_EVIDENCE + len(noise) - 1) & (ranks == minimum_filter1d(ranks, 5))
        if not idle.any():
            break
        kept = np.delete(line.knots, 1 + np.flatnonzero(idle))
        line, covariance = _least_squares(kept, places, targets, weights)
    return line


def _first_knots(places: Floats, count: int) -> Floats:
    """Up to this many of these rising places: dense where they are, with some in a long tail."""
    progress = np.linspace(0, 1, len(places)) + _EVEN_SHARE * (places - places[0]) / np.ptp(places)
    chosen = progress.searchsorted(np.linspace(0, progress[-1], count))
    return places if count == len(places) else places[np.unique(chosen)]


def _turns(knots: Floats, values: Floats) -> Floats:
    """Each line's change of slope at the inner knots."""
    return np.diff(np.diff(values) / np.diff(knots))


def _least_squares(
    knots: Floats, places: Floats, targets: Floats, weights: Floats
) -> tuple[Polyline, Floats]:
    """The best line with these knots, and its values' covariance under unit noise."""
    bands, moments = normal_equations(knots, places, targets, weights)
    covariance = solveh_banded(bands, np.eye(len(knots)), lower=True)
    return Polyline(knots, moments @ covariance), covariance


def normal_equations(
    knots: Floats, places: Floats, targets: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """For the values at these knots: the Gram matrix's lower bands, and each output's moments."""
    bands, moments = np.zeros((1, 2, len(knots))), np.zeros((1, len(targets), len(knots)))
    positions = np.interp(places, knots, np.arange(len(knots)))
    add_hat_sums(positions[None], weights, targets, bands, moments)
    return bands[0], moments[0]
