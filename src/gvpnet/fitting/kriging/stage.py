"""Decides whether a table gets a process, and in which form."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging import by_fans, by_waves
from gvpnet.fitting.kriging.covariance import Covariance, leave_one_out_errors, solve
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Kriging
from gvpnet.fitting.kriging.tuning import Race, Tuning, tune
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.kernels.team import ahead

_FEWEST_ROWS = 8
_MOST_INPUTS = 40
_FEWEST_FAN_ROWS, _FEWEST_FAN_INPUTS, _MOST_FAN_OUTPUTS = 200, 4, 16
_FINEST_FAN_ERROR = 1e-3
"""Below this RMSE, a fan's straight pieces err more than waves do."""
_COARSE_ERROR = 0.02
"""Above this RMSE, fans do so much better on thousands of rows that waves are not tried."""
_WORTH_TRYING, _WORTH_KEEPING = 0.7, 0.9
"""Over the waves' errors: the exact process's, and then the fans', which take many more terms."""
_TINY_ERROR = 0.01
_LONG_RACE = 1.5
"""Tuning's small blocks err more, the longer the table that they are cut from."""
_FORECAST_ROWS = 1500
_LOSS_AS_TERMS = 2.0
"""As terms, a nearly exact process errs about this many times as much."""


def suits_whole(problem: Problem) -> bool:
    """Whether the table is short enough for a process of all its rows, whatever its noise."""
    short = _FEWEST_ROWS <= len(problem.table) <= by_waves.MOST_ROWS
    return short and not problem.source and _is_plain_regression(problem)


def begin_process(problem: Problem, seed: int) -> Callable[[Floats], Kriging | None]:
    """Let an idle thread start the fit of a whole table, and return what ends it.

    That takes a rival's RMSE on each output, and gives None if there is no hope of coming near.
    The answer does not depend on how far the fit had got.
    """
    race, part = Race(), Part.of(problem, by_waves.MOST_ROWS)

    def fit() -> tuple[Tuning, Kriging] | None:
        tuning = _tune(part, race)
        return (tuning, by_waves.fit_waves(part, tuning, seed)) if tuning else None

    fitted = ahead(fit)

    def against(rival_errors: Floats) -> Kriging | None:
        race.rival = rival_errors[problem.frame.target_scales > 0]
        if race.is_lost() or not (found := fitted()):
            return None
        return _or_fans(part, *found, rival_errors, seed)

    return against


def process_of_long_table(
    problem: Problem, held_out: Floats, patterned: bool, options: RunOptions
) -> Kriging | None:
    """A process of a few thousand of the rows, if that promises to beat these predictions.

    So few rows can only win where there is little noise: where the errors are ``patterned``, with
    neighbours' much alike, or are tiny.
    """
    if len(problem.table) <= by_waves.MOST_ROWS or not _is_plain_regression(problem):
        return None
    rival_errors, seed = problem.errors_of(held_out), options.seed
    if not (patterned or rival_errors[problem.frame.target_scales > 0].min() < _TINY_ERROR):
        return None
    options.progress("Fitting a Gaussian process", 0.89)
    part = Part.of(problem, by_fans.MOST_ROWS)
    if not (
        tuning := _tune(part, Race(_LONG_RACE * rival_errors[problem.frame.target_scales > 0]))
    ):
        return None
    forecast = _forecast(part, tuning.covariance)
    if _suits_fans(part) and forecast[forecast > 0].min(initial=1.0) > _COARSE_ERROR:
        promising = (forecast < rival_errors).any()
        return by_fans.fit_fans(part, tuning, seed, rival_errors) if promising else None
    if not (_LOSS_AS_TERMS * forecast < rival_errors).any():
        return None
    waves = by_waves.fit_waves(Part.of(problem, by_waves.MOST_ROWS), tuning, seed)
    return _or_fans(part, tuning, waves, rival_errors, seed)


def _is_plain_regression(problem: Problem) -> bool:
    task = problem.frame.task
    return problem.frame.n_mixed <= _MOST_INPUTS and not (
        task.classify or task.monotone or task.codes
    )


def _suits_fans(part: Part) -> bool:
    (rows, inputs), outputs = part.rows.inputs.shape, part.rows.targets.shape[1]
    return (
        rows >= _FEWEST_FAN_ROWS and inputs >= _FEWEST_FAN_INPUTS and outputs <= _MOST_FAN_OUTPUTS
    )


def _tune(part: Part, race: Race) -> Tuning | None:
    varying = part.rows.targets[:, part.problem.frame.target_scales > 0]
    return tune(replace(part.rows, targets=varying), race, part.problem.n_jobs)


def _or_fans(
    part: Part, tuning: Tuning, waves: Kriging, rival_errors: Floats, seed: int
) -> Kriging:
    """Fans, where the waves' few directions cost much of what the exact process would give."""
    wanted = np.minimum(_WORTH_TRYING * waves.errors, rival_errors)
    wanted[np.minimum(waves.errors, rival_errors) < _FINEST_FAN_ERROR] = 0.0
    if not (_suits_fans(part) and wanted.any()):
        return waves
    if not (fans := by_fans.fit_fans(part, tuning, seed, wanted)):
        return waves
    varying = part.problem.frame.target_scales > 0
    ours, theirs = (part.problem.errors_of(fit.held_out)[varying] for fit in (fans, waves))
    return fans if np.mean(ours / theirs) < _WORTH_KEEPING else waves


def _forecast(part: Part, covariance: Covariance) -> Floats:
    """Each output's RMSE with all the part's rows, from how it falls as fewer rows are doubled."""
    rows, some, half = part.rows, slice(_FORECAST_ROWS), slice(_FORECAST_ROWS // 2)
    matrix = covariance.matrix(rows.inputs[some], rows.ranks[some], part.problem.n_jobs)
    solved, root = solve(matrix, covariance.noise / rows.weights[some], rows.targets[some])
    inner = root[half, half]
    errors = leave_one_out_errors((solved, root))
    before = leave_one_out_errors((inner.T @ (inner @ rows.targets[half]), inner))
    return errors * np.minimum(errors / (before + 1e-300), 1.0) ** np.log2(
        len(part) / _FORECAST_ROWS
    )
