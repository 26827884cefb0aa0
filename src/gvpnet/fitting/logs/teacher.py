"""The exact process on logarithmic scales, which no term can read directly."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.kriging.by_cases import best_process, solutions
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
    def fit(
        cls, part: Part, choice: Choice, rng: np.random.Generator, tuning_rows: int | None = None
    ) -> "Teacher | None":
        """Tuned on that many leading rows, or else on blocks from all over."""
        inputs = Scaled.over(choice.inputs, part.rows.inputs)
        target = Scaled.over(choice.target, part.rows.targets)
        part = _scaled(part, inputs, target)
        if not (tuning := tune(part.rows.take(slice(tuning_rows)), Race(), part.problem.n_jobs)):
            return None
        tuning, misses, solved = best_process(part, tuning, rng)
        return cls(part, inputs, target, tuning, solved, misses)

    def given(self, part: Part) -> "Teacher":
        """With the same scales and covariance, and other rows."""
        part = _scaled(part, self.inputs, self.target)
        misses, solved = solutions(part, self.tuning)
        return replace(self, part=part, solved=solved, misses=misses)

    @property
    def covariance(self) -> Covariance:
        return self.tuning.covariance

    @cached_property
    def error(self) -> float:
        return self.error_of(self.misses, slice(None))

    def error_of(self, misses: Floats, some: Ints | slice) -> float:
        """The RMSE in the table's standardised target, from some rows' misses on its scale."""
        rows = self.part.rows.take(some)
        errors = self.target.undone(rows.targets) - self._as_targets(rows.targets - misses)
        return float(np.sqrt(np.average(errors[:, 0] ** 2, weights=rows.weights)))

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


def _scaled(part: Part, inputs: Scaled, target: Scaled) -> Part:
    rows = part.rows
    return replace(
        part, rows=replace(rows, inputs=inputs(rows.inputs), targets=target(rows.targets))
    )
