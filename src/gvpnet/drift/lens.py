"""All that the monitor knows of a model."""

from typing import Any, Protocol

from gvpnet._types import Floats
from gvpnet.drift.batch import Batch


class Lens(Protocol):
    """Reads rows as a model does. A row that the model cannot read gives NaN."""

    @property
    def directions(self) -> tuple[str, ...]:
        """A name for each watched direction."""

    @property
    def outputs(self) -> tuple[str, ...]:
        """A name for each output."""

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return projections (rows, directions) and predictions (rows, outputs)."""

    def labels(self, y: Any) -> Floats:
        """Return the user's labels on the predictions' scale: (rows, outputs)."""

    def held_out(self) -> tuple[Floats, Floats, Floats]:
        """Return predictions, labels and weights of rows that were left out of a fit."""
