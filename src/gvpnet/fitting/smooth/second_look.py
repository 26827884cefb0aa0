"""Takes a search from its first sample to many more rows.

Where the noise is high, a few thousand rows hide inputs and terms that the table would bear out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet.fitting.smooth import focus, passes
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.fitting.smooth.members import EXTRA_ROUNDS, Member, pooled_error
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.proposals import shows_a_curve
from gvpnet.fitting.smooth.rows import SAMPLED_ROWS, Rows
from gvpnet.fitting.smooth.solver import NOISY, State, improve, settle
from gvpnet.fitting.smooth.sparsity import LEAST_EVIDENCE, sparsify
from gvpnet.kernels.threads import call_threads, take_turns

_MOST_ROWS = 130_000
_AMPLE_ROWS = 100_000
_MOST_CELLS = 50_000_000
_ROUNDS = 2
_MOST_ADMISSIONS = 3


class SecondLook:
    def __init__(
        self, firsts: Sequence[Member], starts: Sequence[State], problem: Problem, whole: Problem
    ) -> None:
        """Continue each member from its start.

        ``problem`` has the inputs that they ignored too, and ``whole`` is it with every row ready.
        """
        self._narrow, self._frame = firsts[0].problem.frame, problem.frame
        self._n_jobs = problem.n_jobs
        count = min(_MOST_ROWS, max(_MOST_CELLS // problem.frame.n_mixed, SAMPLED_ROWS))
        self.members: list[Member] = []
        for fold, first in enumerate(firsts):
            rows, judges = whole.without(fold).head(count), problem.judges(fold)
            self.members.append(Member(problem, rows, judges, rows, first.rng, scanned=count))
        self._start_from(starts)
        self.leader = _best(self.members, whole)
        """The member that tries further terms, so that the others need grow only if those help."""

    def lacks_a_term(self) -> bool:
        leader, inputs = self.leader, np.arange(self._frame.n_mixed)
        return shows_a_curve(leader.by_size[max(leader.by_size)], leader.rows, inputs, leader.rng)

    def grow(self, sizes: Sequence[int], rounds: int) -> None:
        """Take each member through those of these sizes that it lacks."""
        chains = [
            [partial(member.grow, size, rounds) for size in sizes if size not in member.by_size]
            for member in self.members
        ]
        take_turns(chains, self._n_jobs)

    def regrow(self, smaller: Sequence[State], sizes: Sequence[int], rounds: int) -> None:
        """Grow to the present size again from smaller fits. Each member keeps its better one."""
        present = [member.by_size[sizes[-1]] for member in self.members]
        self._start_from(smaller)
        self.grow(sizes, rounds)
        for member, state in zip(self.members, present, strict=True):
            if state.score <= member.by_size[sizes[-1]].score:
                member.by_size[sizes[-1]] = state

    def errors(self) -> dict[int, float]:
        """The held-out error at each size that every member has reached."""
        sizes = min((member.by_size for member in self.members), key=len)
        return {size: pooled_error(self.members, size) for size in sizes}

    def expected_errors(self) -> dict[int, float]:
        """The first size's held-out error, and the others' in proportion to the leader's scores.

        So many rows tell small gains apart better than the few that are held out.
        """
        fits, first = self.leader.by_size, min(self.leader.by_size)
        power = 1.0 if self._narrow.form.logistic else 0.5
        error, score = pooled_error(self.members, first), fits[first].score
        return {size: error * np.exp(power * (fit.score - score)) for size, fit in fits.items()}

    def sparse(self, state: State, rows: Rows) -> State:
        """Drop idle loadings. An input that the search found idle needs more evidence to stay."""
        ignored = np.ones(len(state.priors.relevance), dtype=np.bool_)
        ignored[np.searchsorted(self._frame.columns, self._narrow.columns)] = False
        least = np.where(ignored, self._least_evidence(state), LEAST_EVIDENCE)
        state = sparsify(state, rows, least)
        # Its last steps have left so many noisy rows nothing to settle.
        return state if rows.weight > _AMPLE_ROWS and state.error > NOISY else settle(state, rows)

    def _start_from(self, states: Sequence[State]) -> None:
        pairs = zip(self.members, states, strict=True)
        call_threads([partial(self._refit, *pair) for pair in pairs], self._n_jobs)

    def _refit(self, member: Member, state: State) -> None:
        """Refit one of the search's fits, with the loadings that it turns out to lack."""
        rows, frame = member.rows, self._frame
        state = improve(_widened(state, self._narrow, frame), rows, _ROUNDS)
        most = focus.quota(len(state.curves), len(rows))
        for _ in range(_MOST_ADMISSIONS):
            freed = focus.admit(state, rows, frame.n_mixed, most, self._least_evidence(state))
            if freed is None:
                break
            state = improve(freed, rows, 2 * _ROUNDS, EXTRA_ROUNDS)
        member.by_size = {len(state.curves): state}

    def _least_evidence(self, state: State) -> float:
        """A squared z-score that chance gives to any of the loadings in one fit of about 30."""
        return float(2 * np.log(len(state.curves) * self._frame.n_mixed) + 4)


def _best(members: Sequence[Member], whole: Problem) -> Member:
    """Judged on all the rows, since their own scores differ with the folds that they lack."""
    if len(members) == 1:
        return members[0]
    (size,), rows = members[0].by_size, whole.everything()
    return min(members, key=lambda member: passes.log_error(member.by_size[size].curves, rows))


def _widened(state: State, narrow: Frame, whole: Frame) -> State:
    """The same fit, with a loading held at zero on each input that it ignored."""
    ignored = np.setdiff1d(whole.columns, narrow.columns)
    places, curves, priors = np.searchsorted(narrow.columns, ignored), state.curves, state.priors
    curves = replace(
        curves,
        directions=np.insert(curves.directions, places, 0.0, axis=1),
        free=np.insert(curves.free, places, False, axis=1),
        form=whole.form,
    )
    usual = priors.relevance.mean()
    priors = replace(
        priors,
        spreads=np.insert(priors.spreads, places, usual, axis=1),
        relevance=np.insert(priors.relevance, places, usual),
    )
    return replace(state, curves=curves, priors=priors, error=np.inf)
