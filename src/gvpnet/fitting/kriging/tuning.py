"""Finds the most probable covariance, by damped Newton steps on the logs of its parameters."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import block_diag

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.likelihood import Block, Likelihood

_MOST_STEPS = 30
_LARGE_BLOCKS = 700, 3
_LONGEST_STEP = 3.0
_FIRST_DAMPING = 2.0
_NEGLIGIBLE_GAIN, _NEGLIGIBLE_NOISY_GAIN = 4e-3, 1e-2
"""For each row. Only a nearly exact fit repays the last few steps."""
_HOPELESS = 1.4
_NEARLY_EXACT = 0.05
"""Below this RMSE, the whole table may do many times better than its blocks."""
_FEWEST_STEPS = 4
_DOMINANT = 30.0
"""A fine scale with this much variance has taken the broad one's place."""
_TELLING = 0.7
"""Above this RMSE, it may only be standing in for the noise."""
_SPREAD = 2.0
"""The prior standard deviation of each input's logs about their mean."""
_NOISE = (-5.0, -28.0, 3.0)
_SHAPE = (1.0, -1.5, 8.0)
_FINE = (0.0, -8.0, 12.0)
_ROUGH = (-1.0, -8.0, 5.0)
_OF_LEVELS = (-3.0, -25.0, 8.0)
"""The start and bounds of each log."""


@dataclass(frozen=True)
class Tuning:
    logs: Floats
    optimism: float
    """The number of parameters that the targets determined, over the number of targets."""
    categories: int = 0

    @property
    def covariance(self) -> Covariance:
        return Covariance.of_logs(self.logs, self.categories)


@dataclass
class Race:
    """Each output's RMSE after each step of tuning, and a rival's, which may come in later."""

    rival: Floats | float = np.inf
    steps: list[Floats] = field(default_factory=list)

    def hopeless(self) -> Floats:
        return np.maximum(_HOPELESS * self.rival, _NEARLY_EXACT)

    def is_lost(self) -> bool:
        """Whether, at any step so far, every output had settled far above the rival."""
        ends = range(_FEWEST_STEPS + 1, len(self.steps) + 1)
        return any((_outlook(self.steps[:end]) > self.hopeless()).all() for end in ends)


def tune(rows: Block, race: Race, n_jobs: int | None) -> Tuning | None:
    """Give up once the race is lost."""
    return _descend(rows.split(), None, race, n_jobs)


def retuned(tuning: Tuning, rows: Block, n_jobs: int | None) -> Tuning:
    """Go on in larger blocks, which show more of what thousands of rows can resolve."""
    return _descend(rows.split(*_LARGE_BLOCKS), tuning.logs, Race(), n_jobs) or tuning


def _descend(
    blocks: list[Block], start: Floats | None, race: Race, n_jobs: int | None
) -> Tuning | None:
    count, categories = blocks[0].inputs.shape[1], len(blocks[0].codes)
    broad, fine = (-np.log(2.0 * count), -20.0, 8.0), (np.log(8.0 / count), -12.0, 10.0)
    starts = ([broad] * count + [_OF_LEVELS] * 2) * categories
    starts += [broad] * count + [fine] * count + [_ROUGH] * count + [_NOISE, _SHAPE, _FINE]
    logs, lower, upper = np.transpose(starts)
    logs = logs if start is None else start
    deviations = (np.eye(count) - 1 / count) / _SPREAD**2
    of_levels = [deviations, np.zeros((2, 2))] * categories
    prior = block_diag(*of_levels, deviations, deviations, deviations, np.zeros((3, 3)))
    best, damping = Likelihood(logs, blocks, n_jobs), _FIRST_DAMPING
    gradient, information = best.slopes()
    race.steps.append(best.leave_one_out_errors())
    swapped = start is not None or categories > 0  # Theirs are measured against the broad scale.
    for _ in range(_MOST_STEPS):
        pull = -gradient - 2 * prior @ logs
        free = np.where(pull > 0, logs < upper, logs > lower)
        step = np.zeros(len(logs))
        step[free] = _short_step((information + 2 * prior)[np.ix_(free, free)], pull[free], damping)
        moved = np.clip(logs + step, lower, upper)
        trial = Likelihood(moved, blocks, n_jobs)
        gain = best.value - trial.value + logs @ prior @ logs - moved @ prior @ moved
        if gain > 0:
            logs, best = moved, trial
            race.steps.append(best.leave_one_out_errors())
            if race.is_lost():
                return None
            if not swapped and _fine_scale_leads(best.covariance, race.steps[-1]):
                logs, swapped = np.clip(_roles_swapped(logs), lower, upper), True
                best, damping = Likelihood(logs, blocks, n_jobs), _FIRST_DAMPING
                gradient, information = best.slopes()
                continue
        noisy = (race.steps[-1] > _NEARLY_EXACT).all()
        negligible = _NEGLIGIBLE_NOISY_GAIN if noisy else _NEGLIGIBLE_GAIN
        if max(gain, step @ pull / 2) < negligible * best.rows:
            break
        damping *= 0.4 if gain > step @ pull / 4 else 2.0 if gain > 0 else 8.0
        if gain > 0:
            gradient, information = best.slopes()
    determined = np.linalg.solve(information + 2 * prior + np.eye(len(logs)), information).trace()
    optimism = determined / (best.rows * blocks[0].targets.shape[1])
    return Tuning(logs, optimism, categories)


def errors_under(tuning: Tuning, rows: Block, n_jobs: int | None) -> Floats:
    """Each output's RMSE within the blocks, raised for the flattery of tuning on them."""
    errors = Likelihood(tuning.logs, rows.split(), n_jobs).leave_one_out_errors()
    return errors * (1 + 2 * tuning.optimism)


def _fine_scale_leads(covariance: Covariance, errors: Floats) -> bool:
    return bool(covariance.fine.variance > _DOMINANT and errors.mean() < _TELLING)


def _roles_swapped(logs: Floats) -> Floats:
    """Nearly the same covariance, with a dominant fine scale as the broad one.

    Only there can it change its shape, and the noise fall far below it.
    """
    _, fine, rough = logs[:-3].reshape(3, -1)
    return np.concatenate([fine, fine + np.log(16), rough, [-logs[-1], 0.0, _FINE[0]]])


def _outlook(errors: list[Floats]) -> Floats:
    """The errors after two more steps like the last two."""
    return errors[-1] * np.minimum(errors[-1] / (errors[-3] + 1e-300), 1.0)


def _short_step(hessian: Floats, pull: Floats, damping: float) -> Floats:
    """Newton's step, with more damping on each log that would move too far."""
    dampings = np.full(len(pull), damping)
    for _ in range(30):
        step = np.linalg.solve(hessian + np.diag(dampings), pull)
        far = np.abs(step) > _LONGEST_STEP
        if not far.any():
            break
        dampings[far] *= 2
    return np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
