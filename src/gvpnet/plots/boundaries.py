"""Pictures of where a model changes: a decision boundary, and a network's hidden units."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from gvpnet.errors import InputError
from gvpnet.geometry import DecisionBoundary, local_linear_model, unit_hyperplanes
from gvpnet.geometry.checks import as_points
from gvpnet.network import Network
from gvpnet.plots.scene import Scene, numbered
from gvpnet.plots.style import BLUE, GREY, ORANGE, PALETTE, RED, plain

_MOST_LINES = 2000


def decision_boundary(
    boundary: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    augmented: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a ``DecisionBoundary``, or a fitted two-class linear classifier's, with some rows.

    Rows are coloured by y, or else by their side. The picture has two or three dimensions: one
    for each input, and if ``augmented`` one more for the constant feature, x_0 = 1.
    """
    if not isinstance(boundary, DecisionBoundary):
        boundary = DecisionBoundary.from_classifier(boundary)
    inputs = boundary.plane.dimension
    rows = np.empty((0, inputs))
    labels = np.empty(0)
    if X is not None:
        rows = np.atleast_2d(as_points(X, inputs, "This boundary"))
        labels = boundary.predict(rows) if y is None else np.ravel(y)
    if y is not None and np.size(y) != len(rows):
        raise InputError(f"y must have one label per row, but has {np.size(y)} for {len(rows)}.")
    plane = boundary.augmented_plane if augmented else boundary.plane
    rows = np.insert(rows, 0, 1.0, axis=1) if augmented else rows
    origin = np.zeros(plane.dimension)
    # Rows far from the origin would shrink to a dot if it had to be in the picture.
    around_rows = len(rows) > 1 and not augmented
    foot = plane.project(rows.mean(axis=0)) if around_rows else plane.offset
    held = [*rows, foot] if around_rows else [*rows, foot, origin]
    scene = Scene(held, numbered("x", plane.dimension, first=0 if augmented else 1), ax)
    if np.all((scene.lower < 0) & (scene.upper > 0)):
        scene.origin()
    scene.plane(plane, "black", "g(x) = 0", lw=1.2)
    if plane.dimension == 2:
        scene.shade(plane.flipped(), BLUE)
        scene.shade(plane, ORANGE)
    elif augmented:
        # The boundary among the inputs is the plane's cut at x_0 = 1.
        middle = boundary.plane.project((scene.lower + scene.upper)[1:] / 2)
        cut = middle + np.outer([-0.5, 0.5], scene.size * boundary.plane.basis()[0])
        scene.line(np.insert(cut, 0, 1.0, axis=1), GREY, "its cut at $x_0 = 1$", ls="--")
    scene.arrow(foot, scene.size / 5 * plane.unit_normal, RED, "direction of the weights")
    remaining = np.ones(len(rows), dtype=np.bool_)
    for label, colour, marker in zip(boundary.classes, (BLUE, ORANGE), "os", strict=True):
        chosen = np.array([each == label for each in labels.tolist()], dtype=np.bool_)
        remaining &= ~chosen
        scene.line(rows[chosen], colour, f"class {plain(label)}", ls="", marker=marker, ms=4)
    if remaining.any():
        scene.line(rows[remaining], GREY, "other classes", ls="", marker=".")
    scene.view_along(plane)
    return scene.finish()


def unit_lines(network: Network, row: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the hidden units of a network with two inputs, coloured by term.

    Around ``row``, a disc shows how far its local linear model is sure to hold.
    """
    planes = unit_hyperplanes(network)
    if network.n_inputs != 2:
        raise InputError(f"This picture needs a network with 2 inputs, not {network.n_inputs}.")
    if len(planes) > _MOST_LINES:
        raise InputError(
            f"Too many hidden units to draw: {len(planes):,}, and the limit is {_MOST_LINES:,}. "
            "Pass network.smooth(), or a network with fewer terms."
        )
    local = None if row is None else local_linear_model(network, row)
    (left, bottom), (right, top) = network.lower, network.upper
    box = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
    scene = Scene(box if local is None else np.vstack([box, local.row]), numbered("x", 2), ax)
    scene.line(box, "black", "training range", ls="--", lw=1)
    stop = 0
    for index, (term, colour) in enumerate(zip(network.terms, cycle(PALETTE), strict=False)):
        start, stop = stop, stop + len(term.knots)
        if np.any(term.direction):
            label = f"terms[{index}]" if len(network.terms) <= len(PALETTE) else ""
            lines = [ends for plane in planes[start:stop] if len(ends := scene.section(plane))]
            drawn = LineCollection(
                lines, color=colour, lw=0.8 if len(planes) <= 60 else 0.25, label=label
            )
            scene.axes.add_collection(drawn, autolim=False)
    if local is not None:
        scene.dot(local.row, RED, f"linear within {local.radius:.3g} of this row", ms=3)
        radius = min(local.radius, 2 * scene.size)
        scene.axes.add_patch(Circle(tuple(local.row), radius, color=RED, alpha=0.3, lw=0))
    return scene.finish()
