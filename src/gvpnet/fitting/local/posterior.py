"""The process's mean for every candidate variance at once, from one run of Lanczos's method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats

_EXHAUSTED = 1e-6


@dataclass(frozen=True)
class Posterior:
    """The few vectors that conjugate gradients would combine, whatever the variance."""

    forces: Floats
    images: Floats
    """Both of shape (steps, rows): the vectors, and their products with the covariance."""
    length: float

    @classmethod
    def of(
        cls, covariance: Callable[[Floats], Floats], pulls: Floats, curvatures: Floats, steps: int
    ) -> "Posterior":
        """Each row has a weighted residual and a weight. A row with a weight of 0 is left out."""
        roots = np.sqrt(curvatures)
        basis, images = np.zeros((2, steps, len(pulls)))
        vector = pulls / np.where(roots > 0, roots, 1.0)
        length = size = float(np.linalg.norm(vector))
        for step in range(steps):
            if size <= (_EXHAUSTED if step else 0.0):
                break
            basis[step] = vector / size
            images[step] = covariance(roots * basis[step])
            vector = roots * images[step]
            vector -= basis @ vector @ basis
            size = float(np.linalg.norm(vector))
        return cls(basis * roots, images, length)

    def means(self, variances: Floats, rows: slice) -> Floats:
        """Shape (variances, rows)."""
        return self._shares(variances) @ self.images[:, rows]

    def solution(self, variance: float) -> Floats:
        """The vector whose product with the covariance is the mean."""
        return self._shares(np.array([variance]))[0] @ self.forces

    def _shares(self, variances: Floats) -> Floats:
        strengths, axes = np.linalg.eigh(self.forces @ self.images.T)
        return self.length * axes[0] / (strengths.clip(0) + 1 / variances[:, None]) @ axes.T
