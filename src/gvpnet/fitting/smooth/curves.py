"""The solver's model: sine-series curves along directions in standardised features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.form import Form
from gvpnet.kernels.cubics import (
    Tabulated,
    add_curves,
    forward,
    to_places,
    trimmed_ends,
)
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
    effects: Floats
    """Shape (outputs, levels): what each level of the level features adds."""
    form: Form

    @classmethod
    def level(cls, form: Form) -> "Curves":
        """No terms at all."""
        features, outputs = len(form.signs), form.outputs
        return cls(
            np.empty((0, features)),
            np.empty((0, features), dtype=bool),
            np.empty((0, 2)),
            np.empty(0, dtype=np.int64),
            np.empty((outputs, 0, MAX_MODES)),
            np.zeros(outputs),
            np.zeros((outputs, form.level_counts.sum())),
            form,
        )

    def __len__(self) -> int:
        return len(self.directions)

    @cached_property
    def used(self) -> Bools:
        """Shape (terms, MAX_MODES): the modes in use."""
        return np.arange(MAX_MODES) < self.sizes[:, None]

    @cached_property
    def reached(self) -> Bools:
        """The same, as far as the largest curve goes."""
        return self.used[:, : self.sizes.max(initial=1)].copy()

    @property
    def rising(self) -> Bools:
        """Shape (terms,): the terms that read a constrained feature, and so must never fall."""
        return (self.free | (self.directions != 0)) @ (self.form.signs != 0)

    @property
    def starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def n_coefficients(self) -> int:
        """For each output: the modes in use, and the intercept."""
        return int(self.sizes.sum()) + 1

    @property
    def n_parameters(self) -> int:
        """One output's coefficients, and the free loadings."""
        return self.n_coefficients + int(np.count_nonzero(self.free))

    @cached_property
    def parameters(self) -> Floats:
        """Each output's heights and intercept in turn, and then the free loadings."""
        return self.flattened(self.heights, self.intercept, self.directions)

    def flattened(self, heights: Floats, intercept: Floats, loadings: Floats) -> Floats:
        """Lay out arrays of these fields' shapes in the order of ``parameters``."""
        coefficients = np.concatenate([heights[:, self.used], intercept[:, None]], axis=1)
        return np.concatenate([coefficients.ravel(), loadings[self.free]])

    def with_parameters(self, parameters: Floats) -> "Curves":
        coefficients, directions = self._unflattened(parameters)
        heights = np.zeros(self.heights.shape)
        heights[:, self.used] = coefficients[:, :-1]
        return replace(self, directions=directions, heights=heights, intercept=coefficients[:, -1])

    def _unflattened(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Coefficients of shape (outputs, n_coefficients), and directions."""
        count = len(self.intercept) * self.n_coefficients
        directions = self.directions.copy()
        directions[self.free] = parameters[count:]
        return parameters[:count].reshape(len(self.intercept), -1), directions

    @cached_property
    def stretch(self) -> Floats:
        """Shape (terms,): the change in place per unit of projection."""
        return basis.INNER_CELLS / (self.spans[:, 1] - self.spans[:, 0])

    @cached_property
    def _shifts(self) -> Floats:
        return basis.FIRST - self.spans[:, 0] * self.stretch

    @cached_property
    def tabulated(self) -> Tabulated:
        return self.tabulated_with(self.parameters)

    def tabulated_with(self, parameters: Floats) -> Tabulated:
        coefficients, directions = self._unflattened(parameters)
        heights = np.zeros((len(coefficients), *self.reached.shape))
        heights[:, self.reached] = coefficients[:, :-1]
        cubics = basis.cubics(heights)
        intercept, form = coefficients[:, -1].copy(), self.form
        arrays = directions, self.stretch, self._shifts, cubics, intercept, self.effects
        return Tabulated(*arrays, form.first_code, form.logistic)

    def places(self, projections: Floats) -> Floats:
        """Overwrite projections, of shape (terms, rows), with their places among the cells."""
        to_places(projections, self.stretch, self._shifts)
        return projections

    def evaluate(self, places: Floats) -> tuple[Floats, Floats]:
        """Values, and slopes per cell, each of shape (outputs, terms, rows)."""
        values, slopes = np.zeros((2, len(self.intercept), *places.shape))
        add_curves(places, self.tabulated.cubics, values, slopes)
        return values, slopes

    def values(self, features: Floats) -> Floats:
        """Shape (outputs, terms, rows)."""
        return self.evaluate(self.places(self.directions @ features))[0]

    def variances(self, features: Floats) -> Floats:
        """Shape (terms,): how much each curve varies over these rows, summed over outputs."""
        return self.values(features).var(axis=2).sum(axis=0)

    def predict(self, features: Floats) -> Floats:
        """Shape (outputs, rows)."""
        return forward(self.tabulated, np.ascontiguousarray(features))[1]

    def select(self, terms: Ints | Bools) -> "Curves":
        return replace(
            self,
            directions=self.directions[terms],
            free=self.free[terms],
            spans=self.spans[terms],
            sizes=self.sizes[terms],
            heights=self.heights[:, terms],
        )

    def extended(self, directions: Floats, free: Bools, size: int, features: Floats) -> "Curves":
        """Add level curves along new directions, placed over ``features``."""
        level = np.zeros((len(self.intercept), len(directions), MAX_MODES))
        return replace(
            self,
            directions=np.vstack([self.directions, directions]),
            free=np.vstack([self.free, free]),
            spans=np.vstack([self.spans, projection_spans(directions @ features)]),
            sizes=np.concatenate([self.sizes, np.full(len(directions), size)]),
            heights=np.concatenate([self.heights, level], axis=1),
        )

    def scaled(self, scales: Floats) -> "Curves":
        """Multiply each output."""
        return replace(
            self,
            heights=self.heights * scales[:, None, None],
            intercept=self.intercept * scales,
            effects=self.effects * scales[:, None],
        )

    def resized(self, sizes: Ints) -> "Curves":
        kept = np.arange(MAX_MODES) < sizes[:, None]
        return replace(self, sizes=sizes, heights=self.heights * kept)

    def placed(self, features: Floats, penalties: Floats) -> "Curves":
        """Nearly the same function, with unit projections and spans that fit the data again.

        ``penalties`` (terms, MAX_MODES) keep a moved curve out of modes that its prior forbids.
        """
        projections = self.directions @ features
        norms = np.sqrt(np.vecdot(projections, projections) / projections.shape[1])[:, None]
        norms[norms < 1e-6] = 1.0
        spans = projection_spans(projections)
        drifted = np.abs(spans - self.spans).max(axis=1) * self.stretch > _DRIFT_CELLS
        heights, intercept = self.heights.copy(), self.intercept.copy()
        if drifted.any():
            grid = np.linspace(spans[:, 0], spans[:, 1], len(basis.GRID), axis=1)
            values = self.evaluate(self.places(np.ascontiguousarray(grid)))[0]
            for term in np.flatnonzero(drifted):
                refitted = basis.refitted(values[:, term], penalties[term, : self.sizes[term]])
                heights[:, term, : self.sizes[term]] = refitted[:, :-1]
                intercept += refitted[:, -1]
        spans = np.where(drifted[:, None], spans, self.spans) / norms
        directions = self.directions / norms
        return replace(
            self, directions=directions, spans=spans, heights=heights, intercept=intercept
        )


def projection_spans(projections: Floats) -> Floats:
    """Each row's range, less a few extremes that would waste the curve's resolution."""
    spans = np.empty((len(projections), 2))
    trimmed_ends(projections, min(projections.shape[1] // 700, 3), spans)
    # Were those extremes all that varied, they would lie countless spans away.
    least = np.sqrt(np.vecdot(projections, projections) / projections.shape[1])
    least[least < 1e-6] = 2.0
    return spans + np.outer(np.maximum(least - (spans[:, 1] - spans[:, 0]), 0.0), [-0.5, 0.5])
