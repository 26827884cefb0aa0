"""The search for projection pursuit's inputs and directions, on a few thousand rows."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.members import Member, grow_together, member_threads, pooled_error
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.ripples import Grown, grow_with_ripples
from gvpnet.fitting.smooth.screening import idle_inputs, missed_inputs
from gvpnet.fitting.smooth.solver import State, settle
from gvpnet.fitting.term_count import Tolerance
from gvpnet.kernels.threads import call_threads, map_threads

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
ROUNDS = 10
SEARCH_ROWS = 8000
SCORE = attrgetter("score")
FEWEST_JUDGES = 30
"""With fewer rows, each fold is an extrapolation and says little about the fit."""
_SPARE_TERMS = 3
_MOST_SCREENINGS = 3
_SETTLING_ROUNDS = 4
_IDLE_SHARE = 0.06
"""Of the noise. Without so weak a term the error would rise by at most 3%."""


@dataclass(frozen=True)
class Search:
    members: list[Member]
    errors: dict[int, float]
    """The held-out error at each size."""
    tolerance: Tolerance

    @classmethod
    def of(cls, members: list[Member], errors: dict[int, float]) -> "Search":
        return cls(members, errors, Tolerance.of(members))

    @property
    def fewest_terms(self) -> int:
        return self.tolerance.fewest_terms(self.errors)

    def suffices(self, size: int) -> bool:
        """Whether fewer terms did about as well, or more were tried and did no better."""
        is_best = size < max(self.errors) and self.errors[size] == min(self.errors.values())
        return is_best or self.fewest_terms < size


def sizes_to_try(n_terms: int | None, least: int = 1) -> list[int]:
    sizes = SIZES if n_terms is None else [*(size for size in SIZES if size < n_terms), n_terms]
    return [least, *(size for size in sizes if size > least)]


def _grow(
    problem: Problem, n_terms: int | None, options: RunOptions, ripples: Floats | None
) -> Grown:
    members = Member.for_folds(problem, SEARCH_ROWS, options.seed, ripples)
    tolerance, sizes = Tolerance.of(members), sizes_to_try(n_terms)
    needed = (lambda _: len(sizes)) if n_terms else partial(tolerance.sizes_needed, patience=3)
    return members, grow_together(members, sizes, ROUNDS, needed, options)


def search_useful_inputs(whole: Problem, options: RunOptions, n_terms: int | None) -> Search:
    """Search again without the inputs that did not help, for as long as that costs nothing."""
    search = Search.of(*grow_with_ripples(partial(_grow, whole, n_terms), options))
    quietly = options.held_at("Choosing inputs", 0.85)
    tried: list[set[int]] = [set()]
    for _ in range(_MOST_SCREENINGS if len(whole.table) >= FEWEST_JUDGES else 0):
        members, size = search.members, min(search.errors, key=search.errors.__getitem__)
        ignored = {*tried[-1], *idle_inputs(members, size, whole.frame.n_mixed).tolist()}
        ignored -= set(missed_inputs(whole, members, size).tolist())
        if ignored in tried:
            break
        tried.append(ignored)
        trial = Search.of(*_grow(whole.ignoring(ignored), n_terms, quietly, members[0].ripples))
        if min(trial.errors.values()) > search.tolerance.as_good_as(search.errors[size]):
            break
        search = trial
    return search if n_terms else _without_idle_terms(search)


def _without_idle_terms(search: Search) -> Search:
    """Terms that were added before a hard direction was found may have nothing left to do."""
    members, size = search.members, search.fewest_terms
    while size > 1 and np.median([_least_share(member, size) for member in members]) < _IDLE_SHARE:
        map_threads(partial(_step_back, size), members, member_threads(members, size))
        errors = search.errors | {size - 1: pooled_error(members, size - 1)}
        search, size = replace(search, errors=dict(sorted(errors.items()))), size - 1
        if search.fewest_terms > size:
            break
    return search


def _least_share(member: Member, size: int) -> float:
    """The weakest term's variance, over the noise."""
    state = member.by_size[size]
    variances = state.curves.values(member.search_rows.glimpse.features).var(axis=2)
    return float((variances / state.priors.noise[:, None]).mean(axis=0).min())


def _step_back(size: int, member: Member) -> None:
    smaller = member.refit(_without_weakest(member.by_size[size], member), _SETTLING_ROUNDS)
    member.by_size[size - 1] = min(member.by_size.get(size - 1, smaller), smaller, key=SCORE)


def escaped(member: Member, size: int) -> State:
    """Escape a poor optimum: the better of the fit continued, and of a larger one cut back."""
    jobs = [partial(_cut_back, member, size), partial(member.refit, member.by_size[size], ROUNDS)]
    alone = len(member.problem.folds) == 1  # Or else the other members keep the threads busy.
    backward, forward = call_threads(jobs, member.problem.n_jobs if alone else 1)
    return min(forward, backward, key=SCORE)


def _cut_back(member: Member, size: int) -> State:
    """Add spare terms, and drop the weakest one by one."""
    if max(member.by_size) < size + 2:
        member.grow(size + _SPARE_TERMS, ROUNDS)
    state = member.by_size[min(larger for larger in member.by_size if larger >= size + 2)]
    while len(state.curves) > size:
        state = member.refit(_without_weakest(state, member), _SETTLING_ROUNDS)
    return member.refit(state, ROUNDS)


def _without_weakest(state: State, member: Member) -> State:
    """Drop the term that the others replace best, with the directions held still."""
    rows = member.search_rows.head(2000)
    terms = np.arange(len(state.curves))
    spreads = state.curves.variances(rows.glimpse.features)
    candidates = [
        settle(state.select(terms != term), rows) for term in np.argsort(spreads, kind="stable")[:4]
    ]
    return min(candidates, key=lambda candidate: passes.log_error(candidate.curves, rows))
