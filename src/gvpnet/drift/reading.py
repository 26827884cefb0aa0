"""Rows and their labels, read together."""

from typing import Any

from gvpnet._types import Floats
from gvpnet.drift.batch import Batch, Schema
from gvpnet.drift.lens import Lens
from gvpnet.errors import InputError


def read_rows(X: Any, y: Any, schema: Schema, lens: Lens | None) -> tuple[Batch, Floats | None]:
    batch = Batch.read(X, schema)
    if y is None:
        return batch, None
    if lens is None:
        raise InputError(
            "Labels need a model. Pass one to DriftMonitor, or add y to X as a column."
        )
    labels = lens.labels(y)
    if len(labels) != batch.rows:
        raise InputError(
            f"X has {batch.rows:,} rows but y has {len(labels):,}. Give one for each row."
        )
    return batch, labels
