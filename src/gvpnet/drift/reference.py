"""What is kept of the reference rows, and the counting of new rows against it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.drift.batch import Batch, Column, Schema
from gvpnet.drift.dependence import Dependence
from gvpnet.drift.lens import Lens
from gvpnet.drift.views import View, make_view
from gvpnet.errors import InputError
from gvpnet.kernels.threads import map_threads, row_chunks, threads_for

_FINGERPRINTS = 256
_CHUNK_CELLS = 1 << 18

_Reading = tuple[str, str, Column]
"""A view's role, name and values."""


@dataclass(frozen=True, eq=False)
class Counts:
    """How many rows fell in each leaf. ``+`` and ``sum`` merge batches exactly."""

    rows: int
    leaves: Ints
    """The views' counts, end to end."""
    key: str
    """Names the leaves, which only the same reference shares."""
    notes: frozenset[str] = frozenset()

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        other.require(self.key)
        notes = self.notes | other.notes
        return Counts(self.rows + other.rows, self.leaves + other.leaves, self.key, notes)

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented

    def require(self, key: str) -> None:
        if key != self.key:
            raise InputError("These counts belong to another reference. Count with one monitor.")


@dataclass(frozen=True, eq=False)
class Reference:
    schema: Schema
    rows: int
    views: tuple[View, ...]
    """Columns, then dependence, directions, predictions and residuals."""
    dependence: Dependence | None
    fingerprints: Floats
    """A few rows' predictions, by which to recognise a model's training rows again."""

    @classmethod
    def of(
        cls, schema: Schema, batch: Batch, weights: Floats | None = None, n_jobs: int | None = 1
    ) -> Self:
        """Describe these rows' columns, and how they depend on each other."""
        numeric = [name for name, kind in schema.kinds.items() if kind == "number"]

        def view(reading: _Reading) -> View:
            role, name, values = reading
            kind = schema.kinds[name] if role == "column" else "number"
            return make_view(role, name, kind, values, weights, _leaves(schema))

        with np.errstate(all="ignore"):
            dependence = Dependence.fit(batch, numeric)
            readings = _read_columns(batch, dependence)
            views = map_threads(view, readings, threads_for(batch.rows, n_jobs))
        return cls(schema, batch.rows, tuple(views), dependence, np.empty(0))

    def through(
        self,
        lens: Lens,
        batch: Batch,
        labels: Floats | None,
        weights: Floats | None = None,
        *,
        fitted_on: bool,
        n_jobs: int | None = 1,
    ) -> Self:
        """Add how a model reads the same rows. ``fitted_on`` says that it has seen them."""
        held_out, leaves = {}, _leaves(self.schema)
        if fitted_on:
            predicted, actual, counts = lens.held_out()
            for role, table in ("prediction", predicted), ("residual", actual - predicted):
                for name, column in zip(lens.outputs, table.T, strict=True):
                    held_out[role, name] = column, counts

        def view(reading: _Reading) -> View:
            role, name, values = reading
            second = held_out.get((role, name))
            return make_view(role, name, "number", values, weights, leaves, second)

        with np.errstate(all="ignore"):
            readings = list(_read_through(lens, batch, labels))
            views = map_threads(view, readings, threads_for(batch.rows, n_jobs))
        first = next(values for role, _, values in readings if role == "prediction")
        prints = np.unique(first[:: -(-len(first) // _FINGERPRINTS)])
        return replace(self, views=(*self.views, *views), fingerprints=prints)

    @cached_property
    def key(self) -> str:
        digest = hashlib.sha256()
        for view in self.views:
            digest.update(ascii((view.role, view.name, view.levels)).encode())
            digest.update(view.edges.tobytes())
        return digest.hexdigest()

    def count(self, batch: Batch, lens: Lens | None, labels: Floats | None) -> Counts:
        leaves = np.zeros(sum(len(view.counts) for view in self.views), dtype=np.int64)
        parts = self.split(leaves)
        for chunk in row_chunks(batch.rows, max(4096, _CHUNK_CELLS // len(batch.columns))):
            some, known = batch.take(chunk), None if labels is None else labels[chunk]
            with np.errstate(all="ignore"):
                read = list(_read_columns(some, self.dependence))
                read += () if lens is None else _read_through(lens, some, known)
            # Residuals come last, and either side may lack them.
            for view, part, (_, _, values) in zip(self.views, parts, read, strict=False):
                part += view.count(values)
        return Counts(batch.rows, leaves, self.key, batch.notes)

    def split(self, leaves: Ints) -> list[Ints]:
        """Return each view's part of ``Counts.leaves``."""
        return np.split(
            leaves, np.cumsum([len(view.counts) for view in self.views[:-1]], dtype=int)
        )

    def plus(self, counts: Counts) -> Self:
        """Add more reference rows to the same leaves."""
        views = tuple(
            replace(view, counts=view.counts + part)
            for view, part in zip(self.views, self.split(counts.leaves), strict=True)
        )
        return replace(self, rows=self.rows + counts.rows, views=views)


def _leaves(schema: Schema) -> int:
    width = len(schema.kinds)
    return 1024 if width <= 64 else 256 if width <= 512 else 64


def _read_columns(batch: Batch, dependence: Dependence | None) -> Iterator[_Reading]:
    for name, column in batch.columns.items():
        yield "column", name, column
    if dependence is not None:
        *residuals, distances = dependence.read(batch)
        for name, column in zip(dependence.names, residuals, strict=True):
            yield "dependence", name, column
        yield "distance", "", distances


def _read_through(lens: Lens, batch: Batch, labels: Floats | None) -> Iterator[_Reading]:
    projections, predictions = lens.read(batch)
    tables = [("direction", lens.directions, projections)]
    tables.append(("prediction", lens.outputs, predictions))
    if labels is not None:
        tables.append(("residual", lens.outputs, labels - predictions))
    for role, names, table in tables:
        for name, column in zip(names, table.T, strict=True):
            yield role, name, column
