"""Fits the process to a long table whose rows fall into the many levels of a category.

A sample decides what all the levels share. Given that, each level is a small problem apart.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging import by_waves
from gvpnet.fitting.kriging.covariance import held_out_means, solve
from gvpnet.fitting.kriging.levels import LevelMean, LevelWaves
from gvpnet.fitting.kriging.output_groups import tuned_groups
from gvpnet.fitting.kriging.part import Part, folds_among
from gvpnet.fitting.kriging.process import Process
from gvpnet.fitting.kriging.tuning import Tuning
from gvpnet.fitting.smooth.problem import Problem

_MOST_ROWS, _MOST_ROWS_OF_A_LEVEL = 50_000, 1000
_NOISES = 6.0 ** np.arange(-2, 2)
"""Over the sample's, which also covers what its fewer rows cannot resolve."""
_TELLING_ROWS = 100
"""A gain that so many rows show is half believed."""


def fit_by_levels(problem: Problem, seed: int, rival: Floats) -> list[Process]:
    """For the outputs that may come near a rival's RMSE."""
    if len(problem.table) > _MOST_ROWS:
        return []
    whole = Part.of(problem, _MOST_ROWS)
    category = whole.rows.leading_category()
    if np.bincount(whole.rows.codes[category]).max() > _MOST_ROWS_OF_A_LEVEL:
        return []
    return [_fit(*own, category, seed) for own in tuned_groups(whole, rival)]


def _fit(whole: Part, tuning: Tuning, category: int, seed: int) -> Process:
    sample = replace(Part.of(whole.problem, by_waves.MOST_ROWS, whole.outputs), room=whole.room)
    process = by_waves.fit_waves(sample, tuning, seed)
    others = list(process.levels)
    sampled = others.pop(category)
    own, noises = replace(sampled.levels, part=whole), sampled.noise * _NOISES
    shared = replace(process, levels=others).predictions(len(whole)).T
    solved, held_out = _level_by_level(own, whole.rows.targets - shared, noises)
    held_out += shared[: whole.folds[-1].stop]
    errors = np.array([whole.problem.errors_of(trial.T, whole.outputs) for trial in held_out])
    best = int(np.log(errors + 1e-300).sum(axis=1).argmin())
    unseen = len(whole) - len(sample)  # The shared part would flatter the rest.
    held_out[best, unseen:] = process.held_out.T[unseen:]
    ratio = process.error_ratio * _gain_over_sample(whole, held_out[best], unseen)
    levels = [*others, LevelMean(own, solved[best], noises[best])]
    process = replace(process, held_out=held_out[best].T, error_ratio=ratio, levels=levels)
    return replace(process, errors=np.minimum(process.errors, process.held_out_errors()))


def _gain_over_sample(whole: Part, held_out: Floats, unseen: int) -> Floats:
    """The leading rows show how much less the whole table's fit errs than the sample's."""
    misses = np.abs(whole.rows.targets[: len(held_out)] - held_out)
    gain = misses[:unseen].mean(axis=0) / (misses.mean(axis=0) + 1e-300)
    return np.minimum(gain, 1.0) ** (unseen / (unseen + _TELLING_ROWS))


def _level_by_level(own: LevelWaves, targets: Floats, noises: Floats) -> tuple[Floats, Floats]:
    """For each noise, the solution and the folds' held-out predictions."""
    part, solved = own.part, np.zeros((len(noises), *targets.shape))
    held_out = np.zeros((len(noises), part.folds[-1].stop, targets.shape[1]))
    for rows, gram in own.grams():
        folds = folds_among(rows, part.folds)
        for trial, noise in enumerate(noises):
            forces, root = solve(gram, noise / part.rows.weights[rows], targets[rows])
            means = held_out_means(targets[rows], forces, root, folds)
            solved[trial, rows], held_out[trial, rows[: len(means)]] = forces, means
    return solved, held_out
