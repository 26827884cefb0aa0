"""What stays fixed throughout a fit: the loss, the constraints and the features' roles."""

from dataclasses import dataclass, field

import numpy as np

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth.loss import Logistic, Loss, Squared


@dataclass(frozen=True)
class Form:
    signs: Floats
    """Shape (features,): 1 or -1 where the fit must rise or fall with a feature, or else 0."""
    outputs: int
    logistic: bool = False
    level_counts: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """The last features hold level numbers, this many each, counted on from one to the next.

    Each one's first number stands for an unknown level.
    """

    @property
    def loss(self) -> Loss:
        return Logistic() if self.logistic else Squared()

    @cached_property
    def is_constrained(self) -> bool:
        return bool(self.signs.any())

    @cached_property
    def first_code(self) -> int:
        """The first of the level features."""
        return len(self.signs) - len(self.level_counts)

    def along(self, axes: Ints) -> Floats:
        """A direction along each of these features, with the sign that its constraint needs."""
        return (axes[:, None] == np.arange(len(self.signs))) * np.where(self.signs < 0, -1.0, 1.0)

    def levels(self, features: Floats) -> Ints:
        """Shape (level features, rows)."""
        return features[self.first_code :].astype(np.int64)
