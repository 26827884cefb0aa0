"""A kernel that is a plane plus waves along many directions, so that its fits are sums of terms."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gvpnet._types import Floats
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.kriging.waves import Waves
from gvpnet.kernels.threads import map_threads, row_chunks

_MOST_EVEN_INPUTS = 40
_PLANE_VARIANCE = 0.1
_SCALING_ROWS = 2500
_STRIP = 128


@dataclass(frozen=True)
class Kernel:
    waves: Waves
    slope_variance: float
    """Of the plane, for each input."""

    @classmethod
    def draw(
        cls, inputs: Floats, count: int, waves_along_each: int, rng: np.random.Generator
    ) -> "Kernel":
        """Its length is about the spread of the rows, which must be centred."""
        directions = _directions(inputs, count, rng)
        shape = len(directions), waves_along_each
        strata = (np.arange(waves_along_each) + rng.random(shape)) / waves_along_each
        amplitudes = np.full(shape, strata.size**-0.5)
        waves = Waves(directions, ndtri(0.5 + strata / 2), amplitudes)
        return cls(waves, _PLANE_VARIANCE / inputs.var(axis=0).sum())

    def quickened(self, factor: float) -> "Kernel":
        """The same kernel with its length divided by ``factor``."""
        waves = replace(self.waves, frequencies=self.waves.frequencies * factor)
        return Kernel(waves, self.slope_variance * factor**2)

    def features(self, inputs: Floats, n_jobs: int | None) -> Floats:
        """Each row's waves, plane and level, in single precision. Their products are the kernel."""
        waves = 2 * self.waves.frequencies.size
        features: Floats = np.ones((len(inputs), waves + inputs.shape[1] + 1), np.float32)
        features[:, waves:-1] = np.sqrt(self.slope_variance) * inputs

        def fill(strip: slice) -> None:
            features[strip, :waves] = self.waves.features(inputs[strip], np.float32)

        map_threads(fill, row_chunks(len(inputs), _STRIP), n_jobs)
        return features

    def split(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """From the features' coefficients: the waves' heights, the slopes and the level."""
        waves = 2 * self.waves.frequencies.size
        slopes = np.sqrt(self.slope_variance) * coefficients[waves:-1]
        return coefficients[:waves], slopes, coefficients[-1]


def _directions(inputs: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Scaled so that the rows' projections have a variance of 1, on average."""
    width = inputs.shape[1]
    if width <= _MOST_EVEN_INPUTS:
        sets = [even_directions(count, width, rng)]
    else:
        # Random directions cover many inputs thinly, so half run from one row to another.
        first, second = rng.integers(len(inputs), size=(2, count // 2))
        steps = inputs[first] - inputs[second]
        sets = [rng.standard_normal((count // 2, width)), steps[steps.any(axis=1)]]
    units = [vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in sets]
    return np.vstack([unit / (inputs[:_SCALING_ROWS] @ unit.T).std() for unit in units])
