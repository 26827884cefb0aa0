"""Mixes a network with the process, in the shares that do best on the held-out rows."""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.process import Kriging
from gvpnet.fitting.smooth.loss import Squared, best_scale
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Network

_DECISIVENESS = 1.25
"""A small share is not worth its terms, so shares are pushed away from a half."""
_FAR_BETTER = 4.0


def blend(network: Network, held_out: Floats, kriging: Kriging) -> tuple[Network, Floats]:
    """Return the mixture and its standardised held-out predictions."""
    shares, means = _shares(held_out, kriging), kriging.problem.frame.target_means
    if not shares.any():
        return network, held_out
    intercept, terms = kriging.terms(shares)
    intercept += means + (1 - shares) * (network.intercept - means)
    if (shares < 1).any():
        terms[:0] = [replace(term, values=term.table * (1 - shares)) for term in network.terms]
    mixed = held_out + shares[:, None] * (kriging.held_out - held_out)
    return replace(network, intercept=intercept, terms=terms), mixed


def _shares(held_out: Floats, kriging: Kriging) -> Floats:
    rows = Chunk.join(chunk for fold in kriging.problem.parts[:-1] for chunk in fold)
    change = kriging.held_out - held_out
    shares = best_scale(Squared(), rows.targets, rows.weights, held_out, change, 1.0)
    shares = np.clip(0.5 + (shares - 0.5) * _DECISIVENESS, 0.0, 1.0)
    # Where one is far better on most rows, the other's share rests on a few stray ones.
    ours, theirs = np.median(np.abs(rows.targets - [held_out, kriging.held_out]), axis=2)
    shares[ours > _FAR_BETTER * theirs], shares[theirs > _FAR_BETTER * ours] = 1.0, 0.0
    return shares
