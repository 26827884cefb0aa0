"""Straight lines across the wide gaps between a curve's rows.

A curve that is too sharp for its modes where rows are dense can follow them only by swinging wildly
where they are sparse. Without noise, nothing restrains it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.members import Member
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.fitting.smooth.tracing import between_ends
from gvpnet.kernels.evaluate import read_curve
from gvpnet.network import Network, Term

_WIDE_GAP = 1 / 64
"""Of the rows' range."""


def change_at_held_out(member: Member, curves: Curves) -> Floats:
    """What bridges between a member's own rows add to its predictions of its fold."""
    own, held = (Chunk.join(rows).features for rows in (member.rows, member.held_out))
    change = np.zeros((len(curves.intercept), held.shape[1]))
    for term, direction in enumerate(curves.directions):
        read, places = partial(_values, curves.select(np.array([term]))), direction @ held
        change += _bridged(read, np.unique(direction @ own), places) - read(places)
    return change


def with_bridges(network: Network, problem: Problem) -> Network:
    rows, codes = problem.table.sample.inputs - network.origin, list(problem.frame.task.codes)
    terms = [
        term
        if term.direction[codes].any()
        else _bridged_term(term, np.unique(rows @ term.direction))
        for term in network.terms
    ]
    return replace(network, terms=terms)


def _values(curve: Curves, projections: Floats) -> Floats:
    return curve.at(projections[None])[:, 0]


def _gaps_are_wide(known: Floats) -> Bools:
    """For the gap before each known place, and for that after the last."""
    return np.diff(known, prepend=-np.inf, append=np.inf) > _WIDE_GAP * np.ptp(known)


def _bridged(read: Callable[[Floats], Floats], known: Floats, places: Floats) -> Floats:
    """Shape (outputs, places). Beyond the known places, it runs parallel to their chord."""
    values = read(known)
    slopes = (values[:, -1:] - values[:, :1]) / (np.ptp(known) or 1.0)
    straight = np.array([np.interp(places, known, own) for own in values])
    straight += slopes * (places - places.clip(known[0], known[-1]))
    return np.where(_gaps_are_wide(known)[known.searchsorted(places)], straight, read(places))


def _bridged_term(term: Term, known: Floats) -> Term:
    wide = _gaps_are_wide(known)
    piers = known[wide[:-1] | wide[1:]]
    inner = np.append(term.knots[~wide[known.searchsorted(term.knots)]], piers)
    knots = between_ends(inner, term.knots[[0, -1]])
    read = partial(read_curve, knots=term.knots, table=term.table)
    return Term(term.direction, knots, _bridged(read, known, knots).T, term.kind)
