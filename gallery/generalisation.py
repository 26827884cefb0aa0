"""The pictures of docs/theory/generalisation.md."""

import numpy as np
from matplotlib.figure import Figure

from gvpnet.plots.error_surface import error_on_circle, error_on_sphere
from gvpnet.theory.certified import certified_minimum
from gvpnet.theory.examples import xor
from gvpnet.theory.sphere_search import search_sphere


def _ridge(rows: int, direction: list[float]) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, len(direction)))
    return X, np.sin(1.5 * X @ direction) + 0.25 * random.normal(size=rows)


def circle() -> Figure:
    figure = Figure((8, 5), layout="constrained")
    tables = {"xor": xor(), "A noisy ridge along (0.6, 0.8)": _ridge(40, [0.6, 0.8])}
    panels = figure.subplots(1, 2, subplot_kw={"projection": "polar"})
    for ax, (title, (X, y)) in zip(panels, tables.items(), strict=True):
        error_on_circle(X, y, minimum=certified_minimum(X, y), ax=ax).set_title(title)
    return figure


def sphere() -> Figure:
    figure = Figure((5, 4.2), layout="constrained")
    X, y = _ridge(150, [0.48, 0.6, 0.64])
    ax = error_on_sphere(X, y, minimum=search_sphere(X, y), ax=figure.add_subplot())
    ax.set_title("A ridge along (0.48, 0.6, 0.64)")
    return figure


PICTURES = {"error-on-circle": circle, "error-on-sphere": sphere}
