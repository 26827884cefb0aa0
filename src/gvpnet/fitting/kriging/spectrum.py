"""All the waves that stand in for a covariance."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.waves import Plan, Waves
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import sum_threads

_NOISY = 1e-3
_EXACT_PLAN, _NOISY_PLAN, _FINE_PLAN = Plan(256, 2560), Plan(128, 1280), Plan(256, 3072)


@dataclass(frozen=True)
class Spectrum:
    """Lists of features and of coefficients have an entry for each scale."""

    scales: list[Waves]
    """The broad waves, and the fine ones if they matter."""
    noise: float
    """With all that the waves leave out."""
    n_jobs: int | None

    @classmethod
    def draw(
        cls, covariance: Covariance, inputs: Floats, rng: np.random.Generator, n_jobs: int | None
    ) -> "Spectrum":
        broad, fine, noise = covariance.broad, covariance.fine, covariance.noise
        plan = _NOISY_PLAN if noise + fine.variance > _NOISY else _EXACT_PLAN
        scales = [Waves.draw(broad, noise + fine.variance, plan, inputs, rng)]
        quick = Waves.draw(fine, noise, _FINE_PLAN, inputs, rng)
        if quick.variance > noise:  # Or else it is not worth its terms.
            scales.append(quick)
        missing = broad.variance + fine.variance - sum(waves.variance for waves in scales)
        return cls(scales, noise + max(missing, 0.0), n_jobs)

    def features(self, inputs: Floats) -> list[Floats]:
        """In single precision, where the noise hides its rounding."""
        return [
            waves.features(
                inputs,
                np.float32 if self.noise > 1e-4 * waves.variance else np.float64,
                self.n_jobs,
            )
            for waves in self.scales
        ]

    def gram(self, features: list[Floats]) -> Floats:
        """The upper triangle of the covariance between the rows that have these features."""
        matrix = np.zeros((len(features[0]),) * 2)
        for of_scale in features:
            matrix += sum_threads(lapack.gram, np.split(of_scale, 2, axis=1), self.n_jobs)
        return matrix

    @staticmethod
    def coefficients(features: list[Floats], solved: Floats) -> list[Floats]:
        return [of_scale.T @ solved.astype(of_scale.dtype) for of_scale in features]
