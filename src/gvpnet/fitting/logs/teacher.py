"""The exact process on logarithmic scales, which no term can read directly."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.by_cases import best_process
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.tuning import Race, Tuning, tune
from gvpnet.fitting.logs.scales import Scaled
from gvpnet.fitting.logs.screening import Choice
from gvpnet.kernels.threads import map_threads, row_chunks

_STRIP = 512
_FURTHEST = 0.5
"""How far an answer may pass the targets' range on their scale, as a share of it."""


@dataclass(frozen=True)
class Teacher:
    part: Part
    """With one output, and its rows on the scales."""
    inputs: Scaled
    target: Scaled
    tuning: Tuning
    solved: Floats
    """Shape (rows, 1 + folds): the solutions with every fold, and without each."""
    misses: Floats
    """Shape (rows, 1): on the target's scale, had the other rows predicted each one."""

    @classmethod
    def fit(cls, part: Part, choice: Choice, rng: np.random.Generator) -> "Teacher | None":
        rows = part.rows
        inputs = Scaled.over(choice.inputs, rows.inputs)
        target = Scaled.over(choice.target, rows.targets)
        scaled = replace(rows, inputs=inputs(rows.inputs), targets=target(rows.targets))
        part = replace(part, rows=scaled)
        if not (tuning := tune(scaled, Race(), part.problem.n_jobs)):
            return None
        tuning, misses, solved = best_process(part, tuning, rng)
        return cls(part, inputs, target, tuning, solved, misses)

    @property
    def covariance(self) -> Covariance:
        return self.tuning.covariance

    @cached_property
    def error(self) -> float:
        """The RMSE of those misses, in the table's standardised target."""
        rows = self.part.rows
        misses = self.target.undone(rows.targets) - self._as_targets(rows.targets - self.misses)
        return float(np.sqrt(np.average(misses[:, 0] ** 2, weights=rows.weights)))

    def answers(self, points: Floats) -> Floats:
        """Shape (points, 1 + folds): the standardised target at these scaled inputs."""
        covariance, rows = self.covariance, self.part.rows.inputs

        def smooth(strip: slice) -> Floats:
            return covariance.smooth_mean(points[strip], rows, self.solved)

        strips = row_chunks(len(points), _STRIP)
        means = np.vstack(map_threads(smooth, strips, self.part.problem.n_jobs))
        return self._as_targets(means + self.part.rough_values(covariance, self.solved, points))

    def slopes(self, points: Floats) -> Floats:
        """Of the broad scale's mean in the scaled inputs, with the shape of ``points``."""
        broad, rows = self.covariance.broad, self.part.rows.inputs
        falls = np.divide(*broad.between(points, rows)) * self.solved[:, 0]
        return (falls @ rows - falls.sum(axis=1, keepdims=True) * points) * broad.rates**2

    def _as_targets(self, scaled: Floats) -> Floats:
        if not self.target.logs.taken.any():
            return self.target.undone(scaled)
        rows = self.part.rows
        ends = np.quantile(rows.targets, [0, 1]) + np.ptp(rows.targets) * _FURTHEST * np.r_[-1, 1]
        # Undoing a logarithm gives a median. This makes it a mean (Duan, 1983).
        spread = self.target.spreads
        sizes = rows.weights * np.exp(spread * (rows.targets - self.misses)[:, 0].clip(*ends))
        bias = rows.weights @ np.exp(spread * rows.targets[:, 0]) / sizes.sum()
        return self.target.undone(scaled.clip(*ends) + np.log(bias) / spread)
