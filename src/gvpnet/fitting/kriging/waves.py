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
_LOGS, _STEP = np.linspace(-16, 16, 3201, retstep=True)
"""Logs of squared frequencies."""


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
        frequencies, weights = _draw_frequencies(covariance, strata, rng)
        directions = sets.reshape(-1, inputs)[:count] * covariance.rates
        return cls(directions, frequencies, np.sqrt(weights / weights.sum()))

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


def _draw_frequencies(
    covariance: Covariance, strata: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw from a flattened spectrum at the quantiles ``strata``, with weights that undo that.

    The less noise there is, the further into the spectrum's high tail the fit reaches, so the
    flatter that tail is made. Frequencies with far less power than the noise are never drawn.
    """
    density = _spectrum(len(covariance.rates), covariance.shape)
    high_power = np.clip(4 / -np.log(min(covariance.noise, 0.1)), 0.1, 0.6)
    chances = density ** np.where(np.arange(len(density)) > density.argmax(), high_power, 0.7)
    chances[density < 0.01 * min(covariance.noise, 1e-3)] = 0.0
    drawn = np.searchsorted(np.cumsum(chances) / chances.sum(), strata)
    logs = _LOGS[drawn] + _STEP * (rng.random(drawn.shape) - 0.5)
    return np.exp(logs / 2), density[drawn] / chances[drawn]


def _spectrum(inputs: int, shape: float) -> Floats:
    """The rational quadratic's density over ``_LOGS``, with a peak of 1.

    A squared frequency is a chi-squared times a gamma variable, so their logs' densities convolve.
    """
    of_chi_squared = np.exp(inputs / 2 * _LOGS - np.exp(_LOGS) / 2)
    of_gamma = np.exp(shape * (1 + _LOGS - np.exp(_LOGS)))
    density = np.convolve(of_chi_squared, of_gamma, "same")
    return density / density.max()
