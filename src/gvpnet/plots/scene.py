"""A cube in two or three dimensions, to scale, on which planes and arrows are drawn."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry import Hyperplane
from gvpnet.plots.style import GREY, axes_or_new


class Scene:
    """Axes that hold the given points, with equal scales so that right angles look right."""

    def __init__(self, points: ArrayLike, names: Sequence[str], ax: Axes | None) -> None:
        shown = np.asarray(points, dtype=np.float64)
        self.dimension = shown.shape[1]
        if self.dimension not in (2, 3):
            raise InputError(
                f"A picture needs dimension 2 or 3, and this one would have {self.dimension}."
            )
        low, high = shown.min(axis=0), shown.max(axis=0)
        self.size = 1.5 * float((high - low).max() or np.abs(shown).max() or 2.0)
        self.lower = low / 2 + high / 2 - self.size / 2
        self.upper = self.lower + self.size
        self.axes = axes_or_new(ax, "3d" if self.dimension == 3 else None)
        for letter, name, *limits in zip("xyz", names, self.lower, self.upper, strict=False):
            self.axes.set(**{f"{letter}lim": limits, f"{letter}label": name})
        if self.dimension == 3:
            self.axes.set_box_aspect((1, 1, 1), zoom=0.9)
        else:
            self.axes.set_aspect("equal")
        self.axes.locator_params(nbins=4 if self.dimension == 3 else 6)

    def origin(self) -> None:
        """Mark the origin, and in two dimensions the axes through it."""
        if self.dimension == 2:
            for rule in (self.axes.axhline, self.axes.axvline):
                rule(0, color=GREY, lw=0.5, zorder=0)
        self.dot(np.zeros(self.dimension), "black", ms=3)

    def dot(self, point: Floats, colour: str, label: str = "", **style: Any) -> None:
        self.axes.plot(*point[:, None], "o", color=colour, label=label, zorder=5, **style)

    def line(self, points: ArrayLike, colour: str, label: str = "", **style: Any) -> None:
        self.axes.plot(*np.transpose(points), color=colour, label=label, **style)

    def arrow(self, tail: Floats, vector: Floats, colour: str, label: str = "") -> None:
        if self.dimension == 3:
            self.axes.quiver(*tail, *vector, color=colour, lw=2, arrow_length_ratio=0.25)
        else:
            head = {"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
            self.axes.annotate("", tail + vector, tail, arrowprops=head, zorder=4)
        if label:
            # Unseen, this line gives the arrow a legend entry and keeps the legend off it.
            self.line(
                [tail, tail + vector],
                colour,
                label,
                ls="",
                marker=r"$\rightarrow$",
                ms=14,
                markevery=[],
            )

    def plane(self, plane: Hyperplane, colour: str, label: str = "", **style: Any) -> None:
        """Draw the part of a plane that is inside the cube."""
        outline = self.section(plane)
        if not len(outline):
            return
        if self.dimension == 3:
            outline = _in_order(outline, plane.basis())
            self.axes.add_collection3d(Poly3DCollection([outline], color=colour, alpha=0.15))
            outline = np.vstack([outline, outline[:1]])
        self.line(outline, colour, label, **style)

    def shade(self, plane: Hyperplane, colour: str) -> None:
        """Tint the side of a line that its normal points to."""
        corners = self._corners()
        outline = np.vstack([self.section(plane), corners[plane.side(corners) > 0]])
        if len(outline):
            region = _in_order(outline, np.eye(2))
            self.axes.add_patch(Polygon(region, color=colour, alpha=0.1, lw=0, zorder=0))

    def view_along(self, plane: Hyperplane) -> None:
        """In three dimensions, look nearly along a plane, so that both its sides show."""
        if self.dimension == 3:
            x, y, z = plane.unit_normal
            turns = np.radians(np.arange(-150.0, 30.0, 5.0))
            facing = np.abs(0.94 * (x * np.cos(turns) + y * np.sin(turns)) + 0.34 * z)
            squareness = np.abs(np.cos(2 * turns))  # Seen along an axis, the cube looks flat.
            best = np.argmin(np.abs(facing - 0.25) + 0.15 * squareness**2)
            self.axes.view_init(elev=20, azim=np.degrees(turns[best]))

    def view_from(self, direction: Floats) -> None:
        """Look from a direction or its opposite, whichever is above the floor."""
        x, y, z = np.copysign(1.0, direction[2]) * direction
        self.axes.view_init(*np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))

    def finish(self) -> Axes:
        self.axes.legend(fontsize="small", loc="upper left" if self.dimension == 3 else "best")
        return self.axes

    def _corners(self) -> Floats:
        return np.array(list(product(*zip(self.lower, self.upper, strict=True))))

    def section(self, plane: Hyperplane) -> Floats:
        """Return where a plane meets the cube's edges."""
        corners = self._corners()
        heights = plane.signed_difference(corners)
        crossings = [
            p + (q - p) * (g / (g - h))
            for (p, g), (q, h) in combinations(zip(corners, heights, strict=True), 2)
            if np.count_nonzero(p != q) == 1 and min(g, h) < 0 < max(g, h)
        ]
        return np.vstack([corners[heights == 0], *crossings])


def numbered(letter: str, count: int, first: int = 1) -> list[str]:
    """Return axis names such as x_1 and x_2."""
    return [f"${letter}_{{{index}}}$" for index in range(first, first + count)]


def _in_order(points: Floats, basis: Floats) -> Floats:
    """Sort a convex polygon's corners around its middle."""
    across, up = basis @ (points - points.mean(axis=0)).T
    return points[np.argsort(np.arctan2(up, across))]
