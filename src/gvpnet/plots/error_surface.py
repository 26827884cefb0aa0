"""Pictures of F, the test error along each direction, for two inputs and for three."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.plots.style import BLUE, GREY, RED, axes_or_new
from gvpnet.theory.checks import as_direction
from gvpnet.theory.sphere_search import Minimum
from gvpnet.theory.splits import SplitTable

_ANGLES = 1440
_PIXELS = 160
_RIM = np.sqrt(2)


def error_on_circle(
    X: ArrayLike,
    y: ArrayLike,
    *,
    test: ArrayLike | None = None,
    k: int = 1,
    minimum: Minimum | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw F as the radius at each angle, on polar axes, for a table of two inputs.

    F is the leave-``k``-out error, or the hold-out error at ``test``. ``minimum``, from
    ``theory.certified_minimum`` or ``theory.search_sphere``, is marked.
    """
    table = _table(X, y, test, k, 2, "error_on_circle")
    # Half a step off the axes and diagonals, where the rows of a grid tie.
    angles = (np.arange(_ANGLES) + 0.5) * np.pi / _ANGLES
    errors = table.errors(np.column_stack([np.cos(angles), np.sin(angles)]), None)
    around = np.concatenate([angles, angles + np.pi, angles[:1] + 2 * np.pi])
    radii = np.resize(errors, len(around))
    axes = axes_or_new(ax, "polar")
    axes.plot(around, radii, color=BLUE, lw=0.9, label=_name(table))
    axes.fill(around, radii, color=BLUE, alpha=0.12, lw=0)
    if minimum is not None:
        across, up = as_direction(minimum.direction, 2)
        ends = np.arctan2(up, across) + np.array([0, np.pi])
        axes.plot(ends, [minimum.error] * 2, "o", color=RED, ms=5, label=_found(minimum))
        for end in ends:
            axes.axvline(end, color=RED, lw=0.8, ls="--")
    axes.set_ylim(0, 1.05 * errors.max() or 1.0)
    axes.yaxis.get_major_locator().base.set_params(nbins=4)
    axes.tick_params(labelsize="small")
    axes.grid(alpha=0.4)
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.08), frameon=False)
    return axes


def error_on_sphere(
    X: ArrayLike,
    y: ArrayLike,
    *,
    test: ArrayLike | None = None,
    k: int = 1,
    minimum: Minimum | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw F in colour for a table of three inputs. The arguments are ``error_on_circle``'s.

    Opposite directions have the same F, so the disc is half the sphere, with areas kept true
    (Lambert's projection). The third input's axis is at the centre, and the others on the rim.
    """
    table = _table(X, y, test, k, 3, "error_on_sphere")
    centres = ((np.arange(_PIXELS) + 0.5) * 2 / _PIXELS - 1) * _RIM
    across, up = np.meshgrid(centres, centres + 1e-6 * np.pi)  # Off the diagonals' ties.
    squares = across**2 + up**2
    inside = squares < 2.1  # A little past the rim, which then trims the pixels.
    stretch = np.sqrt(1 - squares[inside] / 4)
    directions = [across[inside] * stretch, up[inside] * stretch, 1 - squares[inside] / 2]
    errors = np.full(squares.shape, np.nan)
    errors[inside] = table.errors(np.column_stack(directions), None)

    axes = axes_or_new(ax)
    image = axes.imshow(errors, origin="lower", extent=(-_RIM, _RIM, -_RIM, _RIM), cmap="viridis")
    image.set_clip_path(axes.add_patch(Circle((0, 0), _RIM, fill=False, color=GREY, lw=0.8)))
    axes.figure.colorbar(image, ax=axes, label=_name(table), shrink=0.8)
    for number, axis in enumerate(np.eye(3), 1):
        axes.plot(*_on_disc(axis), "o", mfc="white", mec="black", ms=4)
        box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1}
        axes.annotate(f"$x_{number}$", _on_disc(axis), (5, 5), textcoords="offset points", bbox=box)
    if minimum is not None:
        place = _on_disc(as_direction(minimum.direction, 3))
        axes.plot(*place, "*", color=RED, mec="white", ms=13, label=_found(minimum))
        axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)
    axes.set(xlim=(-1.5, 1.7), ylim=(-1.5, 1.7))
    axes.set_axis_off()
    return axes


def _table(
    X: ArrayLike, y: ArrayLike, test: ArrayLike | None, k: int, inputs: int, picture: str
) -> SplitTable:
    table = SplitTable(X, y, test, k)
    if table.rows.shape[1] != inputs:
        raise InputError(
            f"{picture} draws {inputs} inputs, not {table.rows.shape[1]}. Choose {inputs} columns."
        )
    return table


def _on_disc(direction: Floats) -> Floats:
    unit = direction / np.copysign(np.linalg.norm(direction), direction[2])
    return unit[:2] * np.sqrt(2 / (1 + unit[2]))


def _name(table: SplitTable) -> str:
    if table.test is not None:
        return "hold-out error"
    return f"leave-{'one' if table.k == 1 else table.k}-out error"


def _found(minimum: Minimum) -> str:
    return f"least found: {minimum.error:.3g}"
