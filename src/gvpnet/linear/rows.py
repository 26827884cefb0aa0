"""The rows that a descent runs on, in the units that it steps in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh

from gvpnet._types import Floats
from gvpnet.kernels.compiler import frozen
from gvpnet.model.columns import require_finite


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs, and the centre and scale (if any) that standardise them.

    Working weights act on ``working`` and always begin with an intercept, which stays 0 if the
    model has none. Public weights act on X, and begin with one only if the model has one.
    """

    X: Floats
    intercept: bool
    standard: tuple[Floats, Floats] | None = None

    @cached_property
    def working(self) -> Floats:
        if self.standard is None:
            return frozen(self.X)
        centred = self.X - self.standard[0]
        centred /= self.standard[1]
        return frozen(centred)

    def to_working(self, public: Floats) -> Floats:
        weights = np.concatenate([[] if self.intercept else [0.0], public])
        if self.standard is not None:
            weights[0] += weights[1:] @ self.standard[0]
            weights[1:] *= self.standard[1]
        return weights

    def to_public(self, working: Floats) -> Floats:
        weights = working.copy()
        if self.standard is not None:
            weights[..., 1:] /= self.standard[1]
            weights[..., 0] -= weights[..., 1:] @ self.standard[0]
        return weights if self.intercept else weights[..., 1:]

    def scores(self, working: Floats) -> Floats:
        return self.working @ working[1:] + working[0]

    def stiffness(self, batch: int) -> float:
        """Bound the largest eigenvalue of a batch's mean x x^T; exactly, for the full batch."""
        X = self.working
        longest = float(np.einsum("ij,ij->i", X, X).max()) + self.intercept
        if batch < len(X) or not np.isfinite(longest * len(X)):
            return longest
        if self.intercept:
            X = np.column_stack([np.ones(len(X)), X])
        gram = X.T @ X if len(X) > X.shape[1] else X @ X.T
        return float(eigvalsh(gram)[-1]) / len(X)

    def require_finite(self) -> None:
        require_finite(self.X, tuple(f"x{index}" for index in range(self.X.shape[1])))
