"""Fits the process to rows that come in cases, for the sake of new cases.

Along a sweep the rows are so dense that they decide the likelihood, and waves fitted to them spend
themselves there. So a few rows of each case tune the covariance, and the waves learn the exact
process's mean at scattered points.
"""

from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.by_waves import scale_curves
from gvpnet.fitting.kriging.covariance import (
    Covariance,
    held_out_means,
    leave_one_out_misses,
    through_root,
)
from gvpnet.fitting.kriging.distilling import made_up_rows, taught
from gvpnet.fitting.kriging.likelihood import Block
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Process
from gvpnet.fitting.kriging.spectrum import Spectrum
from gvpnet.fitting.kriging.tuning import Race, Tuning, tune
from gvpnet.kernels.threads import map_threads, row_chunks

_TUNING_ROWS = (420, 180)
_POINTS, _NOISY_POINTS = 2400, 1200
_NOISY = 0.1
"""Above this RMSE, the waves' straying from the process hardly adds to it."""
_STRIP = 128


def fit_cases(part: Part, in_blocks: Tuning, seed: int, rival: Floats) -> Process | None:
    """Return None if there is no hope of coming near a rival's RMSE on all the table's outputs."""
    rng, rows = np.random.default_rng([seed, len(part)]), part.rows
    tuning, misses, means = best_process(part, in_blocks, rng)
    errors = np.sqrt(np.mean(misses**2, axis=0))
    if (errors > Race(rival[part.outputs]).hopeless()).all():
        return None
    covariance, outputs = tuning.covariance, len(errors)
    spectrum = Spectrum.draw(covariance, rows.inputs, rng, part.problem.n_jobs)
    count = _NOISY_POINTS if (errors > _NOISY).all() else _POINTS
    known = rows.inputs[rng.permutation(len(part))[: count // 3]]
    points = np.vstack([known, made_up_rows(rows.inputs, count - len(known), rng)])
    heights = taught(spectrum, points, covariance.smooth_mean(points, rows.inputs, means))

    def at_fold(number: int) -> Floats:
        own = slice((number + 1) * outputs, (number + 2) * outputs)
        inputs = part.problem.inputs_of(number)  # The part may hold few of them.
        strips = [inputs[strip] for strip in row_chunks(len(inputs), _STRIP)]
        values = partial(spectrum.values, coefficients=[scale[:, own] for scale in heights])
        waves = np.vstack(map_threads(values, strips, part.problem.n_jobs))
        return waves + part.rough_values(covariance, means[:, own], inputs)

    held_out = np.vstack([at_fold(number) for number in range(len(part.folds))])
    scales = scale_curves(part, spectrum, [scale[:, :outputs] for scale in heights])
    return Process.of(part, tuning, scales, means[:, :outputs], held_out, errors)


def best_process(
    part: Part, in_blocks: Tuning, rng: np.random.Generator
) -> tuple[Tuning, Floats, Floats]:
    """The tuning that best predicts each case from the others, its misses, and its solutions."""
    order, n_jobs = rng.permutation(len(part)), part.problem.n_jobs
    counts = () if part.cases is None else _TUNING_ROWS
    samples = [part.rows.take(order[:count]) for count in counts if count < len(part)]
    tunings = map_threads(partial(tune, race=Race(), n_jobs=n_jobs), samples, n_jobs)
    trials = [(own, *solutions(part, own)) for own in [in_blocks, *filter(None, tunings)]]
    return min(trials, key=lambda trial: np.log((trial[1] ** 2).sum(axis=0) + 1e-300).sum())


def solutions(part: Part, tuning: Tuning) -> tuple[Floats, Floats]:
    """The rows' misses when left out, and the solutions with every fold and without each."""
    targets, covariance = part.rows.targets, tuning.covariance
    solved, root = part.rows.solve(covariance, covariance.noise, part.problem.n_jobs)
    held_out, copies = held_out_means(targets, solved, root, part.folds), [targets]
    for fold in part.folds:  # Leaving a fold out is giving it the targets that the others predict.
        copies.append(np.vstack([targets[: fold.start], held_out[fold], targets[fold.stop :]]))
    misses = leave_one_out_misses(solved, root, part.cases)
    return misses, _refined(part.rows, covariance, root, copies)


def _refined(rows: Block, covariance: Covariance, root: Floats, copies: list[Floats]) -> Floats:
    """Solve again for the residual: on close rows, rounding in the root shifts the whole mean."""
    solved = through_root(root, targets := np.hstack(copies))
    reached = covariance.smooth_mean(rows.inputs, rows.inputs, solved)
    reached += covariance.rough_times(rows.ranks, solved)
    reached += covariance.noise / rows.weights[:, None] * solved
    return solved + through_root(root, targets - reached)
