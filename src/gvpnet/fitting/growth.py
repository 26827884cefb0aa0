"""When the members of a parallel network stop taking more terms."""

import numpy as np

from gvpnet.fitting.kriging.stage import suits_whole
from gvpnet.fitting.smooth.members import Member, has_stalled
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.wide.stage import suits_wide_layer

_BUDGET, _LARGE_BUDGET = 540, 1200
"""As a rule; and the most, for many rows while the error still falls."""
_KRIGING_BUDGET, _CLASS_BUDGET = 300, 140
"""The least, on few rows. A label tells less than a number, and supports fewer parameters."""
_ROWS_BESIDE_LAYER = 6000
"""A wide layer makes slow gains far more cheaply, so more rows than these buy no more terms."""
_BRISK_GAIN, _FAIR_GAIN = 0.2, 0.1
_WORTHWHILE_GAIN = 0.01
_TELLING_SIZE = 10
_OVERFIT = 1.15
_NEGLIGIBLE_LOG_LOSS = 10.0
"""Over all the held-out rows. A few rows make up so little, and cannot tell sizes apart."""


def wants_more(members: list[Member], errors: dict[int, float]) -> bool:
    """Whether to try another size, given the held-out error at each so far."""
    if not errors:
        return True
    size, problem = max(errors), members[0].problem
    if members[0].by_size[size].curves.n_parameters > _budget(problem, errors):
        return False
    if errors[size] < _negligible_error(members):
        return False
    overfits = size >= _TELLING_SIZE and errors[size] > _OVERFIT * min(errors.values())
    return not (overfits or has_stalled(errors, 2, _WORTHWHILE_GAIN))


def _negligible_error(members: list[Member]) -> float:
    problem = members[0].problem
    if not problem.frame.form.logistic:
        return problem.negligible_error
    rows = sum(member.held_out.weight for member in members)
    return max(problem.negligible_error, _NEGLIGIBLE_LOG_LOSS / rows)


def _budget(problem: Problem, errors: dict[int, float]) -> int:
    """The number of parameters past which a member takes no more terms."""
    *before, latest = errors.values()
    rows, gain = len(problem.table), 1 - latest / (min(before, default=np.inf) + 1e-300)
    least = _BUDGET
    if problem.frame.task.classify and gain < _FAIR_GAIN:
        least = min(max(rows // 3, _CLASS_BUDGET), _BUDGET)
    elif suits_whole(problem) and gain < _BRISK_GAIN:
        least = min(max(rows // 3, _KRIGING_BUDGET), _BUDGET)
    # Where many directions matter alike, the first few gain little and the rest a great deal.
    early = max(errors) < _TELLING_SIZE and gain > _WORTHWHILE_GAIN
    pace = 1.0 if early else min(gain / _BRISK_GAIN, 1.0)
    if suits_wide_layer(problem):
        rows = min(rows, _ROWS_BESIDE_LAYER)
    return int(np.clip(rows * pace * max(pace / 2, 1 / 8), least, _LARGE_BUDGET))
