"""Pictures of a criterion: its level sets with descent, and its graph with a tangent."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry import Criterion, DescentPath, Quadratic
from gvpnet.geometry.checks import as_number, as_points
from gvpnet.plots.scene import Scene, numbered
from gvpnet.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, axes_or_new

_DIVERGED_STEPS = 6


def level_sets(
    criterion: Criterion,
    paths: DescentPath | Sequence[DescentPath] = (),
    *,
    at: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the level sets of a criterion of two weights, with runs of ``descend``.

    Each point of ``at``, by default the first run's start, gets its level set, tangent and
    gradient. The gradients share one scale. Of a run that diverged, the first steps are shown.
    """
    _check(criterion)
    paths = [paths] if isinstance(paths, DescentPath) else paths
    if not isinstance(paths, Sequence) or not all(isinstance(p, DescentPath) for p in paths):
        raise InputError("paths must be a result of Criterion.descend, or a list of them.")
    if any(path.points.shape[1] != 2 for path in paths):
        raise InputError("Level sets can be drawn only for a criterion of two weights.")
    if at is None:
        at = paths[0].points[0] if paths else (0, 0)
    marked = np.atleast_2d(as_points(at, 2, "This picture"))
    gradients = np.array([criterion.gradient(point) for point in marked])
    tracks = [
        p.points[: _DIVERGED_STEPS + 1] if p.stopped == "diverged" else p.points for p in paths
    ]
    best = _minimisers(criterion)
    scene = Scene(np.vstack([marked, *tracks, *best]), numbered("w", 2, first=0), ax)

    across, up, values = _graph(criterion, scene.lower, scene.upper, 80)
    # Squared fractions give a bowl evenly spaced rings.
    levels = np.unique(np.quantile(values.compressed(), np.linspace(0.06, 0.97, 12) ** 2))
    rings = scene.axes.contour(across, up, values, levels, colors=GREY, linewidths=0.5)
    scene.axes.clabel(rings, levels[1::2], fontsize="x-small", fmt="%.3g")
    longest = np.hypot(*gradients.T).max()
    for index, row in enumerate(np.flatnonzero(gradients.any(axis=1))):
        point, first = marked[row], index == 0
        scene.axes.contour(across, up, values, [criterion(point)], colors="black", linewidths=0.8)
        reach = scene.size / 7 * criterion.level_tangent(point).basis()[0]
        scene.line([point - reach, point + reach], ORANGE, "tangent" * first, lw=2)
        scene.arrow(point, gradients[row] / longest * scene.size / 7, RED, "gradient" * first)
    for point in marked:
        scene.dot(point, "black", ms=4)
    for path, track, colour in zip(paths, tracks, cycle((BLUE, GREEN, PURPLE, SKY)), strict=False):
        scene.line(track, colour, _outcome(path), marker=".", lw=1.2)
    for point in best:
        scene.line([point], "black", "minimiser", ls="", marker="*", ms=10)
    return scene.finish()


def tangent_to_graph(
    criterion: Criterion, at: ArrayLike, *, radius: float = 3.0, ax: Axes | None = None
) -> Axes:
    """Draw a criterion of one or two weights within ``radius`` of a point, and its tangent there.

    Two weights need 3-D axes.
    """
    _check(criterion)
    gradient, height = criterion.gradient(at), criterion(at)
    point = np.asarray(at, dtype=np.float64).reshape(-1)
    if len(point) > 2:
        raise InputError(f"A graph can be drawn for one or two weights, not {len(point)}.")
    if as_number(radius, "radius") <= 0:
        raise InputError(f"radius must be positive, not {radius}.")
    axes = axes_or_new(ax, "3d" if len(point) == 2 else None)
    if len(point) == 1:
        w = np.linspace(point[0] - radius, point[0] + radius, 201)
        axes.plot(w, _values(criterion, w[:, None]), color=BLUE, label="J")
        axes.plot(w, height + gradient * (w - point), color=ORANGE, label="tangent")
        axes.set(xlabel="$w$", ylabel="$J$")
    else:
        across, up, values = _graph(criterion, point - radius, point + radius, 25)
        tangent = height + gradient[0] * (across - point[0]) + gradient[1] * (up - point[1])
        axes.plot_surface(
            across, up, tangent, color=ORANGE, alpha=0.4, shade=False, label="tangent"
        )
        surface = values.filled(np.nan)
        axes.plot_wireframe(
            across, up, surface, rstride=2, cstride=2, color=BLUE, lw=0.6, label="J"
        )
        axes.set(xlabel="$w_0$", ylabel="$w_1$", zlabel="$J$")
        axes.set_box_aspect(None, zoom=0.9)
        axes.view_init(elev=15)
        axes.locator_params(nbins=4)
    axes.plot(*point[:, None], [height], "o", color="black", zorder=5)
    axes.legend(fontsize="small")
    return axes


def _check(criterion: Criterion) -> None:
    if not isinstance(criterion, Criterion):
        raise InputError("criterion must be a Criterion. Wrap a function as Criterion(function).")


def _minimisers(criterion: Criterion) -> list[Floats]:
    try:
        return [criterion.minimiser] if isinstance(criterion, Quadratic) else []
    except InputError:  # A saddle or a trough.
        return []


def _values(criterion: Criterion, points: Floats) -> np.ma.MaskedArray:
    """Evaluate J, leaving gaps where it is undefined."""
    with np.errstate(all="ignore"):
        return np.ma.masked_invalid([criterion(point) for point in points])


def _graph(
    criterion: Criterion, lower: Floats, upper: Floats, count: int
) -> tuple[Floats, Floats, np.ma.MaskedArray]:
    across, up = np.meshgrid(*np.linspace(lower, upper, count).T)
    points = np.column_stack([across.ravel(), up.ravel()])
    return across, up, _values(criterion, points).reshape(across.shape)


def _outcome(path: DescentPath) -> str:
    sizes = np.unique(path.step_sizes)
    step = f"step {sizes[0]:.3g}" if len(sizes) == 1 else "descent"
    count = "" if path.stopped == "diverged" else f" after {len(path.step_sizes):,}"
    return f"{step}: {path.stopped}{count}"
