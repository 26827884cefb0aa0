"""Pictures of what a model does: its inputs' importance, its directions and their curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model.frames import listed
from gvpnet.plots.accuracy import dots
from gvpnet.plots.model_rows import (
    ModelRows,
    as_model,
    checked_index,
    ranked,
    short,
    unit_directions,
)
from gvpnet.plots.style import BLUE, GREY, ORANGE, PALETTE, axes_or_new

_MOST_BARS = 20
_MOST_GROUPS = 25
_FEWEST_POINTS = 72
"""A few doses with many runs each still get a curve."""


def importances(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the 20 largest of the inputs' shares of the prediction's variation."""
    model = as_model(model)
    shares = 100 * model.training.importances
    return _bars(model.columns.names, shares, "importance (%)", axes_or_new(ax))


def loadings(model: Any, index: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw the 20 largest loadings of a term, or of a parallel network's leading direction."""
    model = as_model(model)
    directions = unit_directions(model)
    row = directions[checked_index(index, len(directions), "index")]
    return _bars(model.columns.labels, row, "loading, on standardised inputs", axes_or_new(ax))


def term_curve(
    model: Any, X: Any, y: Any = None, index: int = 0, *, ax: Axes | None = None
) -> Axes:
    """Draw a term's curve over the rows' targets less the other terms.

    For a parallel network, draw the mean prediction along a leading direction, over the targets.
    """
    return draw_curve(ModelRows.of(model, X, y), index, axes_or_new(ax))


def input_effect(model: Any, X: Any, column: str, *, ax: Axes | None = None) -> Axes:
    """Draw the mean prediction as one column varies and the others keep their rows' values.

    The band holds the effect in 80% of the rows, so a wide one shows an interaction.
    """
    rows = ModelRows.of(model, X)
    names = rows.model.columns.names
    if column not in names:
        raise InputError(f"The model reads no column {column!r}. Use {listed(names)}.")
    return draw_effect(rows, names.index(column), axes_or_new(ax))


def draw_curve(rows: ModelRows, index: int, ax: Axes) -> Axes:
    model, directions = rows.model, unit_directions(rows.model)
    index = checked_index(index, len(directions), "index")
    along = rows.standardised @ directions[index]
    misses = 0.0 if rows.actual is None or model.classes else rows.actual - rows.predicted
    if model.method == "parallel":
        values = rows.predicted - rows.predicted.mean(axis=0)
        # Replicates do not average out the other directions' effects.
        points = min(len(along), max(len(np.unique(along)), _FEWEST_POINTS))
        groups = np.array_split(np.argsort(along), min(_MOST_GROUPS, 1 + points // 12))
        knots = np.array([along[group].mean() for group in groups])
        curve = np.array([values[group].mean(axis=0) for group in groups])
    else:
        term = rows.smooth.terms[index]
        places = rows.smooth.project(rows.features)[:, index]
        inner = term.knots[(term.knots > places.min()) & (term.knots < places.max())]
        knots = np.r_[places.min(), inner[:: 1 + len(inner) // 2000], places.max()]
        values = rows.smooth.contributions(rows.features)[:, index].reshape(len(places), -1)
        curve = np.column_stack([np.interp(knots, term.knots, v) for v in term.table.T])
        curve[[0, -1]] = values[[places.argmin(), places.argmax()]]
        curve, values = curve - values.mean(axis=0), values - values.mean(axis=0)
        knots = np.interp(knots, [places.min(), places.max()], [along.min(), along.max()])
    for output, colour in _strands(rows):
        scale = rows.scales[output]
        dots(ax, along, (values + misses)[:, output] / scale, GREY if _single(rows) else colour)
        label, width = short(model.outputs[output]), 2 if len(knots) <= 300 else 0.6
        ax.plot(knots, curve[:, output] / scale, color=colour, lw=width, label=label)
    return _finish(rows, "position along the direction", ax)


def draw_effect(rows: ModelRows, column: int, ax: Axes) -> Axes:
    entry = rows.model.columns.entries[column]
    grid, outputs = rows.sweep(column)
    # Each row's own level is taken off, so that the band shows only a change of shape.
    effects = (outputs - outputs.mean(axis=0)) / rows.scales
    means, (low, high) = effects.mean(axis=1), np.quantile(effects, [0.1, 0.9], axis=1)
    strands = _strands(rows)
    for place, (output, colour) in enumerate(strands):
        label = short(rows.model.outputs[output])
        if entry.kind == "category":
            heights = np.arange(len(grid)) + 0.6 * ((place + 0.5) / len(strands) - 0.5)
            ax.hlines(heights, low[:, output], high[:, output], color=colour, lw=5, alpha=0.25)
            ax.plot(means[:, output], heights, "o", color=colour, label=label)
        else:
            ax.fill_between(grid, low[:, output], high[:, output], color=colour, alpha=0.15, lw=0)
            marker = "o" if len(grid) <= 10 else ""
            ax.plot(grid, means[:, output], color=colour, lw=2, marker=marker, label=label)
    _finish(rows, short(entry.name), ax)
    if entry.kind == "category":
        levels = [entry.levels[int(code)] for code in grid]
        ax.set_yticks(range(len(grid)), ["(missing)" if w is None else short(w) for w in levels])
        ax.set(xlabel=ax.get_ylabel(), ylabel=ax.get_xlabel(), ylim=(len(grid) - 0.5, -0.5))
        return ax
    seen = rows.features[:200, rows.own_features(column)[0]]
    foot = ax.get_xaxis_transform()
    ax.plot(seen, np.full(len(seen), 0.02), "|", c=GREY, alpha=0.4, transform=foot, rasterized=True)
    if entry.kind == "date":
        date_axis(ax)
    return ax


def date_axis(ax: Axes) -> None:
    """Label an axis of days since 1970 with dates."""
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _single(rows: ModelRows) -> bool:
    return len(rows.model.outputs) == 1


def _strands(rows: ModelRows) -> list[tuple[int, str]]:
    return list(zip(range(len(rows.model.outputs)), PALETTE, strict=False))


def _finish(rows: ModelRows, across: str, ax: Axes) -> Axes:
    model = rows.model
    if _single(rows):
        up = "effect on log odds" if model.classes else f"effect on {short(model.targets[0])}"
    else:
        up = "effect on logits" if model.classes else "effect, in each target's SDs"
        # Given by hand, because a legend would skip a name that starts with an underscore.
        lines = [line for line in ax.get_lines() if not line.get_rasterized()]
        ax.legend(lines, [str(line.get_label()) for line in lines], fontsize="x-small", loc="best")
    ax.set(xlabel=across, ylabel=up)
    return ax


def _bars(names: tuple[str, ...], values: Floats, label: str, ax: Axes) -> Axes:
    shown = ranked(np.abs(values))[:_MOST_BARS]
    ax.barh(
        range(len(shown)), values[shown], color=[ORANGE if v < 0 else BLUE for v in values[shown]]
    )
    ax.set_yticks(range(len(shown)), [short(names[index]) for index in shown])
    ax.set(xlabel=label, ylim=(len(shown) - 0.5, -0.5))
    return ax
