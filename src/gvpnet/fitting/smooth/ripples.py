"""Finds the oscillating ridges that growth has missed, and grows again with them in mind.

Along a direction that is slightly off, such a ridge averages to nothing. So no proposal shows it,
and no step of the solver leads to it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.members import Member, held_out_errors
from gvpnet.fitting.smooth.periodogram import strong_frequencies
from gvpnet.fitting.smooth.proposals import scaled_residuals
from gvpnet.fitting.smooth.rows import GLIMPSED_ROWS, Chunk

Grown = tuple[list[Member], dict[int, float]]
"""Members, and their held-out error at each size."""

_FEWEST_ROWS, _MOST_ROWS = 50, 16_000
_MOST_INPUTS, _MOST_OUTPUTS = 128, 8
_LEAST_SHARE = 0.08
_MOST_AT_ONCE = 4
_MOST_RESTARTS = 3
_ROUNDS = 3
_NEARLY_EXACT = 30
"""In negligible errors. So small a residual oscillates only because the curves' modes do."""


def grow_with_ripples(
    grow: Callable[[RunOptions, Floats | None], Grown], options: RunOptions
) -> Grown:
    """``grow`` takes new members through their sizes, given any ripples to start them with."""
    members, errors = grow(options, None)
    for _ in range(_MOST_RESTARTS):
        size = min(errors, key=errors.__getitem__)
        exact = errors[size] < _NEARLY_EXACT * members[0].problem.negligible_error
        if exact or (ripples := _with_missed(members, size)) is None:
            break
        again = grow(options.held_at("Fitting oscillating terms", 0.85), ripples)
        if min(again[1].values()) >= errors[size]:
            break
        members, errors = again
    return members, errors


def _with_missed(members: list[Member], size: int) -> Floats | None:
    """The members' ripples and some more, if the worst fit lacks any that its fold bears out."""
    worst = max(members, key=lambda member: member.by_size[size].score)
    found = _in_residuals(worst, size)
    if not len(found):
        return None
    trial = replace(worst, by_size={size: worst.by_size[size]}, ripples=found)
    trial.grow(larger := size + len(found), _ROUNDS)
    losses = held_out_errors([trial], larger) / (held_out_errors([worst], size) + 1e-300)
    if losses.min() > 1 - _LEAST_SHARE:
        return None
    return found if worst.ripples is None else np.vstack([worst.ripples, found])


def _guides(curves: Curves, rows: Chunk, outputs: Ints) -> Floats:
    """A ripple often rides on a trend or on a term, as a staircase does."""
    variances = curves.variances(rows.features[:, :GLIMPSED_ROWS])
    strongest = curves.directions[np.argsort(-variances, kind="stable")[:_MOST_AT_ONCE]]
    return np.vstack([rows.targets[outputs], strongest @ rows.features])


def _in_residuals(member: Member, size: int) -> Floats:
    """Shape (count, the table's inputs). They leave out any input that must be monotone."""
    problem, frame = member.problem, member.problem.frame
    free = np.flatnonzero(frame.form.signs[: frame.n_mixed] == 0)
    if len(problem.table) < _FEWEST_ROWS or not 0 < len(free) <= _MOST_INPUTS:
        return np.empty(0)
    rows, state = Chunk.join(problem.whole().head(_MOST_ROWS)), member.by_size[size]
    noisiest = np.argsort(-state.priors.noise, kind="stable")[:_MOST_OUTPUTS]
    pulls, rng = scaled_residuals(state, rows)[noisiest] * rows.weights, member.rng.spawn(1)[0]
    guides = _guides(state.curves, rows, noisiest)
    found = strong_frequencies(
        rows.features[free], pulls, guides, _LEAST_SHARE, rng, problem.n_jobs
    )
    ripples = np.zeros((min(len(found), _MOST_AT_ONCE), len(frame.box.lower)))
    ripples[:, frame.columns[free]] = found[:_MOST_AT_ONCE]
    return ripples
