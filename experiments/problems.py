"""The problems that the experiments share, with targets of variance about 1."""

from dataclasses import dataclass

import numpy as np
from sklearn.datasets import load_diabetes

from gvpnet._types import Floats

TEST_ROWS = 1000

# Each takes standard normal inputs in a randomly rotated frame, so that no axis is special.
SIGNALS = {
    "linear": lambda z: z[:, 0],
    "one ridge": lambda z: np.cos(2 * z[:, 0]),
    "three ridges": lambda z: np.sin(2 * z[:, 0]) + np.abs(z[:, 1]) + np.tanh(2 * z[:, 2]),
    "bowl": lambda z: np.linalg.norm(z, axis=1),
}
PROBLEMS = (*SIGNALS, "diabetes", "noise")


@dataclass(frozen=True)
class Split:
    """Training rows, and test rows that no fit or search sees."""

    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats

    def test_error(self, predictions: Floats) -> float:
        """Mean squared error as a share of the test variance: predicting the mean gives about 1."""
        return float(np.mean((predictions - self.y_test) ** 2) / self.y_test.var())


def draw(name: str, seed: int, rows: int = 300, inputs: int = 5, noise: float = 0.3) -> Split:
    """Draw a problem. ``noise`` is a share of the signal's standard deviation.

    "noise" has no signal. "diabetes" keeps its own ten inputs, and tests on the rows left over.
    """
    random = np.random.default_rng([seed, PROBLEMS.index(name)])
    if name == "diabetes":
        table = random.permutation(np.column_stack(load_diabetes(return_X_y=True)))
        table = (table - table[:rows].mean(axis=0)) / table[:rows].std(axis=0)
        X, y = np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
    else:
        X = random.standard_normal((rows + TEST_ROWS, inputs))
        y = random.standard_normal(len(X))
        if name != "noise":
            rotation = np.linalg.qr(random.standard_normal((inputs, inputs)))[0]
            signal = SIGNALS[name](X @ rotation)
            y = (signal - signal.mean()) / signal.std() + noise * y
    return Split(X[:rows], y[:rows], X[rows:], y[rows:])


def unit_rows(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
