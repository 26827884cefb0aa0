"""A kernel that is a plane plus waves along many directions, so that its fits are sums of terms."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gvpnet._types import Floats
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.kriging.waves import Waves

_FEWEST_DIRECTIONS, _MOST_DIRECTIONS = 256, 512
_ROWS_PER_DIRECTION = 4
_WAVES_ALONG_EACH = 4
_MOST_EVEN_INPUTS = 40
_PLANE_VARIANCE = 0.1


@dataclass(frozen=True)
class Kernel:
    waves: Waves
    slope_variance: float
    """Of the plane, for each input."""

    @classmethod
    def draw(cls, inputs: Floats, rng: np.random.Generator) -> "Kernel":
        """Its length is about the spread of the rows, which must be centred."""
        directions = _directions(inputs, rng)
        shape = len(directions), _WAVES_ALONG_EACH
        strata = (np.arange(_WAVES_ALONG_EACH) + rng.random(shape)) / _WAVES_ALONG_EACH
        amplitudes = np.full(shape, strata.size**-0.5)
        waves = Waves(directions, ndtri(0.5 + strata / 2), amplitudes)
        return cls(waves, _PLANE_VARIANCE / inputs.var(axis=0).sum())

    def quickened(self, factor: float) -> "Kernel":
        """The same kernel with its length divided by ``factor``."""
        waves = replace(self.waves, frequencies=self.waves.frequencies * factor)
        return Kernel(waves, self.slope_variance * factor**2)

    def among(self, inputs: Floats, n_jobs: int | None) -> Floats:
        features = self.waves.features(inputs, np.float32, n_jobs)
        return features @ features.T + self.slope_variance * (inputs @ inputs.T)


def _directions(inputs: Floats, rng: np.random.Generator) -> Floats:
    """Scaled so that the rows' projections have a variance of 1, on average."""
    count = int(np.clip(len(inputs) // _ROWS_PER_DIRECTION, _FEWEST_DIRECTIONS, _MOST_DIRECTIONS))
    width = inputs.shape[1]
    if width <= _MOST_EVEN_INPUTS:
        sets = [even_directions(count, width, rng)]
    else:
        # Random directions cover many inputs thinly, so half run from one row to another.
        first, second = rng.integers(len(inputs), size=(2, count // 2))
        steps = inputs[first] - inputs[second]
        sets = [rng.standard_normal((count // 2, width)), steps[steps.any(axis=1)]]
    units = [vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in sets]
    return np.vstack([unit / (inputs @ unit.T).std() for unit in units])
