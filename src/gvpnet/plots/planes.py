"""Pictures of hyperplanes: their normals and offsets, and a point measured against one."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry import Hyperplane
from gvpnet.plots.scene import Scene, numbered
from gvpnet.plots.style import BLUE, GREEN, GREY, ORANGE, PALETTE, RED


def hyperplanes(planes: Hyperplane | Sequence[Hyperplane], *, ax: Axes | None = None) -> Axes:
    """Draw planes in dimension 2 or 3, each with its offset vector and its normal's direction."""
    planes = [planes] if isinstance(planes, Hyperplane) else planes
    if not isinstance(planes, Sequence) or not all(isinstance(p, Hyperplane) for p in planes):
        raise InputError("planes must be a Hyperplane, or a list of them.")
    if len({plane.dimension for plane in planes}) != 1:
        raise InputError("Pass at least one plane, and all in the same dimension.")
    origin = np.zeros(planes[0].dimension)
    reach = 0.5 * max(plane.distance(origin) for plane in planes) or 1.0
    tips = [plane.offset + reach * plane.unit_normal for plane in planes]
    scene = Scene([origin, *tips, *(p.offset for p in planes)], numbered("x", len(origin)), ax)
    scene.origin()
    for plane, colour in zip(planes, cycle(PALETTE), strict=False):
        scene.plane(plane, colour, f"a = {_tuple(plane.normal)}, c = {plane.c:.3g}")
        scene.line([origin, plane.offset], colour, ls=":")
        scene.dot(plane.offset, colour)
        scene.arrow(plane.offset, reach * plane.unit_normal, colour)
    scene.line([origin], GREY, "offset vector", ls=":", marker="o", markevery=[])
    scene.line(
        [origin], GREY, "direction of a", ls="", marker=r"$\rightarrow$", ms=14, markevery=[]
    )
    scene.view_along(planes[0])
    return scene.finish()


def point_decomposition(plane: Hyperplane, x: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a point's parts along a plane and along its normal, and its signed difference."""
    if not isinstance(plane, Hyperplane):
        raise InputError(f"plane must be a Hyperplane, not {type(plane).__name__}.")
    within, along = plane.decompose(x)
    if within.ndim != 1:
        raise InputError("This picture shows one point. Pass x with shape (dimension,).")
    point, foot, origin = within + along, plane.project(x), np.zeros(plane.dimension)
    scene = Scene([origin, point, foot, within, along], numbered("x", plane.dimension), ax)
    scene.origin()
    scene.plane(plane, BLUE, f"a = {_tuple(plane.normal)}, c = {plane.c:.3g}")
    if plane.c and plane.dimension == 2:
        scene.plane(Hyperplane(plane.normal), BLUE, "the same with c = 0", ls="--", lw=0.7)
    scene.line([within, point, along], GREY, ls=":", lw=1)
    scene.arrow(origin, point, "black", f"x = {_tuple(point)}")
    scene.arrow(origin, within, GREEN, f"along the plane: {_tuple(within)}")
    coefficient = plane.projection_coefficient(x)
    scene.arrow(origin, along, ORANGE, f"along a: coefficient {coefficient:.3g}")
    scene.arrow(foot, point - foot, RED, f"signed difference {plane.signed_difference(x):.3g}")
    scene.dot(foot, RED, ms=4)
    scene.view_along(plane)
    if plane.dimension == 3 and np.linalg.norm(within) > 1e-9 * np.linalg.norm(point):
        # Nearly face on to both parts, or one would hide the other.
        face = np.cross(within / np.linalg.norm(within), plane.unit_normal)
        scene.view_from(face + 0.25 * plane.unit_normal)
    return scene.finish()


def _tuple(vector: Floats) -> str:
    # What is left of a zero after rounding would show as 4.44e-16.
    shown = np.where(np.abs(vector) > 1e-12 * np.abs(vector).max(), vector, 0.0)
    return f"({', '.join(f'{entry:.3g}' for entry in shown)})"
