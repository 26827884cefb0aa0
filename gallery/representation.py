"""The pictures of docs/theory/representation.md."""

import warnings

import numpy as np
from matplotlib.figure import Figure

from gvpnet import FitWarning, plots, theory


def xor_network() -> Figure:
    figure = Figure((8, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    X, y = theory.xor()
    plots.projected_rows(X, y, [1, 1], ax=left).set_title("xor along (1, 1)")
    plots.triangular_representation(X, [1, 1], ax=right).set_title("Its representation")
    return figure


def separation() -> Figure:
    figure = Figure((9, 3), layout="constrained")
    X, y = np.arange(6.0)[:, None], [0, 1, 0, 0, 0, 0]
    for ax, theta in zip(figure.subplots(1, 3), (0.25, 0.5, 0.75), strict=True):
        biases = theory.separation_biases(X, [1], theta)
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            plots.projected_rows(X, y, [1], biases=biases, ax=ax).set_title(f"theta = {theta}")
        ax.get_legend().remove()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def descent() -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    X, y = [[0], [1]], [1, 1]
    starts = [16, 1], [3, 6], [-6, 3]
    runs = [theory.descend(X, y, start, step=1 / 16, steps=150) for start in starts]
    plots.descent_paths(X, y, runs, ax=left)
    plots.descent_losses(runs, ax=right)
    return figure


PICTURES = {"xor-network": xor_network, "separation-biases": separation, "unit-descent": descent}
