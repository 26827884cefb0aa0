"""Pictures of directions and orderings: the cones, an induced function, and a spectral order."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Wedge
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.plots.style import BLUE, GREY, ORANGE, RED, SKY, axes_or_new
from gvpnet.theory.checks import as_direction, as_one_target, as_rows
from gvpnet.theory.cones import enumerate_cones
from gvpnet.theory.generic import Cone, is_generic, unit_length
from gvpnet.theory.single_unit import induced_function, unit_conditions
from gvpnet.theory.spectral import spectral_ordering

_MOST_LABELLED_ROWS = 6
_NARROWEST_LABELLED = 8.0
_FAILS = {2: "rows that tie disagree", 3: "the target falls", 4: "not a rising line where positive"}


def cones_on_circle(X: ArrayLike, w: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the cones of up to 71 rows of two inputs as sectors, and w with its cone.

    For up to six rows, each sector with room shows the row numbers by rising projection.
    """
    rows = as_rows(X)
    if rows.shape[1] != 2:
        raise InputError(
            f"Directions make a circle for two inputs, but X has {rows.shape[1]}. Pass two columns."
        )
    direction = None if w is None else unit_length(as_direction(w, 2))
    sectors = sorted(((*_arc(cone), cone) for cone in enumerate_cones(rows)), key=lambda s: s[0])
    axes: Axes = axes_or_new(ax)
    colours = []
    for i, (start, stop, cone) in enumerate(sectors):
        chosen = direction is not None and cone.contains(direction)
        colours.append((ORANGE, 0.6) if chosen else (SKY, 0.45 if i % 2 else 0.15))
        if len(rows) <= _MOST_LABELLED_ROWS and stop - start >= _NARROWEST_LABELLED:
            _label(axes, cone, (start + stop) / 2, covers_arrow=chosen)
    wedges = [Wedge((0, 0), 1, start, stop) for start, stop, _ in sectors]
    width = 0.7 if len(wedges) <= 100 else 0.0
    axes.add_collection(PatchCollection(wedges, facecolors=colours, edgecolors=GREY, lw=width))
    title = f"{len(sectors):,} cones, one per ordering" if len(sectors) > 1 else "One cone"
    if direction is not None:
        arrow = {"arrowstyle": "-|>", "color": RED, "lw": 1.5, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tuple(1.1 * direction), (0, 0), arrowprops=arrow, zorder=2)
        across, up = 1.17 * direction
        axes.text(across, up, "w", color=RED, ha="center", va="center")
        title += "" if is_generic(rows, direction) else "; w is on a wall"
    axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    axes.set(aspect="equal", title=title, xlabel="first weight", ylabel="second weight")
    return axes


def induced_values(X: ArrayLike, y: ArrayLike, w: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw non-negative targets against ⟨w, x⟩, and ring the rows at which Lemma 1 fails."""
    rows = as_rows(X)
    targets, projections = as_one_target(y, len(rows)), rows @ as_direction(w, rows.shape[1])
    induced, conditions = induced_function(rows, targets, w), unit_conditions(rows, targets, w)
    axes: Axes = axes_or_new(ax)
    axes.plot(induced.projections, induced.values, color=GREY, lw=0.8, ls=":")
    axes.scatter(projections, targets, s=22, color=BLUE, zorder=3)
    for failure in conditions.failures:
        shown, number = list(failure.rows), failure.condition
        axes.plot(
            projections[shown],
            targets[shown],
            "sDo"[number - 2],
            ms=5 + 3 * number,
            mfc="none",
            color=(ORANGE, RED, GREY)[number - 2],
            label=f"{number}: {_FAILS[number]}",
        )
    if not conditions:
        axes.legend(title="failed condition", fontsize="small", labelspacing=1.2, borderpad=0.8)
    axes.margins(0.1)
    verdict = "hold" if conditions else "fail"
    axes.set(title=f"Lemma 1's conditions {verdict}", xlabel="projection on w", ylabel="target")
    return axes


def spectral_coordinates(
    y: ArrayLike, *, sigma: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each row's spectral coordinate against its one target, over the Nyström extension."""
    ordering = spectral_ordering(y, sigma=sigma)
    targets = as_one_target(y, len(ordering.coordinates))
    grid = np.linspace(targets.min(), targets.max(), 200)
    axes: Axes = axes_or_new(ax)
    axes.plot(grid, ordering.extend(grid), color=ORANGE, label="Nyström extension")
    axes.scatter(targets, ordering.coordinates, s=14, color=BLUE, zorder=3, label="rows")
    axes.legend(fontsize="small")
    axes.set(title="Spectral ordering", xlabel="target", ylabel="second eigenfunction")
    return axes


def _arc(cone: Cone) -> tuple[float, float]:
    """Return the cone's ends in degrees. Each wall allows a quarter turn from its normal."""
    normals = np.array([wall.normal for wall in cone.walls])
    if not len(normals):
        return 0.0, 360.0
    middle = _degrees(cone.direction)
    turns = (_degrees(normals) - middle + 180) % 360 - 180
    return float(middle + turns.max() - 90), float(middle + turns.min() + 90)


def _degrees(vectors: Floats) -> Floats:
    return np.degrees(np.arctan2(vectors[..., 1], vectors[..., 0]))


def _label(axes: Axes, cone: Cone, degrees: float, covers_arrow: bool) -> None:
    across, up = 0.68 * np.cos(np.radians(degrees)), 0.68 * np.sin(np.radians(degrees))
    text = " ".join(map(str, cone.order))
    turn = degrees if across >= 0 else degrees + 180
    label = axes.text(across, up, text, rotation=turn, ha="center", va="center", fontsize="small")
    if covers_arrow:
        label.set_bbox({"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0})
