"""The steps by which an estimator fits a table in parts."""

from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.estimators.labels import Targets
from gvpnet.estimators.sampling import Draw, draw_sample, join, merge_samples, sample_rows
from gvpnet.estimators.source import Encoder, StreamedSource
from gvpnet.kernels.parts import Parts
from gvpnet.model.columns import Columns
from gvpnet.model.encoding import require_within_limits

MOST_STORED_ROWS = 5_000_000


def rows_to_hold(parts: Parts, classify: bool, stores_rows: bool) -> tuple[Draw, bool]:
    """Return a sample, or else every row, and whether it is every row."""
    draw = parts.fold(partial(draw_sample, classify), merge_samples)
    if draw is None or not draw.rows:
        raise InputError("The table has no row with a target and a positive weight. Give it one.")
    if stores_rows and draw.rows > MOST_STORED_ROWS:
        raise InputError(
            f"The table has {draw.rows:,} rows, and a model that passes through its rows stores "
            f"them, so the limit is {MOST_STORED_ROWS:,}. Use ParallelGVPRegressor (--model "
            "parallel) without forcing it to interpolate, or ProjectionPursuitRegressor."
        )
    if not stores_rows and draw.rows > sample_rows(draw.inputs.width):
        return draw, False
    require_within_limits(draw.rows, draw.inputs.width)
    return parts.fold(partial(Draw.of, classify), join) or draw, True


def described(targets: Targets, draw: Draw) -> Targets:
    """Give a sample's targets the whole table's names and note."""
    total = draw.rows + draw.unlabelled
    note = f"Dropped {draw.unlabelled:,} of {total:,} rows for lack of a target."
    return replace(targets, names=draw.target_names, notes=(note,) if draw.unlabelled else ())


def source_of(parts: Parts, columns: Columns, targets: Targets, weights: Floats) -> StreamedSource:
    """``weights`` are the sample's before ``class_weight``, and so reveal each class's factor."""
    factors = {}
    if targets.classes:
        values = targets.values
        numbers = values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0].astype(np.int64)
        ratios = np.bincount(numbers, targets.weights) / np.bincount(numbers, weights)
        factors = dict(zip(targets.classes, ratios.tolist(), strict=True))
    return StreamedSource.measure(parts, Encoder(columns, targets.values.shape[1], factors))


def sample_note(sampled: int, rows: int) -> str:
    return (
        f"The terms were chosen, and the errors measured, on a sample of {sampled:,} rows. "
        f"The last steps fitted all {rows:,}."
    )
