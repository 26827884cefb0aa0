"""The solver's model: sine-series curves along directions in standardised features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gvpnet._lazy import cached_property
from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.form import Form
from gvpnet.fitting.smooth.squeezes import are_plain, best_squeezes, released, squeezed
from gvpnet.kernels.cubics import Tabulated, add_curves, fill_outlines, forward, to_places
from gvpnet.kernels.sines import MAX_MODES

_DRIFT_CELLS = 7
_VANISHED = 1e-5
"""A direction with no larger loading than this gives every row the same place on its curve."""


@dataclass(frozen=True)
class Curves:
    """An intercept plus one curve per direction, for each output."""

    directions: Floats
    """Shape (terms, features), scaled so that each projection has about unit variance."""
    free: Bools
    """Shape (terms, features): the loadings that the solver may move."""
    squeezes: Floats
    """Shape (terms, 2): how each projection's tails are drawn in."""
    spans: Floats
    """Shape (terms, 2): the squeezed projections between which a curve may bend."""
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
    def reach(self) -> int:
        """The size of the largest curve."""
        return max(self.sizes.tolist(), default=1)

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
        return sum(self.sizes.tolist()) + 1

    @cached_property
    def n_parameters(self) -> int:
        """One output's coefficients, and the free loadings."""
        return self.n_coefficients + int(np.count_nonzero(self.free))

    @cached_property
    def parameters(self) -> Floats:
        """Each output's heights and intercept in turn, and then the free loadings."""
        return self._fields.take(self.slots)

    @cached_property
    def slots(self) -> Ints:
        """Where each parameter lies when the heights, intercept and directions are end to end."""
        outputs, first = len(self.intercept), self.heights.size
        coefficients = np.empty((outputs, self.n_coefficients), np.int64)
        starts = self.used.size * np.arange(outputs)[:, None]
        coefficients[:, :-1] = starts + self.used.ravel().nonzero()[0]
        coefficients[:, -1] = range(first, first + outputs)
        loadings = first + outputs + self.free.ravel().nonzero()[0]
        return np.concatenate([coefficients, loadings], axis=None)

    @cached_property
    def _fields(self) -> Floats:
        return np.concatenate([self.heights, self.intercept, self.directions], axis=None)

    def with_parameters(self, parameters: Floats) -> "Curves":
        heights, intercept, directions = self._unflattened(parameters)
        return replace(self, directions=directions, heights=heights, intercept=intercept)

    def laid_out(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """A value for each parameter, shaped as the heights, the intercept and the directions."""
        fields = np.zeros(len(self._fields))
        fields[self.slots] = values
        return split_fields(fields, len(self.intercept), self.directions.shape)

    def _unflattened(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        fields = self._fields.copy()
        fields[self.slots] = parameters
        return split_fields(fields, len(self.intercept), self.directions.shape)

    @cached_property
    def stretch(self) -> Floats:
        """Shape (terms,): the change in place per unit of projection."""
        return basis.INNER_CELLS / (self.spans[:, 1] - self.spans[:, 0])

    @cached_property
    def _shifts(self) -> Floats:
        return basis.FIRST - self.spans[:, 0] * self.stretch

    @cached_property
    def tabulated(self) -> Tabulated:
        return self._tabulated(self.heights, self.intercept, self.directions.copy())

    def tabulated_with(self, parameters: Floats) -> Tabulated:
        return self._tabulated(*self._unflattened(parameters))

    def _tabulated(self, heights: Floats, intercept: Floats, directions: Floats) -> Tabulated:
        cubics, form = basis.cubics(heights, self.reach), self.form
        placing = directions, self.squeezes, self.stretch, self._shifts
        return Tabulated(*placing, cubics, intercept, self.effects, form.first_code, form.logistic)

    def places(self, projections: Floats) -> Floats:
        """Overwrite projections, of shape (terms, rows), with their places among the cells."""
        to_places(projections, self.squeezes, self.stretch, self._shifts)
        return projections

    def evaluate(self, places: Floats) -> tuple[Floats, Floats]:
        """Values, and slopes per cell, each of shape (outputs, terms, rows)."""
        values, slopes = np.zeros((2, len(self.intercept), *places.shape))
        add_curves(places, self.tabulated.cubics, values, slopes)
        return values, slopes

    def at(self, projections: Floats) -> Floats:
        """Each curve's values at its own projections: shape (outputs, terms, points)."""
        return self.evaluate(self.places(projections.copy()))[0]

    def values(self, features: Floats) -> Floats:
        """Shape (outputs, terms, rows)."""
        return self.at(self.directions @ features)

    def variances(self, features: Floats) -> Floats:
        """Shape (terms,): how much each curve varies over these rows, summed over outputs."""
        return self.values(features).var(axis=2).sum(axis=0)

    def predict(self, features: Floats) -> Floats:
        """Shape (outputs, rows)."""
        return forward(self.tabulated, np.ascontiguousarray(features))[1]

    def select(self, terms: Ints | Bools) -> Self:
        return replace(
            self,
            directions=self.directions[terms],
            free=self.free[terms],
            squeezes=self.squeezes[terms],
            spans=self.spans[terms],
            sizes=self.sizes[terms],
            heights=self.heights[:, terms],
        )

    def extended(self, directions: Floats, free: Bools, size: int, features: Floats) -> "Curves":
        """Add level curves along new directions, placed over ``features``."""
        level = np.zeros((len(self.intercept), len(directions), MAX_MODES))
        spans = _outlines(projections := directions @ features)[1]
        squeezes = best_squeezes(projections, spans)
        return replace(
            self,
            directions=np.vstack([self.directions, directions]),
            free=np.vstack([self.free, free]),
            squeezes=np.vstack([self.squeezes, squeezes]),
            spans=np.vstack([self.spans, squeezed(spans, squeezes)]),
            sizes=np.concatenate([self.sizes, np.full(len(directions), size)]),
            heights=np.concatenate([self.heights, level], axis=1),
        )

    def scaled(self, scales: Floats) -> Self:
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

    def revived(self) -> "Curves":
        """The same function, with each vanished direction replaced by a level curve on an axis.

        Once a curve is level, nothing opposes the prior that draws its loadings to zero.
        """
        sizes = np.abs(self.directions)
        if not (gone := sizes.max(axis=1) < _VANISHED).any():
            return self
        axes, column = self.form.along(np.argmax(sizes + self.free, axis=1)), gone[:, None]
        levels = self.at(np.zeros((len(self), 1)))[:, gone].sum(axis=(1, 2))
        return replace(
            self,
            directions=np.where(column, axes, self.directions),
            squeezes=np.where(column, 0.0, self.squeezes),
            spans=np.where(column, [-2.0, 2.0], self.spans),
            heights=np.where(column, 0.0, self.heights),
            intercept=self.intercept + levels,
        )

    def placed(self, features: Floats, penalties: Floats) -> "Curves":
        """Nearly the same function, with unit projections and spans that fit the data again.

        ``penalties`` (terms, MAX_MODES) keep a moved curve out of modes that its prior forbids.
        """
        norms, ranges = _outlines(projections := self.directions @ features)
        shifts = np.abs(squeezed(ranges, self.squeezes) - self.spans) * self.stretch[:, None]
        moved, squeezes = (shifts > _DRIFT_CELLS).any(axis=1), self.squeezes.copy()
        if moved.any():
            squeezes[moved] = best_squeezes(projections[moved], ranges[moved])
        if len(terms := squeezes[:, 1].nonzero()[0]):
            plain = terms[self.select(terms)._are_plain(ranges[terms], squeezes[terms])]
            squeezes[plain], moved[plain] = 0.0, True
        heights, intercept = self.heights, self.intercept
        spans = np.where(moved[:, None], squeezed(ranges, squeezes), self.spans)
        if len(terms := moved.nonzero()[0]):
            places = self._places_over(terms, spans[terms], squeezes[terms])
            heights = heights.copy()
            heights[:, terms], levels = basis.refitted(
                heights[:, terms], self.sizes[terms], places, penalties[terms]
            )
            intercept = intercept + levels.sum(axis=1)
        return replace(
            self,
            directions=self.directions / norms,
            squeezes=squeezes * norms ** [-1, 1],
            spans=spans / norms,
            heights=heights,
            intercept=intercept,
        )

    def _places_over(self, terms: Ints, spans: Floats, squeezes: Floats) -> Floats:
        """Where even points of these terms' new spans fall on their present curves."""
        if squeezes.any() or self.squeezes[terms].any():
            return self.select(terms).places(released(basis.between(spans), squeezes))
        return basis.between(spans * self.stretch[terms, None] + self._shifts[terms, None])

    def _are_plain(self, ranges: Floats, squeezes: Floats) -> Bools:
        even = basis.between(squeezed(ranges, squeezes))
        projections = released(even, squeezes)
        return are_plain(self.at(projections), projections, even)


def split_fields(
    fields: Floats, outputs: int, shape: tuple[int, ...]
) -> tuple[Floats, Floats, Floats]:
    """Views of heights, an intercept, and directions of this shape, which lie end to end."""
    first = outputs * shape[0] * MAX_MODES
    heights = fields[:first].reshape(outputs, shape[0], MAX_MODES)
    return heights, fields[first : first + outputs], fields[first + outputs :].reshape(shape)


def _outlines(projections: Floats) -> tuple[Floats, Floats]:
    """Each row's root mean square, and its span, less a few far values that waste resolution."""
    norms, spans = np.empty((len(projections), 1)), np.empty((len(projections), 2))
    fill_outlines(projections, min(projections.shape[1] // 700, 3), norms, spans)
    return norms, spans
