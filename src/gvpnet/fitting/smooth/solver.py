"""Levenberg-Marquardt on all directions and curves at once, between evidence updates.

The objective is the sum over outputs of squared error / noise, plus the priors' penalty.
"""

from dataclasses import dataclass, replace

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.priors import Determined, Priors
from gvpnet.fitting.smooth.quadratic import Quadratic
from gvpnet.fitting.smooth.rows import Rows

FIRST_MODES = 10
_FEWEST_MODES = 5
_MOST_MODES = 40
_BUSY_TAIL = 0.6
_IDLE_TAIL = 0.06
_CALM = 2e-3
_FIRST_DAMPING = 0.01
_CURVATURE_ROWS = 30_000


@dataclass(frozen=True)
class State:
    """A fit in progress."""

    curves: Curves
    priors: Priors
    damping: float = _FIRST_DAMPING
    score: float = np.inf
    """An estimate of the log error on new rows, for comparing fits to the same rows."""

    @classmethod
    def empty(cls, rows: Rows) -> "State":
        shape = len(rows.glimpse.features), len(rows.glimpse.targets)
        return cls(Curves.level(*shape), Priors.initial(*shape))

    def extended(self, directions: Floats, free: Bools, rows: Rows) -> "State":
        curves = self.curves.extended(directions, free, FIRST_MODES, rows.glimpse.features)
        return State(curves, self.priors.extended(directions))

    def select(self, terms: Ints | Bools) -> "State":
        return State(self.curves.select(terms), self.priors.select(terms))


def improve(state: State, rows: Rows, rounds: int) -> State:
    """Take up to ``rounds`` steps, or stop once two in a row change little."""
    calm = 0
    for _ in range(rounds):
        previous, state = state.score, _round(state, rows)
        calm = calm + 1 if abs(previous - state.score) < _CALM else 0
        if calm == 2:
            break
    return settle(state, rows)


def settle(state: State, rows: Rows) -> State:
    """Fit the curves exactly, along the directions as they stand."""
    held = replace(state.curves, free=np.zeros_like(state.curves.free))
    quadratic = _quadratic(held, state.priors, rows)
    gradient = passes.gradient(held, rows)
    settled = quadratic.refit_heights(held, gradient)
    before = _objective(held, state.priors, gradient.errors)
    if _objective(settled, state.priors, passes.squared_errors(settled, rows)) > before:
        return state
    return replace(state, curves=replace(settled, free=state.curves.free))


def _round(state: State, rows: Rows) -> State:
    curves, priors = state.curves.placed(rows.glimpse.features), state.priors
    quadratic = _quadratic(curves, priors, rows)
    curves, errors, damping = _descend(curves, priors, quadratic, rows, state.damping)
    determined = quadratic.determined()
    priors = priors.updated(curves, determined, errors, rows.weight)
    spent = np.minimum(determined.per_output / rows.weight, 0.95)
    score = float(np.mean(np.log(priors.noise / (1 - spent))))
    return State(curves.resized(_wanted_sizes(curves, determined)), priors, damping, score)


def _quadratic(curves: Curves, priors: Priors, rows: Rows) -> Quadratic:
    sample = rows.head(_CURVATURE_ROWS)
    # Single precision halves the cost, and is safe while the priors outweigh its rounding.
    coarse = len(sample) > 500 and priors.noise.min() > 1e-6 * rows.weight
    grams = passes.gram_matrices(curves, sample, np.float32 if coarse else np.float64)
    grams *= rows.weight / sample.weight / priors.noise[:, None, None]
    return Quadratic(curves, priors, grams, rows.covariance, 3e-7 if coarse else 1e-14)


def _objective(curves: Curves, priors: Priors, errors: Floats) -> float:
    return float((errors / priors.noise).sum()) + priors.penalty(curves)


def _descend(
    curves: Curves, priors: Priors, quadratic: Quadratic, rows: Rows, damping: float
) -> tuple[Curves, Floats, float]:
    """Raise the damping until a step helps. Return the curves, their errors and the damping."""
    gradient = passes.gradient(curves, rows)
    before = _objective(curves, priors, gradient.errors)
    for attempt in range(6):
        trial = quadratic.step(curves, gradient, damping)
        at_trial = passes.gradient(trial, rows)
        errors = at_trial.errors
        # The valleys are curved: refitting the heights saves many a step that overshoots them.
        refitted = quadratic.refit_heights(trial, at_trial)
        refitted_errors = passes.squared_errors(refitted, rows)
        if _objective(refitted, priors, refitted_errors) < _objective(trial, priors, errors):
            trial, errors = refitted, refitted_errors
        if _objective(trial, priors, errors) < before:
            return trial, errors, max(damping / (4 if attempt == 0 else 1), 1e-12)
        damping *= 5
    return curves, gradient.errors, min(damping, 1.0)


def _wanted_sizes(curves: Curves, determined: Determined) -> Ints:
    """Give more modes to curves whose last ones matter, and take idle ones away."""
    modes = determined.modes.max(axis=0)
    terms = np.arange(len(curves))
    tail = modes[terms, curves.sizes - 1] + modes[terms, curves.sizes - 2]
    change = np.select([tail > _BUSY_TAIL, tail < _IDLE_TAIL], [2 + curves.sizes // 8, -1], 0)
    return np.clip(curves.sizes + change, _FEWEST_MODES, _MOST_MODES)
