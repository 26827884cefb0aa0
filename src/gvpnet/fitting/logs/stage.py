"""Decides which outputs get a process on logarithmic scales, and turns that into terms."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.fitting.kriging.by_waves import MOST_ROWS
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Kriging, Process
from gvpnet.fitting.kriging.stage import suits_a_process
from gvpnet.fitting.logs.grids import NEARLY_FULL, gap_between_levels, grid_fullness, grid_teacher
from gvpnet.fitting.logs.scales import from_zero, possible_logs
from gvpnet.fitting.logs.screening import Choice, choose_scales
from gvpnet.fitting.logs.teacher import Teacher
from gvpnet.fitting.logs.teaching import teach
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network import Network

_FEWEST_ROWS, _SCREENED_ROWS = 20, 200
_MOST_ROWS_TUNED_TWICE = 600
"""The quick fit can miss that every logarithm helps, so a short table tries that too."""
_MOST_OUTPUTS = 8
"""Each one needs a process and hundreds of terms of its own."""
_PROMISING, _PROMISING_IF_PRECISE, _PRECISE = 0.7, 0.95, 0.1
"""What logarithms must do to the quick fit's error. Members warp skewed inputs too, so a small gain
is usually theirs already, unless their RMSE is so low that the quick fit cannot show it."""
_WORTH_TEACHING = 0.95
"""The teacher's RMSE over the rival's."""
_NEGLIGIBLE_ERROR = 2e-4
"""A student seldom comes nearer than this to its teacher."""
_TELLING_GAP = 0.6
"""Between a grid's levels a teacher seldom errs by this share of its error at a left-out level. A
network that differs from it by more is the wrong one. A nearer one may have found exact ridges."""
_SHARE_OF_GAP = 0.5
"""A student may add this share of such a difference to the error at the levels."""
_COMPLETE, _SHARE_IF_INCOMPLETE = 0.95, 0.05
"""With more than a few runs missing, new rows may well be those."""
_CHECKED_ROWS = 500


def process_in_logs(
    problem: Problem, network: Network, held_out: Floats, importance: Floats, options: RunOptions
) -> Kriging | None:
    """For the outputs on which that promises to beat the network, by its held-out predictions."""
    frame = problem.frame
    fits = frame.n_mixed > 1 and frame.form.outputs <= _MOST_OUTPUTS and not frame.task.codes
    if not (fits and suits_a_process(problem) and len(problem.table) >= _FEWEST_ROWS):
        return None
    whole, rivals = Part.of(problem, MOST_ROWS), problem.errors_of(held_out)
    lower, upper = frame.corners
    inputs, skewed = possible_logs(whole.rows.inputs, lower, upper, -frame.means / frame.scales)
    zeros = frame.standardised(np.zeros((1, frame.form.outputs)))[:, 0]
    fullness, found = grid_fullness(whole), []
    for number, output in enumerate(whole.outputs):
        part, rival = whole.of_outputs(np.array([number])), rivals[output]
        targets = part.rows.targets
        if not np.ptp(targets):
            continue
        every = Choice(inputs, from_zero(targets.min(axis=0), targets.max(axis=0), zeros[[output]]))
        if fullness >= NEARLY_FULL and rival < _PRECISE:
            found.append(_of_grid(part, every, skewed, fullness, network, rival, options))
        elif rival > _NEGLIGIBLE_ERROR:
            choices = _promising(part, every, skewed, importance, rival, options.seed)
            found.append(_of_best(part, choices, rival, options))
    return Kriging.of(problem, found)


def _promising(
    part: Part, every: Choice, skewed: Bools, importance: Floats, rival: float, seed: int
) -> list[Choice]:
    """The scales that are worth a process."""
    some = np.random.default_rng(seed).permutation(len(part))[:_SCREENED_ROWS]
    rows, cases = part.rows.take(some), None if part.cases is None else part.cases[some]
    if not (every.count and np.ptp(rows.targets)):
        return []
    best, ratio = choose_scales(rows, cases, every, skewed, importance)
    if ratio >= (_PROMISING_IF_PRECISE if rival < _PRECISE else _PROMISING):
        return []
    second = len(part) <= _MOST_ROWS_TUNED_TWICE and best.count < every.count
    return [best, every] if second else [best]


def _of_best(
    part: Part, choices: list[Choice], rival: float, options: RunOptions
) -> Process | None:
    if not choices:
        return None
    options.progress("Fitting on logarithmic scales", 0.89)
    rng = np.random.default_rng([options.seed, len(part)])
    teachers = filter(None, [Teacher.fit(part, choice, rng) for choice in choices])
    return _if_better(min(teachers, key=lambda own: own.error, default=None), rival, rng)


def _of_grid(
    part: Part,
    every: Choice,
    skewed: Bools,
    fullness: float,
    network: Network,
    rival: float,
    options: RunOptions,
) -> Process | None:
    options.progress("Fitting between the grid's levels", 0.89)
    if not (found := grid_teacher(part, every, skewed, options.seed)):
        return None
    teacher, error_at_new_levels = found
    rng = np.random.default_rng([options.seed, len(part)])
    gap = gap_between_levels(network, teacher, rng)
    if gap < _TELLING_GAP * error_at_new_levels:
        return _if_better(teacher, rival, rng)
    process = _as_terms(teacher, rng)
    share = _SHARE_OF_GAP if fullness >= _COMPLETE else _SHARE_IF_INCOMPLETE
    return replace(process, replaces=bool(process.errors[0] < math.hypot(rival, share * gap)))


def _if_better(teacher: Teacher | None, rival: float, rng: np.random.Generator) -> Process | None:
    return _as_terms(teacher, rng) if teacher and teacher.error < _WORTH_TEACHING * rival else None


def _as_terms(teacher: Teacher, rng: np.random.Generator) -> Process:
    part, problem = teacher.part, teacher.part.problem
    student, heights, *_ = teach(teacher, rng)
    values = partial(student.values, n_jobs=problem.n_jobs)
    # The teacher of a long table has no row of its first folds, so its whole fit serves for those.
    folds = np.arange(len(problem.folds))
    columns = np.maximum(folds + 1 - len(folds) + len(part.folds), 0)
    held_out = [values(problem.inputs_of(f), heights[:, columns[f]]) for f in range(len(folds))]
    rows = part.rows.inputs[:_CHECKED_ROWS]
    strays = values(teacher.inputs.undone(rows), heights[:, 0]) - teacher.answers(rows)[:, 0]
    errors = np.hypot([teacher.error], np.sqrt(np.mean(strays**2)))
    curves = partial(student.unit_curves, heights[:, 0])
    return Process.tuned(part, teacher.tuning, [curves], [], np.hstack(held_out)[None], errors)
