"""Waves in the inverse hyperbolic sines of projections, and the curves that they add up to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gvpnet._types import Floats
from gvpnet.kernels.threads import map_threads, row_chunks

_WAVES = 2
"""Along each direction. More directions do more good than more waves, and cost more terms."""
_BAND = 1.3
"""The frequencies' scale, in radians for each factor of e in a projection."""
_STRIP = 128
_FEWEST_PIECES, _MOST_PIECES = 16, 640


@dataclass(frozen=True)
class Student:
    loadings: Floats
    """Shape (directions, inputs)."""
    origins: Floats
    """Likewise: the points that projections are measured from."""
    frequencies: Floats
    """Shape (directions, waves along each)."""
    ends: Floats
    """Shape (directions, 2): the places beyond which each curve is level."""

    @classmethod
    def along(
        cls, loadings: Floats, origins: Floats, inputs: Floats, rng: np.random.Generator
    ) -> "Student":
        """With curves that reach over these inputs."""
        strata = (np.arange(_WAVES) + rng.random((len(loadings), _WAVES))) / _WAVES
        projections = inputs @ loadings.T - np.vecdot(loadings, origins)
        ends = np.arcsinh([projections.min(axis=0), projections.max(axis=0)]).T
        return cls(loadings, origins, 1.6 * _BAND * ndtri(0.5 + strata / 2), ends)

    @property
    def _amplitudes(self) -> Floats:
        return np.exp(-((self.frequencies / _BAND) ** 2) / 4) / np.sqrt(self.frequencies.size)

    def features(self, inputs: Floats) -> Floats:
        """Shape (rows, heights)."""
        projections = inputs @ self.loadings.T - np.vecdot(self.loadings, self.origins)
        places = np.arcsinh(projections).clip(*self.ends.T)
        angles = places[:, :, None] * self.frequencies
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=3) * self._amplitudes[..., None]
        return waves.reshape(len(inputs), -1)

    def values(self, inputs: Floats, heights: Floats, n_jobs: int | None) -> Floats:
        strips = row_chunks(len(inputs), _STRIP)
        return np.concatenate(
            map_threads(lambda s: self.features(inputs[s]) @ heights, strips, n_jobs)
        )

    def usefulness(self, heights: Floats) -> Floats:
        """Each direction's share of the squared heights."""
        squares = (heights.reshape(len(self.loadings), -1) ** 2).sum(axis=1) + 1e-300
        return squares / squares.sum()

    def tracing_error(self, heights: Floats) -> float:
        """The RMSE that straight pieces add to the curves, with as many as are allowed."""
        return float(np.linalg.norm(self._coarseness(self._sizes(heights)))) / _MOST_PIECES**2

    def unit_curves(
        self, heights: Floats, shares: Floats, tolerance: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Unit directions, knots and values, whose sum strays by about the tolerance."""
        sizes = self._sizes(shares * heights)
        needed = np.sqrt(self._coarseness(sizes) * np.sqrt(len(sizes)) / tolerance[0])
        for own, pieces in enumerate(needed.clip(_FEWEST_PIECES, _MOST_PIECES).astype(int)):
            low, high = self.ends[own]
            places, step = np.linspace(low, high, pieces + 1, retstep=True)
            values, bends = _curves(places, self.frequencies[own], sizes[own])
            loadings, length = self.loadings[own], np.linalg.norm(self.loadings[own])
            knots = (np.sinh(places) + loadings @ self.origins[own]) / length
            yield loadings / length, knots, (values - step**2 / 12 * bends)[:, None]

    def _sizes(self, heights: Floats) -> Floats:
        """Each wave's complex amplitude."""
        return heights.reshape(*self.frequencies.shape, 2) @ [1, -1j] * self._amplitudes

    def _coarseness(self, sizes: Floats) -> Floats:
        """Each curve's RMSE in straight pieces, times their number squared."""
        places = np.linspace(self.ends[:, 0], self.ends[:, 1], 24)
        bends = _curves(places, self.frequencies, sizes)[1]
        # The best line over a width h errs by h^2 |g''| / 27 (RMS).
        return np.ptp(self.ends, axis=1) ** 2 * np.sqrt(np.mean(bends**2, axis=0)) / 27


def _curves(places: Floats, frequencies: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Values, and how they bend against the projection, per squared unit of place."""
    waves = np.exp(1j * places[..., None] * frequencies) * sizes
    bending = frequencies**2 + 1j * frequencies * np.tanh(places)[..., None]
    return waves.real.sum(axis=-1), -(waves * bending).real.sum(axis=-1)
