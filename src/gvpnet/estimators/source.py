"""A table in parts as the solver reads it: encoded, and seen only through sums."""

import operator
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from gvpnet._types import Floats
from gvpnet.estimators import labels
from gvpnet.estimators.sampling import Labelled
from gvpnet.fitting.result import Sample
from gvpnet.kernels.parts import Parts
from gvpnet.model.classes import indicators
from gvpnet.model.columns import Columns
from gvpnet.model.frames import as_table
from gvpnet.network.box import Box

_RARE = (
    "Some rows have a level or a gap that is too rare to be in the sample. "
    "They take the average level or the median."
)


@dataclass(frozen=True)
class Encoder:
    """What the sample taught about the columns and the classes."""

    columns: Columns
    outputs: int
    class_weights: dict[Any, float]
    """By label, in the order of the classes. Empty for a regression."""

    def read(self, part: tuple[Any, Any, Any]) -> tuple[Sample, bool]:
        """Return the usable rows, and whether the sample failed to prepare for some cell."""
        table = as_table(part[0])
        if not len(table):
            inputs = np.empty((0, len(self.columns.features)))
            return Sample(inputs, np.empty((0, self.outputs)), np.empty(0)), False
        found = Labelled.of(*part[1:], len(table), bool(self.class_weights))
        inputs, notes = self.columns.read(table)
        kept, targets, weights = found.kept, found.values, found.weights
        if self.class_weights:
            order = list(self.class_weights)
            present, numbers = labels.number_classes(found.values)
            numbers = np.array(list(map(order.index, present)), np.int64)[numbers.astype(np.int64)]
            weights = weights * np.array(list(self.class_weights.values()))[numbers]
            targets = indicators(numbers, len(order))
            kept, targets, weights = (a[weights > 0] for a in (kept, targets, weights))
        inputs = inputs if len(kept) == len(inputs) else inputs[kept]
        return Sample(inputs, targets, weights), bool(notes)


@dataclass(frozen=True)
class _Extent:
    rows: int
    weight: float
    lower: Floats
    upper: Floats
    rare: bool

    def __add__(self, other: "_Extent") -> "_Extent":
        return _Extent(
            self.rows + other.rows,
            self.weight + other.weight,
            np.minimum(self.lower, other.lower),
            np.maximum(self.upper, other.upper),
            self.rare or other.rare,
        )


@dataclass(frozen=True)
class StreamedSource:
    """Meets ``fitting.result.Source``."""

    parts: Parts
    rows: int
    weight: float
    box: Box
    notes: tuple[str, ...]
    abandoned: threading.Event = field(default_factory=threading.Event)
    """Set when the fit ends, so that after Ctrl-C its other threads start no further pass."""

    @classmethod
    def measure(cls, parts: Parts, encoder: Encoder) -> Self:
        """Make one pass, which also checks every cell."""
        encoded = parts.map(encoder.read)
        whole = encoded.fold(_extent, operator.add)
        box = Box.around(np.array([whole.lower, whole.upper]))
        return cls(encoded, whole.rows, whole.weight, box, (_RARE,) * whole.rare)

    def total(self, work: Callable[[Sample], Floats]) -> Floats:
        if self.abandoned.is_set():
            raise KeyboardInterrupt
        return self.parts.fold(partial(_on_sample, work), operator.add)


def _on_sample(work: Callable[[Sample], Floats], encoded: tuple[Sample, bool]) -> Floats:
    return work(encoded[0])


def _extent(encoded: tuple[Sample, bool]) -> _Extent:
    sample, rare = encoded
    lower = sample.inputs.min(axis=0, initial=np.inf)
    upper = sample.inputs.max(axis=0, initial=-np.inf)
    return _Extent(len(sample.weights), float(sample.weights.sum()), lower, upper, rare)
