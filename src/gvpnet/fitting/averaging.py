"""How much less the members' mean errs than the single members that made the held-out record."""

from collections.abc import Sequence

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.problem import Problem

_CHANCE_CORRELATION = 4.5
"""In standard errors."""
_MOST_INPUTS = 200
_LEAST_RATIO = 0.7


def averaging_ratio(problem: Problem, fits: Sequence[Curves], errors: Floats, seed: int) -> Floats:
    """Each output's RMSE of the mean over that of a member, given the latter's square.

    Averaging removes the members' variance about their mean, which must be measured on rows that
    none has seen. Shuffling each input gives such rows only if the inputs are independent, as in a
    designed experiment. Otherwise no gain is assumed.
    """
    frame, features = problem.frame, problem.everything().glimpse.features
    mixed, rows = frame.n_mixed, features.shape[1]
    if mixed > _MOST_INPUTS or not _uncorrelated(features[:mixed]):
        return np.ones(len(errors))
    orders = np.random.default_rng(seed).random(features.shape).argsort(axis=1)
    orders[frame.axes] = orders[:mixed]
    fresh = np.take_along_axis(features, orders, axis=1)
    variances = np.var([fit.predict(fresh) for fit in fits], axis=0).sum(axis=1) / rows
    return np.sqrt(np.clip(1 - variances / (errors + 1e-300), _LEAST_RATIO**2, 1.0))


def _uncorrelated(features: Floats) -> bool:
    centred = features - features.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300
    largest = np.abs(np.triu(centred @ centred.T, 1)).max()
    return bool(largest < min(_CHANCE_CORRELATION / np.sqrt(features.shape[1]), 0.4))
