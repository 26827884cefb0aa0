"""Pictures of gradient descent on one ReLU unit: its paths and its losses."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.plots.style import GREY, PALETTE, SKY, axes_or_new
from gvpnet.theory.checks import as_one_target
from gvpnet.theory.landscape import affine_points
from gvpnet.theory.trajectory import Descent

_GRID = 160
_CONE_ALPHA = 0.2


def descent_paths(
    X: ArrayLike, y: ArrayLike, runs: Descent | Sequence[Descent], *, ax: Axes | None = None
) -> Axes:
    """Draw runs of ``theory.descend`` on this table over the loss's contours and the positive cone.

    With one input, the plane is the unit's weight and bias. Otherwise it is the plane through the
    first run's end in which the paths move most, and cone and contours are slices in that plane.
    """
    points = affine_points(X)
    targets = as_one_target(y, len(points))
    runs = _as_runs(runs)
    if any(run.path.shape[1] != points.shape[1] for run in runs):
        raise InputError("A run has other inputs than X. Pass the table that descend was given.")
    anchor, basis, names = _plane(runs)
    paths = [(run.path - anchor) @ basis.T for run in runs]
    visited = np.vstack(paths)
    spans = np.ptp(visited, axis=0)
    margin = 0.25 * np.maximum(spans, 0.2 * spans.max() or 1.0)
    across, up = np.linspace(visited.min(axis=0) - margin, visited.max(axis=0) + margin, _GRID).T
    losses, lowest = _slice(points @ anchor, points @ basis.T, targets, across, up)

    axes: Axes = axes_or_new(ax)
    levels = np.linspace(np.sqrt(losses.min()), np.sqrt(losses.max()), 18)[1:-1] ** 2
    if np.all(np.diff(levels) > 0):
        axes.contour(across, up, losses, levels, colors=GREY, linewidths=0.5, alpha=0.7)
    handles: list[Artist] = []
    if lowest.max() > 0:
        axes.contourf(across, up, lowest, [0, lowest.max()], colors=[SKY], alpha=_CONE_ALPHA)
        label = "positive cone" if len(anchor) == 2 else "positive cone, sliced"
        handles.append(Patch(label=label, lw=0, color=SKY, alpha=_CONE_ALPHA))
    for run, path, colour in zip(runs, paths, cycle(PALETTE), strict=False):
        handles += axes.plot(*path.T, ".-", color=colour, ms=3, lw=1.2, label=_ending(run))
        axes.plot(*path[0], "o", color=colour, mfc="white")
        axes.plot(*path[-1], "X" if run.stuck else "o", color=colour, ms=8)
    axes.set(xlabel=names[0], ylabel=names[1])
    # Off the plane, a point's shadow may fall outside the slice of a cone that holds the point.
    title = None if len(anchor) == 2 else "paths projected on a plane"
    axes.legend(handles=handles, fontsize="small", title=title, title_fontsize="small")
    return axes


def descent_losses(runs: Descent | Sequence[Descent], *, ax: Axes | None = None) -> Axes:
    """Draw each run's loss by step, with the decay that its kernel predicts for the late steps."""
    runs = _as_runs(runs)
    axes: Axes = axes_or_new(ax)
    guide = "slope at the predicted rate"
    for run, colour in zip(runs, cycle(PALETTE), strict=False):
        axes.plot(run.losses, color=colour, label=_ending(run))
        if not len(run.dead_rows) and run.predicted_rate < 1 and run.losses[0] > 0:
            steps = np.arange(len(run.losses))
            decay = run.losses[0] * run.predicted_rate ** (2 * steps)
            axes.plot(np.ma.masked_less(decay, run.losses.min()), "--", c=colour, lw=1, label=guide)
            guide = ""
    if any(run.losses.any() for run in runs):
        axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel="step", ylabel="loss")
    axes.legend(fontsize="small")
    return axes


def _as_runs(runs: Descent | Sequence[Descent]) -> Sequence[Descent]:
    runs = [runs] if isinstance(runs, Descent) else runs
    if not (isinstance(runs, Sequence) and runs and all(isinstance(r, Descent) for r in runs)):
        raise InputError("runs must be a result of theory.descend, or a list of them.")
    return runs


def _ending(run: Descent) -> str:
    return f"{'stuck at' if run.stuck else 'reaches'} loss {run.losses[-1]:.3g}"


def _plane(runs: Sequence[Descent]) -> tuple[Floats, Floats, tuple[str, str]]:
    """Return a point of the plane, two orthonormal rows that span it, and their names."""
    anchor = runs[0].path[-1]
    if len(anchor) == 2:
        return np.zeros(2), np.eye(2), ("weight", "bias")
    # Spaced geometrically, because the first steps are the long ones.
    moves = [run.path[np.geomspace(1, len(run.path), 50).astype(int) - 1] - anchor for run in runs]
    basis = np.linalg.svd(np.vstack(moves), full_matrices=False)[2][:2]
    return anchor, basis, ("main direction of travel", "second direction of travel")


def _slice(
    offsets: Floats, slopes: Floats, targets: Floats, across: Floats, up: Floats
) -> tuple[Floats, Floats]:
    """Return the loss and the least inner product at each grid point, a line at a time."""
    losses, lowest = np.empty((2, len(up), len(across)))
    base = offsets + np.outer(across, slopes[:, 0])
    for index, height in enumerate(up):
        levels = base + height * slopes[:, 1]
        losses[index] = np.sum((np.maximum(levels, 0.0) - targets) ** 2, axis=1)
        lowest[index] = levels.min(axis=1)
    return losses, lowest
