"""How many terms projection pursuit tries and takes, given the held-out error at each number."""

from collections.abc import Sequence
from dataclasses import dataclass

from gvpnet.fitting.smooth.members import Member, pooled_error, until_stalled

_SMALL_SHARE = 0.03
"""Of the error, or of the gain over a constant if that is less."""
_LUCK = 10.0
"""About the most that a useless term takes off the held-out rows' summed log loss."""


@dataclass(frozen=True)
class Tolerance:
    """Which differences in the held-out error are too small to matter."""

    level_error: float
    """That of a constant."""
    negligible: float
    judges: int
    logistic: bool

    @classmethod
    def of(cls, members: Sequence[Member]) -> "Tolerance":
        problem, judges = members[0].problem, sum(len(member.held_out) for member in members)
        logistic = problem.frame.form.logistic
        return cls(pooled_error(members, 0), problem.negligible_error, judges, logistic)

    def as_good_as(self, best: float) -> float:
        """The largest error that is about as good as this one."""
        return best + min(_SMALL_SHARE * best + self.negligible, self._most_forgone(best))

    def fewest_terms(self, errors: dict[int, float]) -> int:
        limit = self.as_good_as(min(errors.values()))
        return min(size for size, error in errors.items() if error <= limit)

    def sizes_needed(self, errors: dict[int, float], patience: int) -> int:
        """How many more sizes to try, if growth ends after ``patience`` that gain little."""
        best = min(errors.values(), default=0.0)
        share = min(_SMALL_SHARE, self._most_forgone(best) / (best + 1e-300))
        return until_stalled(errors, patience, share / 3)

    def _most_forgone(self, best: float) -> float:
        """Where noise is most of the error, a small share of it can be all there is to find."""
        luck = _LUCK / self.judges * (1.0 if self.logistic else best)
        return max(_SMALL_SHARE * (self.level_error - best), luck)
