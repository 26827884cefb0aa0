"""The parallel network: the mean of leave-out members, detail terms and interpolating terms."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting import detail
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Fit, RunOptions, Sample, Task
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.members import Member, grow_together, has_stalled, pooled_error
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.fitting.smooth.solver import State, improve, settle
from gvpnet.fitting.smooth.tracing import trace
from gvpnet.kernels.threads import map_threads

_SIZES = (1, 2, 4, 7, 12, 18, 26, 36, 48)
_ROUNDS = 4
_LAST_ROUNDS = 4
_SEARCH_ROWS = 16_000
_DETAIL_ROWS = 100_000
_MOST_PARAMETERS = 675
_PATIENCE = 2
_WORTHWHILE_GAIN = 0.005
_SLACK = 1.02
"""Averaging removes some of a large fit's variance, so sizes this near the best are preferred."""
_MEMBERS = (8, 6, 4)
_MEMBER_ROWS = (1000, 4000)


@dataclass(frozen=True)
class _Finished:
    """One member's share of the network."""

    state: State
    details: list[Floats]
    smooth_held_out: Floats
    detail_held_out: Floats


def fit_members(sample: Sample, options: RunOptions, task: Task = REGRESSION) -> Fit:
    """Fit the smooth network: each member's smooth and detail terms, averaged."""
    table = DistinctRows.of(sample, options.seed)
    count = _MEMBERS[bisect_left(_MEMBER_ROWS, len(table))]
    problem = Problem.of(table, table.folds(count, 1 / count), task, warp=True)
    if problem.is_level:
        return problem.level_result()
    members = Member.for_folds(problem, _SEARCH_ROWS, options.seed)
    options.progress("Fitting a curve for each input", 0.0)
    map_threads(Member.start_additive, members, options.n_jobs)
    errors = {0: pooled_error(members, 0)}
    errors |= grow_together(members, _SIZES, _ROUNDS, partial(_enough, members), options)
    size = max(size for size in errors if errors[size] <= _SLACK * min(errors.values()))

    options.progress("Fitting detail terms", 0.85)
    some = Chunk.join(problem.everything().head(20_000))
    lines = detail.candidate_lines(some, _importance(members, size), problem.frame.form.signs)
    finished = map_threads(partial(_finish, size=size, lines=lines), members, options.n_jobs)
    noise = np.mean([part.state.priors.noise for part in finished], axis=0)
    fits = [part.state.curves for part in finished]
    network = trace(fits, noise, problem.frame, problem.everything(), merge=True)

    share = _detail_share(members, finished)
    values = [
        share * np.mean(curves, axis=0)
        for curves in zip(*(f.details for f in finished), strict=True)
    ]
    terms = (*network.terms, *detail.detail_terms(lines, values, problem.frame))
    held_out = [part.smooth_held_out + share * part.detail_held_out for part in finished]
    return problem.result(replace(network, terms=terms), held_out, error_by_terms=errors)


def _enough(members: list[Member], errors: dict[int, float]) -> bool:
    curves = members[0].by_size[max(errors)].curves
    if curves.n_coefficients + curves.free.sum() > _MOST_PARAMETERS:
        return True
    return max(errors) >= 7 and has_stalled(errors, patience=_PATIENCE, gain=_WORTHWHILE_GAIN)


def _importance(members: list[Member], size: int) -> Floats:
    """How much of the fits' variance each input carries, judged by its loadings."""
    frame = members[0].problem.frame
    importance = np.zeros(len(frame.form.signs))
    for member in members:
        curves = member.by_size[size].curves
        shares = curves.directions**2 / (curves.directions**2).sum(axis=1, keepdims=True)
        importance += curves.values(member.search_rows.glimpse.features).var(axis=2).sum(0) @ shares
    return np.maximum(importance[: frame.n_mixed], importance[frame.axes])


def _finish(member: Member, size: int, lines: list[detail.Line]) -> _Finished:
    state = member.by_size[size]
    if member.search_rows is not member.rows:
        state = improve(state, member.rows, 4)
    state = settle(member.refit(state, _LAST_ROUNDS), member.rows)
    rows = Chunk.join(member.rows.head(_DETAIL_ROWS))
    fitted = np.hstack([state.curves.predict(c.features) for c in member.rows.head(_DETAIL_ROWS)])
    details = detail.fit_lines(lines, rows, fitted, state.curves.form.loss, state.priors.noise)
    held_out = detail.predict_lines(lines, details, Chunk.join(member.held_out))
    return _Finished(state, details, member.predict_held_out(state), held_out)


def _detail_share(members: list[Member], finished: list[_Finished]) -> Floats:
    """How much of the detail terms the held-out rows bear out, from 0 to 1 for each output."""
    rows = Chunk.join(chunk for member in members for chunk in member.held_out)
    smooth = np.hstack([part.smooth_held_out for part in finished])
    details = np.hstack([part.detail_held_out for part in finished])
    loss = members[0].problem.frame.form.loss
    share = best_scale(loss, rows.targets, rows.weights, smooth, details, 1.0)
    return np.where(share > 0.25, share, 0.0)[:, None]
