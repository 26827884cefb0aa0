"""Mixes a network with the process, in the shares that do best on the held-out rows."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.process import Kriging
from gvpnet.fitting.mixing import mixed_in
from gvpnet.network import Network

_MEMBERS_SHARE = 0.2
"""About this much of the two's disagreement is single members' scatter, which averaging removes."""
_PRIOR_SPREAD = 0.15
"""Of the share, about a half."""
_DECISIVENESS = 1.15
"""A small share is not worth its terms, so shares are pushed away from a half."""
_FAR_BETTER = 4.0


def blend(network: Network, held_out: Floats, kriging: Kriging) -> tuple[Network, Floats, Floats]:
    """Return the mixture, its standardised held-out predictions, and the process's shares."""
    shares, means = _shares(held_out, kriging), kriging.problem.frame.target_means
    if not shares.any():
        return network, held_out, shares
    mixed = held_out + shares[:, None] * (kriging.held_out - held_out)
    return mixed_in(network, shares, means, *kriging.terms(shares)), mixed, shares


def _shares(held_out: Floats, kriging: Kriging) -> Floats:
    rows = kriging.problem.all_judges()
    change = kriging.held_out - held_out
    misses, weights = rows.targets - held_out, rows.weights
    disagreement, gain = change**2 @ weights + 1e-300, (misses * change) @ weights
    flattery = 2 * kriging.optimism * ((misses - change) ** 2 @ weights)
    scatter = _MEMBERS_SHARE * disagreement
    shares = (gain - scatter) / (disagreement - scatter + flattery)
    # A share that rests on a few rows is uncertain, and an even mixture is then safer.
    pulls = (misses - (gain / disagreement)[:, None] * change) * change / disagreement[:, None]
    trust = _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + ((pulls * weights) ** 2).sum(axis=1))
    shares = np.clip(0.5 + (shares - 0.5) * trust * _DECISIVENESS, 0.0, 1.0)
    # Where one is far better on most rows, the other's share rests on a few stray ones.
    ours, theirs = np.median(np.abs(rows.targets - [held_out, kriging.held_out]), axis=2)
    shares[ours > _FAR_BETTER * theirs], shares[theirs > _FAR_BETTER * ours] = 1.0, 0.0
    return shares
