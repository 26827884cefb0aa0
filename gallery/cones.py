"""The cones of generic directions, Lemma 1's conditions and the spectral ordering."""

import numpy as np
from matplotlib.figure import Figure

from gvpnet.plots.cones import cones_on_circle, induced_values, spectral_coordinates
from gvpnet.theory.examples import xor


def cones() -> Figure:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    cones_on_circle(xor()[0], [1, 1], ax=left)
    cones_on_circle([[0, 0], [3, 1], [1, 3], [4, 4.5], [-1, 2]], [1, 0.1], ax=right)
    return figure


def one_unit() -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    induced_values(*xor(), [1, 1], ax=left)
    rng = np.random.default_rng(0)
    spectral_coordinates(rng.normal(np.repeat([0, 3], 20), 0.5), sigma=1.0, ax=right)
    return figure


PICTURES = {"cones": cones, "one-unit": one_unit}
