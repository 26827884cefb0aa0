"""Takes projection pursuit's search to one fit of all the rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from gvpnet.fitting.pursuit_search import ROUNDS, SCORE, Search, escaped, sizes_to_try
from gvpnet.fitting.smooth.members import Member, member_threads
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.fitting.smooth.second_look import SecondLook
from gvpnet.fitting.smooth.solver import State, finish, improve, settle
from gvpnet.fitting.smooth.sparsity import sparsify
from gvpnet.fitting.term_count import Tolerance
from gvpnet.kernels.threads import map_threads

_LATER_ROUNDS = 4


class Refined(NamedTuple):
    search: Search
    """Its members hold their last fits, which have still not seen their folds."""
    best: State
    rows: Rows


def refine_short(search: Search, n_terms: int | None) -> Refined:
    """The members have searched all their rows. Continue each on the table, and keep the best."""
    size = n_terms or search.fewest_terms
    return _best_on_all_rows(
        search,
        lambda member: escaped(member, size),
        lambda state, rows: settle(sparsify(state, rows), rows),
        member_threads(search.members, size),
    )


def refine_medium(
    search: Search, problem: Problem, report: Callable[[], object], n_terms: int | None
) -> Refined:
    """The same, once the members have looked at the rows that their search left unread."""
    size, n_jobs = n_terms or search.fewest_terms, problem.n_jobs
    starts = map_threads(lambda member: escaped(member, size), search.members, n_jobs)
    look = SecondLook(search.members, starts, problem, problem)
    search, kept = _with_missed_terms(search, look, report, n_terms)
    return _best_on_all_rows(search, lambda member: member.by_size[kept], look.sparse, n_jobs)


def refine_long(
    search: Search,
    problem: Problem,
    fetch_whole: Callable[[], Problem],
    report: Callable[[], object],
    n_terms: int | None,
) -> Refined:
    """Continue the one member's search on more rows, and end with a round on them all."""
    (first,), size = search.members, n_terms or search.fewest_terms
    start = first.by_size[size] if search.suffices(size) else escaped(first, size)
    whole = fetch_whole()
    look = SecondLook([first], [start], problem, whole)
    search, size = _with_missed_terms(search, look, report, n_terms)
    (member,), rows = look.members, whole.whole()
    member.by_size[size] = look.sparse(member.by_size[size], member.rows)
    return Refined(search, finish(member.by_size[size], rows), rows)


def _best_on_all_rows(
    search: Search,
    start: Callable[[Member], State],
    sparse: Callable[[State, Rows], State],
    n_jobs: int | None,
) -> Refined:
    """Leave each member a sparse fit of its own rows, and continue its start on the table."""
    rows = search.members[0].problem.whole()

    def continued(member: Member) -> State:
        state = start(member)
        member.by_size[len(state.curves)] = sparse(state, member.rows)
        return improve(state, rows, ROUNDS)

    best = min(map_threads(continued, search.members, n_jobs), key=SCORE)
    return Refined(search, sparse(best, rows), rows)


def _with_missed_terms(
    search: Search, look: SecondLook, report: Callable[[], object], n_terms: int | None
) -> tuple[Search, int]:
    """The search as the second look leaves it, and the number of terms to keep."""
    fewest, errors = search.fewest_terms, dict(search.errors)
    size, sizes = n_terms or fewest, sizes_to_try(n_terms, fewest)
    if len(sizes) > 1 and look.lacks_a_term():
        if n_terms:  # The surplus terms may have missed it, so they start again.
            look.regrow([first.by_size[fewest] for first in search.members], sizes, _LATER_ROUNDS)
        else:
            size = _grow_leader(look, sizes, search.tolerance, report)
            look.grow([smaller for smaller in sizes if smaller <= size], _LATER_ROUNDS)
            errors |= look.errors()
    return replace(search, members=look.members, errors=errors), size


def _grow_leader(
    look: SecondLook, sizes: list[int], tolerance: Tolerance, report: Callable[[], object]
) -> int:
    """Add terms while the residuals call for them, and return how many to keep."""
    tolerance = replace(tolerance, judges=len(look.leader.rows))
    for size in sizes[1:]:
        report()
        look.leader.grow(size, _LATER_ROUNDS)
        errors = look.expected_errors()
        if not (tolerance.sizes_needed(errors, 2) and look.lacks_a_term()):
            break
    return tolerance.fewest_terms(errors)
