"""On a wide table, terms of a few inputs race against terms of them all.

Where few inputs matter, a term of them all fits noise through the rest and may never find its
direction. Where many do, a term of a few misses it. Only the held-out rows can tell which holds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth import focus
from gvpnet.fitting.smooth.members import (
    EXTRA_ROUNDS,
    Member,
    announce,
    member_threads,
    pooled_error,
)
from gvpnet.fitting.smooth.solver import improve
from gvpnet.kernels.threads import call_threads

_FEWEST_INPUTS = 24
_FIRST_INPUTS = 10
_EXCHANGES = 2
_CLEAR_LEAD = 0.97


def grow_while_sparse_wins(
    members: Sequence[Member],
    sizes: Sequence[int],
    rounds: int,
    wants_more: Callable[[dict[int, float]], bool],
    options: RunOptions,
) -> dict[int, float]:
    """Grow both ways through the first ``sizes``, and return the winners' held-out errors.

    Sparse terms must also beat every smaller fit. Finding nothing, they would win by doing no harm.
    """
    errors: dict[int, float] = {}
    if members[0].problem.frame.n_mixed < _FEWEST_INPUTS:
        return errors
    best = pooled_error(members, 0)
    rivals = [replace(m, by_size=dict(m.by_size), rng=m.rng.spawn(1)[0]) for m in members]
    for size in sizes:
        announce(options, sizes, size)
        jobs = [partial(member.grow, size, rounds) for member in members]
        jobs += [partial(_grow_sparse, rival, size, rounds) for rival in rivals]
        call_threads(jobs, member_threads(members, size))
        errors[size], sparse = pooled_error(members, size), pooled_error(rivals, size)
        if sparse < _CLEAR_LEAD * min(best, errors[size]):
            best = errors[size] = sparse
            for member, rival in zip(members, rivals, strict=True):
                member.by_size[size] = rival.by_size[size]
        elif size > sizes[0] or errors[size] < sparse:  # Or else they get a second chance.
            break
        if not wants_more(errors):
            break
    return errors


def _grow_sparse(member: Member, size: int, rounds: int) -> None:
    """Add terms that start on a few inputs, and admit only others that stand out.

    Twice as many start as are kept. Half of them read the inputs that matter already, which are
    the likeliest to interact.
    """
    rows, mixed, present = member.search_rows, member.problem.frame.n_mixed, max(member.by_size)
    leading = np.argsort(-member.importance(present), kind="stable")[:_FIRST_INPUTS]
    directions = np.vstack([member.proposed(size, pool) for pool in (leading, np.arange(mixed))])
    state, most = member.extended(directions, _FIRST_INPUTS), focus.quota(size, len(rows))
    for _ in range(_EXCHANGES):
        state = focus.refocus(improve(state, rows, 1), rows, mixed, most, strict=True)
    new = np.arange(len(state.curves)) >= len(state.curves) - len(directions)
    kept = member.without_weakest(state, size - present, among=new)
    member.by_size[size] = improve(kept, rows, rounds, EXTRA_ROUNDS)
