"""A linear classifier's decision boundary, in both feature spaces (Chugg and Jenkins, §4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry.checks import as_number, as_points
from gvpnet.geometry.hyperplane import Hyperplane
from gvpnet.network.arrays import sealed


@dataclass(frozen=True, eq=False, init=False)
class DecisionBoundary:
    """Where ``g(x) = weights @ x + bias`` is 0 (eq 23).

    Methods take one point or a batch, without the constant feature.
    """

    plane: Hyperplane
    """The boundary among the inputs, offset from the origin (eq 27)."""
    classes: tuple[Any, Any]
    """The label where g <= 0, then the label where g > 0, as in scikit-learn."""

    def __init__(
        self, weights: ArrayLike, bias: float = 0.0, classes: Sequence[Any] = (-1, 1)
    ) -> None:
        normal = sealed(weights, "The weights")
        if not np.any(normal):
            raise InputError(
                "The weights are all zero, so every point gets the same class and there is no "
                "boundary. Give a non-zero weight, or refit with a weaker penalty."
            )
        if len(classes) != 2 or classes[0] == classes[1]:
            raise InputError(f"classes must be two different labels, not {classes!r}.")
        plane = Hyperplane(normal, 0.0 - as_number(bias, "The bias"))
        vars(self).update(plane=plane, classes=tuple(classes))

    @classmethod
    def from_augmented(
        cls, weights: ArrayLike, classes: Sequence[Any] = (-1, 1)
    ) -> "DecisionBoundary":
        """Take the paper's augmented weights, with the bias first."""
        augmented = sealed(weights, "The augmented weights")
        if len(augmented) < 2:
            raise InputError("The augmented weights need the bias, then one weight per input.")
        return cls(augmented[1:], augmented[0], classes)

    @classmethod
    def from_classifier(
        cls, classifier: Any, classes: Sequence[Any] | None = None
    ) -> "DecisionBoundary":
        """Read a fitted linear classifier's ``coef_``, ``intercept_`` and ``classes_``.

        With more than two classes, name two in ``classes``. The normal points to the second.
        """
        labels, scores = _read(classifier)
        pair = labels if classes is None else list(classes)
        if len(pair) != 2 or pair[0] == pair[1] or any(label not in labels for label in pair):
            raise InputError(
                f"A boundary lies between two classes. Pass two of {labels} as classes, "
                "or use decision_boundaries for every pair."
            )
        first, second = labels.index(pair[0]), labels.index(pair[1])
        if len(scores) == 1:
            weights = scores[0] * (second - first)
        elif hasattr(classifier, "decision_function_shape"):
            # SVC and NuSVC keep a row for each pair, positive for the earlier class.
            pairs = list(combinations(range(len(labels)), 2))
            row = pairs.index((min(first, second), max(first, second)))
            weights = scores[row] * np.sign(first - second)
        else:
            weights = scores[second] - scores[first]
        return cls.from_augmented(weights, pair)

    @property
    def weights(self) -> Floats:
        """Shape (inputs,)."""
        return self.plane.normal

    @property
    def bias(self) -> float:
        """The paper's w_0."""
        return 0.0 - self.plane.c

    @property
    def augmented_plane(self) -> Hyperplane:
        """The boundary among the points (1, *x), through the origin (eq 24)."""
        return self.plane.augmented()

    def discriminant(self, x: ArrayLike) -> Floats:
        """Return g(x) (eq 23)."""
        return self._points(x) @ self.weights + self.bias

    def signed_difference(self, x: ArrayLike, *, augmented: bool = False) -> Floats:
        """Return the difference from the boundary to x (eq 28), or to (1, *x) (eq 25)."""
        if augmented:
            return self.augmented_plane.signed_difference(self._augment(x))
        return self.plane.signed_difference(self._points(x))

    def cosine(self, x: ArrayLike) -> Floats:
        """Return the cosine of the angle between (1, *x) and the augmented weights (eq 26)."""
        lengths = np.hypot.reduce(self._augment(x), axis=-1)
        return np.clip(self.signed_difference(x, augmented=True) / lengths, -1.0, 1.0)

    def predict(self, x: ArrayLike) -> NDArray[Any]:
        """Return the label of each point's side. A point on the boundary gets the first."""
        return np.take(self.classes, (self.signed_difference(x) > 0).astype(np.int64))

    def _points(self, x: ArrayLike) -> Floats:
        return as_points(x, self.plane.dimension, "This boundary")

    def _augment(self, x: ArrayLike) -> Floats:
        return np.insert(self._points(x), 0, 1.0, axis=-1)


def decision_boundaries(classifier: Any) -> dict[tuple[Any, Any], DecisionBoundary]:
    """Return the boundary between each pair of a fitted linear classifier's classes.

    Two classes tie on their boundary, though a third may beat both along part of it.
    A pair with equal weights has no boundary, and is left out.
    """
    labels, scores = _read(classifier)
    slopes = scores[:, 1:]
    by_pair = len(scores) == 1 or hasattr(classifier, "decision_function_shape")
    return {
        (labels[i], labels[j]): DecisionBoundary.from_classifier(classifier, (labels[i], labels[j]))
        for row, (i, j) in enumerate(combinations(range(len(labels)), 2))
        if np.any(slopes[row] if by_pair else slopes[i] != slopes[j])
    }


def _read(classifier: Any) -> tuple[list[Any], Floats]:
    """Return the labels, and a row of augmented weights for each of the classifier's scores."""
    for name in ("coef_", "intercept_", "classes_"):
        if not hasattr(classifier, name):
            raise InputError(
                f"{type(classifier).__name__} has no {name}, so it is not a fitted linear "
                "classifier. Fit one first. For a pipeline pass its last step, pipeline[-1]; "
                "for a search, its best_estimator_; for weights, use DecisionBoundary(weights)."
            )
    coef = classifier.coef_
    weights = np.atleast_2d(coef.toarray() if hasattr(coef, "toarray") else coef)
    scores = np.column_stack([np.broadcast_to(classifier.intercept_, len(weights)), weights])
    return np.asarray(classifier.classes_).tolist(), sealed(scores, "The weights", (2,))
