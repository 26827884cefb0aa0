"""One step of the perceptron and one of LMS."""

import numpy as np
from matplotlib.figure import Figure

from gvpnet.linear import LMS, Perceptron
from gvpnet.plots.learning_steps import learning_step


def _draw(model: Perceptron | LMS, X: np.ndarray, y: np.ndarray, update: int) -> Figure:
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    moves = np.flatnonzero(np.diff(model.path_, axis=0).any(axis=1))
    learning_step(model, X, y, moves[update], ax=figure.subplots(1, 2))
    return figure


def perceptron_step() -> Figure:
    X = np.random.default_rng(1).normal(size=(30, 2))
    y = np.where(X @ [1, 1] > 0, "A", "B")
    return _draw(Perceptron(eta0=1, fit_intercept=False).fit(X, y, start=[3.5, -1]), X, y, 1)


def lms_step() -> Figure:
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(20, 1))
    y = 1 + 2 * X[:, 0] + rng.normal(0, 0.4, 20)
    return _draw(LMS(eta0=0.15, shuffle=False).fit(X, y), X, y, 2)


PICTURES = {"perceptron-step": perceptron_step, "lms-step": lms_step}
