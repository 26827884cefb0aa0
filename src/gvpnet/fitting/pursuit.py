"""Projection pursuit: a few smooth terms, fitted jointly to all the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Fit, RunOptions, Sample, Task
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.head_start import Shuffled, readying
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.members import Member, grow_together, member_threads, pooled_error
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.fitting.smooth.screening import idle_inputs, missed_inputs
from gvpnet.fitting.smooth.second_look import SecondLook
from gvpnet.fitting.smooth.solver import State, finish, improve, settle
from gvpnet.fitting.smooth.sparsity import sparsify
from gvpnet.fitting.smooth.tracing import trace
from gvpnet.fitting.term_count import Tolerance
from gvpnet.kernels.threads import call_threads, map_threads

MOST_TERMS = 48

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
_FOLDS = 5
_SPARE_TERMS = 3
_ROUNDS, _LATER_ROUNDS = 10, 4
_SEARCH_ROWS = 8000
_REFINING_ROWS = 24_000
_MOST_SCREENINGS = 3
_OVERFIT_MARGIN = 1.05
_SCORE = attrgetter("score")
_FEWEST_JUDGES = 30
"""With fewer rows, each fold is an extrapolation and says little about the fit."""


@dataclass(frozen=True)
class _Search:
    members: list[Member]
    errors: dict[int, float]
    """The held-out error at each size."""
    tolerance: Tolerance

    @property
    def fewest_terms(self) -> int:
        return self.tolerance.fewest_terms(self.errors)

    def suffices(self, size: int) -> bool:
        """Whether fewer terms did about as well, or more were tried and did no better."""
        is_best = size < max(self.errors) and self.errors[size] == min(self.errors.values())
        return is_best or self.fewest_terms < size


def fit_pursuit(
    sample: Sample, options: RunOptions, n_terms: int | None, task: Task = REGRESSION
) -> Fit:
    """Fit ``n_terms`` terms or, given None, the fewest whose held-out error is near the best."""
    table = Shuffled(sample, options, task)
    long = bool(options.source) or table.is_long
    folds = table.leading.folds(1 if long else _FOLDS, 1 / _FOLDS)
    problem = Problem.of(
        table.leading, folds, task, warp=False, source=options.source, n_jobs=options.n_jobs
    )
    if problem.is_level:
        return replace(problem, table=table.whole()).level_result()
    problem = replace(problem, abridged=table.is_long)
    whole = readying(problem, table) if table.is_long else lambda: problem
    search = _search_useful_inputs(problem, options, n_terms)

    report = partial(options.progress, "Refining the terms", 0.85)
    report()
    if long and folds:
        search, best, rows = _on_many_rows(search, problem, whole, report, n_terms)
    else:
        best, rows = _on_all_rows(search, n_terms)
    members, errors, size = search.members, search.errors, len(best.curves)
    problem, errors[size] = members[0].problem, pooled_error(members, size)
    notes: tuple[str, ...] = ()
    if n_terms is None and size == _SIZES[-1]:
        notes = (f"The search stops at {size} terms, and more may predict better.",)
    held_out = [member.predict_held_out(member.by_size[size]) for member in members]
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


def _sizes(n_terms: int | None, least: int = 1) -> list[int]:
    sizes = _SIZES if n_terms is None else [*(size for size in _SIZES if size < n_terms), n_terms]
    return [size for size in sizes if size >= least]


def _search(problem: Problem, options: RunOptions, n_terms: int | None) -> _Search:
    members = Member.for_folds(problem, _SEARCH_ROWS, options.seed)
    tolerance, sizes = Tolerance.of(members), _sizes(n_terms)
    needed = (lambda _: len(sizes)) if n_terms else partial(tolerance.sizes_needed, patience=3)
    return _Search(members, grow_together(members, sizes, _ROUNDS, needed, options), tolerance)


def _search_useful_inputs(whole: Problem, options: RunOptions, n_terms: int | None) -> _Search:
    """Search again without the inputs that did not help, for as long as that costs nothing."""
    search = _search(whole, options, n_terms)
    tried: list[set[int]] = [set()]
    for _ in range(_MOST_SCREENINGS if len(whole.table) >= _FEWEST_JUDGES else 0):
        members, size = search.members, min(search.errors, key=search.errors.__getitem__)
        ignored = {*tried[-1], *idle_inputs(members, size, whole.frame.n_mixed).tolist()}
        ignored -= set(missed_inputs(whole, members, size).tolist())
        if ignored in tried:
            break
        tried.append(ignored)
        quietly = replace(options, progress=lambda *_: options.progress("Choosing inputs", 0.85))
        trial = _search(whole.ignoring(ignored), quietly, n_terms)
        if min(trial.errors.values()) > search.tolerance.as_good_as(search.errors[size]):
            break
        search = trial
    return search


def _on_all_rows(search: _Search, n_terms: int | None) -> tuple[State, Rows]:
    """Continue each member's fit on all the rows, and keep the best."""
    members, size = search.members, n_terms or search.fewest_terms
    rows, n_jobs = members[0].problem.whole(), member_threads(members, size)

    def continued(member: Member) -> State:
        state, own = _escaped(member, size), member.rows.head(_REFINING_ROWS)
        if member.search_rows is not member.rows:
            state = improve(state, own, 2)
        member.by_size[size] = settle(sparsify(state, own), own)
        return improve(state, rows, _ROUNDS)

    best = min(map_threads(continued, members, n_jobs), key=_SCORE)
    return settle(sparsify(best, rows), rows), rows


def _on_many_rows(
    search: _Search,
    problem: Problem,
    fetch_whole: Callable[[], Problem],
    report: Callable[[], object],
    n_terms: int | None,
) -> tuple[_Search, State, Rows]:
    """Continue the one member's search on more rows, and end with a round on them all."""
    (first,), fewest = search.members, search.fewest_terms
    size = n_terms or fewest
    start = first.by_size[size] if search.suffices(size) else _escaped(first, size)
    whole = fetch_whole()
    look = SecondLook(first, problem, whole.without(0))
    look.start_from(start)
    member, sizes, errors = look.member, _sizes(n_terms, fewest), dict(search.errors)
    if len(sizes) > 1 and look.lacks_a_term():
        if n_terms:  # The surplus terms may have missed it, so they start again.
            refitted = member.by_size[size]
            look.start_from(first.by_size[fewest])
            for larger in sizes[1:]:
                member.grow(larger, _LATER_ROUNDS)
            member.by_size[size] = min(refitted, member.by_size[size], key=_SCORE)
        else:
            size = _grow_further(look, sizes, search.tolerance, report)
            errors |= {grown: pooled_error([member], grown) for grown in member.by_size}
    rows = whole.whole()
    search = replace(search, members=[member], errors=errors)
    return search, finish(look.finish(size), rows), rows


def _grow_further(
    look: SecondLook, sizes: list[int], tolerance: Tolerance, report: Callable[[], object]
) -> int:
    """Add terms while the residuals call for them, and return how many to keep."""
    tolerance = replace(tolerance, judges=len(look.member.rows))
    for size in sizes[1:]:
        report()
        look.member.grow(size, _LATER_ROUNDS)
        errors = look.expected_errors()
        if not (tolerance.sizes_needed(errors, 2) and look.lacks_a_term()):
            break
    return tolerance.fewest_terms(errors)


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


def _escaped(member: Member, size: int) -> State:
    """Escape a poor optimum: the better of the fit continued, and of a larger one cut back."""
    jobs = [partial(_cut_back, member, size), partial(member.refit, member.by_size[size], _ROUNDS)]
    alone = len(member.problem.folds) == 1  # Or else the other members keep the threads busy.
    backward, forward = call_threads(jobs, member.problem.n_jobs if alone else 1)
    return min(forward, backward, key=_SCORE)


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
