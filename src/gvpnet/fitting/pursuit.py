"""Projection pursuit: a few smooth terms, fitted jointly to all the rows."""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.cases import worths_to_try
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.pursuit_refinement import refine_long, refine_medium, refine_short
from gvpnet.fitting.pursuit_search import (
    FEWEST_JUDGES,
    ROUNDS,
    SEARCH_ROWS,
    SIZES,
    search_useful_inputs,
)
from gvpnet.fitting.result import REGRESSION, Fit, RunOptions, Sample, Task
from gvpnet.fitting.set_aside import far_cells, without_strays
from gvpnet.fitting.smooth.bridges import change_at_held_out, with_bridges
from gvpnet.fitting.smooth.corners import held_out_with_corners, with_corners
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.head_start import Shuffled, readying
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.members import Member, error_ratio, pooled_error
from gvpnet.fitting.smooth.monotone import enforce
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.solver import State, sharpen
from gvpnet.fitting.smooth.tracing import trace

MOST_TERMS = 48

_FOLDS = 5
_SHORT_TABLE = SEARCH_ROWS * _FOLDS // (_FOLDS - 1)
"""The most rows of which a member searches all but its fold."""
_OVERFIT_MARGIN = 1.05
_WORTH_BRIDGING = 0.8


class _Remedy(NamedTuple):
    kind: Literal["none", "corners", "bridges"]
    held_out: list[Floats]
    ratio: float
    """Their error, over that without it."""


def fit_pursuit(
    sample: Sample, options: RunOptions, n_terms: int | None, task: Task = REGRESSION
) -> Fit:
    """Fit ``n_terms`` terms or, given None, the fewest whose held-out error is near the best."""
    worths = worths_to_try(sample)
    fits = [
        _fit(sample, options.part(done, len(worths)), n_terms, task, worth)
        for done, worth in enumerate(worths)
    ]
    return min(fits, key=partial(_held_out_error, n_terms))


def _held_out_error(n_terms: int | None, fit: Fit) -> float:
    errors = fit.error_by_terms
    return errors.get(n_terms or -1, min(errors.values(), default=0.0))


def _fit(sample: Sample, options: RunOptions, n_terms: int | None, task: Task, worth: float) -> Fit:
    table = Shuffled(sample, options, task, worth)
    long = bool(options.source) or table.is_long
    folds = table.leading.folds(1 if long else _FOLDS, 1 / _FOLDS)
    problem = Problem.of(
        table.leading, folds, task, warp=False, source=options.source, n_jobs=options.n_jobs
    )
    if problem.is_level:
        return replace(problem, table=table.whole()).level_result()
    again = partial(_fit, n_terms=n_terms, task=task, worth=worth)
    if (far := far_cells(problem)).set_aside:
        return without_strays(again, far.set_aside, problem, options)
    if problem.table.replicates and not options.source:
        return problem.table.replicates.fitted(again, options, far)
    problem = replace(problem, abridged=table.is_long)
    whole = readying(problem, table) if table.is_long else lambda: problem
    search = search_useful_inputs(problem, options, n_terms)

    report = partial(options.progress, "Refining the terms", 0.85)
    report()
    if long:
        search, best, rows = refine_long(search, problem, whole, report, n_terms)
    elif problem.table.observations > _SHORT_TABLE:
        search, best, rows = refine_medium(search, problem, report, n_terms)
    else:
        search, best, rows = refine_short(search, n_terms)
    members, errors, size = search.members, search.errors, len(best.curves)
    best = sharpen(best, rows)
    for member in members:
        member.by_size[size] = sharpen(member.by_size[size], member.rows)
    problem, errors[size] = members[0].problem, pooled_error(members, size)
    notes: tuple[str, ...] = ()
    if n_terms is None and size == SIZES[-1]:
        notes = (f"The search stops at {size} terms, and more may predict better.",)
    remedy, held_out, ratio = _mended(members, size, may_bridge=not long)
    errors[size] *= ratio
    share = _borne_out(members, held_out)
    if (share < 1).any():
        notes += (f"The terms overfit, so they are shrunk to {share.min():.0%} of their size.",)
    curves = (with_corners(best, rows) if remedy == "corners" else best.curves).scaled(share)
    network = trace([curves], best.priors.noise, problem.frame, rows, merge=False)
    if remedy == "bridges":
        network = enforce(with_bridges(network, problem), task.monotone)
    held_out = [predictions * share[:, None] for predictions in held_out]
    overfit = _most_overfit(curves, table.whole())
    fit = problem.result(network, held_out, notes=notes, error_by_terms=errors, far=far)
    return replace(fit, error_ratio=problem.flattery, most_overfit=overfit)


def _most_overfit(curves: Curves, table: DistinctRows) -> float:
    """Generalised cross-validation's ratio, with twice the parameters and a margin."""
    groups = len(table) if table.dealt else len(table.group_starts)
    spent = 2 * (curves.n_parameters + curves.effects.shape[1]) / groups
    return _OVERFIT_MARGIN / (1 - spent) if spent < 0.5 else np.inf


def _mended(members: list[Member], size: int, *, may_bridge: bool) -> _Remedy:
    """The best remedy for curves that are too sharp for their modes, if any helps."""
    problem = members[0].problem
    plain = [member.predict_held_out(member.by_size[size]) for member in members]
    offers = [_Remedy("none", plain, 1.0)]
    if cornered := held_out_with_corners(members, size):
        offers.append(_Remedy("corners", *cornered))
    if may_bridge and not problem.frame.form.logistic and len(problem.table) >= FEWEST_JUDGES:
        bridged = [
            predictions + change_at_held_out(member, member.by_size[size].curves)
            for member, predictions in zip(members, plain, strict=True)
        ]
        if (ratio := error_ratio(members, size, bridged)) < _WORTH_BRIDGING:
            offers.append(_Remedy("bridges", bridged, ratio))
    return min(offers, key=lambda offer: offer.ratio)


def _borne_out(members: list[Member], held_out: list[Floats]) -> Floats:
    """For each output, the slope of held-out targets on predictions if well below 1, or else 1."""
    rows = members[0].problem.all_judges()
    predictions = np.hstack(held_out)
    form = members[0].problem.frame.form
    slope = partial(best_scale, form.loss, rows.targets, rows.weights, 0 * predictions, most=1.0)
    slopes = slope(predictions)
    if not form.logistic:  # One curve that swings across a fold's gap must not flatten them all.
        low, high = np.quantile(rows.targets, [0, 1], axis=1, keepdims=True)
        tame = np.abs(predictions - (low + high) / 2) < high - low
        slopes = np.maximum(slopes, slope(predictions * tame))
    slopes[~predictions.any(axis=1)] = 1.0
    return np.where((slopes < 0.85) & (len(rows) >= FEWEST_JUDGES), np.maximum(slopes, 0.1), 1.0)


def leading_direction(sample: Sample, seed: int) -> Floats:
    """The direction of a quick one-term fit, in the table's units; zero if nothing varies."""
    problem = Problem.of(DistinctRows.of(sample, seed), [], REGRESSION, warp=False)
    if problem.is_level:
        return np.zeros(sample.inputs.shape[1])
    rows = replace(problem, abridged=True).everything().head(SEARCH_ROWS)
    start = {0: State.empty(problem.frame.form, rows)}
    member = Member(problem, rows, rows, rows, np.random.default_rng(seed), start)
    member.grow(1, 2 * ROUNDS)
    return problem.frame.direction(member.by_size[1].curves.directions[0])[0]
