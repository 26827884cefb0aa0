"""Pictures of a model's errors: on its held-out rows, or on rows that it is given."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model import Model
from gvpnet.plots.model_rows import (
    MOST_POINTS,
    ModelRows,
    as_model,
    checked_index,
    lenient,
    short,
)
from gvpnet.plots.style import BLUE, GREY, ORANGE, axes_or_new


def predicted_against_actual(
    model: Any, X: Any = None, y: Any = None, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw one output's predictions against the truth, by default for the held-out rows.

    For a class, rows are grouped by its probability, and the truth is its share of each group.
    """
    model = as_model(model)
    return draw_agreement(model, *_pairs(model, X, y), output, axes_or_new(ax))


def residuals(
    model: Any, X: Any = None, y: Any = None, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw one output's errors against its predictions, by default for the held-out rows.

    For a class, it draws the probabilities given to its own rows and to the others.
    """
    model = as_model(model)
    return draw_residuals(model, *_pairs(model, X, y), output, axes_or_new(ax))


def draw_agreement(model: Model, predicted: Floats, actual: Floats, output: int, ax: Axes) -> Axes:
    guess, truth, name = _one_output(model, predicted, actual, output)
    if model.classes:
        groups = np.minimum(10 * guess, 9).astype(np.int64)
        counts = np.bincount(groups)
        used = counts > 0
        guess, truth = (np.bincount(groups, part)[used] / counts[used] for part in (guess, truth))
        ax.plot(guess, truth, color=BLUE, lw=1)
        ax.scatter(guess, truth, 12 + 300 * counts[used] / counts.sum(), color=BLUE)
        ax.set(xlim=(-0.07, 1.07), ylim=(-0.07, 1.07))
        ax.set(xlabel=f"probability of {name}", ylabel="its actual share")
    else:
        dots(ax, guess, truth, BLUE)
        ax.set(xlabel=f"predicted {name}", ylabel="actual")
    ax.axline((guess[0], guess[0]), slope=1, color=GREY, lw=0.8, ls="--")
    return ax


def draw_residuals(model: Model, predicted: Floats, actual: Floats, output: int, ax: Axes) -> Axes:
    guess, truth, name = _one_output(model, predicted, actual, output)
    if model.classes:
        for value, colour, label in (0, GREY, "other rows"), (1, ORANGE, "rows of this class"):
            counts, edges = np.histogram(guess[truth == value], 20, (0, 1))
            ax.stairs(counts, edges, fill=True, color=colour, alpha=0.55, label=label)
        ax.legend(fontsize="small", frameon=False)
        ax.set(xlabel=f"probability of {name}", ylabel="rows")
    else:
        dots(ax, guess, truth - guess, BLUE)
        ax.axhline(0, color=GREY, lw=0.8, ls="--")
        ax.set(xlabel=f"predicted {name}", ylabel="actual less predicted")
    return ax


def dots(ax: Axes, across: Any, up: Floats, colour: str) -> None:
    """Scatter the first of some shuffled rows, as pixels so that a vector file stays small."""
    alpha = 0.7 if len(up) < 200 else 0.3
    shown = across[:MOST_POINTS], up[:MOST_POINTS]
    ax.plot(*shown, "o", ms=3, mew=0, color=colour, alpha=alpha, rasterized=True, zorder=1)


def _one_output(
    model: Model, predicted: Floats, actual: Floats, output: int
) -> tuple[Floats, Floats, str]:
    output = checked_index(output, len(model.outputs), "output")
    guesses = model.probabilities(predicted) if model.classes else predicted
    return guesses[:, output], actual[:, output], short(model.outputs[output])


def _pairs(model: Model, X: Any, y: Any) -> tuple[Floats, Floats]:
    if X is None and y is None:
        if not len(model.calibration):
            raise InputError("This model held out no rows. Pass X and y.")
        return model.calibration.predicted, model.calibration.actual
    rows = None if X is None else ModelRows.of(model, X, y)
    if rows is None or rows.actual is None:
        raise InputError("Pass both X and its targets y, or neither for the held-out rows.")
    return lenient(model.network).predict(rows.features).reshape(rows.actual.shape), rows.actual
