"""The search for projection pursuit's inputs and directions, on a few thousand rows."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.members import Member, grow_together
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.screening import idle_inputs, missed_inputs
from gvpnet.fitting.smooth.solver import State, settle
from gvpnet.fitting.term_count import Tolerance
from gvpnet.kernels.threads import call_threads

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
ROUNDS = 10
SEARCH_ROWS = 8000
SCORE = attrgetter("score")
FEWEST_JUDGES = 30
"""With fewer rows, each fold is an extrapolation and says little about the fit."""
_SPARE_TERMS = 3
_MOST_SCREENINGS = 3


@dataclass(frozen=True)
class Search:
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


def sizes_to_try(n_terms: int | None, least: int = 1) -> list[int]:
    sizes = SIZES if n_terms is None else [*(size for size in SIZES if size < n_terms), n_terms]
    return [size for size in sizes if size >= least]


def _search(problem: Problem, options: RunOptions, n_terms: int | None) -> Search:
    members = Member.for_folds(problem, SEARCH_ROWS, options.seed)
    tolerance, sizes = Tolerance.of(members), sizes_to_try(n_terms)
    needed = (lambda _: len(sizes)) if n_terms else partial(tolerance.sizes_needed, patience=3)
    return Search(members, grow_together(members, sizes, ROUNDS, needed, options), tolerance)


def search_useful_inputs(whole: Problem, options: RunOptions, n_terms: int | None) -> Search:
    """Search again without the inputs that did not help, for as long as that costs nothing."""
    search = _search(whole, options, n_terms)
    tried: list[set[int]] = [set()]
    for _ in range(_MOST_SCREENINGS if len(whole.table) >= FEWEST_JUDGES else 0):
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
        state = member.refit(_without_weakest(state, member), 4)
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
