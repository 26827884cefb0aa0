"""What each level of a category with many levels adds to a process's mean: an effect, and curves.

The network reads such a category as one number. So along each direction, the levels' curves lie
end to end in one term, as a group term's do.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.fitting.groups.grouping import SPACING, end_to_end
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.waves import Plan, Waves
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Term

_MOST_VALUES = 400_000
"""In knots times outputs, for all the categories."""
_USUAL_KNOTS = 32
"""Of one level's curve."""
_FEWEST_DIRECTIONS, _DIRECTIONS_PER_INPUT, _MOST_DIRECTIONS = 4, 12, 96
_WAVES = 512
_MARGIN = 0.15
"""Of the rows' range along a direction. The box's corners would cost many more knots."""
_COARSENINGS = 4


@dataclass(frozen=True)
class LevelWaves:
    """One category's share of the covariance, with waves in place of its scale."""

    part: Part
    category: int
    effect_variance: float
    waves: Waves
    left_out: float
    """The scale's variance that the waves lack, which counts as noise."""

    @classmethod
    def draw(
        cls, part: Part, covariance: Covariance, category: int, rng: np.random.Generator
    ) -> "LevelWaves":
        own, inputs = covariance.levels[category], part.rows.inputs
        most = min(_DIRECTIONS_PER_INPUT * inputs.shape[1], _MOST_DIRECTIONS)
        count = int(np.clip(_room(part, category) // _USUAL_KNOTS, _FEWEST_DIRECTIONS, most))
        waves = Waves.draw(own.scale, covariance.noise, Plan(count, _WAVES), inputs, rng)
        return cls(part, category, own.effect, waves, max(own.scale.variance - waves.variance, 0.0))

    def by_level(self) -> Iterator[tuple[int, Ints, Floats]]:
        """Each level's code, its rows among the part's, and their features."""
        block = self.part.rows
        for level in np.unique(codes := block.codes[self.category]).tolist():
            rows = np.flatnonzero(codes == level)
            yield level, rows, self.waves.features(block.inputs[rows])

    def grams(self) -> Iterator[tuple[Ints, Floats]]:
        """Each level's rows, and the covariance between them."""
        for _, rows, features in self.by_level():
            yield rows, features @ features.T + self.effect_variance

    def curves(self, heights: Floats, tolerance: Floats) -> list[tuple[Floats, Floats, Floats]]:
        """As ``Waves.unit_curves``, with levels for outputs, and as finely as there is room for."""
        along = self.part.rows.inputs @ self.waves.directions.T
        margins, room = _MARGIN * np.ptp(along, axis=0), _room(self.part, self.category)
        reaches = np.column_stack([along.min(axis=0) - margins, along.max(axis=0) + margins])
        tolerance, heights = np.tile(tolerance, heights.shape[1]), heights.reshape(len(heights), -1)
        for _ in range(_COARSENINGS):
            curves = list(self.waves.unit_curves(heights, reaches, tolerance))
            if (knots := sum(len(own) for _, own, _ in curves)) <= room:
                break
            tolerance = tolerance * (1.1 * knots / max(room, 1)) ** 2
        return curves


@dataclass(frozen=True)
class LevelMean:
    """Those waves, fitted."""

    levels: LevelWaves
    solved: Floats
    """Shape (the part's rows, its outputs)."""
    noise: float
    """The variance that it was solved with."""

    def strays(self, rows: Chunk, tolerance: Floats) -> Floats:
        """Shape (rows, outputs): what the curves' straight pieces add to the waves there."""
        own, frame, heights = self.levels, self.levels.part.problem.frame, self._coefficients[1]
        inputs, codes = rows.features[: frame.n_mixed].T, frame.codes(rows)[own.category]
        strays = np.zeros((len(rows), heights.shape[2]))
        for level in np.unique(codes):
            strays[codes == level] -= own.waves.features(inputs[codes == level]) @ heights[:, level]
        for loadings, knots, values in own.curves(heights, tolerance):
            curves = values.reshape(len(knots), *heights.shape[1:])
            places = np.interp(inputs @ loadings, knots, np.arange(len(knots)))
            left = np.minimum(places.astype(int), len(knots) - 2)
            shares = (places - left)[:, None]
            strays += (1 - shares) * curves[left, codes] + shares * curves[left + 1, codes]
        return strays

    def terms(self, placed: Floats, tolerance: Floats) -> list[Term]:
        """``placed`` takes the part's outputs to the table's standardised ones."""
        frame = self.levels.part.problem.frame
        column, (effects, heights) = frame.task.codes[self.levels.category], self._coefficients
        starts = SPACING * (np.arange(len(effects)) - frame.box.origin[column])
        terms, to_targets = [], placed * frame.target_scales
        for loadings, knots, values in self.levels.curves(heights, tolerance):
            curves = values.reshape(len(knots), *effects.shape)
            effects = effects + (means := curves.mean(axis=0))
            if (np.abs(curves - means) > tolerance).any():
                direction, offset = frame.direction(loadings / (width := np.ptp(knots)))
                direction[column], curves = SPACING, (curves - means).swapaxes(0, 1) @ to_targets
                along = knots / width + offset
                terms.append(end_to_end(direction, starts, along, curves, "detail"))
        return [frame.level_term(column, np.pad(effects @ to_targets, [(1, 0), (0, 0)])), *terms]

    @cached_property
    def _coefficients(self) -> tuple[Floats, Floats]:
        """Effects of shape (levels, outputs), and heights of shape (features, levels, outputs)."""
        own, solved = self.levels, self.solved
        effects = np.zeros((_level_count(own.part, own.category), solved.shape[1]))
        heights = np.zeros((2 * own.waves.amplitudes.size, *effects.shape))
        for level, rows, features in own.by_level():
            effects[level] = own.effect_variance * solved[rows].sum(axis=0)
            heights[:, level] = features.T @ solved[rows]
        return effects, heights


def add_grams(matrix: Floats, levels: list[LevelWaves]) -> None:
    for own in levels:
        for rows, gram in own.grams():
            matrix[np.ix_(rows, rows)] += gram


def _level_count(part: Part, category: int) -> int:
    return int(part.problem.frame.form.level_counts[category]) - 1


def _room(part: Part, category: int) -> int:
    """The knots that one level may have in all."""
    values = _level_count(part, category) * part.problem.frame.form.outputs
    return int(part.room * _MOST_VALUES / (len(part.rows.codes) * values))
