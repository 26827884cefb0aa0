"""A model as the drift monitor sees it: the one place where the two meet."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.drift.batch import Batch, Schema
from gvpnet.errors import InputError
from gvpnet.model.columns import is_frame

if TYPE_CHECKING:
    from gvpnet.model.model import Model

_MOST_DIRECTIONS = 5
_LOADINGS_SHOWN = 3


class ModelLens:
    """Implements ``drift.lens.Lens`` on the smooth network, which has no spikes at its rows."""

    def __init__(self, model: "Model") -> None:
        self._names, self._calibration = model.columns.names, model.calibration
        self._network = model.network.smooth()
        if self._network.extrapolation == "error":
            self._network = replace(self._network, extrapolation="flat")
        loadings, spreads = _loadings(model), model.training.input_spreads
        self._centre = model.training.input_means
        self._scales = np.where(spreads > 0, spreads, np.inf)
        self._loadings = np.reshape(list(loadings.values()), (-1, len(spreads))).T
        self.outputs = model.targets
        self.directions = tuple(
            f"direction {number} ({_formula(row, self._names)})" for number, row in loadings.items()
        )

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        rows = self._encode(batch)
        usable = np.isfinite(rows).all(axis=1)
        predictions = np.full((len(rows), len(self.outputs)), np.nan)
        predictions[usable] = self._network.predict(rows[usable]).reshape(-1, len(self.outputs))
        return (rows - self._centre) / self._scales @ self._loadings, predictions

    def labels(self, y: Any) -> Floats:
        if not is_frame(y) and np.ndim(y) == 1:
            y = y.to_frame() if hasattr(y, "to_frame") else np.reshape(y, (-1, 1))
        schema = Schema(dict.fromkeys(self.outputs, "number"), named=False)
        batch = Batch.read(y, schema)
        labels = batch.matrix(self.outputs)
        if batch.notes and np.isnan(labels).all():
            raise InputError("The labels hold no numbers. Pass the target's values, or no labels.")
        return labels

    def held_out(self) -> tuple[Floats, Floats, Floats]:
        return self._calibration.predicted, self._calibration.actual, self._calibration.weights

    def _encode(self, batch: Batch) -> Floats:
        """Return the matrix that the network reads, with NaN in the rows that it cannot."""
        return batch.matrix(self._names)


def _loadings(model: "Model") -> dict[int, Floats]:
    """Unit vectors on standardised inputs, by their number in the summary.

    One that is a single column is left out, because the column is watched already.
    """
    rows = list(model.training.leading_directions)
    if model.method != "parallel":
        rows = [t.direction * model.training.input_spreads for t in model.network.smooth().terms]
    return {
        number: row / np.hypot.reduce(row)
        for number, row in enumerate(rows[:_MOST_DIRECTIONS], 1)
        if np.count_nonzero(np.abs(row) > 1e-6 * np.abs(row).max()) > 1
    }


def _formula(loadings: Floats, names: tuple[str, ...]) -> str:
    order = [i for i in np.argsort(-np.abs(loadings), kind="stable") if abs(loadings[i]) >= 0.005]
    parts = [f"{loadings[i]:+.2f} {names[i]!r}" for i in order[:_LOADINGS_SHOWN]]
    return " ".join(parts) + " ..." * (len(order) > _LOADINGS_SHOWN)
