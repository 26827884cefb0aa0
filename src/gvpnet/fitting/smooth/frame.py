"""The map from a table's own units to the features and targets that the solver sees.

The features are the standardised inputs, which directions may mix, and then a warped copy of each
skewed input. Only that input's axis curve reads the copy, which gives the curve its resolution
where the rows are: a curve of one warped input is still a curve of that input. Level numbers come
last.
"""

from dataclasses import dataclass, replace

import numpy as np

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.fitting.result import Sample, Task
from gvpnet.fitting.smooth.form import Form
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels.compiler import frozen
from gvpnet.kernels.gathering import fill_standardised
from gvpnet.network import Term
from gvpnet.network.box import Box

_MOST_WARPED_INPUTS = 100
_WARP_ROWS = 2000
_LEAST_WEIGHT = 1e-15
"""Of the mean. Less would vanish in single precision, and leave a fold with no curvature."""
_FEWEST_EXCEPTIONS = 5
"""An input that leaves its usual value in fewer of many rows would only fit those rows."""
_NARROWEST = 1e-307
"""A narrower range is left by underflow, and a loading over it would be infinite."""


class RangeOverflowError(InputError):
    """An input's range is too wide for a float. The arguments are its number and its ends."""


@dataclass(frozen=True)
class Warp:
    """The standardised ``asinh((z - centre) / width)`` of one standardised input z."""

    feature: int
    centre: float
    width: float
    mean: float = 0.0
    scale: float = 1.0

    def __call__(self, values: Floats) -> Floats:
        return (np.arcsinh((values - self.centre) / self.width) - self.mean) / self.scale

    def invert(self, warped: Floats) -> Floats:
        return self.centre + self.width * np.sinh(warped * self.scale + self.mean)


@dataclass(frozen=True)
class Frame:
    box: Box
    columns: Ints
    """The inputs that vary, which become the first features."""
    means: Floats
    scales: Floats
    """Both of shape (varying inputs,)."""
    warps: tuple[Warp, ...]
    target_means: Floats
    target_scales: Floats
    """Shape (outputs,); zero for a constant output."""
    task: Task

    @classmethod
    def fit(cls, whole: Sample, some: Sample, task: Task, *, warp: bool, box: Box) -> "Frame":
        """Take ranges from the whole table, and moments from some of its rows."""
        with np.errstate(over="ignore"):
            widths = box.upper - box.lower
        if np.isinf(widths[widest := int(widths.argmax())]):
            raise RangeOverflowError(widest, box.lower[widest], box.upper[widest])
        mixed = widths >= _NARROWEST
        mixed[list(task.codes)] = False
        if len(some.inputs) > 100 * _FEWEST_EXCEPTIONS:
            usual = np.median(some.inputs[: 2 * _FEWEST_EXCEPTIONS + 1], axis=0)
            varied = mixed & ((some.inputs != usual).sum(axis=0) >= _FEWEST_EXCEPTIONS)
            mixed = varied if varied.any() else mixed
        columns = np.flatnonzero(mixed)
        inputs = some.inputs[:, columns]
        means, scales = _moments(inputs, some.weights, box.lower[columns], box.upper[columns])
        warps = []
        if warp and len(columns) <= _MOST_WARPED_INPUTS:
            standard = ((inputs[:_WARP_ROWS] - means) / scales).T
            warps = [_evening_warp(feature, values) for feature, values in enumerate(standard)]
        targets = Box.around(whole.targets)
        moments = _moments(some.targets, some.weights, targets.lower, targets.upper)
        if task.classify:
            moments = np.zeros(len(targets.lower)), np.ones(len(targets.lower))
        return cls(box, columns, means, scales, tuple(filter(None, warps)), *moments, task)

    def ignoring(self, inputs: set[int]) -> "Frame":
        """The frame without these inputs or any warps. The other features keep their bits."""
        kept = ~np.isin(self.columns, list(inputs))
        columns, means, scales = self.columns[kept], self.means[kept], self.scales[kept]
        return replace(self, columns=columns, means=means, scales=scales, warps=())

    @cached_property
    def form(self) -> Form:
        signs = np.array([self.task.monotone.get(column, 0) for column in self.columns.tolist()])
        warped = signs[[warp.feature for warp in self.warps]]
        signs = np.concatenate([signs, warped, np.zeros(len(self.task.codes))])
        counts = self.box.upper[list(self.task.codes)].astype(np.int64) + 2
        return Form(signs, len(self.target_means), self.task.classify, counts)

    @property
    def n_mixed(self) -> int:
        """How many of the features directions may mix."""
        return len(self.columns)

    @property
    def axes(self) -> Ints:
        """The feature that each varying input's axis curve reads."""
        axes = np.arange(self.n_mixed)
        axes[[warp.feature for warp in self.warps]] = self.n_mixed + np.arange(len(self.warps))
        return axes

    def chunk(self, rows: Sample) -> Chunk:
        """Standardise the rows."""
        features = np.empty((len(self.form.signs), len(rows.weights)))
        return self.gathered(rows, np.arange(len(rows.weights)), rows.weights, features)

    def gathered(self, table: Sample, rows: Ints, weights: Floats, features: Floats) -> Chunk:
        """Standardise some of a table's rows, with these weights, into ``features``."""
        inputs = frozen(table.inputs)
        fill_standardised(inputs, rows, self.columns, self.means, self.scales, features)
        for feature, warp in enumerate(self.warps, self.n_mixed):
            features[feature] = warp(features[warp.feature])
        if self.task.codes:
            counts = self.form.level_counts
            codes = inputs[rows[:, None], self.task.codes] + (np.cumsum(counts) - counts + 1)
            features[self.n_mixed + len(self.warps) :] = codes.T
        targets = self.standardised(table.targets.take(rows, axis=0))
        return Chunk(features, targets, weights.clip(_LEAST_WEIGHT))

    def codes(self, rows: Chunk) -> Ints:
        """Shape (level features, rows): the table's own numbers for the levels."""
        counts = self.form.level_counts
        return self.form.levels(rows.features) - (np.cumsum(counts) - counts + 1)[:, None]

    def standardised(self, targets: Floats) -> Floats:
        """Turn the table's targets into the solver's, of shape (outputs, rows)."""
        scales = np.where(self.target_scales > 0, self.target_scales, 1.0)
        return ((targets - self.target_means) / scales).T.copy()

    def targets(self, standard: Floats) -> Floats:
        """Turn the solver's predictions, of shape (outputs, rows), into the table's."""
        return standard.T * self.target_scales + self.target_means

    def direction(self, loadings: Floats) -> tuple[Floats, float]:
        """A direction in the table's units, and its projection of the inputs' means."""
        direction = np.zeros(len(self.box.origin))
        direction[self.columns] = slopes = loadings / self.scales
        return direction, float(self._centre @ slopes)

    @cached_property
    def _centre(self) -> Floats:
        return self.means - self.box.origin[self.columns]

    def term(self, loadings: Floats, knots: Floats, values: Floats, kind: str) -> Term:
        """A standardised curve, with values of shape (knots, outputs), in the table's units.

        A detail curve stays level beyond its last rows, whatever the extrapolation.
        """
        if kind == "detail":
            knots = np.concatenate([[knots[0] - 1], knots, [knots[-1] + 1]])
            values = np.concatenate([values[:1], values, values[-1:]])
        direction, offset = self.direction(loadings)
        knots = knots + offset
        if not (knots[1:] > knots[:-1]).all():
            knots, distinct = np.unique(knots, return_index=True)
            values = values[distinct]
        return Term(direction, knots, values * self.target_scales, kind)

    def level_term(self, column: int, effects: Floats) -> Term:
        """A knot at each code. ``effects`` are in the table's units, an unseen level's first."""
        direction = (np.arange(len(self.box.origin)) == column).astype(np.float64)
        return Term(direction, np.arange(-1.0, len(effects) - 1) - self.box.origin[column], effects)

    def reach(self, loadings: Floats) -> Floats:
        """The least and greatest projection of the standardised box, on one or more directions."""
        ends = self.corners * loadings[..., None, :]
        return np.sort(ends, axis=-2).sum(axis=-1)

    @cached_property
    def corners(self) -> Floats:
        """Shape (2, varying inputs): the standardised box."""
        corners = np.array([self.box.lower, self.box.upper])[:, self.columns]
        return (corners - self.means) / self.scales


def _moments(
    values: Floats, weights: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """Means and scales, taken within the unit range so that no square overflows."""
    width = upper - lower
    unit = (values - lower) / np.where(width > 0, width, 1.0)
    mean = np.average(unit, axis=0, weights=weights)
    deviation = np.sqrt(np.average((unit - mean) ** 2, axis=0, weights=weights))
    # The floor stops a nearly constant column's rare values from becoming huge.
    return lower + mean * width, np.maximum(deviation, 1 / 30) * width


def _evening_warp(feature: int, values: Floats) -> Warp | None:
    """The warp under which the distinct values look most nearly normal, if it clearly helps."""
    levels = np.unique(values)
    if len(levels) < 5:
        return None
    ordered = np.sort(values)
    middle = (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
    centres = np.repeat([ordered[0], middle, ordered[-1]], 6)[:, None]
    widths = np.tile([1.0, 0.3, 0.1, 0.03, 0.01, 0.003], 3)[:, None]
    shrinkage = np.arcsinh((levels - centres) / widths).std(axis=1) / levels.std()
    likelihoods = -np.log((levels - centres) ** 2 + widths**2).mean(axis=1) / 2 - np.log(shrinkage)
    best = np.argmax(likelihoods >= likelihoods.max() - 0.02)
    if likelihoods[best] < 0.12:
        return None
    warp = Warp(feature, float(centres[best, 0]), float(widths[best, 0]))
    return replace(warp, mean=warp(values).mean(), scale=warp(values).std())
