"""Draws a fit towards the additive fit that it grew from, as far as held-out rows bear out.

On few or noisy rows, free terms make mistakes that cost more than the terms gain. A classifier's
logits are also scaled, because the priors leave well separated classes too timid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from gvpnet._types import Floats
from gvpnet.fitting.mixing import believed_share
from gvpnet.fitting.smooth.loss import Logistic
from gvpnet.fitting.smooth.rows import Chunk

_MOST_SHARE = 0.8
_EXPECTED = np.array([0.0, 0.2])
_FIRMNESS = np.array([10.0, 20.0])
_BOUNDS = ((np.log(0.3), np.log(2.0)), (0.0, _MOST_SHARE))
"""Each for the log of the logits' scale, and then the additive share. Firmness is in deviance."""
_SCATTER = 0.4


@dataclass(frozen=True)
class Mixture:
    """The multiples of the whole fit and of the additive fit."""

    whole: float = 1.0
    additive: float = 0.0

    def __call__(self, whole: Floats, additive: Floats) -> Floats:
        return self.whole * whole + self.additive * additive


def for_classes(rows: Chunk, whole: Floats, additive: Floats) -> Mixture:
    """The mixture that does best on ``rows``, given logits that were fitted without them."""

    def at(point: Floats) -> Mixture:
        scale, share = np.exp(point[0]), point[1]
        return Mixture(scale * (1 - share), scale * share)

    def cost(point: Floats) -> float:
        deviances = Logistic().errors(rows.targets, at(point)(whole, additive), rows.weights)[0]
        return deviances.sum() + _FIRMNESS @ (point - _EXPECTED) ** 2

    return at(minimize(cost, _EXPECTED, method="L-BFGS-B", bounds=_BOUNDS).x)


def for_numbers(rows: Chunk, whole: Floats, additive: Floats) -> Mixture:
    """The same under squared error, with each output measured by its own noise."""
    misses, change = rows.targets - whole, additive - whole
    precisions = 1 / (np.average(misses**2, axis=1, weights=rows.weights) + 1e-30)
    gain, disagreement = precisions @ [misses * change, change**2] @ rows.weights
    share = float(np.clip(believed_share(gain, disagreement, _SCATTER), 0.0, _MOST_SHARE))
    return Mixture(1 - share, share)


def platt_scaling(scores: Floats, rows: Chunk) -> tuple[float, Floats]:
    """The scale and offsets that make logits of left-out scores (Platt, 1999).

    Labels are softened as if each class had one more row, so that the scale stays finite.
    """
    classes = max(len(scores), 2)
    labels = (rows.targets * len(rows) + 1) / (len(rows) + classes)

    def cost(point: Floats) -> tuple[float, Floats]:
        logits = point[0] * scores + point[1:, None]
        deviances, residuals = Logistic().errors(labels, logits, rows.weights)
        pulls = residuals * rows.weights
        return deviances.sum(), -2 * np.append((pulls * scores).sum(), pulls.sum(axis=1))

    start = np.append(4.0, np.zeros(len(scores)))
    bounds = [(0.0, None)] + [(None, None)] * len(scores)
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[0], best[1:]
