"""A kernel that is a plane, waves along many directions and ReLU units, so its fits are terms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from gvpnet._types import Floats
from gvpnet.fitting.directions import even_directions, reaches
from gvpnet.fitting.kernel_ridge.units import Units
from gvpnet.fitting.kriging.waves import Waves
from gvpnet.kernels.threads import map_threads, row_chunks

_MOST_EVEN_INPUTS = 40
_WAVES_ALONG_EACH = 4
_PLANE_VARIANCE = 0.1
_STRIP = 128
_TRACING_ERROR = 0.01
"""In logits."""
_MARGIN = 0.5
"""How far a curve reaches beyond the rows at each end, as a share of their range."""


@dataclass(frozen=True)
class Kernel:
    waves: Waves
    units: Units
    slope_variance: float
    """Of the plane, for each input."""

    @classmethod
    def draw(cls, inputs: Floats, count: int, rng: np.random.Generator) -> "Kernel":
        """With no units. Its length is about the spread of the rows, which must be centred."""
        directions = _directions(inputs, count, rng)
        shape = len(directions), _WAVES_ALONG_EACH
        strata = (np.arange(_WAVES_ALONG_EACH) + rng.random(shape)) / _WAVES_ALONG_EACH
        amplitudes = np.full(shape, strata.size**-0.5)
        waves = Waves(directions, ndtri(0.5 + strata / 2), amplitudes)
        return cls(waves, Units.none(inputs.shape[1]), _PLANE_VARIANCE / inputs.var(axis=0).sum())

    def quickened(self, factor: float) -> "Kernel":
        """The same kernel with its length divided by ``factor``."""
        waves = replace(self.waves, frequencies=self.waves.frequencies * factor)
        return Kernel(waves, self.units, self.slope_variance * factor**2)

    def features(self, inputs: Floats, n_jobs: int | None) -> Floats:
        """Each row's waves, units, plane and level, whose products are the kernel."""
        features: Floats = np.ones((len(inputs), self._ends[-1] + 1), np.float32)

        def fill(strip: slice) -> None:
            rows, (waves, units, plane, _) = inputs[strip], np.split(features[strip], self._ends, 1)
            waves[:], units[:] = self.waves.features(rows, np.float32), self.units.features(rows)
            plane[:] = np.sqrt(self.slope_variance) * rows

        map_threads(fill, row_chunks(len(inputs), _STRIP), n_jobs)
        return features

    def plane(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """From the features' coefficients: slopes of shape (outputs, inputs), and the level."""
        *_, slopes, (level,) = np.split(coefficients, self._ends)
        return np.sqrt(self.slope_variance) * slopes.T, level

    def unit_curves(
        self, coefficients: Floats, inputs: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The rest of their sum, around these rows: unit directions, knots and values."""
        heights, of_units, *_ = np.split(coefficients, self._ends)
        tolerance = np.full(coefficients.shape[1], _TRACING_ERROR)
        reach = partial(reaches, inputs=inputs, margin=_MARGIN)
        yield from self.waves.unit_curves(heights, reach(self.waves.directions), tolerance)
        yield from self.units.unit_curves(of_units, reach(self.units.directions)[:, 1])

    @property
    def _ends(self) -> list[int]:
        """Where the waves', the units' and the plane's features end."""
        units, width = self.units.directions.shape
        return np.cumsum([2 * self.waves.frequencies.size, units, width]).tolist()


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
    return np.vstack([unit / (inputs @ unit.T).std() for unit in units])
