"""What is minimised: the greatest output of a network that reads the solver's variables.

One output minimises or maximises. Two, of opposite signs, make the distance from a target.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.network import Network, Term
from gvpnet.optimize.region import Region
from gvpnet.optimize.space import Space


def loss_network(
    network: Network, space: Space, region: Region, mix: Floats, shift: Floats
) -> Network:
    """Return ``outputs @ mix + shift``, each curve cut to its reach, with parallel ones merged."""
    intercept = network.intercept @ mix + shift
    parallel: dict[bytes, list[Term]] = {}
    for term in network.terms:
        direction = term.direction @ space.steps
        offset = term.direction @ (space.start - network.origin)
        least, most = _reach(direction, region)
        inner = term.knots[(term.knots > offset + least) & (term.knots < offset + most)]
        places = np.concatenate([[offset + least], inner, [offset + most]])
        values = _curve(network, term, places) @ mix
        intercept = intercept + values[0]
        if places[-1] > places[0]:
            peak = direction[np.abs(direction).argmax()]
            knots, first = np.unique((places - offset) / peak, return_index=True)
            scaled = Term(direction / peak + 0.0, knots, values[first] - values[0])
            parallel.setdefault(scaled.direction.tobytes(), []).append(scaled)
    zeros = np.zeros_like(region.upper)
    return Network(intercept, list(map(_merged, parallel.values())), zeros, region.upper, zeros)


def losses(loss: Network, points: Floats) -> Floats:
    return loss.predict(points, n_jobs=1).reshape(len(points), loss.n_outputs).max(axis=1)


def _reach(direction: Floats, region: Region) -> tuple[float, float]:
    spans = (direction * region.upper)[region.ordered]
    least = spans.clip(max=0).sum() + sum(direction[c].min() for c in region.choices)
    return least, spans.clip(min=0).sum() + sum(direction[c].max() for c in region.choices)


def _curve(network: Network, term: Term, places: Floats) -> Floats:
    knots, table = term.knots, term.table
    values = np.column_stack([np.interp(places, knots, column) for column in table.T])
    if network.extrapolation == "linear" and len(knots) > 1:
        slopes = np.diff(table, axis=0) / np.diff(knots)[:, None]
        values += np.outer((places - knots[0]).clip(max=0), slopes[0])
        values += np.outer((places - knots[-1]).clip(min=0), slopes[-1])
    return values


def _merged(terms: list[Term]) -> Term:
    knots = np.unique(np.concatenate([term.knots for term in terms]))
    tables = [[np.interp(knots, t.knots, column) for column in t.table.T] for t in terms]
    return replace(terms[0], knots=knots, values=np.sum(tables, axis=0).T)
