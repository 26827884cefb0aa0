"""Pictures of a measure's product coefficients, or of the difference between two measures'."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Wedge
from matplotlib.ticker import MaxNLocator

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.measures import ChainTree, DyadicMeasure, IntervalTree, SphereTree, SubsetTree
from gvpnet.measures.checks import whole
from gvpnet.measures.measure import common_tree
from gvpnet.measures.tree import Tree, coefficients_of
from gvpnet.plots.style import BLUE, GREY, RED, axes_or_new, plain

_COLOURS = LinearSegmentedColormap.from_list("coefficients", [BLUE, "white", RED]).with_extremes(
    bad="#d1d5db"
)
_LEVELS, _MOST_LEVELS, _MOST_CHAIN_LEVELS = 8, 12, 2000


@dataclass(frozen=True)
class _Nodes:
    levels: Ints
    spans: Floats
    values: Floats
    limit: float

    @property
    def rows(self) -> int:
        return int(self.levels[-1]) + 1

    @property
    def outlined(self) -> Bools:
        """Flag the nodes that are large enough for an outline not to hide their colour."""
        return (np.bincount(self.levels)[self.levels] <= 32) & (self.rows <= 32)


def daywheel(
    measure: DyadicMeasure,
    minus: DyadicMeasure | None = None,
    *,
    depth: int | None = None,
    limit: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the coefficients, or their excess over those of ``minus``, as rings of sectors.

    The root is the centre, and ring s has 2^s sectors, clockwise from the top. Orange leans to a
    sector's first half and blue to its second; grey is empty, in either measure. ``depth`` is the
    number of levels shown, and ``limit`` the end of the colour scale, by default the largest value.
    """
    nodes = _nodes(measure, minus, depth, limit)
    start, _, stop = nodes.spans[0]
    degrees = 90 - 360 * (nodes.spans - start) / (stop - start)
    ring = 1 / nodes.rows
    sectors = [
        Wedge((0, 0), (level + 1) * ring, end, begin, width=ring if level else None)
        for level, (begin, _, end) in zip(nodes.levels, degrees, strict=True)
    ]
    axes = axes_or_new(ax)
    widths = np.where(nodes.outlined, 0.4, 0.0)
    label = "coefficient" if minus is None else "difference of coefficients"
    shapes = PatchCollection(sectors, edgecolor=GREY, linewidths=widths)
    _paint(axes, shapes, nodes.values, nodes.limit, f"{label}\n(orange: more in the first half)")
    axes.add_patch(Wedge((0, 0), 1, 0, 360, width=0, fill=False, color=GREY, lw=0.6))
    if _has_units(measure.tree):
        unit = "°" if isinstance(measure.tree, SphereTree) else ""
        digits = 3 + max(0, int(np.log10(max(abs(start), abs(stop)) / (stop - start)) + 0.5))
        for eighth, value in enumerate(np.linspace(start, stop, 9)[:-1]):
            x, y = np.sin(eighth * np.pi / 4), np.cos(eighth * np.pi / 4)
            text = f"{value:.{digits}g}{unit}"
            text = text if eighth else f"{stop:.{digits}g}{unit} | {text}"
            align = "center" if eighth % 4 == 0 else "left" if x > 0 else "right"
            axes.text(1.05 * x, 1.09 * y, text, ha=align, va="center", size="small")
    axes.set(xlim=(-1.35, 1.35), ylim=(-1.2, 1.2), aspect="equal")
    axes.set_axis_off()
    return axes


def multiscale_strips(
    measure: DyadicMeasure,
    minus: DyadicMeasure | None = None,
    *,
    depth: int | None = None,
    limit: float | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one strip for each level, on an axis in the data's units that is named ``label``.

    Each node's left half shows its coefficient and its right half the negative, so orange is
    the heavier half, or the half that gained on ``minus``. The other arguments are ``daywheel``'s.
    """
    nodes, tree = _nodes(measure, minus, depth, limit), measure.tree
    across = np.vstack([nodes.spans[:, [0, 1, 1, 0]], nodes.spans[:, [1, 2, 2, 1]]])
    down = np.tile(nodes.levels, 2)[:, None] + np.array([-0.45, -0.45, 0.45, 0.45])
    axes = axes_or_new(ax)
    widths = np.tile(np.where(nodes.outlined, 0.3, 0.0), 2)
    shapes = PolyCollection(list(np.dstack([across, down])), edgecolor=GREY, linewidths=widths)
    name = "heavier half in orange" if minus is None else "half that gained in orange"
    _paint(axes, shapes, np.append(nodes.values, -nodes.values), nodes.limit, name)
    axes.set(xlim=nodes.spans[0, [0, 2]], ylim=(nodes.rows - 0.5, -0.5), ylabel="level")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if isinstance(tree, SubsetTree):
        axes.set_yticks(range(nodes.rows), [plain(name) for name in tree.names[: nodes.rows]])
        axes.set(ylabel="", xlabel="members on the left of each cut")
    elif isinstance(tree, SphereTree):
        axes.set_xlabel("angle in degrees" if tree.inputs == 2 else "cells, in the tree's order")
    if not _has_units(tree):
        axes.set_xticks([])
    if label is not None:
        axes.set_xlabel(plain(label))
    return axes


def _nodes(
    measure: DyadicMeasure, minus: DyadicMeasure | None, depth: int | None, limit: float | None
) -> _Nodes:
    measures = [measure] if minus is None else [measure, minus]
    tree = common_tree(measures)
    if tree.depth == 0:
        raise InputError("A tree of depth 0 has no coefficients to draw. Use a deeper one.")
    if limit is not None and not 0 < limit < np.inf:
        raise InputError(f"limit must be a positive number, not {limit!r}.")
    usual, most = (_MOST_CHAIN_LEVELS,) * 2 if type(tree) is ChainTree else (_LEVELS, _MOST_LEVELS)
    shown = min(tree.depth, usual if depth is None else whole(depth, "depth", 1, most))
    nodes = tree._top(shown)
    values = np.zeros(len(nodes))
    for sign, part in zip((1, -1), measures, strict=False):
        halves = part._at(nodes)
        values += np.where(halves.any(axis=1), sign * coefficients_of(halves), np.nan)
    largest = max(float(np.abs(np.nan_to_num(values)).max()), 0.01)
    return _Nodes(tree._levels(nodes), tree._spans(nodes), values, limit or largest)


def _paint(axes: Axes, shapes: Any, values: Floats, limit: float, label: str) -> None:
    shapes.set(array=np.ma.masked_invalid(values), cmap=_COLOURS, norm=Normalize(-limit, limit))
    axes.add_collection(shapes)
    bar = axes.figure.colorbar(shapes, ax=axes, shrink=0.8)
    bar.set_label(label, size="small")
    bar.ax.tick_params(labelsize="small")


def _has_units(tree: Tree) -> bool:
    circle = isinstance(tree, SphereTree) and tree.inputs == 2
    return circle or isinstance(tree, IntervalTree | ChainTree)
