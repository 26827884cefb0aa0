"""The two losses: squared error, and the deviance of class probabilities.

Targets and predictions have shape (outputs, rows). One logistic output is the log odds of the
second of two classes; several are the logits of a softmax.
"""

from abc import ABC, abstractmethod

import numpy as np

from gvpnet._types import Floats

_LONGEST_STEP = 10.0
"""In logits: about as far as Newton's method may move a row that is confidently wrong."""
_LEAST_CURVATURE = 0.02


class Loss(ABC):
    @abstractmethod
    def of_rows(self, targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        """The losses, and the residuals, which are minus half their slopes."""

    @abstractmethod
    def curvatures(self, predictions: Floats, targets: Floats | None = None) -> Floats:
        """Half the second derivatives, with the outputs taken one at a time.

        Given ``targets``, they are raised where a row pulls hard and yet has almost none.
        """

    def floored_curvatures(self, predictions: Floats) -> Floats:
        """For a stage that takes one Newton step, and has no line search to shorten it."""
        return self.curvatures(predictions).clip(_LEAST_CURVATURE)

    def errors(
        self, targets: Floats, predictions: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Each output's weighted sum of losses, and the residuals."""
        losses, residuals = self.of_rows(targets, predictions)
        return losses @ weights, residuals


class Squared(Loss):
    def of_rows(self, targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        residuals = targets - predictions
        return residuals**2, residuals

    def curvatures(self, predictions: Floats, targets: Floats | None = None) -> Floats:
        return np.ones(predictions.shape)


class Logistic(Loss):
    def of_rows(self, targets: Floats, predictions: Floats) -> tuple[Floats, Floats]:
        chances, normaliser = _softmax(predictions)
        deviances = 2 * (normaliser - (targets * predictions).sum(axis=0)).clip(0)
        return np.broadcast_to(deviances / len(targets), targets.shape), targets - chances

    def curvatures(self, predictions: Floats, targets: Floats | None = None) -> Floats:
        chances, classes = _softmax(predictions)[0], len(predictions)
        curvatures = chances * (1 - chances)
        if targets is not None:
            curvatures = np.maximum(curvatures, (targets - chances) ** 2 / _LONGEST_STEP)
        # Classes compete, which steepens the loss by about this factor (Friedman, 2001).
        rivalry = classes / (classes - 1) if classes > 1 else 1.0
        return rivalry * curvatures + 1e-7


def _softmax(logits: Floats) -> tuple[Floats, Floats]:
    """The probabilities, and the log of the sum that scales them."""
    peak = logits.max(axis=0) if len(logits) > 1 else np.maximum(logits[0], 0.0)
    odds = np.exp(np.maximum(logits - peak, -200.0))
    total = odds.sum(axis=0) if len(logits) > 1 else odds[0] + np.exp(-np.minimum(peak, 200.0))
    return odds / total, peak + np.log(total)


def best_scale(
    loss: Loss, targets: Floats, weights: Floats, base: Floats, change: Floats, most: float
) -> Floats:
    """For each output, the multiple of ``change`` in [0, most] that does best beside ``base``."""
    if isinstance(loss, Squared):
        scales = ((targets - base) * change) @ weights / (change**2 @ weights + 1e-300)
        return scales.clip(0.0, most)
    scales = np.linspace(0.0, most, 41)
    errors = [loss.errors(targets, base + scale * change, weights)[0][0] for scale in scales]
    return np.full(len(targets), scales[np.argmin(errors)])
