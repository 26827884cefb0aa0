"""Empirical error under any loss, and the two final models that the paper offers (§5.1, §5.3)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_leave_out import leave_out_average
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_one_target, as_rows, as_targets, refuse_beyond
from gvpnet.theory.splits import SplitTable, as_count, as_directions, as_test_rows
from gvpnet.theory.triangle import Line

Loss = str | Callable[[Floats, Floats], ArrayLike]
"""A name, or a function of (targets, predictions) that gives each row's loss."""

_LOSSES: dict[str, Callable[[Floats, Floats], ArrayLike]] = {
    "squared": lambda y, predictions: (y - predictions) ** 2,
    "absolute": lambda y, predictions: np.abs(y - predictions),
    "zero-one": lambda y, predictions: y != np.rint(predictions),
}


@dataclass(frozen=True, eq=False)
class Curve:
    """A piecewise linear function of ⟨w, x⟩, level beyond its ends."""

    direction: Floats
    knots: Floats
    """The distinct projections of the training rows, rising."""
    values: Floats
    """The curve's height at each knot."""
    _line: Line = field(repr=False)

    def predict(self, X: ArrayLike) -> Floats:
        """Return the curve's height for rows of shape (rows, inputs)."""
        return np.interp(self._line.place(X), self._line.knots, self.values)


@dataclass(frozen=True, eq=False)
class BestModel:
    """The model with the least test error, among all splits and directions tried."""

    model: Curve
    direction: Floats
    split: int
    """The place of the model's split in ``splits``."""
    error: float
    """The least of ``errors``, and so an optimistic figure for new rows."""
    errors: Floats
    """Shape (splits, directions)."""


def empirical_error(model: Any, X: ArrayLike, y: ArrayLike, loss: Loss = "squared") -> float:
    """Return the mean loss on these rows (eqs 52 and 53), summed over outputs.

    ``model`` is a function of X, or has ``predict``. ``loss`` is "squared", "absolute", "zero-one"
    (after rounding to a whole number), or a function of (y, predictions) with a value per row.
    """
    return float(model_losses(model, X, y, loss).mean())


def generalisation_error(
    model: Any, X: ArrayLike, y: ArrayLike, test: ArrayLike, loss: Loss = "squared"
) -> float:
    """Return the mean loss on the ``test`` rows less that on the other rows (eq 54)."""
    losses = model_losses(model, X, y, loss)
    held = as_test_rows(test, len(losses))
    return float(losses[held].mean() - losses[~held].mean())


def leave_out_model(X: ArrayLike, y: ArrayLike, w: ArrayLike, k: int = 1) -> Curve:
    """Return the exact average of the curves along ``w`` that leave out ``k`` knots (§5.3).

    It smooths the targets, and interpolates them only for k = 0. Rows that tie share a knot.
    """
    line = Line(X, w)
    targets = as_one_target(y, len(line.rows))
    count = len(line.knots)
    k = as_count(k, "k", 0, count - 1)
    refuse_beyond(
        count * min(k, 50 * count // (count - k)),  # Longer chords are too unlikely to count.
        5_000_000_000,
        "chords for leave_out_model",
        "Lower k, or smooth with ProjectionPursuitRegressor",
    )
    means = line.ordering.means(targets[:, None], np.ones(len(targets)))
    values = leave_out_average(line.knots, means, k)[:, 0]
    return Curve(line.direction, line.knots + line.shift, values, line)


def best_model(
    X: ArrayLike,
    y: ArrayLike,
    splits: Iterable[ArrayLike],
    directions: ArrayLike,
    *,
    loss: Loss = "squared",
    n_jobs: int | None = None,
) -> BestModel:
    """Train along each direction on each split, and keep the best model (§5.3).

    Each split is its test rows, as a mask or row numbers.
    """
    rows = as_rows(X)
    targets = as_one_target(y, len(rows))
    candidates = np.atleast_2d(as_directions(directions, rows.shape[1]))
    tests = [as_test_rows(t, len(rows)) for t in splits] if isinstance(splits, Iterable) else []
    if not tests:
        raise InputError("splits must list at least one set of test rows.")

    def trained(split: int, w: Floats) -> Curve:
        return leave_out_model(rows[~tests[split]], targets[~tests[split]], w, 0)

    errors = np.empty((len(tests), len(candidates)))
    for split, test in enumerate(tests):
        if loss == "squared":
            errors[split] = SplitTable(rows, targets, test).errors(candidates, n_jobs)
        else:
            errors[split] = [
                empirical_error(trained(split, w), rows[test], targets[test], loss)
                for w in candidates
            ]
    split, best = divmod(int(errors.argmin()), len(candidates))
    direction = candidates[best]
    return BestModel(trained(split, direction), direction, split, float(errors.min()), errors)


def model_losses(model: Any, X: Any, y: ArrayLike, loss: Loss) -> Floats:
    """Return a model's loss on each row. X reaches the model as it is, so it may hold text."""
    predict = getattr(model, "predict", model)
    if not callable(predict):
        raise InputError("model must be a function of X, or have a predict method.")
    predictions = sealed(predict(X), "The model's predictions", (1, 2))
    targets = as_targets(y, len(predictions))
    if predictions.size != targets.size:
        raise InputError(
            f"The model predicts shape {predictions.shape}, but y has {targets.shape}."
        )
    return row_losses(targets, predictions.reshape(targets.shape), loss)


def row_losses(targets: Floats, predictions: Floats, loss: Loss) -> Floats:
    """Return the loss on each row, summed over outputs."""
    function = _LOSSES.get(loss) if isinstance(loss, str) else loss
    if not callable(function):
        raise InputError(f"loss must be a function or one of {', '.join(_LOSSES)}, not {loss!r}.")
    with np.errstate(over="ignore"):
        losses = sealed(function(targets, predictions), "The loss", (0, 1, 2))
    if losses.shape[:1] != targets.shape[:1]:
        raise InputError(f"loss must return one value per row, not shape {losses.shape}.")
    return losses.reshape(len(targets), -1).sum(axis=1)
