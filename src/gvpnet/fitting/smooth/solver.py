"""Fits all directions and curves at once, by steps downhill between evidence updates."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curvature import hessian, step_threads
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.descent import Objective, descend, follow
from gvpnet.fitting.smooth.form import Form
from gvpnet.fitting.smooth.levels import refit_effects
from gvpnet.fitting.smooth.monotone import clipped
from gvpnet.fitting.smooth.priors import Determined, Priors
from gvpnet.fitting.smooth.quadratic import Quadratic
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.kernels.sines import MAX_MODES
from gvpnet.kernels.threads import call_threads

FIRST_MODES = 10
NOISY = 1e-3
"""A mean loss above which the last digits of a solution are of no use."""
_FEWEST_MODES = 5
_SPARE_MODES = 1.2
_BUSY_TAIL = 0.6
_IDLE_TAIL = 0.06
_CALM = 2e-3
_BRISK = 0.05
_TRIAL_ROUNDS, _FRUITFUL = 3, 5e-3
_SETBACK = 3.0
_FIRST_DAMPING = 0.01
_CURVATURE_ROWS = 30_000
_ROWS_PER_PARAMETER = 3
_FEWEST_CURVATURE_ROWS = 800
_AVERAGED_ROWS = 4000
_STEPS = 3
_SHARPENING_ROUNDS = 3, 6
_MOST_MOTION = 0.01
_LOGISTIC_CURVATURE = 0.1
_PLACING_SHARE = 0.1
"""Of the prior, which has shrunk the heights once already."""


@dataclass(frozen=True)
class State:
    """A fit in progress."""

    curves: Curves
    priors: Priors
    damping: float = _FIRST_DAMPING
    score: float = np.inf
    """An estimate of the log error on new rows, for comparing fits to the same rows."""
    wanted_sizes: Ints | None = None
    """The number of modes that each curve will get in the next round."""
    error: float = np.inf
    """The mean loss on the rows of the last round."""
    motion: float = _MOST_MOTION
    """The mean square of that round's change to a projection."""

    @classmethod
    def empty(cls, form: Form, rows: Rows) -> "State":
        """A level fit: zero for standardised targets, or the classes' log shares.

        The levels' effects wait for the first curves. Or else they would take over whatever an
        input that is constant within each level explains, and never give it back.
        """
        curves = Curves.level(form)
        if form.logistic:
            counts = sum(chunk.targets @ chunk.weights for chunk in rows) + np.full(
                form.outputs, 0.5
            )
            others = counts.mean() if form.outputs > 1 else rows.weight + 1 - counts
            curves = replace(curves, intercept=np.log(counts / others))
        return cls(curves, Priors.initial(form))

    def extended(
        self, directions: Floats, free: Bools, rows: Rows, paces: Floats | None = None
    ) -> "State":
        """With new level curves, which are ready to oscillate at these frequencies, if any."""
        curves = self.curves.extended(directions, free, FIRST_MODES, rows.glimpse.features)
        modes = np.zeros(len(curves))
        if paces is not None:
            new = slice(len(self.curves), None)
            modes[new] = basis.mode_at(paces / curves.stretch[new])
            ample = np.minimum(_SPARE_MODES * modes + _FEWEST_MODES, MAX_MODES).astype(np.int64)
            curves = curves.resized(np.maximum(curves.sizes, ample))
        priors = self.priors.extended(directions, curves.form, modes[len(self.curves) :])
        return State(curves, priors, np.sqrt(_FIRST_DAMPING * self.damping), error=self.error)

    def select(self, terms: Ints | Bools) -> "State":
        return State(self.curves.select(terms), self.priors.select(terms))


def improve(state: State, rows: Rows, rounds: int, extra: int = 0, bar: float = np.inf) -> State:
    """Take ``rounds`` steps, or fewer if two in a row change little.

    Up to ``extra`` more follow while the fit still improves briskly. It gives up sooner if it has
    slowed down and is still no better than the score ``bar``.
    """
    calm = 0
    for done in range(1, rounds + extra + 1):
        trial = _round(state, rows)
        if trial.error > _SETBACK * state.error:  # Placing the curves anew has broken them.
            trial = _round(replace(state, damping=max(state.damping, 1.0)), rows, place=False)
        gain, state = state.score - trial.score, trial
        calm = calm + 1 if abs(gain) < _CALM else 0
        fruitless = done >= _TRIAL_ROUNDS and max(gain, bar - state.score) < _FRUITFUL
        if calm == 2 or fruitless or (done >= rounds and gain < _BRISK):
            break
    return state


def settle(state: State, rows: Rows) -> State:
    """Fit the curves exactly, along the directions as they stand."""
    held = _held(state.curves)
    quadratic, objective = _model(held, state.priors, rows, _CURVATURE_ROWS)
    objective.repair(quadratic.inverse_of_heights)
    point = follow(objective, quadratic.inverse_of_heights, [objective.start], _STEPS)
    settled = refit_effects(held.with_parameters(point.parameters), rows, state.priors.noise)[0]
    return replace(state, curves=clipped(replace(settled, free=state.curves.free)))


def sharpen(state: State, rows: Rows) -> State:
    """Hold the directions, and refit any output that is far less noisy than was assumed."""
    if not state.priors.overstates_noise:
        return state
    held = replace(state, curves=_held(state.curves), error=np.inf)
    sharp = settle(improve(held, rows.head(_CURVATURE_ROWS), *_SHARPENING_ROUNDS), rows)
    return replace(sharp, curves=replace(sharp.curves, free=state.curves.free))


def finish(state: State, rows: Rows, *, averaged: bool = False) -> State:
    """The last round, on all the rows.

    Very many are not settled, as each pass is dear. A noisy fit that will be ``averaged`` with
    others gains nothing by it from a few thousand on. On fewer, its intervals would be too narrow.
    """
    state = improve(replace(state, error=np.inf), rows, 1)
    if rows.weight > (_AVERAGED_ROWS if averaged and state.error > NOISY else _CURVATURE_ROWS):
        return replace(state, curves=clipped(state.curves))
    return settle(state, rows)


def loading_evidence(state: State, rows: Rows) -> Floats:
    """Each free loading's squared z-score, as it would be without its prior."""
    shares = _quadratic(state.curves, state.priors, rows, 4000).determined().loadings
    variances = state.priors.spreads * shares * (1 - shares)
    return np.where(shares > 1e-6, state.curves.directions**2 / (variances + 1e-300), 0.0)


def _held(curves: Curves) -> Curves:
    return replace(curves, free=np.zeros_like(curves.free))


def _round(state: State, rows: Rows, *, place: bool = True) -> State:
    priors = state.priors
    curves = _placed(state, rows) if place else state.curves
    needed = _ROWS_PER_PARAMETER * curves.n_parameters
    needed = max(needed, _FEWEST_CURVATURE_ROWS, int(rows.weight) // 24)
    quadratic, objective = _model(curves, priors, rows, min(needed, _CURVATURE_ROWS), state.motion)
    (point, damping), determined = call_threads(
        [partial(descend, objective, quadratic, state.damping, _STEPS), quadratic.determined],
        step_threads(curves, rows),
    )
    moved = curves.with_parameters(point.parameters)
    motion = min(quadratic.motion(moved), _MOST_MOTION)
    curves, effects = refit_effects(moved.revived(), rows, priors.noise)
    determined = replace(determined, effects=effects)
    priors = priors.updated(curves, determined, point.errors, rows.weight)
    spent = determined.per_output / rows.weight
    if curves.form.logistic:
        expected = point.errors / rows.weight + 2 * spent
    else:
        expected = priors.noise / (1 - np.minimum(spent, 0.95))
    score = float(np.log(expected).mean())
    error = float(point.errors.mean() / rows.weight)
    sizes = _wanted_sizes(curves, determined)
    return State(curves, priors, damping, score, sizes, error, motion)


def _placed(state: State, rows: Rows) -> Curves:
    """The curves over the rows as they now project, each with the modes that it wants."""
    curvature = _LOGISTIC_CURVATURE if state.curves.form.logistic else 1 / state.priors.noise.mean()
    penalties = _PLACING_SHARE * state.priors.precisions / (curvature * rows.weight)
    curves = state.curves.placed(rows.outline, penalties)
    return curves if state.wanted_sizes is None else curves.resized(state.wanted_sizes)


def _model(
    curves: Curves, priors: Priors, rows: Rows, count: int, motion: float = 0.0
) -> tuple[Quadratic, Objective]:
    arguments = curves, priors, rows
    quadratic, objective = call_threads(
        [partial(_quadratic, *arguments, count, motion), partial(Objective, *arguments)],
        step_threads(curves, rows),
    )
    return quadratic, objective


def _quadratic(
    curves: Curves, priors: Priors, rows: Rows, count: int, motion: float = 0.0
) -> Quadratic:
    """The model of the loss, with its curvature from about ``count`` of the rows."""
    # A long table reaches into tails that its first rows miss, and a step would overshoot there.
    sample = rows.head(min(6 * count, max(_CURVATURE_ROWS, int(rows.weight) // 8)))
    # Single precision halves the cost, and is safe while the priors outweigh its rounding.
    coarse = priors.noise.min() > 1e-6 * max(rows.weight, 500)
    dtype = np.float32 if coarse else np.float64
    precisions = rows.weight / sample.weight / priors.noise
    blocks = hessian(curves, sample, precisions, count / len(sample), dtype)
    return Quadratic(curves, priors, blocks, rows, motion)


def _wanted_sizes(curves: Curves, determined: Determined) -> Ints:
    """Give more modes to curves whose last ones matter, and take idle ones away."""
    modes = determined.modes.max(axis=0)
    terms = np.arange(len(curves))
    tail = modes[terms, curves.sizes - 1] + modes[terms, curves.sizes - 2]
    change = (tail > _BUSY_TAIL) * (2 + curves.sizes // 8) - (tail < _IDLE_TAIL)
    return np.maximum(np.minimum(curves.sizes + change, MAX_MODES), _FEWEST_MODES)
