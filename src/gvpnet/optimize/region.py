"""The allowed points, in the solver's variables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gvpnet._types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Region:
    """Every variable runs from 0 to ``upper``, and ``least <= rows @ point <= most``."""

    upper: Floats
    whole: Bools
    choices: tuple[Ints, ...]
    """For each category, its levels' variables. One of the rows makes them sum to 1."""
    rows: Floats
    least: Floats
    most: Floats
    boxes: Floats | None = None
    """Shape (boxes, 2, variables): lower and upper corners. A point must lie in one box."""

    @cached_property
    def ordered(self) -> Ints:
        """The variables that are numbers or dates."""
        levels = [level for choice in self.choices for level in choice]
        return np.setdiff1d(np.arange(len(self.upper)), np.array(levels, dtype=int))

    def within(self, rows: Floats, least: Floats, most: Floats) -> Self:
        """Add constraints, scaled so that the solver's tolerances suit them."""
        peaks = np.abs(rows).max(axis=1, initial=0.0)
        peaks = np.where(peaks > 0, peaks, 1.0)
        return replace(
            self,
            rows=np.vstack([self.rows, rows / peaks[:, None]]),
            least=np.append(self.least, least / peaks),
            most=np.append(self.most, most / peaks),
        )

    def meets_rows(self, points: Floats, slack: float = 1e-7) -> Bools:
        sums = points @ self.rows.T
        return np.asarray(((sums >= self.least - slack) & (sums <= self.most + slack)).all(-1))

    def box_around(self, point: Floats) -> Floats:
        """Return the corners of the box that holds the point best."""
        if self.boxes is None:
            return np.array([np.zeros_like(self.upper), self.upper])
        beyond = np.maximum(self.boxes[:, 0] - point, point - self.boxes[:, 1])
        return self.boxes[np.maximum(beyond, 0).sum(axis=1).argmin()]

    def tidy(self, point: Floats) -> Floats:
        """Undo a solver's tolerances on bounds and whole numbers."""
        return np.clip(np.where(self.whole, point.round(), point), *self.box_around(point))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw points that may break the rows. Many lie on faces, as optima do."""
        lower, upper = np.zeros_like(self.upper), self.upper
        if self.boxes is not None:
            lower, upper = self.boxes[rng.integers(len(self.boxes), size=count)].swapaxes(0, 1)
        shares = rng.uniform(-0.2, 1.2, (count, len(self.upper))).clip(0, 1)
        points = lower + shares * (upper - lower)
        for choice in self.choices:
            points[:, choice] = rng.choice(choice, size=count)[:, None] == choice
        return np.where(self.whole, points.round(), points)
