"""An estimator's ``score``, which takes any ``y`` that its ``fit`` takes."""

from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from gvpnet._types import Bools, Floats
from gvpnet.errors import InputError
from gvpnet.estimators.labels import number_classes, read_labels
from gvpnet.estimators.validation import numeric_targets, require_one_each


def r_squared(y: Any, predicted: Floats, weights: Any) -> float:
    actual = numeric_targets(y, len(predicted))[1]
    known = ~np.logical_or.reduce(np.isnan(actual), axis=1)
    weights = _of_known(weights, known)
    return r2_score(actual[known], predicted[known], sample_weight=weights)


def accuracy(y: Any, predicted: np.ndarray, weights: Any) -> float:
    """Scikit-learn's own refuses labels such as bins, dates and half stars, so number them."""
    is_column = isinstance(y, np.ndarray) and y.shape[1:] == (1,)
    labels, missing = read_labels(y[:, 0] if is_column else y)[1]
    require_one_each(len(predicted), len(labels))
    weights = _of_known(weights, ~missing)
    (found, actual), (classes, guessed) = map(
        number_classes, [labels[~missing], predicted[~missing]]
    )
    if isinstance(found[0], str) != isinstance(classes[0], str):
        raise InputError(
            f"y has labels such as {found[0]!r}, but the classes are such as {classes[0]!r}. "
            "Give the labels the type that they had in training."
        )
    numbers = {label: number for number, label in enumerate(classes)}
    actual = np.array([numbers.get(label, -1) for label in found])[actual]
    return accuracy_score(actual, guessed, sample_weight=weights)


def _of_known(weights: Any, known: Bools) -> Any:
    if not known.any():
        raise InputError("No row has a target to score against. Give at least one a value.")
    # A wrong number of weights is left for scikit-learn to refuse.
    return np.asarray(weights)[known] if np.shape(weights) == known.shape else weights
