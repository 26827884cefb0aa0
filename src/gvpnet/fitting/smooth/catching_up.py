"""A member that is stuck in a poor optimum starts again from the best member's fit.

That fit has seen the rows which the stuck member holds out. Refitting forgets them unless it
overfits, and a fit that overfits cannot lead.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.members import EXTRA_ROUNDS, Member, member_threads
from gvpnet.fitting.smooth.solver import improve
from gvpnet.kernels.threads import map_threads

_FAR_BEHIND = np.log(1.25)
_LEAST_LOSS = 1e-11


def catch_up(members: Sequence[Member], size: int, rounds: int) -> None:
    """Restart each member whose better estimate of its loss is far above the leader's worse one.

    One estimate comes from its own rows and one from its fold. Either alone is too noisy.
    """
    estimates = np.array([(m.by_size[size].score, _held_out_score(m, size)) for m in members])
    leader = int(estimates.max(axis=1).argmin())
    behind = estimates.min(axis=1) > estimates[leader].max() + _FAR_BEHIND
    start = replace(members[leader].by_size[size], error=np.inf)

    def restart(member: Member) -> None:
        fresh = improve(start, member.search_rows, rounds, EXTRA_ROUNDS)
        member.by_size[size] = min(member.by_size[size], fresh, key=lambda state: state.score)

    map_threads(restart, compress(members, behind), member_threads(members, size))


def _held_out_score(member: Member, size: int) -> float:
    losses = passes.errors(member.by_size[size].curves, member.held_out) / member.held_out.weight
    return float(np.log(np.maximum(losses, _LEAST_LOSS)).mean())
