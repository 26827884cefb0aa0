"""Where a few ridges are all there is, members shed their axis curves and their idle terms.

Those fit only noise there, and slow the solver on the terms that matter.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.members import EXTRA_ROUNDS, Member, member_threads, pooled_error
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.fitting.smooth.solver import State, improve, settle
from gvpnet.kernels.threads import map_threads

_IDLE = 0.1
"""A term's variance, over the noise."""
_AXES_SHARE = 0.02
"""The axis curves may bend by the noise, and by this share of what the free ones do."""
_ROUNDS = 3
_SETBACK = 0.1
"""In the score. A member whose pruned fit is this much worse has lost a ridge."""
_WORTHWHILE = 0.98


def prune(members: Sequence[Member], size: int) -> None:
    """Give a regression's members pruned fits of this size, if the held-out rows prefer those."""
    if members[0].problem.frame.form.logistic:
        return
    if np.mean([_has_only_ridges(m.by_size[size], m.search_rows) for m in members]) <= 0.5:
        return
    trials = map_threads(partial(_pruned, size), members, member_threads(members, size))
    if pooled_error(trials, size) < _WORTHWHILE * pooled_error(members, size):
        for member, trial in zip(members, trials, strict=True):
            member.by_size[size] = trial.by_size[size]


def _has_only_ridges(state: State, rows: Rows) -> bool:
    """Whether the axis curves are nearly straight, and the free ones are not."""
    bends, free = _bends(state, rows), state.curves.free.any(axis=1)
    return bool(bends[~free].sum() < min(1 + _AXES_SHARE * bends[free].sum(), bends[free].sum()))


def _pruned(size: int, member: Member) -> Member:
    state, rows = member.by_size[size], member.search_rows
    bent = state.curves.free.any(axis=1) & (_bends(state, rows) > _IDLE)
    if not bent.any():
        return member
    # The axis curves held part of each ridge's slope, which it must take back before it turns.
    lean = improve(settle(state.select(bent), rows), rows, _ROUNDS, EXTRA_ROUNDS)
    busy = lean.curves.variances(rows.glimpse.features) > _IDLE * lean.priors.noise.mean()
    if busy.any() and not busy.all():
        leaner = improve(lean.select(busy), rows, _ROUNDS, EXTRA_ROUNDS)
        lean = min(lean, leaner, key=lambda fit: fit.score)
    return replace(member, by_size={size: lean if lean.score < state.score + _SETBACK else state})


def _bends(state: State, rows: Rows) -> Floats:
    """Each curve's variance about its own best line, over the noise."""
    curves, features = state.curves, rows.glimpse.features
    values, along = curves.values(features), curves.directions @ features
    along -= along.mean(axis=1, keepdims=True)
    straight = np.vecdot(values, along) ** 2 / (np.vecdot(along, along) * along.shape[1] + 1e-300)
    return ((values.var(axis=2) - straight) / state.priors.noise[:, None]).mean(axis=0)
