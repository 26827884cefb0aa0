"""The quadratic criterion, where gradient descent is solved exactly (Chugg and Jenkins, §4.2)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry.checks import as_number
from gvpnet.geometry.criterion import Criterion
from gvpnet.network.arrays import sealed

_EPS = np.finfo(np.float64).eps


class Quadratic(Criterion):
    """``J(w) = w @ C @ w / 2 + b @ w + d`` (eq 38), with gradient ``C @ w + b`` (eq 39).

    J depends only on the symmetric part of C, which is what is kept.
    """

    def __init__(self, C: ArrayLike, b: ArrayLike, d: float = 0.0) -> None:
        matrix, self.b, self.d = sealed(C, "C", (2,)), sealed(b, "b"), as_number(d, "d")
        if matrix.shape != (len(self.b),) * 2:
            raise InputError(
                f"C must be square, with a row for each of the {len(self.b)} entries of b, "
                f"not shape {matrix.shape}."
            )
        self.C = sealed(matrix / 2 + matrix.T / 2, "C", (2,))
        self.curvatures = sealed(np.linalg.eigvalsh(self.C), "C's eigenvalues")
        """C's eigenvalues, in increasing order."""
        super().__init__(self._evaluate, self._differentiate)

    @property
    def minimiser(self) -> Floats:
        """The point where the gradient is zero: what eq 41 should be."""
        self._require_bowl()
        return np.linalg.solve(self.C, 0.0 - self.b).astype(np.float64)

    @property
    def minimum(self) -> float:
        """J at the minimiser."""
        return self(self.minimiser)

    @property
    def stable_steps(self) -> tuple[float, float]:
        """The open interval of constant steps that reach the minimiser from every start."""
        self._require_bowl()
        return 0.0, 2 / float(self.curvatures[-1])

    @property
    def best_step(self) -> float:
        """The constant step with the least ``rate``."""
        self._require_bowl()
        return 2 / float(self.curvatures[0] + self.curvatures[-1])

    def rate(self, step: float) -> float:
        """Return the most that one step can multiply the distance to the minimiser by."""
        self._require_bowl()
        return float(np.abs(1 - as_number(step, "The step") * self.curvatures).max())

    def __repr__(self) -> str:
        shown = f"{self.C.tolist()}, {self.b.tolist()}, {self.d:g}"
        return (
            f"Quadratic({shown})" if len(self.b) <= 4 else f"<Quadratic in {len(self.b)} weights>"
        )

    def _evaluate(self, w: Floats) -> float:
        return float(w @ (self.C @ w / 2 + self.b)) + self.d

    def _differentiate(self, w: Floats) -> Floats:
        return self.C @ w + self.b

    def _point(self, w: ArrayLike) -> Floats:
        point = super()._point(w)
        if point.shape != self.b.shape:
            raise InputError(f"w must have {len(self.b)} entries, as b does, not {len(point)}.")
        return point

    def _require_bowl(self) -> None:
        least, greatest = self.curvatures[[0, -1]]
        if least <= len(self.b) * _EPS * math.fabs(greatest):
            raise InputError(
                f"C's eigenvalues run from {least:.3g} to {greatest:.3g}, so J has no single "
                "minimiser. Make C positive definite."
            )


def quadratic_example() -> Quadratic:
    """Return the paper's example (eq 40)."""
    return Quadratic([[2, -1], [-1, 2]], [-1, -2], 10)
