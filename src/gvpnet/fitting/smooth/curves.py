"""The solver's model: sine-series curves along directions in standardised features."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.kernels.sines import MARGIN, MAX_MODES, evaluate_curves, fill_modes

_GRID = np.linspace(MARGIN, 1 - MARGIN, 2 * MAX_MODES)


@dataclass(frozen=True)
class Curves:
    """An intercept plus one curve per direction, for each output."""

    directions: Floats
    """Shape (terms, features), scaled so that each projection has about unit variance."""
    free: Bools
    """Shape (terms, features): the loadings that the solver may move."""
    spans: Floats
    """Shape (terms, 2): the projections between which a curve may bend."""
    sizes: Ints
    """Shape (terms,): how many modes each curve uses."""
    heights: Floats
    """Shape (outputs, terms, MAX_MODES): the modes' coefficients, zero past a curve's size."""
    intercept: Floats
    """Shape (outputs,)."""

    @classmethod
    def level(cls, features: int, outputs: int) -> "Curves":
        """No terms at all."""
        return cls(
            np.empty((0, features)),
            np.empty((0, features), dtype=bool),
            np.empty((0, 2)),
            np.empty(0, dtype=np.int64),
            np.empty((outputs, 0, MAX_MODES)),
            np.zeros(outputs),
        )

    def __len__(self) -> int:
        return len(self.directions)

    @cached_property
    def used(self) -> Bools:
        """Shape (terms, MAX_MODES): the modes in use."""
        return np.arange(MAX_MODES) < self.sizes[:, None]

    @cached_property
    def starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def coefficients(self) -> Floats:
        """Shape (outputs, modes in use + 1), with the intercept last."""
        return np.ascontiguousarray(np.column_stack([self.heights[:, self.used], self.intercept]))

    @cached_property
    def stretch(self) -> Floats:
        """Shape (terms, 1): the change in position per unit of projection."""
        return (1 - 2 * MARGIN) / (self.spans[:, 1:] - self.spans[:, :1])

    def positions(self, projections: Floats) -> Floats:
        """Map projections, of shape (terms, rows), to the sines' unit interval."""
        positions = projections * self.stretch
        positions += MARGIN - self.spans[:, :1] * self.stretch
        return positions

    def evaluate(self, positions: Floats) -> tuple[Floats, Floats]:
        """Values, and slopes per unit of position, each of shape (outputs, terms, rows)."""
        values, slopes = np.empty((2, len(self.intercept), *positions.shape))
        for output, coefficients in enumerate(self.coefficients):
            evaluate_curves(positions, self.starts, coefficients, values[output], slopes[output])
        return values, slopes

    def values(self, features: Floats) -> Floats:
        """Shape (outputs, terms, rows)."""
        return self.evaluate(self.positions(self.directions @ features))[0]

    def predict(self, features: Floats) -> Floats:
        """Shape (outputs, rows)."""
        return self.values(features).sum(axis=1) + self.intercept[:, None]

    def moved(self, loadings: Floats | float, coefficients: Floats) -> "Curves":
        """Add a step to the free loadings and to ``coefficients``."""
        directions, heights = self.directions.copy(), self.heights.copy()
        directions[self.free] += loadings
        heights[:, self.used] += coefficients[:, :-1]
        intercept = self.intercept + coefficients[:, -1]
        return replace(self, directions=directions, heights=heights, intercept=intercept)

    def select(self, terms: Ints | Bools) -> "Curves":
        return Curves(
            self.directions[terms],
            self.free[terms],
            self.spans[terms],
            self.sizes[terms],
            self.heights[:, terms],
            self.intercept,
        )

    def extended(self, directions: Floats, free: Bools, size: int, features: Floats) -> "Curves":
        """Add level curves along new directions, placed over ``features``."""
        outputs, count = len(self.intercept), len(directions)
        return Curves(
            np.vstack([self.directions, directions]),
            np.vstack([self.free, free]),
            np.vstack([self.spans, projection_spans(directions @ features)]),
            np.concatenate([self.sizes, np.full(count, size)]),
            np.concatenate([self.heights, np.zeros((outputs, count, MAX_MODES))], axis=1),
            self.intercept,
        )

    def resized(self, sizes: Ints) -> "Curves":
        kept = np.arange(MAX_MODES) < sizes[:, None]
        return replace(self, sizes=sizes, heights=self.heights * kept)

    def placed(self, features: Floats) -> "Curves":
        """Nearly the same function, with unit projections and spans that fit the data again."""
        projections = self.directions @ features
        norms = np.sqrt(np.mean(projections**2, axis=1, keepdims=True))
        norms[norms < 1e-6] = 1.0
        spans = projection_spans(projections)
        drifted = np.abs(self.positions(spans) - _GRID[[0, -1]]).max(axis=1) > 0.04
        heights, intercept = self.heights.copy(), self.intercept.copy()
        if drifted.any():
            grid = np.linspace(spans[:, 0], spans[:, 1], len(_GRID), axis=1)
            values = self.evaluate(self.positions(np.ascontiguousarray(grid)))[0]
            for term in np.flatnonzero(drifted):
                refitted = values[:, term] @ _grid_fitter(int(self.sizes[term]))
                heights[:, term, : self.sizes[term]] = refitted[:, :-1]
                intercept += refitted[:, -1]
        spans = np.where(drifted[:, None], spans, self.spans) / norms
        return Curves(self.directions / norms, self.free, spans, self.sizes, heights, intercept)


def projection_spans(projections: Floats) -> Floats:
    """Each row's range, less a few extremes that would waste the curve's resolution."""
    trim = projections.shape[1] // 700
    ends = [trim, projections.shape[1] - 1 - trim]
    spans = np.sort(projections, axis=1)[:, ends]
    spans[spans[:, 1] - spans[:, 0] < 1e-6] += [-1.0, 1.0]
    return spans


@cache
def _grid_fitter(size: int) -> Floats:
    """The map from a curve's values on the grid to its smoothest heights and its level."""
    modes = np.ones((size + 1, len(_GRID)))
    fill_modes(_GRID[None], np.array([0, size]), np.ones(len(_GRID)), modes)
    roughness = 1e-7 * np.append(1.0 + np.arange(size) ** 4.0, 0.0)
    return np.linalg.solve(modes @ modes.T + np.diag(roughness), modes).T
