"""Gives a share of a network's prediction to another fit."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from gvpnet._types import Bools, Floats
from gvpnet.fitting.smooth.loss import Logistic
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Network, Term

_DOUBT = 10.0
"""The disagreement, over the noise, at which half of a share is believed."""
_SCATTER = 0.5
_NEGLIGIBLE_SHARE = 0.05
_SHARES = np.linspace(0.0, 1.0, 21)
_LEAST_DEVIANCE = 4.0
_LEAST_CERTAINTY = 2.0
"""In standard errors of a gain."""


def believed_share(
    gain: Floats, disagreement: Floats, scatter: float, noise: Floats | float = 1.0
) -> Floats:
    """The least-squares share ``gain / disagreement``, drawn towards zero and not yet bounded.

    ``scatter`` is the part of the disagreement due to single members, which averaging removes.
    """
    return (gain - scatter * disagreement) / ((1 - scatter) * disagreement + _DOUBT * noise)


def shares_of_numbers(rows: Chunk, ours: Floats, theirs: Floats) -> Floats:
    """Each output's share for a steadier fit than the members, given both held-out predictions."""
    misses, change = rows.targets - ours, theirs - ours
    gain, disagreement = (misses * change) @ rows.weights, change**2 @ rows.weights + 1e-300
    best = np.clip(gain / disagreement, 0, 1)[:, None]
    noise = np.average((misses - best * change) ** 2, axis=1, weights=rows.weights)
    return rounded_shares(believed_share(gain, disagreement, _SCATTER, noise))


def rounded_shares(shares: Floats) -> Floats:
    """A sliver of curves that err far more than the rest is set by a few rows, and costs dearly."""
    return np.select([shares > 1 - _NEGLIGIBLE_SHARE, shares > _NEGLIGIBLE_SHARE], [1.0, shares])


def share_of_logits(rows: Chunk, ours: Floats, change: Floats, least_gain: float) -> float:
    """The mean of the shares, each weighted by the likelihood that it gives the rows.

    It is 0 unless the best one clearly lowers the deviance, and by ``least_gain`` of it.
    """
    deviances = np.array(
        [Logistic().errors(rows.targets, ours + s * change, rows.weights)[0].sum() for s in _SHARES]
    )
    if deviances[0] - deviances.min() <= max(_LEAST_DEVIANCE, least_gain * deviances[0]):
        return 0.0
    return float(softmax(-deviances / 2) @ _SHARES)


def clearly_helps(before: Floats, after: Floats, weights: Floats, least_gain: float) -> Bools:
    """For each output, whether the rows' losses fall by this share, and by more than chance."""
    gains = before - after
    chance = _LEAST_CERTAINTY * np.sqrt(gains**2 @ weights)
    return gains @ weights > np.maximum(least_gain * before @ weights, chance)


def mixed_in(
    network: Network, shares: Floats, means: Floats, intercept: Floats, terms: list[Term]
) -> Network:
    """``intercept`` and ``terms`` add the other fit's ``shares`` of a departure from ``means``."""
    kept = [term for term in network.terms if term.table[:, shares < 1].any()]
    shrunk = [replace(term, values=term.table * (1 - shares)) for term in kept]
    intercept = intercept + (means + (1 - shares) * (network.intercept - means))
    return replace(network, intercept=intercept, terms=[*shrunk, *terms])
