"""Gives a share of a network's prediction to another fit."""

from dataclasses import replace

from gvpnet._types import Floats
from gvpnet.network import Network, Term

_DOUBT = 10.0
"""The disagreement, over the noise, at which half of a share is believed."""


def believed_share(
    gain: Floats, disagreement: Floats, scatter: float, noise: Floats | float = 1.0
) -> Floats:
    """The least-squares share ``gain / disagreement``, drawn towards zero and not yet bounded.

    ``scatter`` is the part of the disagreement due to single members, which averaging removes.
    """
    return (gain - scatter * disagreement) / ((1 - scatter) * disagreement + _DOUBT * noise)


def mixed_in(
    network: Network, shares: Floats, means: Floats, intercept: Floats, terms: list[Term]
) -> Network:
    """``intercept`` and ``terms`` add the other fit's ``shares`` of a departure from ``means``."""
    kept = network.terms if (shares < 1).any() else ()
    shrunk = [replace(term, values=term.table * (1 - shares)) for term in kept]
    intercept = intercept + (means + (1 - shares) * (network.intercept - means))
    return replace(network, intercept=intercept, terms=[*shrunk, *terms])
