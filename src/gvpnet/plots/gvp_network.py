"""Pictures of a GVP network: its curve through the projected rows, and its first layer."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from gvpnet.plots.style import GREY, ORANGE, PALETTE, RED, axes_or_new
from gvpnet.theory.checks import as_targets
from gvpnet.theory.closed_form import interpolant
from gvpnet.theory.triangle import Line, representation

_MOST_LABELLED = 8
_MOST_BIAS_LINES = 60


def projected_rows(
    X: ArrayLike,
    y: ArrayLike,
    w: ArrayLike,
    *,
    free: ArrayLike | None = None,
    biases: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each target against its row's projection on ``w``, and the network through them.

    The arguments are those of ``theory.interpolant``. Rows that tie with different targets are
    marked, and the curve takes their mean.
    """
    line = Line(X, w)
    targets = as_targets(y, len(line.rows)).reshape(len(line.rows), -1)
    ordering = line.ordering
    means = ordering.means(targets, np.ones(len(targets)))
    model = interpolant(
        line.rows[ordering.order[ordering.starts]], means, w, free=free, biases=biases
    )
    margin = 0.15 * (np.ptp(model.projections) or 1.0)
    ends = [model.biases[0] - margin, model.projections[-1] + margin]
    corners = np.concatenate([ends[:1], model.biases, ends[1:]])
    positions, ordered = ordering.keys + line.shift, targets[ordering.order]
    size = float(np.clip(3000 / len(targets), 4, 36))

    axes: Axes = axes_or_new(ax)
    several = targets.shape[1] > 1
    for output, curve in enumerate(model.along(corners).T):
        colour = PALETTE[output % len(PALETTE)]
        label = f"output {output}" if several else "network"
        axes.plot(
            corners, curve, color=colour if several else ORANGE, lw=size**0.5 / 3, label=label
        )
        label = "" if several else "rows"
        axes.scatter(positions, ordered[:, output], size, colour, lw=0, zorder=3, label=label)
    if (tied := ordering.conflicts(targets)).any():
        marked = np.repeat(positions[tied], targets.shape[1]), ordered[tied].ravel()
        axes.scatter(*marked, size, RED, marker="x", zorder=4, label="tied, targets differ")
    if biases is not None and len(model.biases) <= _MOST_BIAS_LINES:
        span = axes.get_xaxis_transform()
        axes.vlines(model.biases, 0, 1, colors=GREY, ls=":", label="biases", transform=span, lw=0.8)
    axes.set(xlabel="projection ⟨w, x⟩", ylabel="target")
    axes.legend(loc="best" if len(targets) <= 5000 else "upper left")  # "best" visits every point.
    return axes


def triangular_representation(
    X: ArrayLike, w: ArrayLike, *, biases: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw ``theory.representation(X, w)`` as a heat map in which zeros are blank.

    A small matrix shows its numbers. The limit is 5,000 distinct projections.
    """
    matrix = representation(X, w, biases=biases)
    units = matrix.shape[1]
    top = matrix[:-1].max() or 1.0
    axes: Axes = axes_or_new(ax)
    edges = (0.5, units + 0.5)
    image = axes.imshow(
        np.ma.masked_equal(matrix[:-1], 0.0),
        colormaps["Blues"],
        vmin=-0.2 * top,  # So that the smallest entry is still darker than a blank.
        vmax=top,
        extent=(*edges, *edges[::-1]),
        interpolation="nearest",
    )
    # The row of ones is in other units than the projections, so it stays off the colour scale.
    band = max(1.0, units / 20)
    axes.axhspan(units + 0.5, units + 0.5 + band, color="0.88", lw=0)
    axes.set(xlim=edges, ylim=(units + 0.5 + band, 0.5))
    axes.set(xlabel="row, in order of projection", ylabel="hidden unit")
    ticks: Sequence[int] = range(1, units + 1)
    if units <= _MOST_LABELLED:
        for (unit, row), value in np.ndenumerate(matrix):
            colour = "white" if unit < units and value > 0.55 * top else "black"
            axes.text(row + 1, unit + 1, f"{value:.2g}", ha="center", va="center", color=colour)
    else:
        ticks = [
            int(t) for t in MaxNLocator(5, integer=True).tick_values(1, units) if 0 < t < units
        ]
        axes.text(sum(edges) / 2, units + 0.5 + band / 2, "ones", ha="center", va="center_baseline")
        axes.figure.colorbar(image, ax=axes, label="unit's output").ax.set_ylim(0, top)
    axes.set(xticks=ticks, yticks=ticks)
    return axes
