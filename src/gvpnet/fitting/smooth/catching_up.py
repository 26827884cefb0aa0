"""A member that is stuck in a poor optimum starts again from the best member's fit.

That fit has seen the rows which the stuck member holds out. Refitting forgets them unless it
overfits, and a fit that overfits cannot lead.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from operator import attrgetter

import numpy as np

from gvpnet.fitting.smooth.members import EXTRA_ROUNDS, Member, held_out_errors, member_threads
from gvpnet.fitting.smooth.solver import State, improve
from gvpnet.kernels.threads import map_threads

_FAR_BEHIND = np.log(1.25)
_FEWEST_ROWS = 100
"""With fewer, the leader is often only lucky in its fold, and its followers flatter the record."""
_LEAST_LOSS = 1e-11
_MOST_TURNS = 3
_MOST_RENEWED = 6
_ROUNDS = 2
_SCORE = attrgetter("score")


def catch_up(members: Sequence[Member], size: int) -> None:
    """Restart each member whose better estimate of its loss is far above the leader's worse one.

    One estimate comes from its own rows and one from its fold. Either alone is too noisy.
    """
    for _ in range(_MOST_TURNS if len(members[0].problem.table) >= _FEWEST_ROWS else 0):
        estimates = np.array([(m.by_size[size].score, _held_out_score(m, size)) for m in members])
        leader = int(estimates.max(axis=1).argmin())
        behind = estimates.min(axis=1) > estimates[leader].max() + _FAR_BEHIND
        restart = partial(_restart, members[leader].by_size[size], size)
        if not any(map_threads(restart, compress(members, behind), member_threads(members, size))):
            return


def _held_out_score(member: Member, size: int) -> float:
    losses = held_out_errors([member], size)
    return float(np.log(np.maximum(losses, _LEAST_LOSS)).mean())


def _restart(start: State, size: int, member: Member) -> bool:
    """Tell whether the member's fit has improved."""
    stuck = member.by_size[size]
    adopted = improve(replace(start, error=np.inf), member.search_rows, _ROUNDS, EXTRA_ROUNDS)
    best = min(stuck, adopted, key=_SCORE)
    member.by_size[size] = min(best, _renewed(best, size, member), key=_SCORE)
    return member.by_size[size] is not stuck


def _renewed(state: State, size: int, member: Member) -> State:
    """Replace the weakest free terms. They were proposed when the residuals still hid more."""
    rows, count = member.search_rows, min((size + 1) // 2, _MOST_RENEWED)
    kept = member.without_weakest(state, count, among=state.curves.free.sum(axis=1) > 0)
    smaller = replace(member, by_size={size - count: improve(kept, rows, 1)})
    smaller.grow(size, 2 * _ROUNDS)
    return smaller.by_size[size]
