"""Takes a search from a long table's first sample to many more rows.

Where the noise is high, a few thousand rows hide inputs and terms that the table would bear out.
"""

from dataclasses import replace

import numpy as np

from gvpnet.fitting.smooth import focus
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.fitting.smooth.members import EXTRA_ROUNDS, Member, pooled_error
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.proposals import shows_a_curve
from gvpnet.fitting.smooth.rows import SAMPLED_ROWS, Rows
from gvpnet.fitting.smooth.solver import State, improve, settle
from gvpnet.fitting.smooth.sparsity import LEAST_EVIDENCE, sparsify

_MOST_ROWS = 130_000
_MOST_CELLS = 50_000_000
_ROUNDS = 2
_MOST_ADMISSIONS = 3


class SecondLook:
    def __init__(self, first: Member, whole: Problem, rows: Rows) -> None:
        """``whole`` has the inputs that ``first`` ignored too, and ``rows`` lack its fold."""
        count = min(_MOST_ROWS, max(_MOST_CELLS // whole.frame.n_mixed, SAMPLED_ROWS))
        rows, self._narrow = rows.head(count), first.problem.frame
        self.member = Member(whole, rows, whole.judges(0), rows, first.rng, scanned=count)

    def start_from(self, state: State) -> None:
        """Refit one of the first sample's fits, with the loadings that it turns out to lack."""
        rows, frame = self.member.rows, self.member.problem.frame
        state = improve(_widened(state, self._narrow, frame), rows, _ROUNDS)
        most = focus.quota(len(state.curves), len(rows))
        for _ in range(_MOST_ADMISSIONS):
            freed = focus.admit(state, rows, frame.n_mixed, most, self._least_evidence(state))
            if freed is None:
                break
            state = improve(freed, rows, 2 * _ROUNDS, EXTRA_ROUNDS)
        self.member.by_size = {len(state.curves): state}

    def lacks_a_term(self) -> bool:
        member, inputs = self.member, np.arange(self.member.problem.frame.n_mixed)
        return shows_a_curve(member.by_size[max(member.by_size)], member.rows, inputs, member.rng)

    def expected_errors(self) -> dict[int, float]:
        """The first size's held-out error, and the others' in proportion to their scores.

        So many rows tell small gains apart better than the few that are held out.
        """
        fits, first = self.member.by_size, min(self.member.by_size)
        power = 1.0 if self._narrow.form.logistic else 0.5
        error, score = pooled_error([self.member], first), fits[first].score
        return {size: error * np.exp(power * (fit.score - score)) for size, fit in fits.items()}

    def finish(self, size: int) -> State:
        """Leave the member with a sparse fit of this size, and return it.

        An input that the first sample found idle needs more evidence to stay.
        """
        state, rows = self.member.by_size[size], self.member.rows
        ignored = np.ones(len(state.priors.relevance), dtype=np.bool_)
        ignored[np.searchsorted(self.member.problem.frame.columns, self._narrow.columns)] = False
        least = np.where(ignored, self._least_evidence(state), LEAST_EVIDENCE)
        self.member.by_size[size] = settle(sparsify(state, rows, least), rows)
        return self.member.by_size[size]

    def _least_evidence(self, state: State) -> float:
        """A squared z-score that chance gives to any of the loadings in one fit of about 30."""
        return float(2 * np.log(len(state.curves) * self.member.problem.frame.n_mixed) + 4)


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
