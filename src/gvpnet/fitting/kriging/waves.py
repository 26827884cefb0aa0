"""One scale of the covariance as a sum of waves, several along each of many directions.

This is the turning bands method (Matheron, 1973). Waves along one direction add up to one curve.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.kriging.covariance import Scale
from gvpnet.kernels.threads import map_threads, row_chunks

_MOST_DIRECTIONS = {1: 1, 2: 64, 3: 128}
"""By the number of inputs."""
_QUICKEST = 40.0
"""The highest frequency, in radians for each standard deviation of the rows along a direction."""
_FEW_KNOTS, _MOST_KNOTS = 64, 1024
_LOGS, _STEP = np.linspace(-16, 16, 3201, retstep=True)
"""Logs of squared frequencies."""


@dataclass(frozen=True)
class Plan:
    directions: int
    waves: int
    """In all the directions together."""


@dataclass(frozen=True)
class Waves:
    directions: Floats
    """Shape (directions, inputs)."""
    frequencies: Floats
    amplitudes: Floats
    """Both of shape (directions, waves along each)."""

    @classmethod
    def draw(
        cls, scale: Scale, noise: float, plan: Plan, inputs: Floats, rng: np.random.Generator
    ) -> "Waves":
        """Waves too quick to trace are left out, so some of the variance may be missing."""
        width = len(scale.rates)
        count = min(_MOST_DIRECTIONS.get(width, plan.directions), plan.directions)
        directions = even_directions(count, width, rng) * scale.rates
        density = _spectrum(width, scale.shape)
        chances = _flattened(density, noise / scale.variance)
        limits = 2 * np.log(_QUICKEST / (inputs @ directions.T).std(axis=0).clip(1e-12))
        ends = np.searchsorted(_LOGS, limits).clip(1) - 1
        each = min(plan.waves // count, 256)
        strata = (np.arange(each) + rng.random((count, each))) / each
        totals = np.cumsum(chances)
        drawn = np.searchsorted(totals, strata * totals[ends, None])
        logs = _LOGS[drawn] + _STEP * (rng.random(drawn.shape) - 0.5)
        weights = density[drawn] / (chances[drawn] + 1e-300) * totals[ends, None]
        variance = scale.variance * np.cumsum(density)[ends].mean() / density.sum()
        amplitudes = np.sqrt(weights * (variance / (weights.sum() + 1e-300)))
        return cls(directions, np.exp(logs / 2), amplitudes)

    @property
    def variance(self) -> float:
        return float((self.amplitudes**2).sum())

    def features(self, inputs: Floats, dtype: type = np.float64, n_jobs: int | None = 1) -> Floats:
        """Shape (rows, 2 * waves). Their inner products approximate the covariance."""
        along = (inputs @ self.directions.T)[:, :, None]
        waves: Floats = np.empty((len(inputs), *self.frequencies.shape, 2), dtype)
        amplitudes: Floats = self.amplitudes.astype(dtype)

        def fill(rows: slice) -> None:
            angles = np.multiply(along[rows], self.frequencies, dtype=dtype)
            np.multiply(np.cos(angles), amplitudes, out=waves[rows, ..., 0])
            np.multiply(np.sin(angles), amplitudes, out=waves[rows, ..., 1])

        map_threads(fill, row_chunks(len(inputs), 128), n_jobs)
        return waves.reshape(len(inputs), -1)

    def split(self, count: int) -> list["Waves"]:
        """Parts whose features, side by side, are the whole's."""
        arrays = self.directions, self.frequencies, self.amplitudes
        count = min(count, len(self.directions))
        return list(map(Waves, *(np.array_split(array, count) for array in arrays)))

    def curves(
        self, coefficients: Floats, reaches: Floats, tolerance: Floats
    ) -> list[tuple[Floats, Floats]]:
        """Each direction's even knots over its reach, and values of shape (knots, outputs).

        Their sum strays from the waves' by about ``tolerance``, which has one entry per output.
        """
        cosines, sines = np.moveaxis(coefficients.reshape(*self.amplitudes.shape, 2, -1), 2, 0)
        heights = (cosines - 1j * sines) * self.amplitudes[:, :, None]
        widths = np.ptp(reaches, axis=1)
        coarse = _on_grid(reaches[:, 0], widths / 23, 24, self.frequencies)
        bends = (coarse @ (heights * self.frequencies[:, :, None] ** 2)).real / tolerance
        # The best line over a width h errs by h^2 |g''| / 27 (RMS).
        needed = widths * np.sqrt(np.sqrt(len(heights) * (bends**2).mean(axis=1).max(axis=1)) / 27)
        # The few knots of nearly parallel curves line up, so their errors do not cancel.
        units = self.directions / np.linalg.norm(self.directions, axis=1, keepdims=True)
        parallels = (np.abs(units @ units.T) ** 16).sum(axis=1)
        needed = np.maximum(needed, np.minimum(needed * parallels**0.25, _FEW_KNOTS))
        pieces = np.clip(np.ceil(needed), 2, _MOST_KNOTS).astype(int)
        steps = widths / pieces
        heights *= 1 + np.minimum(self.frequencies * steps[:, None], 2.0)[:, :, None] ** 2 / 12
        curves = []
        for height, frequencies, low, step, count in zip(
            heights, self.frequencies, reaches[:, 0], steps, pieces + 1, strict=True
        ):
            values = _on_grid(low, step, count, frequencies) @ height
            curves.append((low + step * np.arange(count), values.real))
        return curves

    def unit_curves(
        self, coefficients: Floats, reaches: Floats, tolerance: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The same as terms take them: a unit direction, the knots along it, and the values."""
        curves = self.curves(coefficients, reaches, tolerance)
        for direction, (knots, values) in zip(self.directions, curves, strict=True):
            length = np.linalg.norm(direction)
            yield direction / length, knots / length, values


def along_a_line(scale: Scale, step: float, count: int) -> Floats:
    """The covariance of one direction's curve at even lags, less waves too quick for that step."""
    density, frequencies = _spectrum(len(scale.rates), scale.shape), np.exp(_LOGS / 2)
    variances = scale.variance * density / density.sum() * (frequencies * step < 2)
    return np.cos(np.outer(np.arange(count) * step, frequencies)) @ variances


def _on_grid(
    start: Floats, step: Floats, count: int, frequencies: Floats
) -> NDArray[np.complex128]:
    """Complex waves at even points: (..., count, frequencies). Each point turns the one before."""
    waves = np.empty((*start.shape, count, frequencies.shape[-1]), np.complex128)
    waves[..., 0, :] = np.exp(1j * start[..., None] * frequencies)
    waves[..., 1:, :] = np.exp(1j * step[..., None] * frequencies)[..., None, :]
    return waves.cumprod(axis=-2)


def _flattened(density: Floats, noise: float) -> Floats:
    """The spectrum that frequencies are drawn from.

    The less noise there is, the further into the high tail the fit reaches, so the flatter that
    tail is made. Frequencies with far less power than the noise are never drawn.
    """
    high_power = np.clip(4 / -np.log(min(noise, 0.1)), 0.1, 0.6)
    chances = density ** np.where(np.arange(len(density)) > density.argmax(), high_power, 0.7)
    chances[density < 0.01 * min(noise, 1e-3)] = 0.0
    return chances


def _spectrum(inputs: int, shape: float) -> Floats:
    """The rational quadratic's density over ``_LOGS``, with a peak of 1.

    A squared frequency is a chi-squared times a gamma variable, so their logs' densities convolve.
    """
    of_chi_squared = np.exp(inputs / 2 * _LOGS - np.exp(_LOGS) / 2)
    of_gamma = np.exp(shape * (1 + _LOGS - np.exp(_LOGS)))
    density = np.convolve(of_chi_squared, of_gamma, "same")
    return density / density.max()
