"""The monitor that users hold."""

import operator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.drift.batch import Batch, Schema
from gvpnet.drift.findings import DriftResult
from gvpnet.drift.lens import Lens
from gvpnet.drift.reading import read_rows
from gvpnet.drift.reference import Counts, Reference
from gvpnet.drift.stream import DriftStream
from gvpnet.drift.verdict import judge
from gvpnet.errors import InputError
from gvpnet.kernels.parts import Parts

_CELLS_FOR_LEAVES = 2_000_000
_FEWEST_ROWS_FOR_LEAVES = 10_000

_Read = tuple[Batch, Floats | None]


class DriftMonitor:
    """Tells whether new rows differ from reference rows, and where. Rows must be independent.

    Parameters
    ----------
    model : fitted estimator or Model, optional
        Adds its directions, predictions and errors to what is watched. It carries a reference
        of its training rows, so ``fit`` is then needed only to compare with other rows.
    alpha : float, default 0.05
        The greatest chance of a false alarm in one check, or in one whole stream.
    """

    def __init__(self, model: Any = None, alpha: float = 0.05) -> None:
        if not isinstance(alpha, float | np.floating) or not 0 < float(alpha) < 1:
            raise InputError(f"alpha must lie between 0 and 1, such as 0.05; got {alpha!r}.")
        self.model: Any = getattr(model, "model_", model)
        if model is not None and getattr(self.model, "reference", None) is None:
            raise InputError(
                f"Cannot watch this {type(model).__name__}. Pass a fitted gvpnet estimator or a "
                "loaded model, or pass none and give the reference rows to fit."
            )
        self.alpha: float = float(alpha)
        self._lens: Lens | None = None if model is None else self.model.lens
        self.reference_: Reference | None = None if model is None else self.model.reference

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take these rows as the reference. Without ``y``, errors are compared with the model's."""
        if (parts := Parts.of(X, y)) is None:
            parts = Parts([(X, y, None)], tuple, name_parts=False)
        known = None if self.model is None else self.model.reference.schema
        schema = known or parts.fold(_schema, _merge_schemas)
        parts = parts.map(partial(_read_reference, schema, self._lens))
        if len(parts.pieces) == 1 and not parts.on_dask:  # Read it once, not in every pass.
            parts = replace(parts, pieces=list(parts.each(tuple)), load=tuple)
        rows = parts.fold(_count_rows, operator.add)
        if not rows:
            raise InputError("The reference has no rows. Pass the rows to compare with.")
        share = max(_FEWEST_ROWS_FOR_LEAVES, _CELLS_FOR_LEAVES // len(schema.kinds)) / rows
        part, labels = parts.fold(partial(_for_leaves, share, True), _join)
        reference = Reference.of(schema, part)
        if self._lens is not None:
            reference = reference.through(self._lens, part, labels, fitted_on=self._has_seen(part))
        if part.rows < rows:
            others = parts.map(partial(_for_leaves, share, False))
            counts = others.fold(partial(_count_read, reference, self._lens), operator.add)
            reference = reference.plus(counts)
        if self.model is not None and labels is None:
            errors = [view for view in self.model.reference.views if view.role == "residual"]
            reference = replace(reference, views=(*reference.views, *errors))
        self.reference_ = reference
        return self

    def check(self, X: Any, y: Any = None) -> DriftResult:
        """Compare rows, or the ``Counts`` of rows, with the reference. ``y`` may have gaps."""
        if isinstance(X, Counts) and y is not None:
            raise InputError("Counts already hold their labels. Pass y to count instead.")
        counts = X if isinstance(X, Counts) else self.count(X, y)
        counts.require(self._fitted().key)
        if not counts.rows:
            raise InputError("There are no rows to check. Pass at least one.")
        return judge(self._fitted(), counts, self.alpha)

    def count(self, X: Any, y: Any = None) -> Counts:
        """Count a batch or a Dask collection. Add the counts of several, and ``check`` the sum."""
        count = partial(_count, self._fitted(), self._lens)
        parts = Parts.of(X, y)
        return count((X, y, None)) if parts is None else parts.fold(count, operator.add)

    def stream(self, window: int, horizon: int | None = None) -> DriftStream:
        """Start a stream that is tested every ``window`` rows, for ``horizon`` windows or for ever.

        The chance of any false alarm in the whole stream is at most ``alpha``.
        """
        return DriftStream(self._fitted(), self._lens, self.alpha, window, horizon)

    def __repr__(self) -> str:
        return f"DriftMonitor(model={self.model!r}, alpha={self.alpha:g})"

    def _fitted(self) -> Reference:
        if self.reference_ is None:
            raise InputError("This DriftMonitor has no reference yet. Call fit first.")
        return self.reference_

    def _has_seen(self, batch: Batch) -> bool:
        """Tell whether the model seems to have been fitted on a tenth of these rows or more."""
        if self._lens is None:
            return False
        with np.errstate(all="ignore"):
            found = np.isin(self.model.reference.fingerprints, self._lens.read(batch)[1][:, 0])
        return bool(found.mean() * self.model.training.rows >= batch.rows / 10)


def _schema(part: tuple[Any, Any, Any]) -> Schema:
    return Schema.of(part[0])


def _merge_schemas(one: Schema, other: Schema) -> Schema:
    """A part in which a column has only gaps takes it for numbers."""
    kinds = {n: other.kinds.get(n, k) if k == "number" else k for n, k in one.kinds.items()}
    return replace(one, kinds=kinds)


def _read_reference(schema: Schema, lens: Lens | None, part: tuple[Any, Any, Any]) -> _Read:
    batch, labels = read_rows(part[0], part[1], schema, lens)
    if batch.notes:
        raise InputError(f"The reference cannot be used. {min(batch.notes)} Correct it.")
    return batch, labels


def _count_rows(read: _Read) -> int:
    return read[0].rows


def _count(reference: Reference, lens: Lens | None, part: tuple[Any, Any, Any]) -> Counts:
    return _count_read(reference, lens, read_rows(part[0], part[1], reference.schema, lens))


def _count_read(reference: Reference, lens: Lens | None, read: _Read) -> Counts:
    return reference.count(read[0], lens, read[1])


def _for_leaves(share: float, wanted: bool, read: _Read) -> _Read:
    """Take the rows that place the leaves, or else the others."""
    batch, labels = read
    rows = _rows_for_leaves(batch, share) == wanted
    return batch.take(rows), None if labels is None else labels[rows]


def _join(one: _Read, other: _Read) -> _Read:
    columns = {
        name: np.concatenate([column, other[0].columns[name]])
        for name, column in one[0].columns.items()
    }
    labels = None if one[1] is None or other[1] is None else np.concatenate([one[1], other[1]])
    return Batch(columns, one[0].rows + other[0].rows), labels


def _rows_for_leaves(batch: Batch, share: float) -> Bools:
    """Choose a bounded sample, with each column's extremes so that its range is the true one."""
    chosen = np.random.default_rng(0).random(batch.rows) < share
    for column in batch.columns.values():
        if column.dtype != object and len(finite := np.flatnonzero(np.isfinite(column))):
            values = column[finite]
            chosen[finite[[values.argmin(), values.argmax()]]] = True
    return chosen
