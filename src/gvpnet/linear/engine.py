"""Gradient descent on a linear model, for any per-row loss (eqs 51, 52)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.estimators.validation import run_options
from gvpnet.kernels import linear as kernels
from gvpnet.kernels.compiler import frozen
from gvpnet.linear.losses import PERCEPTRON_LOSS, SQUARED_LOSS, Loss
from gvpnet.linear.recording import Recording, Step
from gvpnet.linear.rows import Rows
from gvpnet.linear.settings import Schedule, Settings, record_bytes, require_number
from gvpnet.network.arrays import sealed

CONVERGED, STALLED, OUT_OF_EPOCHS, DIVERGED = "converged", "stalled", "out of epochs", "diverged"

_CUT, _CUTS = 4, 5  # The adaptive schedule divides the step by _CUT, at most _CUTS times.
_NEGLIGIBLE = 1e-6  # A share of the first loss, so that an exact fit also stops.
_EXPLODED = 1e12


class Descent:
    """Where a descent ended, why, and how it got there. Made by ``descend``."""

    weights: Floats
    """The intercept comes first, if there is one."""
    reason: str
    """"converged", "stalled" (a classifier's mistakes), "out of epochs" or "diverged"."""
    safe_step: float | None
    """After divergence, half the largest step that is sure to be stable, if the loss has one."""
    losses: list[float]
    """For each epoch, the mean of the rows' losses as they were met."""
    n_steps: int

    def __init__(self, loss: Loss, start: Floats, record: int) -> None:
        self._loss, self._start = loss, start
        self._recording = Recording(record, loss.classifies)
        self.weights, self.losses, self.n_steps = start, [], 0
        self.reason, self.safe_step = OUT_OF_EPOCHS, None

    @property
    def steps(self) -> Sequence[Step]:
        """The recorded steps: all ``n_steps``, or as many of the first as the bound allows."""
        return self._recording

    @property
    def path(self) -> Floats:
        """The start, the weights after each recorded step, and ``weights`` if they differ."""
        return self._recording.path(self._start, self.weights)

    def __repr__(self) -> str:
        return f"<Descent: {self.reason} after {len(self.losses):,} epochs>"


def descend(
    X: ArrayLike,
    y: ArrayLike,
    loss: Loss = SQUARED_LOSS,
    *,
    eta0: float | None = None,
    start: ArrayLike | None = None,
    fit_intercept: bool = True,
    learning_rate: Schedule = "adaptive",
    power_t: float = 0.25,
    batch_size: int | None = 1,
    max_iter: int = 1000,
    tol: float | None = 1e-4,
    n_iter_no_change: int = 5,
    shuffle: bool = True,
    random_state: Any = None,
    record: bool | int = True,
) -> Descent:
    """Subtract the step size times each batch's mean gradient (eq 52), from ``start`` or zero.

    The inputs are used as they are. ``eta0`` defaults to the safe step if the loss gives its
    curvature. The other settings are those of ``LMS``.
    """
    if not isinstance(loss, Loss):
        raise InputError(f"loss must be a Loss(value, slope); got {loss!r}.")
    seed = run_options(random_state, None, None).seed
    settings = Settings(
        learning_rate, power_t, batch_size, max_iter, tol, n_iter_no_change, shuffle, seed
    )
    rows, targets = Rows(sealed(X, "X", (2,)), bool(fit_intercept)), sealed(y, "y")
    if len(targets) != len(rows.X):
        raise InputError(f"X has {len(rows.X):,} rows but y has {len(targets):,}. Give one each.")
    if loss.classifies and np.any(np.abs(targets) != 1):
        raise InputError("This loss classifies, so every y must be -1 or 1.")
    if eta0 is None and (eta0 := safe_step(loss, rows, settings)) is None:
        raise InputError("This loss has no curvature to choose a step by. Pass eta0.")
    require_number("eta0", eta0)
    descent = Descent(loss, starting_weights(start, rows), record_bytes(record))
    advance(descent, rows, targets, float(eta0), settings)
    return descent


def starting_weights(start: ArrayLike | None, rows: Rows) -> Floats:
    width = rows.X.shape[1] + rows.intercept
    weights = np.zeros(width) if start is None else sealed(start, "start")
    if len(weights) != width:
        order = ", the intercept first" if rows.intercept else ""
        raise InputError(f"start must hold {width} weights{order}; got {len(weights)}.")
    return weights


def safe_step(loss: Loss, rows: Rows, settings: Settings) -> float | None:
    """Return 1 / the largest curvature of any batch: such a step never overshoots its batch."""
    if loss.curvature is None:
        return None
    require_number("curvature", loss.curvature)
    return 1 / (loss.curvature * (rows.stiffness(settings.batch(len(rows.X))) or 1.0))


@np.errstate(over="ignore", invalid="ignore")  # Divergence is reported as the reason.
def advance(descent: Descent, rows: Rows, y: Floats, step: float, settings: Settings) -> None:
    """Carry a descent on, over these rows, until there is a reason to stop."""
    loss, y = descent._loss, frozen(y)
    weights = rows.to_working(descent.weights)
    rng = np.random.default_rng([settings.seed, descent.n_steps])
    batch = settings.batch(len(y))
    full = batch == len(y)
    # Warm weights may fit almost exactly, so the loss at zero also sets the scale.
    scale = float(np.mean(loss.value(np.zeros(len(y)), y)))
    first = float(np.mean(loss.value(rows.scores(weights), y))) if weights.any() else scale
    scale = max(abs(scale), abs(first))
    if not np.isfinite(scale + first):
        rows.require_finite()
        raise InputError("The loss is not finite at the start. Scale down y, X or the weights.")
    best, best_weights, waited, cuts = np.inf, weights, 0, 0
    reason, losses = OUT_OF_EPOCHS, list[float]()
    for epoch in range(settings.max_iter):
        order = rng.permutation(len(y)) if settings.shuffle and not full else np.arange(len(y))
        sizes = settings.sizes(step / _CUT**cuts, descent.n_steps, -(-len(y) // batch))
        again = full and epoch > 0
        kept = min(len(sizes), descent._recording.room(rows, batch, again))
        trail = np.tile(weights, (kept + 1, 1))
        total, sloped = _epoch(loss, rows, y, order, batch, sizes, weights, trail[1:])
        overflowed = not (np.isfinite(total) and np.isfinite(weights).all())
        if overflowed:
            rows.require_finite()  # Looking only now saves a pass over a sound table.
            weights = trail[0]
        descent._recording.add(rows, y, order, batch, again, trail)
        descent.n_steps += len(sizes)
        losses.append(np.inf if overflowed else total / len(y))
        if overflowed or losses[-1] > _EXPLODED * scale > 0:
            reason = DIVERGED
            break
        if not sloped:
            reason = CONVERGED
            break
        if settings.tol is None:
            continue
        # The perceptron's loss is least at w = 0, so its mistakes measure its progress.
        counts = loss == PERCEPTRON_LOSS
        error = float(np.mean(y * rows.scores(weights) <= 0)) if counts else losses[-1]
        margin = settings.tol * (abs(error) + (0 if counts else _NEGLIGIBLE * abs(first)))
        waited = 0 if error < best - margin or (counts and error == 0) else waited + 1
        if error < best:
            best, best_weights = error, weights.copy()
        if waited >= settings.n_iter_no_change:
            if settings.learning_rate != "adaptive" or cuts == _CUTS:
                reason = STALLED if counts else CONVERGED
                break
            waited, cuts = 0, cuts + 1
    if settings.keep_best and reason in (STALLED, OUT_OF_EPOCHS):
        weights = best_weights
    # Slow divergence also stops improving. Only a full batch's loss is free of noise.
    allowed = scale if reason == CONVERGED else 10 * scale
    rose = losses[-1] > (min(losses) + 1e-12 * scale if full else allowed)
    safe = safe_step(loss, rows, settings) if rose or reason == DIVERGED else None
    if rose and (sizes[-1] >= 2 * safe if safe else losses[-1] > 10 * scale > 0):
        reason = DIVERGED
    descent.weights, descent.reason = rows.to_public(weights), reason
    descent.safe_step = safe if reason == DIVERGED else None
    descent.losses += losses


def _epoch(
    loss: Loss,
    rows: Rows,
    y: Floats,
    order: Ints,
    batch: int,
    sizes: Floats,
    weights: Floats,
    trail: Floats,
) -> tuple[float, bool]:
    """Run the compiled loop for the losses that it knows, and the same in NumPy for others."""
    constant = float(rows.intercept)
    if loss in (PERCEPTRON_LOSS, SQUARED_LOSS):
        code = kernels.SQUARED if loss == SQUARED_LOSS else kernels.PERCEPTRON
        return kernels.epoch(code, rows.working, y, order, batch, sizes, constant, weights, trail)
    total, sloped = 0.0, False
    for step, size in enumerate(sizes):
        chosen = order[step * batch : (step + 1) * batch]
        X, targets = rows.working[chosen], y[chosen]
        scores = X @ weights[1:] + weights[0]
        slopes = np.asarray(loss.slope(scores, targets))
        if slopes.shape != scores.shape:
            raise InputError("A loss's slope must return one number for each score.")
        total += float(np.sum(loss.value(scores, targets)))
        sloped = sloped or bool(slopes.any())
        weights[0] -= size * constant * slopes.mean()
        weights[1:] -= size * (slopes @ X) / len(chosen)
        if step < len(trail):
            trail[step] = weights
    return total, sloped
