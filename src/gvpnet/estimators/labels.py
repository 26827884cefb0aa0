"""Reads a classifier's ``y``: labels of any one type, with gaps."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.exceptions import DataConversionWarning

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.estimators.validation import drop_unlabelled
from gvpnet.model.classes import indicators
from gvpnet.model.columns import is_frame

MOST_CLASSES = 100

Labels = tuple[np.ndarray, Bools]
"""The labels, and which of them are missing."""


@dataclass(frozen=True)
class Targets:
    """What a fit needs of ``y``, be it numbers or labels."""

    names: tuple[str, ...]
    values: Floats
    """Shape (rows, outputs). Only the rows of positive weight have a meaning."""
    weights: Floats
    """Shape (rows,): 0 where the target is missing."""
    notes: tuple[str, ...]
    classes: tuple[Any, ...] = ()
    cases: Ints | None = None
    """For each row of positive weight, the number of its case."""


def class_targets(y: Any, weights: Floats, class_weight: Any) -> Targets:
    """Read one column of labels. The classes are those of the rows with a positive weight."""
    name, (labels, missing) = read_labels(y)
    if len(labels) != len(weights):
        raise InputError(
            f"X has {len(weights):,} rows but y has {len(labels):,}. Give one for each row."
        )
    weights, notes = drop_unlabelled(missing, weights)
    kept = weights > 0
    classes, numbers = number_classes(labels[kept])
    _check_classes(name, classes, len(numbers))
    totals = np.bincount(numbers, weights[kept]).astype(np.float64)
    weights = weights.copy()
    weights[kept] *= _class_weights(class_weight, classes, totals)[numbers]
    values = np.zeros((len(weights), 1 if len(classes) == 2 else len(classes)))
    values[kept] = indicators(numbers, len(classes))
    return Targets((name,), values, weights, notes, classes)


def read_labels(y: Any) -> tuple[str, Labels]:
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if nw.dependencies.is_into_series(y):
        series = nw.from_native(y, series_only=True)
    elif is_frame(y) and y.shape[1] == 1:
        series = nw.from_native(y, eager_only=True)[:, 0]
    else:
        return "y", of_array(y)
    named = isinstance(series.name, str) and series.name
    return series.name if named else "y", of_series(series)


def of_array(y: Any) -> Labels:
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        labels = np.asarray(y, dtype=object)  # Or a NaN among words would become "nan".
    if labels.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=6)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(
            f"A classifier takes one label for each row, but y has shape {labels.shape}. "
            "Fit one classifier for each target."
        )
    return labels, _gaps(labels)


def of_series(series: nw.Series[Any]) -> Labels:
    """Convert without the nulls, which would turn integers and booleans into something else."""
    nulls = series.is_null().to_numpy().astype(bool)
    present = series.drop_nulls().to_numpy()
    values = np.zeros(len(nulls), dtype=present.dtype)
    values[~nulls] = present
    nulls[~nulls] = _gaps(present)
    return values, nulls


def _gaps(values: np.ndarray) -> Bools:
    if values.dtype != object:
        return values != values
    # pandas' NA answers a comparison with NA, which is not False either.
    gaps = (value is None or str(value != value) != "False" for value in values)
    return np.fromiter(gaps, dtype=bool, count=len(values))


def number_classes(labels: np.ndarray) -> tuple[tuple[Any, ...], Ints]:
    """The sorted labels as plain Python values, and each row's number among them."""
    if labels.dtype != object:
        if labels.dtype.kind in "mM":  # In nanoseconds they would become integers.
            labels = labels.astype(f"{labels.dtype.kind}8[us]")
        distinct, numbers = np.unique(labels, return_inverse=True)
        return tuple(distinct.tolist()), numbers
    try:
        found = sorted(set(labels))
    except TypeError as error:
        raise InputError(
            f"The labels cannot be put in order ({error}). Give them all one type, such as text."
        ) from error
    places = {label: place for place, label in enumerate(found)}
    classes = tuple(label.item() if isinstance(label, np.generic) else label for label in found)
    return classes, np.array([places[label] for label in labels])


def _check_classes(name: str, classes: tuple[Any, ...], rows: int) -> None:
    floats = np.array([label for label in classes if isinstance(label, float | complex)])
    if np.iscomplexobj(floats) or np.isinf(floats).any():
        raise InputError(f"The target {name!r} has infinite or complex labels. Replace them.")
    if (floats % 1).any() and len(classes) > min(MOST_CLASSES, max(2, rows // 4)):
        raise InputError(
            f"The target {name!r} looks continuous: it has {len(classes):,} values in {rows:,} "
            "rows, with fractions. Fit a regression, or turn the labels into text."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            "Merge the rare ones, or fit a regression if they are amounts."
        )
    if len(classes) == 1:
        raise InputError(
            f"The target {name!r} has one class, {classes[0]!r}. Give rows of at least two."
        )


def _class_weights(class_weight: Any, classes: tuple[Any, ...], totals: Floats) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.mean() / totals
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f"class_weight must be None, 'balanced' or a dict by label; got {class_weight!r}."
        )
    # A fold may lack a rare class, so a stray key is an error only beside a class without one.
    unknown = [label for label in class_weight if label not in classes]
    if unknown and any(label not in class_weight for label in classes):
        raise InputError(
            f"class_weight names {unknown[0]!r}, which is not a class. Choose from {classes}."
        )
    factors = [class_weight.get(label, 1.0) for label in classes]
    if not all(isinstance(f, Real) and 0 <= float(f) < np.inf for f in factors) or not any(factors):
        raise InputError(
            f"class_weight must hold finite numbers from 0, not all 0; got {class_weight!r}."
        )
    return np.array(factors, dtype=np.float64)
