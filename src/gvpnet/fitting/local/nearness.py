"""Which rows count as neighbours: the scale of each input under which residuals are most alike.

Each of some rows is predicted by a weighted mean of its nearest neighbours' residuals. The scales
are tuned to make that prediction good, and then the neighbours are found again.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from gvpnet._types import Floats, Ints
from gvpnet.kernels.threads import map_threads

_JUDGES = 2000
_HINT, _LEAST_IMPORTANCE = 0.3, 1e-3
"""An input's squared rate starts in proportion to this power of its importance."""
_NEIGHBOURS = 12
_QUERIES = 8
_SEARCHES = 3
_EVALUATIONS = 15
_SHARPNESS = 3
"""The shape of the rational quadratic that weighs the neighbours."""
_PRIOR_PRECISION = 0.4
_LEAST_SHARE, _STRONG_SHARE = 0.04, 0.22
_LEAST_GAIN = 15.0
"""In deviance, beyond one for each input."""


@dataclass(frozen=True)
class Residuals:
    """Each array has shape (outputs, rows), and is in units of the noise."""

    pulls: Floats
    curvatures: Floats
    losses: Floats


@dataclass(frozen=True)
class Nearness:
    rates: Floats
    """One over each input's length scale."""
    share: float
    """Of the loss, that the neighbours' residuals remove."""

    @property
    def is_strong(self) -> bool:
        return self.share > _STRONG_SHARE


def find_nearness(
    inputs: Floats, importance: Floats, residuals: Residuals, n_jobs: int | None = 1
) -> Nearness | None:
    """Return None if neighbours say little of each other.

    ``inputs`` has shape (rows, inputs), in shuffled order.
    """
    judges = min(len(inputs), _JUDGES)
    low, high = np.quantile(inputs[:judges], [0.16, 0.84], axis=0)
    logs = -2 * np.log(np.maximum((high - low) / 2, 0.1))
    logs += _HINT * np.log(importance / (importance.max() + 1e-300) + _LEAST_IMPORTANCE)
    distances, first = _nearest(inputs * np.exp(logs / 2), judges, n_jobs)
    centre = logs + np.log(2 / (np.median(distances**2) + 1e-9))
    logs, loss = np.append(centre, 1.0), residuals.losses[:, :judges].sum()
    neighbours = first
    bounds = [*zip(centre - 10, centre + 10, strict=True), (-2, 5)]
    for search in range(1, _SEARCHES + 1):
        guess = _Guess(inputs, residuals, neighbours, centre)
        options = {"maxfun": _EVALUATIONS, "ftol": 1e-4}
        logs = minimize(guess.cost, logs, jac=True, bounds=bounds, options=options).x
        # Early searches may have had the wrong neighbours, so less is asked of them.
        least = max(_LEAST_SHARE * loss, _LEAST_GAIN + len(centre)) * search / _SEARCHES
        if not (gain := guess.gain(logs)[0]) > least:
            return None
        if search < _SEARCHES:
            nearer = _nearest(inputs * np.exp(logs[:-1] / 2), judges, n_jobs)[1]
            # The first ones stay. Among rows that are all near, no input would seem to matter.
            neighbours = np.hstack([nearer, first])
    return Nearness(np.exp(logs[:-1] / 2), gain / loss)


def _nearest(points: Floats, judges: int, n_jobs: int | None) -> tuple[Floats, Ints]:
    """The distances to, and numbers of, other rows that are roughly nearest to the first rows."""
    query = partial(KDTree(points, 32, balanced_tree=False).query, k=_NEIGHBOURS + 1, eps=1.0)
    found = map_threads(query, np.array_split(points[:judges], _QUERIES), n_jobs)
    distances, rows = map(np.vstack, zip(*found, strict=True))
    # Among rows with equal inputs, a row need not come first in its own list.
    rows = np.where(rows == np.arange(judges)[:, None], rows[:, :1], rows)
    return distances[:, 1:], rows[:, 1:]


class _Guess:
    """Its parameters are the logs of each input's squared rate, and of a shrinkage."""

    def __init__(
        self, inputs: Floats, residuals: Residuals, neighbours: Ints, centre: Floats
    ) -> None:
        judges, self._centre = len(neighbours), centre
        gaps = inputs.take(neighbours, axis=0)
        gaps -= inputs[:judges, None]
        self._squares = np.square(gaps, out=gaps).reshape(-1, len(centre))
        self._own = residuals.pulls[:, :judges], residuals.curvatures[:, :judges]
        self._theirs = residuals.pulls[:, neighbours], residuals.curvatures[:, neighbours]
        self._mean_curvature = residuals.curvatures.mean()

    def gain(self, logs: Floats) -> tuple[float, Floats]:
        """The fall in the judges' loss, and its gradient."""
        (pull, curvature), (pulls, curvatures) = self._own, self._theirs
        rates, shrinkage = np.exp(logs[:-1]), np.exp(logs[-1]) * self._mean_curvature
        base = 1 / (1 + (self._squares @ rates).reshape(pulls.shape[1:]) / (2 * _SHARPNESS))
        weights = base**_SHARPNESS
        totals = shrinkage + np.vecdot(curvatures, weights)
        guesses = np.vecdot(pulls, weights) / totals
        slopes = 2 * (pull - curvature * guesses) / totals
        by_weight = (slopes[:, :, None] * (pulls - guesses[:, :, None] * curvatures)).sum(axis=0)
        by_rate = rates * ((by_weight * weights * base).ravel() @ self._squares) / 2
        gradient = -np.append(by_rate, shrinkage * np.vdot(slopes, guesses))
        return float(np.vdot(guesses, 2 * pull - curvature * guesses)), gradient

    def cost(self, logs: Floats) -> tuple[float, Floats]:
        """The prior's penalty less the gain, for each hundred judges; and its gradient."""
        gain, gradient = self.gain(logs)
        shifts = logs[:-1] - self._centre
        restoring = _PRIOR_PRECISION * (shifts - 0.96 * shifts.mean())  # A common one is cheap.
        hundreds = self._own[0].shape[1] / 100
        cost = restoring @ shifts / 2 - gain
        return cost / hundreds, (np.append(restoring, 0.0) - gradient) / hundreds
