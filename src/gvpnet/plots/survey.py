"""The pictures of ``gvpnet explore``."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gvpnet.fitting.gvp_rows import inverse_spreads
from gvpnet.plots.cones import cones_on_circle
from gvpnet.plots.error_surface import error_on_circle, error_on_sphere
from gvpnet.plots.gvp_network import projected_rows, triangular_representation
from gvpnet.plots.style import plain
from gvpnet.plots.unit_descent import descent_losses, descent_paths
from gvpnet.theory.survey import Survey

_MOST_ROWS_WITH_CONES = 70


def survey_figures(found: Survey, target: str) -> Iterator[tuple[str, Figure]]:
    """Yield a name and a figure for each picture that suits the table's shape."""
    X, y, w = found.X, found.y, found.direction
    figure, ax = _single("The network through the rows")
    projected_rows(X, y, w, ax=ax).set_ylabel(plain(repr(target[:60])[1:-1]))
    yield "curve", figure

    figure, ax = _single("The representation")
    triangular_representation(X, w, ax=ax)
    yield "representation", figure

    if X.shape[1] == 2 and len(X) <= _MOST_ROWS_WITH_CONES:
        figure, ax = _single("Generic directions")
        cones_on_circle(X, w, ax=ax)
        yield "cones", figure

    if X.shape[1] in (2, 3):
        on_circle = X.shape[1] == 2
        title = "Leave-one-out error by direction, in standardised inputs"
        figure, ax = _single(title, "polar" if on_circle else None)
        # In their own units, the widest input would decide nearly every direction.
        spreads = inverse_spreads(X)
        scales = np.where(spreads > 0, spreads, 1.0)
        best = replace(found.best, direction=found.best.direction / scales)
        (error_on_circle if on_circle else error_on_sphere)(X * scales, y, minimum=best, ax=ax)
        yield "error", figure

    figure = Figure((10, 4.4), layout="constrained")
    figure.suptitle("Descent on the second layer")
    left, right = figure.subplots(1, 2)
    runs = list(found.runs.values())
    descent_paths(found.network.hidden(), found.network.targets + found.lift, runs, ax=left)
    descent_losses(runs, ax=right)
    yield "descent", figure


def _single(title: str, projection: str | None = None) -> tuple[Figure, Axes]:
    figure = Figure((6.4, 5.2), layout="constrained")
    figure.suptitle(title)
    return figure, figure.add_subplot(projection=projection)
