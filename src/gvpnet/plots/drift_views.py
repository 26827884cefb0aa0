"""Pictures of reference rows beside new ones, in one of the drift monitor's views."""

import numpy as np
from matplotlib.axes import Axes

from gvpnet._types import Floats, Ints
from gvpnet.drift.findings import Finding
from gvpnet.drift.views import View
from gvpnet.errors import InputError
from gvpnet.measures import DyadicMeasure, IntervalTree
from gvpnet.model.cells import SECONDS_PER_DAY
from gvpnet.plots.effects import date_axis
from gvpnet.plots.model_rows import ranked, short
from gvpnet.plots.style import GREY, ORANGE, axes_or_new

_MOST_LEVELS, _BINS = 10, 16
_SECONDS_PER_YEAR = 365.2425 * SECONDS_PER_DAY


def drift_shares(finding: Finding, *, ax: Axes | None = None) -> Axes:
    """Draw the shares of the reference and of the new rows in the view of a drift finding."""
    if not isinstance(finding, Finding):
        raise InputError("Pass one of the findings of DriftMonitor.check.")
    return draw_shares(finding.view, finding.counts, axes_or_new(ax))


def draw_shares(view: View, counts: Ints, ax: Axes) -> Axes:
    before, now = (100 * part / max(1, part.sum()) for part in (view.references[-1], counts))
    if view.kind == "category" or not has_range(view):
        names = ["below", "the usual value", "above"] if len(view.edges) else ["any value"]
        names = [*view.levels, "(rare or new)"] if view.kind == "category" else names
        names.append("(missing)")
        moved = ranked(np.abs(now - before))
        shown = np.sort(moved[(before + now)[moved] > 0][:_MOST_LEVELS])
        heights = np.arange(len(shown))
        ax.barh(heights - 0.2, before[shown], 0.4, color=GREY, alpha=0.5, label="reference")
        ax.barh(heights + 0.2, now[shown], 0.4, color=ORANGE, label="new")
        ax.set_yticks(heights, [short(names[index]) for index in shown])
        ax.set(xlabel="share of rows (%)", ylim=(len(shown) - 0.3, -0.7))
    else:
        edges = np.linspace(view.edges[0], view.edges[-1], _BINS + 1)
        across = edges / SECONDS_PER_DAY if view.kind == "date" else edges
        ax.stairs(_binned(view, before, edges), across, fill=True, color=GREY, alpha=0.35)
        ax.stairs(_binned(view, now, edges), across, color=ORANGE, lw=2)
        ax.patches[-2].set_label("reference")
        ax.patches[-1].set_label("new")
        ax.set(ylabel="share of rows (%)", ylim=(0, 1.25 * ax.get_ylim()[1]))
        off = {"below": 0, "above": -2, "missing": -1}
        parts = [f"{now[i]:.3g}% {word}" for word, i in off.items() if now[i]]
        ax.set_xlabel(f"new rows not drawn: {', '.join(parts)}" if parts else "", size="small")
        if view.kind == "date":
            date_axis(ax)
    ax.legend(fontsize="small", frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def has_range(view: View) -> bool:
    """Tell whether the reference held several numbers. A single one has an edge on each side."""
    return view.kind != "category" and len(view.edges) > 2


def view_measures(view: View, counts: Ints, depth: int) -> tuple[DyadicMeasure, DyadicMeasure]:
    """Return the new and the reference rows on even intervals, whose ends take those beyond.

    Dates are in years.
    """
    ends = view.edges[[0, -1]]
    edges = np.linspace(ends[0], ends[1], 2**depth + 1)
    lower, upper = 1970 + ends / _SECONDS_PER_YEAR if view.kind == "date" else ends
    measures = []
    for part in counts, view.references[-1]:
        masses = _binned(view, part.astype(np.float64), edges)
        masses[[0, -1]] += part[[0, -2]]
        measures.append(DyadicMeasure.from_masses(masses, IntervalTree(lower, upper, depth)))
    return measures[0], measures[1]


def _binned(view: View, leaves: Floats, edges: Floats) -> Floats:
    """Spread each leaf within the reference's range evenly over the bins that it meets."""
    return np.maximum(np.diff(np.interp(edges, view.edges, np.cumsum(leaves[:-2]))), 0.0)
