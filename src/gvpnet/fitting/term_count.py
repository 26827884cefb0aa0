"""How many terms projection pursuit tries and takes, given the held-out error at each number."""

from collections.abc import Sequence
from dataclasses import dataclass

from gvpnet.fitting.smooth.members import Member, pooled_error, until_stalled

_SHARE_OF_ERROR = 0.03
_SHARE_OF_GAIN = 0.1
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
        return best * (1 + self._share(best)) + self.negligible

    def fewest_terms(self, errors: dict[int, float]) -> int:
        limit = self.as_good_as(min(errors.values()))
        return min(size for size, error in errors.items() if error <= limit)

    def sizes_needed(self, errors: dict[int, float], patience: int) -> int:
        """How many more sizes to try, if growth ends after ``patience`` that gain little."""
        share = self._share(min(errors.values(), default=0.0))
        return until_stalled(errors, patience, share / 3)

    def _share(self, best: float) -> float:
        """Where noise is most of the error, a small share of it can be all there is to find."""
        error = best + 1e-300
        luck = _LUCK / self.judges / (error if self.logistic else 1.0)
        return min(_SHARE_OF_ERROR, max(_SHARE_OF_GAIN * (self.level_error - best) / error, luck))
