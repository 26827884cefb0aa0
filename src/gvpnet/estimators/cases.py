"""Reads the argument ``cases``, which says what rows belong together."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.estimators.labels import Labels, number_classes, of_array, of_series
from gvpnet.kernels.parts import is_dask
from gvpnet.model.encoding import spelling_notes
from gvpnet.model.frames import as_table, is_frame

_FEWEST_CASES = 3


def require_cases_suit(method: str, *, streamed: bool) -> None:
    if method == "gvp":
        raise InputError(
            "GVPRegressor cannot leave out whole cases. Use ParallelGVPRegressor or "
            "ProjectionPursuitRegressor, or drop cases."
        )
    if streamed:
        raise InputError(
            "cases needs a table in memory, and not Dask collections. Compute them, or a few "
            "hundred rows of each case."
        )


def read_cases(cases: Any, weights: Floats) -> tuple[Ints | None, tuple[str, ...]]:
    """Number the cases of the rows that have weight, unless no two share one. Add any notes."""
    if cases is None:
        return None, ()
    kept, (columns, are_labels) = weights > 0, _columns(cases)
    numbers = np.zeros(np.count_nonzero(kept), dtype=np.int64)
    for labels, gaps in columns:
        if len(labels) != len(weights):
            raise InputError(
                f"X has {len(weights):,} rows but cases has {len(labels):,}. Give one for each row."
            )
        if are_labels and (unlabelled := gaps & kept).any():
            raise InputError(
                f"cases is missing in row {unlabelled.argmax()} (counting from 0). "
                "Give every row its case's label."
            )
        own = np.zeros(len(weights), dtype=np.int64)
        own[kept & ~gaps] = 1 + number_classes(labels[kept & ~gaps])[1]
        numbers = np.unique(numbers * (own.max() + 1) + own[kept], return_inverse=True)[1]
    if (count := int(numbers.max()) + 1) < _FEWEST_CASES:
        raise InputError(
            f"The rows form {count} case{'s' * (count > 1)}, and leaving cases out takes at least "
            f"{_FEWEST_CASES}. Add cases, or fit without naming them."
        )
    notes = _spelling_notes(columns[0][0]) if are_labels else ()
    return numbers if count < len(numbers) else None, notes


def _spelling_notes(labels: np.ndarray) -> tuple[str, ...]:
    """A label that is spelled in two ways splits its case between folds."""
    words = {label for label in labels.tolist() if isinstance(label, str)}
    return tuple(spelling_notes("The cases have the labels", sorted(words)))


def _columns(cases: Any) -> tuple[list[Labels], bool]:
    """Its columns, and whether that is one of labels. In a table, a gap is one more value."""
    if is_dask(cases):
        cases = cases.compute()
    if nw.dependencies.is_into_series(cases):
        return [of_series(nw.from_native(cases, series_only=True))], True
    if is_frame(cases):
        return list(map(of_series, nw.from_native(cases, eager_only=True).iter_columns())), False
    if np.ndim(cases) == 0:
        raise InputError(
            f"cases must hold a label for each row, as in cases=table['run']; got {cases!r}."
        )
    if np.ndim(cases) == 1:
        return [of_array(cases)], True
    return list(map(of_array, as_table(cases).T)), False
