"""Decides whether a table gets Gaussian processes, and fits them."""

from collections.abc import Callable
from functools import partial

from gvpnet._types import Floats
from gvpnet.fitting.kriging import by_cases, by_fans, by_levels, by_waves, forms
from gvpnet.fitting.kriging.output_groups import tuned_groups
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Kriging, Process
from gvpnet.fitting.kriging.tuning import Race, Tuning, tune
from gvpnet.fitting.local.nearness import Nearness
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.kernels.team import ahead
from gvpnet.kernels.threads import map_threads

_FEWEST_ROWS = 8
MOST_INPUTS = 40
_MOST_CODES, _MOST_LEVELS = 4, 5000
"""Categories with many levels, and all their levels times the outputs."""
_MOST_ROWS_SIDE_BY_SIDE = 1000
"""Longer fits share their own work between threads, and two at once would double the memory."""
_TINY_ERROR = 0.01
_NOISY_ERROR = 0.4
"""Above this RMSE, a long table's process seldom repays the time that tuning takes."""
_NOISY_ERROR_IF_CODED = 0.7
"""Members cannot fit what each of many levels does, so their error says less about the noise."""
_LONG_RACE = 3.0
"""Tuning's small blocks err more, the longer the table that they are cut from."""


def suits_whole(problem: Problem) -> bool:
    """Whether the table is short enough for a process of all its rows, whatever its noise."""
    short = _FEWEST_ROWS <= len(problem.table) <= by_waves.MOST_ROWS
    return short and not problem.source and suits_a_process(problem)


def begin_process(problem: Problem, seed: int) -> Callable[[Floats], Kriging | None]:
    """Let an idle thread start the fit of a whole table, and return what ends it.

    That takes a rival's RMSE on each output, and gives None if there is no hope of coming near.
    The answer does not depend on how far the fit had got.
    """
    race, part = Race(), Part.of(_as_read(problem), by_waves.MOST_ROWS)
    if part.cases is not None:
        return partial(_of_cases, part, seed)
    if len(part.outputs) > 1:  # Their groups depend on the rival.
        return partial(_by_groups, part, seed)

    def fit() -> tuple[Tuning, Process] | None:
        tuning = tune(part.rows, race, problem.n_jobs)
        return (tuning, by_waves.fit_waves(part, tuning, seed)) if tuning else None

    fitted = ahead(fit)

    def against(rival: Floats) -> Kriging | None:
        race.rival = rival[part.outputs]
        if race.is_lost() or not (found := fitted()):
            return None
        return Kriging.of(problem, [forms.waves_or_fans(part, *found, rival, seed)])

    return against


def process_of_long_table(
    problem: Problem, held_out: Floats, nearness: Nearness | None, options: RunOptions
) -> Kriging | None:
    """A process of a few thousand of the rows, if that promises to beat these predictions.

    With only some of the rows, it can win only where the errors are not all noise: where
    neighbours' are much alike, or they are tiny.
    """
    if len(problem.table) <= by_waves.MOST_ROWS or not suits_a_process(problem):
        return None
    rival = problem.errors_of(held_out)
    least = rival[problem.frame.target_scales > 0].min()
    likely = least < _TINY_ERROR or (nearness is not None and nearness.is_strong)
    in_cases, short = problem.table.cases is not None, len(problem.table) <= by_fans.MOST_ROWS
    possible = least < _NOISY_ERROR and (short or in_cases)
    coded = problem.frame.task.codes
    if not (likely or possible or (coded and least < _NOISY_ERROR_IF_CODED)):
        return None
    options.progress("Fitting a Gaussian process", 0.89)
    if coded:
        return Kriging.of(problem, by_levels.fit_by_levels(_as_read(problem), options.seed, rival))
    if in_cases:
        return _of_cases(Part.of(problem, by_waves.MOST_ROWS), options.seed, rival)
    groups = tuned_groups(Part.of(problem, by_fans.MOST_ROWS), _LONG_RACE * rival)
    fit = partial(forms.of_long_table, rival=rival, likely=likely, seed=options.seed)
    return Kriging.of(problem, [fit(*own) for own in groups])


def _by_groups(whole: Part, seed: int, rival: Floats) -> Kriging | None:
    def fit(group: tuple[Part, Tuning]) -> Process:
        return forms.waves_or_fans(*group, by_waves.fit_waves(*group, seed), rival, seed)

    n_jobs = whole.problem.n_jobs if len(whole) <= _MOST_ROWS_SIDE_BY_SIDE else 1
    return Kriging.of(whole.problem, map_threads(fit, tuned_groups(whole, rival), n_jobs))


def _of_cases(whole: Part, seed: int, rival: Floats) -> Kriging | None:
    groups = tuned_groups(whole, rival)
    return Kriging.of(whole.problem, [by_cases.fit_cases(*own, seed, rival) for own in groups])


def suits_a_process(problem: Problem) -> bool:
    task, form = problem.frame.task, problem.frame.form
    many = len(task.codes) > _MOST_CODES or form.level_counts.sum() * form.outputs > _MOST_LEVELS
    if task.codes and (many or problem.table.cases is not None):
        return False
    narrow = 0 < _as_read(problem).frame.n_mixed <= MOST_INPUTS
    return narrow and not (task.classify or task.monotone)


def _as_read(problem: Problem) -> Problem:
    """A process treats a category's many levels alike, so it ignores the frequent ones' marks."""
    task = problem.frame.task
    marks = {one for inputs in task.categories if inputs[-1] in task.codes for one in inputs}
    return problem.ignoring(marks) if marks else problem
