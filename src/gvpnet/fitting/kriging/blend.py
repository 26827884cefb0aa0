"""Mixes a network with the process, in the shares that do best on the held-out rows."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.process import Kriging
from gvpnet.fitting.level_ends import NEARLY_EXACT, cost_of_level_ends
from gvpnet.fitting.mixing import mixed_in
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network import Network

_MEMBERS_SHARE = 0.2
"""About this much of the two's disagreement is single members' scatter, which averaging removes."""
_PRIOR_SPREAD = 0.15
"""Of the share, about a half."""
_DECISIVENESS = 1.15
"""A small share is not worth its terms, so shares are pushed away from a half."""
_FAR_BETTER = 4.0
_MOST_DRAWS_AT_ENDS = 4000
"""New rows seldom pass the ends of a longer table, and its folds show what lies near them."""


def blend(network: Network, held_out: Floats, kriging: Kriging) -> tuple[Network, Floats, Floats]:
    """Return the mixture, its standardised held-out predictions, and the process's shares."""
    shares = _shares(held_out, kriging, _errors_at_ends(network, held_out, kriging.problem))
    for process in kriging.processes:
        if process.replaces:
            shares[process.part.outputs] = 1.0
    if not shares.any():
        return network, held_out, shares
    means = kriging.problem.frame.target_means
    mixed = held_out + shares[:, None] * (kriging.held_out - held_out)
    return mixed_in(network, shares, means, *kriging.terms(shares)), mixed, shares


def _shares(held_out: Floats, kriging: Kriging, at_ends: Floats | float = 0.0) -> Floats:
    rows = kriging.problem.all_judges()
    change = kriging.held_out - held_out
    misses, weights = rows.targets - held_out, rows.weights
    disagreement, gain = change**2 @ weights + 1e-300, (misses * change) @ weights
    flattery = 2 * kriging.optimism * ((misses - change) ** 2 @ weights)
    scatter = _MEMBERS_SHARE * disagreement
    unseen = at_ends**2 * weights.sum()
    shares = (gain - scatter + unseen) / (disagreement - scatter + flattery + unseen)
    # A share that rests on a few rows is uncertain, and an even mixture is then safer.
    pulls = (misses - (gain / disagreement)[:, None] * change) * change / disagreement[:, None]
    pulls *= (disagreement / (disagreement + unseen))[:, None]
    trust = _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + ((pulls * weights) ** 2).sum(axis=1))
    shares = np.clip(0.5 + (shares - 0.5) * trust * _DECISIVENESS, 0.0, 1.0)
    # Where one is far better on most rows, the other's share rests on a few stray ones.
    ours, theirs = np.median(np.abs(rows.targets - [held_out, kriging.held_out]), axis=2)
    ours = np.hypot(ours, at_ends)
    # Not so a process that is exact in most levels, and wild in the few that it hardly saw.
    wild = bool(kriging.problem.frame.task.codes) & (gain < disagreement / 2)
    shares[(ours > _FAR_BETTER * theirs) & ~wild], shares[theirs > _FAR_BETTER * ours] = 1.0, 0.0
    return shares * np.isfinite(kriging.errors)


def _errors_at_ends(network: Network, held_out: Floats, problem: Problem) -> Floats:
    """What level ends add to the network's held-out errors. The process's curves reach further."""
    frame, exact = problem.frame, problem.errors_of(held_out) < NEARLY_EXACT
    if not exact.any() or frame.n_mixed == 1 or problem.table.draws > _MOST_DRAWS_AT_ENDS:
        return np.zeros(len(exact))
    inputs, cases = problem.table.sample.inputs, problem.table.sample.cases
    return exact * cost_of_level_ends(network, inputs, frame.columns, frame.target_scales, cases)
