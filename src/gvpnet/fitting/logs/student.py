"""Waves in the inverse hyperbolic sines of projections, fitted to a teacher's answers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import ndtri

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import JITTER
from gvpnet.fitting.ridge_tuning import valley_floor
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import map_threads, row_chunks

_WAVES = 2
_BAND = 1.3
_PENALTIES = np.geomspace(1e-10, 1e-3, 6)
"""For each lesson. Under less, heights grow until the curves' straight pieces decide the error."""
_CHECKED_EVERY = 10
_STRIP = 128
_FEWEST_PIECES, _MOST_PIECES = 16, 640


@dataclass(frozen=True)
class Student:
    loadings: Floats
    """Shape (directions, inputs)."""
    offsets: Floats
    frequencies: Floats
    """Shape (directions, waves along each)."""
    ends: Floats
    """Shape (directions, 2): the places beyond which each curve is level."""

    @classmethod
    def along(
        cls, loadings: Floats, offsets: Floats, inputs: Floats, rng: np.random.Generator
    ) -> "Student":
        """With curves that reach over these inputs."""
        strata = (np.arange(_WAVES) + rng.random((len(loadings), _WAVES))) / _WAVES
        projections = inputs @ loadings.T + offsets
        ends = np.arcsinh([projections.min(axis=0), projections.max(axis=0)]).T
        return cls(loadings, offsets, 1.6 * _BAND * ndtri(0.5 + strata / 2), ends)

    @property
    def _amplitudes(self) -> Floats:
        return np.exp(-((self.frequencies / _BAND) ** 2) / 4) / np.sqrt(self.frequencies.size)

    def features(self, inputs: Floats) -> Floats:
        places = np.arcsinh(inputs @ self.loadings.T + self.offsets).clip(*self.ends.T)
        angles = places[:, :, None] * self.frequencies
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=3) * self._amplitudes[..., None]
        return waves.reshape(len(inputs), -1)

    def values(self, inputs: Floats, heights: Floats, n_jobs: int | None) -> Floats:
        strips = row_chunks(len(inputs), _STRIP)
        return np.concatenate(
            map_threads(lambda s: self.features(inputs[s]) @ heights, strips, n_jobs)
        )

    def taught(
        self, inputs: Floats, answers: Floats, weights: Floats, n_jobs: int | None
    ) -> Floats:
        """Heights for each column of answers, under the penalty that suits the first."""
        order = np.argsort(np.arange(len(inputs)) % _CHECKED_EVERY == 0, kind="stable")
        roots = np.sqrt(weights[order, None])
        features = np.empty((len(inputs), 2 * self.frequencies.size))

        def fill(strip: slice) -> None:
            features[strip] = self.features(inputs[order[strip]]) * roots[strip]

        map_threads(fill, row_chunks(len(inputs), _STRIP), n_jobs)
        count = len(inputs) - len(inputs) // _CHECKED_EVERY
        (seen, checks), (known, asked) = (
            np.split(a, [count]) for a in (features, answers[order] * roots)
        )
        gram, moments = seen.T @ seen, seen.T @ known

        def trial(rung: int) -> tuple[float, Floats]:
            lower = lapack.factor(gram, np.full(len(gram), count * _PENALTIES[rung]), JITTER)
            heights = cho_solve((lower, True), moments, check_finite=False)
            return float(np.sum((checks @ heights[:, 0] - asked[:, 0]) ** 2)), heights

        return valley_floor(trial, len(_PENALTIES), 0 if len(gram) > 1500 else 2)[1]

    def unit_curves(
        self, heights: Floats, shares: Floats, tolerance: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Unit directions, knots and values, whose sum strays by about the tolerance."""
        cosines, sines = np.moveaxis(shares * heights.reshape(*self.frequencies.shape, 2), 2, 0)
        sizes, each = (
            (cosines - 1j * sines) * self._amplitudes,
            tolerance[0] / np.sqrt(len(cosines)),
        )
        for loadings, offset, frequencies, size, ends in zip(
            self.loadings, self.offsets, self.frequencies, sizes, self.ends, strict=True
        ):
            bends = _curve(np.linspace(*ends, 24), frequencies, size)[1]
            # The best line over a width h errs by h^2 |g''| / 27 (RMS).
            needed = np.ptp(ends) * np.sqrt(np.sqrt(np.mean(bends**2)) / (27 * each))
            pieces = int(np.clip(needed, _FEWEST_PIECES, _MOST_PIECES))
            places, step = np.linspace(*ends, pieces + 1, retstep=True)
            values, bends = _curve(places, frequencies, size)
            length = np.linalg.norm(loadings)
            knots = (np.sinh(places) - offset) / length
            yield loadings / length, knots, (values - step**2 / 12 * bends)[:, None]


def _curve(places: Floats, frequencies: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Values, and how they bend against the projection, per squared unit of place."""
    waves = np.exp(1j * np.outer(places, frequencies))
    slopes = waves @ (1j * frequencies * sizes)
    return (waves @ sizes).real, -(waves @ (frequencies**2 * sizes) + np.tanh(places) * slopes).real
