"""What each level of a category with many levels adds to a process's mean: an effect, and curves.

The network reads such a category as one number. So along each direction, the levels' curves lie
end to end in one term, as a group term's do.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.groups.grouping import SPACING, end_to_end
from gvpnet.fitting.kriging.covariance import Covariance, OfLevels
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.waves import Plan, Waves
from gvpnet.network import Term

_MOST_VALUES = 400_000
"""In knots times outputs, for all the categories."""
_USUAL_KNOTS = 32
_FEWEST_DIRECTIONS, _DIRECTIONS_PER_INPUT, _MOST_DIRECTIONS = 4, 12, 96
_WAVES = 512
_LOOSENINGS = 4


@dataclass(frozen=True)
class LevelWaves:
    """One category's share of the covariance, with waves in place of its scale."""

    part: Part
    category: int
    effect_variance: float
    waves: Waves
    left_out: float
    """The scale's variance that the waves lack."""

    @classmethod
    def draw(
        cls, part: Part, category: int, own: OfLevels, noise: float, rng: np.random.Generator
    ) -> "LevelWaves":
        inputs = part.rows.inputs
        most = min(_DIRECTIONS_PER_INPUT * inputs.shape[1], _MOST_DIRECTIONS)
        count = np.clip(_room(part, category) // _USUAL_KNOTS, _FEWEST_DIRECTIONS, most)
        waves = Waves.draw(own.scale, noise, Plan(int(count), _WAVES), inputs, rng)
        return cls(part, category, own.effect, waves, max(own.scale.variance - waves.variance, 0.0))

    def add_gram(self, matrix: Floats) -> None:
        """Add the covariance between the part's rows."""
        for _, rows, features in self._by_level():
            matrix[np.ix_(rows, rows)] += features @ features.T + self.effect_variance

    def terms(self, solved: Floats, placed: Floats, tolerance: Floats) -> list[Term]:
        """``placed`` takes the part's outputs to the table's standardised ones."""
        frame = self.part.problem.frame
        column, count = frame.task.codes[self.category], _level_count(self.part, self.category)
        effects = np.zeros((count, solved.shape[1]))
        heights = np.zeros((2 * self.waves.amplitudes.size, *effects.shape))
        for level, rows, features in self._by_level():
            effects[level] = self.effect_variance * solved[rows].sum(axis=0)
            heights[:, level] = features.T @ solved[rows]
        starts = SPACING * (np.arange(count) - frame.box.origin[column])
        terms = []
        for loadings, knots, values in self._curves(heights, tolerance):
            values = values.reshape(len(knots), count, -1)
            effects += (means := values.mean(axis=0))
            if np.abs(values - means).max() > tolerance.min():
                direction, offset = frame.direction(loadings / (width := np.ptp(knots)))
                direction[column] = SPACING
                curves = (values - means).swapaxes(0, 1) @ placed * frame.target_scales
                terms.append(end_to_end(direction, starts, knots / width + offset, curves, "detail"))
        with_unseen = np.pad(effects @ placed * frame.target_scales, [(1, 0), (0, 0)])
        return [frame.level_term(column, with_unseen), *terms]

    def _by_level(self) -> Iterator[tuple[int, Ints, Floats]]:
        """Each level's code, rows and features."""
        block = self.part.rows
        for level in np.unique(codes := block.codes[self.category]).tolist():
            rows = np.flatnonzero(codes == level)
            yield level, rows, self.waves.features(block.inputs[rows])

    def _curves(self, heights: Floats, tolerance: Floats) -> list[tuple[Floats, Floats, Floats]]:
        """With every level as outputs of their own, and as finely as there is room for."""
        reaches, room = self.part.reach(self.waves.directions), _room(self.part, self.category)
        tolerance, heights = np.tile(tolerance, heights.shape[1]), heights.reshape(len(heights), -1)
        for _ in range(_LOOSENINGS):
            curves = list(self.waves.unit_curves(heights, reaches, tolerance))
            if (knots := sum(len(own) for _, own, _ in curves)) <= room:
                break
            tolerance = tolerance * (1.1 * knots / room) ** 2
        return curves


def draw_levels(part: Part, covariance: Covariance, rng: np.random.Generator) -> list[LevelWaves]:
    numbered = enumerate(covariance.levels)
    return [LevelWaves.draw(part, number, own, covariance.noise, rng) for number, own in numbered]


def add_levels(matrix: Floats, levels: list[LevelWaves]) -> float:
    """Add their covariance between the rows, and return the variance that they leave to noise."""
    for own in levels:
        own.add_gram(matrix)
    return sum(own.left_out for own in levels)


def _level_count(part: Part, category: int) -> int:
    return int(part.problem.frame.form.level_counts[category]) - 1


def _room(part: Part, category: int) -> int:
    """The knots that one level may have in all."""
    values = _level_count(part, category) * part.problem.frame.form.outputs
    return int(part.room * _MOST_VALUES / (len(part.rows.codes) * values))
