"""The process's mean for every candidate variance at once, from one run of Lanczos's method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.threads import map_threads

_EXHAUSTED = 1e-6


@dataclass(frozen=True)
class Posterior:
    """The few vectors that conjugate gradients would combine, whatever the variance."""

    forces: Floats
    images: Floats
    """Both of shape (steps, rows): the vectors, and their products with the covariance."""
    length: float

    @classmethod
    def side_by_side(
        cls,
        covariance: Callable[[Floats], Floats],
        pulls: Floats,
        curvatures: Floats,
        steps: int,
        n_jobs: int | None = 1,
    ) -> list["Posterior"]:
        """One for each line of the arrays, so that ``covariance`` multiplies several at once.

        Each row has a weighted residual and a weight. A row with a weight of 0 is left out.
        """
        roots = np.sqrt(curvatures)
        bases, images = np.zeros((2, len(pulls), steps, pulls.shape[1]))
        firsts = pulls / np.where(roots > 0, roots, 1.0)
        lengths = np.linalg.norm(firsts, axis=1)
        bases[:, 0] = firsts / np.where(lengths > 0, lengths, 1.0)[:, None]

        def extend(step: int, line: int) -> None:
            vector, basis = roots[line] * images[line, step - 1], bases[line, :step]
            vector -= basis @ vector @ basis
            if (size := np.linalg.norm(vector)) > _EXHAUSTED:
                bases[line, step] = vector / size

        for step in range(steps):
            if step:
                map_threads(partial(extend, step), range(len(pulls)), n_jobs)
            images[:, step] = covariance(roots * bases[:, step])
        bases *= roots[:, None]
        return list(map(cls, bases, images, lengths))

    def means(self, variances: Floats, rows: slice) -> Floats:
        """Shape (variances, rows)."""
        return self._shares(variances) @ self.images[:, rows]

    def solution(self, variance: float) -> Floats:
        """The vector whose product with the covariance is the mean."""
        return self._shares(np.array([variance]))[0] @ self.forces

    def _shares(self, variances: Floats) -> Floats:
        strengths, axes = np.linalg.eigh(self.forces @ self.images.T)
        return self.length * axes[0] / (strengths.clip(0) + 1 / variances[:, None]) @ axes.T
