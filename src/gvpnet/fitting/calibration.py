"""Tempers a classifier's logits, and draws them towards the additive fit that it grew from.

On few rows, free terms make a few confident mistakes that cost more than the terms gain, while
the priors leave well separated classes too timid. The held-out rows show which is the case.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from gvpnet._types import Floats
from gvpnet.fitting.smooth.loss import Logistic
from gvpnet.fitting.smooth.rows import Chunk

_EXPECTED = np.array([0.0, 0.2])
_FIRMNESS = np.array([10.0, 20.0])
_BOUNDS = ((np.log(0.3), np.log(2.0)), (0.0, 0.8))
"""Each for the log of the scale, and then the additive share. Firmness is in deviance."""


@dataclass(frozen=True)
class Calibration:
    """The multiples of the whole fit's logits and of the additive fit's."""

    whole: float = 1.0
    additive: float = 0.0

    def __call__(self, whole: Floats, additive: Floats) -> Floats:
        return self.whole * whole + self.additive * additive


def calibrate(rows: Chunk, whole: Floats, additive: Floats) -> Calibration:
    """The mixture that does best on ``rows``, given logits that were fitted without them."""

    def cost(point: Floats) -> float:
        logits = _at(point)(whole, additive)
        deviance = Logistic().errors(rows.targets, logits, rows.weights)[0].sum()
        return deviance + _FIRMNESS @ (point - _EXPECTED) ** 2

    return _at(minimize(cost, _EXPECTED, method="L-BFGS-B", bounds=_BOUNDS).x)


def _at(point: Floats) -> Calibration:
    scale, share = np.exp(point[0]), point[1]
    return Calibration(scale * (1 - share), scale * share)
