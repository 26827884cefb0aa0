"""All the waves that stand in for a covariance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.waves import Plan, Waves
from gvpnet.kernels.threads import map_threads, row_chunks

_NOISY = 1e-3
_PIECES = 4
_STRIP = 128
_EXACT_PLAN, _NOISY_PLAN, _FINE_PLAN = Plan(256, 2560), Plan(128, 1280), Plan(256, 3072)


@dataclass(frozen=True)
class Spectrum:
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
        return cls(scales, covariance.noise_beside(sum(waves.variance for waves in scales)), n_jobs)

    def add_gram(self, inputs: Floats, matrix: Floats) -> None:
        """Add the covariance between these rows to the upper triangle, a strip at a time."""

        def add(features: Floats, strip: slice) -> None:
            matrix[strip, strip.start :] += features[strip] @ features[strip.start :].T

        strips = row_chunks(len(inputs), _STRIP)
        for waves in self.scales:
            for own in self._features(waves, inputs):
                map_threads(partial(add, own(n_jobs=self.n_jobs)), strips, self.n_jobs)

    def coefficients(self, inputs: Floats, solved: Floats) -> list[Floats]:
        """For each scale, the heights of waves that add up to the covariance times ``solved``."""

        def product(own: Callable[[], Floats]) -> Floats:
            return (features := own()).T @ solved.astype(features.dtype)

        return [
            np.vstack(map_threads(product, self._features(waves, inputs), self.n_jobs))
            for waves in self.scales
        ]

    def values(self, inputs: Floats, coefficients: list[Floats]) -> Floats:
        pairs = zip(self.scales, coefficients, strict=True)
        return np.sum([waves.features(inputs) @ own for waves, own in pairs], axis=0)

    def _features(self, waves: Waves, inputs: Floats) -> list[Callable[..., Floats]]:
        """Makers of a few directions' features, since all at once would take 200 MB or more.

        They are in single precision, where the noise hides its rounding.
        """
        dtype = np.float32 if self.noise > 1e-4 * waves.variance else np.float64
        return [partial(some.features, inputs, dtype) for some in waves.split(_PIECES)]
