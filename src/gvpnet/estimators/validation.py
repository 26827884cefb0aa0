"""Checks of the arguments that every estimator takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from gvpnet._types import Bools, Floats
from gvpnet.errors import InputError
from gvpnet.fitting.result import Progress, RunOptions, no_progress
from gvpnet.model.columns import Columns
from gvpnet.model.encoding import require_within_limits
from gvpnet.model.frames import as_table, frame_names, is_frame, require_finite, split
from gvpnet.network.box import Box

# require_finite looks for values that are not finite, because it can name their place.
_AS_FLOATS: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
_WIDEST_TARGET = 1.5e308


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def run_options(random_state: Any, n_jobs: Any, progress: Progress | None) -> RunOptions:
    """Check the settings that do not depend on the method."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(
            f"n_jobs must be a number of threads, or None or -1 for every core; got {n_jobs!r}."
        )
    threads = None if n_jobs is None else int(n_jobs)
    return RunOptions(_seed(random_state), threads, progress or no_progress)


def _seed(random_state: Any) -> int:
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.int64))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    raise InputError(
        "random_state must be None, an integer from 0 to 2**32 - 1 or a RandomState; "
        f"got {random_state!r}."
    )


def training_table(estimator: BaseEstimator, X: Any) -> Any:
    """Return a frame or a 2-D array, and set ``n_features_in_`` and ``feature_names_in_``."""
    table = X if is_frame(X) else _array(estimator, X, fewest_rows=1)
    if 0 in table.shape:
        raise InputError(
            f"The table has {table.shape[0]} rows and {table.shape[1]} input columns. "
            "Fitting needs at least one of each."
        )
    require_within_limits(*table.shape)
    validate_data(estimator, np.empty((1, table.shape[1])), skip_check_array=True)
    if (names := frame_names(table)) is not None:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    return table


def new_inputs(estimator: BaseEstimator, columns: Columns, X: Any) -> Any:
    """Check an array as scikit-learn does, and leave a frame for ``columns`` to match by name."""
    if is_frame(X):
        return X
    X = _array(estimator, X, fewest_rows=0)
    if X.shape[1] not in (columns.width, len(columns)):
        raise InputError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{columns.width} features as input. Pass the columns that it was fitted on."
        )
    return X


def _array(estimator: BaseEstimator, X: Any, fewest_rows: int) -> Any:
    with as_input_error():
        return check_array(
            as_table(X) if isinstance(X, list | tuple) else X,
            dtype=None,
            ensure_all_finite=False,
            ensure_min_samples=fewest_rows,
            estimator=estimator,
            input_name="X",
        )


def numeric_targets(y: Any, rows: int) -> tuple[tuple[str, ...], Floats]:
    """Return the targets' names, and their values with shape (rows, outputs) and NaN for gaps."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    names = frame_names(y)
    if hasattr(y, "to_frame") and isinstance(getattr(y, "name", None), str) and y.name:
        names, y = (y.name,), y.to_frame()
    if names is not None:
        values = np.column_stack([cells.numbers() for cells in split(y, names, range(len(names)))])
    else:
        with as_input_error():
            values = check_array(y, ensure_2d=False, input_name="y", **_AS_FLOATS)
        values = values.reshape(len(values), -1)
        outputs = values.shape[1]
        names = ("y",) if outputs == 1 else tuple(f"y{index}" for index in range(outputs))
    require_finite(values, names, gaps=True)
    require_one_each(rows, len(values))
    return names, values


def require_narrow_targets(names: tuple[str, ...], values: Floats) -> None:
    box = Box.around(values)
    widest = int(np.argmax(halves := box.upper / 2 - box.lower / 2))
    if halves[widest] > _WIDEST_TARGET / 2:
        raise too_wide(names[widest], box.lower[widest], box.upper[widest])


def too_wide(name: str, lower: float, upper: float) -> InputError:
    return InputError(
        f"Column {name!r} runs from {lower:.3g} to {upper:.3g}, which overflows the arithmetic. "
        "Change its units, or empty the cells where such a number stands for a gap."
    )


def require_one_each(rows: int, targets: int) -> None:
    if targets != rows:
        raise InputError(f"X has {rows:,} rows but y has {targets:,}. Give one for each row.")


def drop_unlabelled(unlabelled: Bools, weights: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Give weight 0 to the rows without a target, and count them in a note."""
    count = np.count_nonzero(weights[unlabelled])
    if not count:
        return weights, ()
    if not weights[~unlabelled].any():
        raise InputError("The target is missing (NaN) in every row. Give at least one a value.")
    note = f"Dropped {count:,} of {np.count_nonzero(weights):,} rows for lack of a target."
    return np.where(unlabelled, 0.0, weights), (note,)


def sample_weights(sample_weight: Any, rows: int) -> Floats:
    """Return one finite weight for each row: none negative, and not all zero."""
    weights = part_weights(sample_weight, rows)
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give at least one row a positive weight.")
    return weights


def part_weights(sample_weight: Any, rows: int) -> Floats:
    """Return one finite weight for each row, none negative."""
    if sample_weight is None:
        return np.ones(rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    with as_input_error():
        weights = check_array(
            sample_weight, ensure_2d=False, input_name="sample_weight", **_AS_FLOATS
        )
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but needs one weight for each of the "
            f"{rows:,} rows."
        )
    require_finite(weights[:, None], ("sample_weight",))
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"sample_weight is negative ({weights[row]:g}) in row {row} (counting from 0). "
            "Weights count rows, so use 0 to leave one out."
        )
    return weights
