"""A typed column as floats, for the models and the drift monitor alike."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Floats


def stored_numbers(column: Any) -> Floats:
    """Read a narwhals series or an array, with NaN for a gap. Dates and durations give seconds."""
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "M":
            column = column - np.datetime64(0, "s")
        if column.dtype.kind == "m":
            column = column / np.timedelta64(1, "s")
        return np.asarray(column, dtype=np.float64)
    if column.dtype == nw.Duration:
        return stored_numbers(column.dt.total_microseconds()) / 1e6
    if column.dtype in (nw.Date, nw.Datetime):
        return stored_numbers(column.dt.timestamp("us")) / 1e6
    if column.dtype not in (nw.Int64, nw.UInt64):  # Arrow refuses to cast those above 2**53.
        column = column.cast(nw.Float64)
    return np.asarray(column.to_numpy(), dtype=np.float64)
