"""What every picture shares: its colours, its axes, and text that stays text."""

from typing import Any

from matplotlib.axes import Axes

from gvpnet.errors import InputError

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, GREY = "#cc79a7", "#56b4e9", "#6b7280"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)


def axes_or_new(ax: Axes | None, projection: str | None = None) -> Any:
    """Return ``ax``, which must have this projection, or the axes of a new figure."""
    if ax is None:
        from matplotlib import pyplot  # Only now, since it picks a backend.

        return pyplot.figure(layout="constrained").add_subplot(projection=projection)
    if ax.name != (projection or "rectilinear"):
        raise InputError(
            f"This picture cannot go on {ax.name} axes. "
            f"Make them with figure.add_subplot(projection={projection!r})."
        )
    return ax


def plain(text: object) -> str:
    """Keep matplotlib from reading a user's dollar signs as mathematics."""
    return str(text).replace("$", r"\$")
