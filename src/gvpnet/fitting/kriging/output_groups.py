"""Decides which outputs share a covariance.

A simulation's outputs often depend on different inputs, or differ in smoothness. One covariance for
them all then errs several times as much as their own would. But each takes terms of its own.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.tuning import Race, Tuning, errors_under, tune
from gvpnet.kernels.threads import map_threads

_MOST_GROUPS = 8
_MOST_COLUMNS = 64
"""In groups times outputs, since every term holds a value for every output."""
_AS_GOOD, _AS_GOOD_IF_FINE = 1.04, 2.0
"""Over an output's least error. A precise process takes many knots, so it must gain more."""
_FINE_ERROR, _NEGLIGIBLE_ERROR = 0.01, 1e-6


def tuned_groups(part: Part, rival_errors: Floats) -> list[tuple[Part, Tuning]]:
    """Each group's part and covariance. Outputs far behind the rival's RMSE are in none."""
    count, problem = len(part.outputs), part.problem
    most = min(_MOST_GROUPS, count, _MOST_COLUMNS // problem.frame.form.outputs)
    parts = [part]
    if most > 1:
        parts += map(part.of_outputs, _most_unlike(part.rows.targets, most)[:, None])

    def tuned(own: Part) -> Tuning | None:
        return tune(own.rows, Race(rival_errors[own.outputs]), problem.n_jobs)

    tunings = [tuning for tuning in map_threads(tuned, parts, problem.n_jobs) if tuning]
    if len(parts) == 1 or not tunings:
        return [(part, tuning) for tuning in tunings]
    errors = np.array([errors_under(tuning, part.rows, problem.n_jobs) for tuning in tunings])
    hopeful = np.flatnonzero(errors.min(axis=0) < Race(rival_errors[part.outputs]).hopeless())
    choices = _choices(errors[:, hopeful], most)
    groups = np.unique(choices)
    part = replace(part, room=min(2 / max(len(groups), 1), 1.0))
    return [(part.of_outputs(hopeful[choices == group]), tunings[group]) for group in groups]


def _most_unlike(targets: Floats, count: int) -> Ints:
    """Outputs, each the least correlated with those before it."""
    centred = targets - targets.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    likeness = np.abs(centred.T @ centred) + np.eye(targets.shape[1])
    chosen = [int(likeness.sum(axis=0).argmin())]
    while len(chosen) < count:
        chosen.append(int(likeness[chosen].max(axis=0).argmin()))
    return np.array(chosen)


def _choices(errors: Floats, most: int) -> Ints:
    """Each output's covariance, of as few as serve well. The shape is (covariances, outputs)."""
    least = errors.min(axis=0)
    good = np.clip(_AS_GOOD_IF_FINE * least, _NEGLIGIBLE_ERROR, _FINE_ERROR).clip(_AS_GOOD * least)
    regrets, kept = np.log(np.maximum(errors / good, 1.0)), np.arange(len(errors))
    while len(kept) > 1:
        # The last first, so that a tie keeps the covariance that all the outputs tuned.
        fewer = [np.delete(kept, place) for place in reversed(range(len(kept)))]
        rest = min(fewer, key=lambda some: regrets[some].min(axis=0).sum())
        if len(kept) <= most and regrets[rest].min(axis=0).any():
            break
        kept = rest
    return kept[errors[kept].argmin(axis=0)]
