"""A model as the drift monitor sees it: the one place where the two meet."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.drift.batch import Batch, Schema
from gvpnet.errors import InputError
from gvpnet.model.cells import SECONDS_PER_DAY, Cells
from gvpnet.model.columns import side_by_side
from gvpnet.model.frames import is_frame
from gvpnet.network import without_spikes

if TYPE_CHECKING:
    from gvpnet.model.model import Model

_MOST_DIRECTIONS = 5
_LOADINGS_SHOWN = 3


class ModelLens:
    """Implements ``drift.lens.Lens`` on the network without the spikes at its own rows."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._network = without_spikes(model.network)
        if self._network.extrapolation == "error":
            self._network = replace(self._network, extrapolation="flat")
        loadings, spreads = watched_loadings(model), model.training.input_spreads
        self._centre = model.training.input_means
        self._scales = np.where(spreads > 0, spreads, np.inf)
        self._loadings = np.reshape(list(loadings.values()), (-1, len(spreads))).T
        self.outputs = model.outputs
        self.directions = tuple(
            f"direction {number} ({_formula(row, model.columns.labels)})"
            for number, row in loadings.items()
        )

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        rows = self._encode(batch)
        usable = np.isfinite(rows).all(axis=1)
        predictions = np.full((len(rows), len(self.outputs)), np.nan)
        scores = self._network.predict(rows[usable]).reshape(-1, len(self.outputs))
        predictions[usable] = self._on_labels_scale(scores)
        return (rows - self._centre) / self._scales @ self._loadings, predictions

    def labels(self, y: Any) -> Floats:
        if self._model.classes:
            return self._model.indicators(y)
        if not is_frame(y) and np.ndim(y) == 1:
            y = y.to_frame() if hasattr(y, "to_frame") else np.reshape(y, (-1, 1))
        schema = Schema(dict.fromkeys(self.outputs, "number"), named=False)
        batch = Batch.read(y, schema)
        labels = batch.matrix(self.outputs)
        if batch.notes and np.isnan(labels).all():
            raise InputError("The labels hold no numbers. Pass the target's values, or no labels.")
        return labels

    def held_out(self) -> tuple[Floats, Floats, Floats]:
        held = self._model.calibration
        return self._on_labels_scale(held.predicted), held.actual, held.weights

    def _on_labels_scale(self, scores: Floats) -> Floats:
        return self._model.probabilities(scores) if self._model.classes else scores

    def _encode(self, batch: Batch) -> Floats:
        """Return the matrix that the network reads, with NaN in the rows that it cannot."""
        features = []
        for entry in self._model.columns.entries:
            values = batch.columns[entry.name]
            if entry.kind == "category":
                features += entry.encode(Cells(entry.name, values))[0]
                continue
            values = values / SECONDS_PER_DAY if entry.kind == "date" else values
            infinite = np.isinf(values)
            filled, *gaps = entry.encode_numbers(np.where(infinite, 0.0, values))[0]
            features += [np.where(infinite, np.nan, filled), *gaps]
        return side_by_side(features)


def watched_loadings(model: "Model") -> dict[int, Floats]:
    """Unit vectors on standardised inputs, by their number in the summary.

    One that lies within a single column is left out, because the column is watched already.
    """
    rows = list(model.training.leading_directions)
    if model.method != "parallel":
        rows = [t.direction * model.training.input_spreads for t in model.network.smooth().terms]
    sources = np.array([feature.column for feature in model.columns.features])
    return {
        number: row / np.hypot.reduce(row)
        for number, row in enumerate(rows[:_MOST_DIRECTIONS], 1)
        if len(set(sources[np.abs(row) > 1e-6 * np.abs(row).max()])) > 1
    }


def _formula(loadings: Floats, names: tuple[str, ...]) -> str:
    order = [i for i in np.argsort(-np.abs(loadings), kind="stable") if abs(loadings[i]) >= 0.005]
    parts = [f"{loadings[i]:+.2f} {names[i]!r}" for i in order[:_LOADINGS_SHOWN]]
    return " ".join(parts) + " ..." * (len(order) > _LOADINGS_SHOWN)
