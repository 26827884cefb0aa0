"""Expected error under a known distribution, stability, and both against sample size (§5.4)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_leave_out import leave_one_out_predictions
from gvpnet.kernels.threads import row_chunks
from gvpnet.theory.checks import as_one_target
from gvpnet.theory.generalisation import (
    Loss,
    empirical_error,
    leave_out_model,
    model_losses,
    row_losses,
)
from gvpnet.theory.splits import as_count, as_generator
from gvpnet.theory.triangle import Line

Sampler = Callable[[int, np.random.Generator], tuple[Any, Any]]
"""A distribution: ``sample(rows, random)`` returns X and y for that many independent rows."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A Monte Carlo mean. In a learning curve, each field is an array with an entry per size."""

    mean: Any
    standard_error: Any


@dataclass(frozen=True, eq=False)
class Stability:
    """How much the loss at each row changes when that row is left out of training."""

    changes: Floats
    """Shape (rows,), in the table's order. None is negative."""
    mean: float
    largest: float


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """Means over independent training tables of each size."""

    sizes: Ints
    expected: Estimate
    """The loss on new rows."""
    training: Estimate
    """The loss on the training rows, which is 0 unless rows tie."""
    leave_one_out: Estimate
    """The loss on each row left out, with the direction held fixed."""
    stability: Estimate
    """``leave_one_out_stability(...).mean``."""


def expected_error(
    model: Any, sample: Sampler, *, draws: int = 10_000, loss: Loss = "squared", seed: int = 0
) -> Estimate:
    """Estimate eq 57, the model's expected loss, from ``draws`` new rows.

    ``sample(rows, random)`` returns X and y, drawn with the NumPy generator that it is given.
    """
    random = as_generator(seed)
    chunks = row_chunks(as_count(draws, "draws", 2), 100_000)
    tables = (_draw(sample, chunk.stop - chunk.start, random) for chunk in chunks)
    losses = np.concatenate([model_losses(model, X, y, loss) for X, y in tables])
    return Estimate(float(losses.mean()), float(losses.std(ddof=1) / np.sqrt(draws)))


def leave_one_out_stability(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, *, loss: Loss = "squared"
) -> Stability:
    """Compare each row's loss under the curve along ``w``, trained with and without that row.

    A learner is leave-one-out stable if these changes vanish as the table grows.
    """
    kept, left_out = _losses_with_and_without(X, y, w, loss)
    changes = np.abs(left_out - kept)
    return Stability(changes, float(changes.mean()), float(changes.max()))


def learning_curve(
    sample: Sampler,
    w: ArrayLike | Callable[[Any, Any], ArrayLike],
    sizes: ArrayLike,
    *,
    repeats: int = 20,
    draws: int = 2000,
    loss: Loss = "squared",
    seed: int = 0,
) -> LearningCurve:
    """Train on ``repeats`` tables of each size, and test each model on ``draws`` new rows.

    ``w`` is a direction, or a function of a table's X and y that chooses one.
    """
    counts = [as_count(size, "Each size", 2) for size in np.ravel(sizes).tolist()]
    repeats, draws = as_count(repeats, "repeats", 2), as_count(draws, "draws")
    random = as_generator(seed)
    figures = np.empty((4, len(counts), repeats))
    for index, repeat in np.ndindex(len(counts), repeats):
        X, y = _draw(sample, counts[index], random)
        direction = w(X, y) if callable(w) else w
        kept, left_out = _losses_with_and_without(X, y, direction, loss)
        model = leave_out_model(X, y, direction, 0)
        figures[:, index, repeat] = (
            empirical_error(model, *_draw(sample, draws, random), loss),
            kept.mean(),
            left_out.mean(),
            np.abs(left_out - kept).mean(),
        )
    estimates = [Estimate(f.mean(axis=1), f.std(axis=1, ddof=1) / repeats**0.5) for f in figures]
    return LearningCurve(np.array(counts), *estimates)


def _draw(sample: Sampler, rows: int, random: np.random.Generator) -> tuple[Any, Any]:
    table = sample(rows, random) if callable(sample) else None
    if not (
        isinstance(table, tuple | list) and len(table) == 2 and np.shape(table[1])[:1] == (rows,)
    ):
        raise InputError("sample(rows, random) must return a pair X, y with that many rows.")
    return table[0], table[1]


def _losses_with_and_without(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, loss: Loss
) -> tuple[Floats, Floats]:
    line = Line(X, w)
    targets, ordering = as_one_target(y, len(line.rows)), line.ordering
    if len(targets) < 2:
        raise InputError("One row cannot be split into training and test rows. Give more.")
    means = ordering.means(targets[:, None], np.ones(len(targets)))
    chords = leave_one_out_predictions(line.knots, means) if len(means) > 1 else means
    knot = np.empty(len(targets), dtype=np.intp)
    knot[ordering.order] = np.cumsum(ordering.first) - 1
    fitted, others = means[knot, 0], ordering.sizes[knot] - 1
    from_ties = fitted + (fitted - targets) / np.maximum(others, 1)
    left_out = np.where(others > 0, from_ties, chords[knot, 0])
    return row_losses(targets, fitted, loss), row_losses(targets, left_out, loss)
