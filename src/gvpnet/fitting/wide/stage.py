"""Trains a layer for each fold for as long as that pays, and mixes their mean into a network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats, Singles
from gvpnet.fitting.calibration import platt_scaling
from gvpnet.fitting.mixing import mixed_in, rounded_shares
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.wide.layer import Layer
from gvpnet.fitting.wide.learner import Learner
from gvpnet.fitting.wide.lessons import lessons_of, reading_of
from gvpnet.kernels.threads import map_threads, take_turns
from gvpnet.network import Network

_FEWEST_ROWS, _MANY_ROWS = 2500, 20_000
_UNITS, _UNITS_IF_MANY = 512, 1024
_FEWEST_INPUTS, _MOST_INPUTS, _MOST_OUTPUTS = 3, 1000, 100
_INTERACTING, _STRONGLY_INTERACTING = 0.95, 0.6
"""The members' held-out error over that of their additive fits."""
_MANY_INPUTS = 50
"""Members read only some of so many, and may miss that they interact."""
_NEARLY_EXACT = 0.01
"""An RMSE that stochastic steps do not reach."""
_FIRST_EPOCHS, _FIRST_STEPS = 3, (400, 3000)
_LENGTHENING, _MOST_EPOCHS = 4, 150
_WORTH_SECOND, _WORTH_SECOND_IF_STRONGLY, _WORTH_THIRD = 0.96, 0.99, 0.9
"""After a course, the mixture's held-out loss over that before, under which another follows."""
_WORTH_TERMS = 0.95
_SHARE_OF_ERROR = 0.04
"""What tracing may add, in squares, to an RMSE or to a logit's unit."""


@dataclass(frozen=True)
class _Mixture:
    """The multiples of the layers and of another fit that do best on the held-out rows."""

    layer: Layer
    shares: Floats
    held_out: Floats
    losses: Floats

    @classmethod
    def of(
        cls, layers: list[Layer], inputs: Singles, other: Floats, problem: Problem
    ) -> "_Mixture":
        rows, form = problem.all_judges(), problem.frame.form
        pairs = zip(layers, problem.folds, strict=True)
        own = np.hstack(map_threads(lambda p: p[0].predict(inputs[p[1]]), pairs, problem.n_jobs))
        scale, offsets = platt_scaling(own, rows) if form.logistic else (1.0, np.zeros(len(own)))
        change = scale * own + offsets[:, None] - other
        # A layer can be far out on the extreme rows that are no judges, so they may lower a share.
        weights = rows.weights, problem.table.weights[: len(rows)]
        best = [best_scale(form.loss, rows.targets, each, other, change, 1.0) for each in weights]
        shares = rounded_shares(np.minimum(*best))
        mixed = other + shares[:, None] * change
        layer = Layer.mean(layers).scaled(scale, offsets)
        return cls(layer, shares, mixed, problem.losses_of(mixed))


def suits_wide_layer(problem: Problem) -> bool:
    frame, table = problem.frame, problem.table
    return (
        len(table) > _FEWEST_ROWS
        and len(problem.folds) > 1
        and _FEWEST_INPUTS <= frame.n_mixed <= _MOST_INPUTS
        and frame.form.outputs <= _MOST_OUTPUTS
        and not (frame.task.monotone or table.dealt)
    )


def with_wide_layer(
    problem: Problem,
    network: Network,
    held_out: Floats,
    errors: dict[int, float],
    importance: Floats,
    options: RunOptions,
) -> tuple[Network, Floats, Floats]:
    """Return the mixture, its standardised held-out predictions, and the layer's shares.

    ``errors`` are the members' at each size, and ``importance`` ranks the inputs.
    """
    unchanged = network, held_out, np.zeros(len(held_out))
    if not suits_wide_layer(problem):
        return unchanged
    frame, losses = problem.frame, problem.losses_of(held_out)
    of_additive = min(errors.values()) / (errors[0] + 1e-300)
    if not _is_promising(problem, of_additive, losses):
        return unchanged
    options.progress("Fitting a wide layer", 0.885)
    reading = reading_of(problem, importance)
    second = _WORTH_SECOND_IF_STRONGLY if of_additive < _STRONGLY_INTERACTING else _WORTH_SECOND
    best = _trained(problem, reading, held_out, losses, (second, _WORTH_THIRD), options.seed)
    if not (best.losses < _WORTH_TERMS * losses).any():
        return unchanged
    unit = np.ones(len(losses)) if frame.form.logistic else np.sqrt(best.losses) + 1e-300
    own = best.layer.scaled(best.shares).terms(frame, reading, _SHARE_OF_ERROR * unit)
    return mixed_in(network, best.shares, frame.target_means, *own), best.held_out, best.shares


def _is_promising(problem: Problem, of_additive: float, losses: Floats) -> bool:
    if problem.frame.form.logistic:  # A deviance is twice a log loss.
        return bool(losses.sum() > 2 * problem.negligible_error)
    may_interact = of_additive < _INTERACTING or problem.frame.n_mixed >= _MANY_INPUTS
    return bool(may_interact and losses.sum() > _NEARLY_EXACT**2)


def _trained(
    problem: Problem,
    reading: Floats,
    held_out: Floats,
    losses: Floats,
    worths: Sequence[float],
    seed: int,
) -> _Mixture:
    """The best mixture of ever longer courses, which go on while each beats the next worth."""
    lessons = lessons_of(problem, reading, losses)
    units = (_UNITS if len(problem.table) < _MANY_ROWS else _UNITS_IF_MANY) // len(problem.folds)
    learners = [Learner(lessons, fold, units, seed) for fold in problem.folds]

    def after(steps: int) -> _Mixture:
        take_turns([learner.course(steps) for learner in learners], problem.n_jobs)
        return _Mixture.of([each.layer() for each in learners], lessons.inputs, held_out, problem)

    epoch = learners[0].steps_per_epoch
    best = after(steps := int(np.clip(_FIRST_EPOCHS * epoch, *_FIRST_STEPS)))
    for worth in worths:
        longer = int(min(_LENGTHENING * steps, _MOST_EPOCHS * epoch))
        if longer < 2 * steps or not (best.losses < worth * losses).any():
            break
        steps, losses, best = longer, best.losses, min(best, after(longer), key=_overall)
    return best


def _overall(mixture: _Mixture) -> float:
    """One figure in which every output counts alike."""
    return float(np.log(mixture.losses + 1e-300).sum())
