"""The solver's model: sine-series curves along directions in standardised features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.kernels.cubics import add_curves, to_places
from gvpnet.kernels.sines import MAX_MODES

_DRIFT_CELLS = 7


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

    @property
    def starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @property
    def n_coefficients(self) -> int:
        """For each output: the modes in use, and the intercept."""
        return int(self.sizes.sum()) + 1

    @property
    def parameters(self) -> Floats:
        """Each output's heights and intercept in turn, and then the free loadings."""
        return self.flattened(self.heights, self.intercept, self.directions)

    def flattened(self, heights: Floats, intercept: Floats, loadings: Floats) -> Floats:
        """Lay out arrays of these fields' shapes in the order of ``parameters``."""
        used = self.used[:, : heights.shape[2]]
        coefficients = np.concatenate([heights[:, used], intercept[:, None]], axis=1)
        return np.concatenate([coefficients.ravel(), loadings[self.free]])

    def with_parameters(self, parameters: Floats) -> "Curves":
        count = len(self.intercept) * self.n_coefficients
        coefficients = parameters[:count].reshape(len(self.intercept), -1)
        directions, heights = self.directions.copy(), np.zeros(self.heights.shape)
        directions[self.free] = parameters[count:]
        heights[:, self.used] = coefficients[:, :-1]
        return replace(self, directions=directions, heights=heights, intercept=coefficients[:, -1])

    @cached_property
    def stretch(self) -> Floats:
        """Shape (terms,): the change in place per unit of projection."""
        return basis.INNER_CELLS / (self.spans[:, 1] - self.spans[:, 0])

    @cached_property
    def _cubics(self) -> Floats:
        return basis.to_cubics(self.heights[:, :, : self.sizes.max(initial=1)])

    def places(self, projections: Floats) -> Floats:
        """Overwrite projections, of shape (terms, rows), with their places among the cells."""
        to_places(projections, self.stretch, 1 - self.spans[:, 0] * self.stretch)
        return projections

    def evaluate(self, places: Floats, *, summed: bool = False) -> tuple[Floats, Floats]:
        """Values, and slopes per cell, each of shape (outputs, terms, rows).

        With ``summed``, the values are the predictions, of shape (outputs, rows).
        """
        slopes = np.empty((len(self.intercept), *places.shape))
        values = np.zeros((len(slopes), 1, places.shape[1]) if summed else slopes.shape)
        add_curves(places, self._cubics, values, slopes)
        return (values[:, 0] + self.intercept[:, None] if summed else values), slopes

    def values(self, features: Floats) -> Floats:
        """Shape (outputs, terms, rows)."""
        return self.evaluate(self.places(self.directions @ features))[0]

    def predict(self, features: Floats) -> Floats:
        """Shape (outputs, rows)."""
        return self.evaluate(self.places(self.directions @ features), summed=True)[0]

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
        drifted = np.abs(spans - self.spans).max(axis=1) * self.stretch > _DRIFT_CELLS
        heights, intercept = self.heights.copy(), self.intercept.copy()
        if drifted.any():
            grid = np.linspace(spans[:, 0], spans[:, 1], len(basis.GRID), axis=1)
            values = self.evaluate(self.places(np.ascontiguousarray(grid)))[0]
            for term in np.flatnonzero(drifted):
                refitted = values[:, term] @ basis.grid_fitter(int(self.sizes[term]))
                heights[:, term, : self.sizes[term]] = refitted[:, :-1]
                intercept += refitted[:, -1]
        spans = np.where(drifted[:, None], spans, self.spans) / norms
        return Curves(self.directions / norms, self.free, spans, self.sizes, heights, intercept)


def projection_spans(projections: Floats) -> Floats:
    """Each row's range, less a few extremes that would waste the curve's resolution."""
    trim = projections.shape[1] // 700
    if trim:
        spans = np.sort(projections, axis=1)[:, [trim, -1 - trim]]
    else:
        spans = np.column_stack([projections.min(axis=1), projections.max(axis=1)])
    spans[spans[:, 1] - spans[:, 0] < 1e-6] += [-1.0, 1.0]
    return spans
