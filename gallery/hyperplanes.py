"""Planes, decision boundaries, gradients and a network's hidden units."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

from gvpnet import Network, Term, plots
from gvpnet.geometry import Criterion, Hyperplane, quadratic_example


def _pair(right_projection=None):
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    return figure, figure.add_subplot(121), figure.add_subplot(122, projection=right_projection)


def planes() -> Figure:
    figure, left, right = _pair("3d")
    plots.hyperplanes([Hyperplane([3, 4], 10), Hyperplane([-2, 1], -4)], ax=left)
    plots.hyperplanes(Hyperplane([1, 2, 2], 6), ax=right)
    return figure


def decomposition() -> Figure:
    figure, left, right = _pair()
    plots.point_decomposition(Hyperplane([3, 4], 10), [7, 1], ax=left)
    plots.point_decomposition(Hyperplane([1, -2], 8), [4, 0.5], ax=right)
    return figure


def boundary() -> Figure:
    figure, left, right = _pair("3d")
    y = np.repeat([0, 1], 20)
    X = np.random.default_rng(0).normal(np.outer(y, [1.2, 0.9]), 0.35)
    classifier = LogisticRegression().fit(X, y)
    plots.decision_boundary(classifier, X, y, ax=left)
    plots.decision_boundary(classifier, X, y, augmented=True, ax=right)
    return figure


def level_sets() -> Figure:
    figure, left, right = _pair()
    J = quadratic_example()
    plots.level_sets(J, [J.descend([0, 0], step) for step in (0.1, 0.5)], ax=left)
    plots.level_sets(J, J.descend([2, 0.5], 0.7), at=[[2, 0.5], [2.5, 3]], ax=right)
    return figure


def tangents() -> Figure:
    figure, left, right = _pair("3d")
    plots.tangent_to_graph(Criterion(lambda w: np.cosh(w[0])), 1, radius=2, ax=left)
    plots.tangent_to_graph(quadratic_example(), [0, 0], ax=right)
    return figure


def units() -> Figure:
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    terms = [
        Term([1, 1], [-3, -1, 1.5, 3], [0, 1, -1, 0]),
        Term([1, -2], [-4, -1.5, 1.5, 4], [4, 1, 1, 4]),
    ]
    network = Network([0], terms, lower=[-2, -2], upper=[2, 2], origin=[0, 0])
    plots.unit_lines(network, [0.2, 0], ax=figure.add_subplot())
    return figure


PICTURES = {
    "hyperplanes": planes,
    "point-decomposition": decomposition,
    "decision-boundary": boundary,
    "level-sets": level_sets,
    "tangents": tangents,
    "unit-lines": units,
}
