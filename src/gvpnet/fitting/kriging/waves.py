"""The smooth part of the covariance as a sum of waves, several along each of many directions.

This is the turning bands method (Matheron, 1973). Waves along one direction add up to one curve.
"""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Covariance

_WAVES = 2560
_DIRECTIONS = (1, 64, 128, 256)
"""For one, two, three, and more inputs."""
_MOST_KNOTS = 1024


@dataclass(frozen=True)
class Waves:
    directions: Floats
    """Shape (directions, inputs)."""
    frequencies: Floats
    amplitudes: Floats
    """Both of shape (directions, waves along each)."""

    @classmethod
    def draw(cls, covariance: Covariance, rng: np.random.Generator) -> "Waves":
        inputs = len(covariance.rates)
        count = _DIRECTIONS[min(inputs, len(_DIRECTIONS)) - 1]
        # Orthogonal sets of directions cover the sphere more evenly than independent ones.
        sets = np.linalg.qr(rng.standard_normal((-(-count // inputs), inputs, inputs))).Q
        each = min(_WAVES // count, 256)
        strata = (np.arange(each) + rng.random((count, each))) / each
        scales = rng.gamma(covariance.shape, 1 / covariance.shape, 20_000)
        spectrum = np.sort(np.sqrt(rng.chisquare(inputs, len(scales)) * scales))
        # The rare high frequencies are drawn more often, and weigh less.
        frequencies = np.interp(1 - strata**2, np.linspace(0, 1, len(spectrum)), spectrum)
        directions = sets.reshape(-1, inputs)[:count] * covariance.rates
        return cls(directions, frequencies, np.sqrt(strata / strata.sum()))

    def features(self, inputs: Floats, dtype: type = np.float64) -> Floats:
        """Shape (rows, 2 * waves). Their inner products approximate the covariance."""
        along = (inputs @ self.directions.T)[:, :, None]
        angles = np.multiply(along, self.frequencies, dtype=dtype)
        waves: Floats = np.empty((len(inputs), 2, *self.frequencies.shape), dtype)
        np.cos(angles, out=waves[:, 0])
        np.sin(angles, out=waves[:, 1])
        waves *= self.amplitudes.astype(dtype)
        return waves.reshape(len(inputs), -1)

    def curves(
        self, coefficients: Floats, reaches: Floats, tolerance: Floats
    ) -> list[tuple[Floats, Floats]]:
        """Each direction's even knots over its reach, and values of shape (knots, outputs).

        Their sum strays from the waves' by about ``tolerance``, which has one entry per output.
        """
        cosines, sines = coefficients.reshape(2, *self.amplitudes.shape, -1)
        heights = (cosines - 1j * sines) * self.amplitudes[:, :, None]
        curves = []
        for height, frequencies, (low, high) in zip(
            heights, self.frequencies, reaches, strict=True
        ):
            coarse = np.exp(1j * np.outer(np.linspace(low, high, 24), frequencies))
            bends = (coarse * frequencies**2 @ height).real / tolerance
            # The best line over a width h errs by h^2 |g''| / 27 (RMS).
            per_width = np.sqrt(np.sqrt(len(heights) * (bends**2).mean(axis=0).max()) / 27)
            pieces = int(np.clip(np.ceil(per_width * (high - low)), 2, _MOST_KNOTS))
            knots, width = np.linspace(low, high, pieces + 1, retstep=True)
            overshoot = 1 + np.minimum(frequencies * width, 2.0) ** 2 / 12
            values = np.exp(1j * np.outer(knots, frequencies)) * overshoot @ height
            curves.append((knots, values.real))
        return curves
