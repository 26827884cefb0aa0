"""Projection pursuit: a few smooth terms, fitted jointly to all the rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Fit, RunOptions, Sample, Task
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.head_start import Shuffled, readying
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.members import (
    Member,
    grow_together,
    member_threads,
    pooled_error,
    until_stalled,
)
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.fitting.smooth.screening import idle_inputs, missed_inputs
from gvpnet.fitting.smooth.solver import State, finish, improve, settle
from gvpnet.fitting.smooth.sparsity import sparsify
from gvpnet.fitting.smooth.tracing import trace
from gvpnet.kernels.threads import call_threads, map_threads

MOST_TERMS = 48

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
_FOLDS = 5
_SPARE_TERMS = 3
_ROUNDS = 10
_SEARCH_ROWS = 8000
_REFINING_ROWS = 24_000
_ABOUT_AS_GOOD = 1.03
_MOST_SCREENINGS = 3
_OVERFIT_MARGIN = 1.05
_FEWEST_JUDGES = 30
"""With fewer rows, each fold is an extrapolation and says little about the fit."""

_Search = tuple[list[Member], dict[int, float]]
"""The members, and the held-out error at each size."""


def fit_pursuit(
    sample: Sample, options: RunOptions, n_terms: int | None, task: Task = REGRESSION
) -> Fit:
    """Fit ``n_terms`` terms or, given None, the fewest whose held-out error is near the best."""
    table = Shuffled(sample, options, task)
    folds = table.leading.folds(1 if options.source or table.is_long else _FOLDS, 1 / _FOLDS)
    problem = Problem.of(
        table.leading, folds, task, warp=False, source=options.source, n_jobs=options.n_jobs
    )
    if problem.is_level:
        return replace(problem, table=table.whole()).level_result()
    all_rows = readying(problem, table) if table.is_long else Problem.whole
    abridged = replace(problem, abridged=table.is_long)
    members, errors = _search_useful_inputs(abridged, options, n_terms)
    problem = members[0].problem
    notes: tuple[str, ...] = ()
    if n_terms is None:
        n_terms = _fewest_terms(problem, errors)
        if n_terms == _SIZES[-1]:
            notes = (f"The search stops at {n_terms} terms, and more may predict better.",)

    options.progress("Refining the terms", 0.85)
    surplus = len(problem.folds) == 1 and _suffices(problem, errors, n_terms)
    n_jobs = member_threads(members, n_terms)
    states = map_threads(partial(_refine, size=n_terms, surplus=surplus), members, n_jobs)
    rows = all_rows(problem)
    errors[n_terms] = pooled_error(members, n_terms)
    best = _fit_all_rows(rows, states, n_jobs)
    held_out = [member.predict_held_out(member.by_size[n_terms]) for member in members]
    share = _borne_out(members, held_out)
    if (share < 1).any():
        notes += (f"The terms overfit, so they are shrunk to {share.min():.0%} of their size.",)
    curves = best.curves.scaled(share)
    network = trace([curves], best.priors.noise, problem.frame, rows, merge=False)
    held_out = [predictions * share[:, None] for predictions in held_out]
    overfit = _most_overfit(curves, table.whole())
    return problem.result(
        network, held_out, notes=notes, error_by_terms=errors, most_overfit=overfit
    )


def _most_overfit(curves: Curves, table: DistinctRows) -> float:
    """Generalised cross-validation's ratio, with twice the parameters and a margin."""
    groups = len(table) if table.dealt else len(table.group_starts)
    spent = 2 * (curves.n_parameters + curves.effects.shape[1]) / groups
    return _OVERFIT_MARGIN / (1 - spent) if spent < 0.5 else np.inf


def _search(problem: Problem, options: RunOptions, n_terms: int | None) -> _Search:
    members = Member.for_folds(problem, _SEARCH_ROWS, options.seed)
    if n_terms is None:
        needed = partial(until_stalled, patience=3, gain=0.01)
        return members, grow_together(members, _SIZES, _ROUNDS, needed, options)
    sizes = [size for size in _SIZES if size < n_terms] + [n_terms]
    return members, grow_together(members, sizes, _ROUNDS, lambda errors: len(sizes), options)


def _search_useful_inputs(whole: Problem, options: RunOptions, n_terms: int | None) -> _Search:
    """Search again without the inputs that did not help, for as long as that costs nothing."""
    members, errors = _search(whole, options, n_terms)
    tried: list[set[int]] = [set()]
    for _ in range(_MOST_SCREENINGS if len(whole.table) >= _FEWEST_JUDGES else 0):
        size = min(errors, key=errors.__getitem__)
        ignored = {*tried[-1], *idle_inputs(members, size, whole.frame.n_mixed).tolist()}
        ignored -= set(missed_inputs(whole, members, size).tolist())
        if ignored in tried:
            break
        tried.append(ignored)
        quietly = replace(options, progress=lambda *_: options.progress("Choosing inputs", 0.85))
        trial = _search(whole.ignoring(ignored), quietly, n_terms)
        if min(trial[1].values()) > _ABOUT_AS_GOOD * errors[size] + whole.negligible_error:
            break
        members, errors = trial
    return members, errors


def _fewest_terms(problem: Problem, errors: dict[int, float]) -> int:
    near_best = _ABOUT_AS_GOOD * min(errors.values()) + problem.negligible_error
    return min(size for size, error in errors.items() if error <= near_best)


def _suffices(problem: Problem, errors: dict[int, float], size: int) -> bool:
    """Whether fewer terms did about as well, or more were tried and did no better."""
    is_best = size < max(errors) and errors[size] == min(errors.values())
    return is_best or _fewest_terms(problem, errors) < size


def _borne_out(members: list[Member], held_out: list[Floats]) -> Floats:
    """For each output, the slope of held-out targets on predictions if well below 1, or else 1."""
    rows = members[0].problem.all_judges()
    predictions = np.hstack(held_out)
    loss = members[0].problem.frame.form.loss
    slopes = best_scale(loss, rows.targets, rows.weights, 0 * predictions, predictions, 1.0)
    slopes[~predictions.any(axis=1)] = 1.0
    return np.where((slopes < 0.85) & (len(rows) >= _FEWEST_JUDGES), np.maximum(slopes, 0.1), 1.0)


def leading_direction(sample: Sample, seed: int) -> Floats:
    """The direction of a quick one-term fit, in the table's units; zero if nothing varies."""
    problem = Problem.of(DistinctRows.of(sample, seed), [], REGRESSION, warp=False)
    if problem.is_level:
        return np.zeros(sample.inputs.shape[1])
    rows = replace(problem, abridged=True).everything().head(_SEARCH_ROWS)
    start = {0: State.empty(problem.frame.form, rows)}
    member = Member(problem, rows, rows, rows, np.random.default_rng(seed), start)
    member.grow(1, 2 * _ROUNDS)
    return problem.frame.direction(member.by_size[1].curves.directions[0])[0]


def _refine(member: Member, size: int, *, surplus: bool) -> State:
    """Leave the member with a sparse fit, and return the one to continue on all the rows.

    With a ``surplus`` of terms, there is no better optimum to look for.
    """
    best = member.by_size[size] if surplus else _escaped(member, size)
    rows = member.rows.head(_REFINING_ROWS)
    if member.search_rows is not member.rows:
        best = improve(best, rows, 2)
    member.by_size[size] = settle(sparsify(best, rows), rows)
    return best if len(member.problem.folds) > 1 else member.by_size[size]


def _escaped(member: Member, size: int) -> State:
    """Escape a poor optimum: the better of the fit continued, and of a larger one cut back."""
    jobs = [partial(_cut_back, member, size), partial(member.refit, member.by_size[size], _ROUNDS)]
    alone = len(member.problem.folds) == 1  # Or else the other members keep the threads busy.
    backward, forward = call_threads(jobs, member.problem.n_jobs if alone else 1)
    return min(forward, backward, key=lambda state: state.score)


def _cut_back(member: Member, size: int) -> State:
    """Add spare terms, and drop the weakest one by one."""
    if max(member.by_size) < size + 2:
        member.grow(size + _SPARE_TERMS, _ROUNDS)
    state = member.by_size[min(larger for larger in member.by_size if larger >= size + 2)]
    while len(state.curves) > size:
        state = member.refit(_without_weakest(state, member), 4)
    return member.refit(state, _ROUNDS)


def _without_weakest(state: State, member: Member) -> State:
    """Drop the term that the others replace best, with the directions held still."""
    rows = member.search_rows.head(2000)
    terms = np.arange(len(state.curves))
    spreads = state.curves.variances(rows.glimpse.features)
    candidates = [
        settle(state.select(terms != term), rows) for term in np.argsort(spreads, kind="stable")[:4]
    ]
    return min(candidates, key=lambda c: np.log(passes.errors(c.curves, rows) + 1e-300).sum())


def _fit_all_rows(rows: Rows, states: list[State], n_jobs: int | None) -> State:
    """Continue each member's fit on all the rows, and keep the best."""
    if len(states) == 1:
        return finish(states[0], rows)
    fits = map_threads(lambda state: improve(state, rows, _ROUNDS), states, n_jobs)
    best = min(fits, key=lambda state: state.score)
    return settle(sparsify(best, rows), rows)
