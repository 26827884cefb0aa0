"""A layer in training, on the rows outside one fold."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.wide.layer import Layer
from gvpnet.kernels.layer_steps import Lessons, Parameters, descend
from gvpnet.kernels.threads import row_chunks

_BATCH = 128
_FIRST_SPREAD, _FIRST_OFFSET = 0.5, 1.5
"""Of the projections, in half widths of a bump."""
_RAMPS = 0.25
"""Of a regression's units. They carry trends on where the rows thin out, and bumps fade."""
_RATE, _WARM_UP = 0.012, 0.05
_HEIGHT_PACE, _LOGIT_PACE = 4.0, 16.0
_FEW_INPUTS = 12
"""With more, each loading takes shorter steps, since all of them move the projection."""
_PRECISION = 7.0
"""Of the Gaussian prior on every loading and height."""
_STEPS_AT_ONCE = 100
"""Between chances to interrupt the fit."""


class Learner:
    def __init__(self, lessons: Lessons, fold: slice, units: int, seed: int) -> None:
        """Begin with level units along random directions."""
        (rows, width), outputs = lessons.inputs.shape, len(lessons.intercept)
        self._lessons, self._own = lessons, np.delete(np.arange(rows), fold)
        self._rng = np.random.default_rng([seed, fold.start])
        loadings = self._rng.normal(0, _FIRST_SPREAD / np.sqrt(width - 1), (units, width))
        loadings[:, -1] = self._rng.uniform(-_FIRST_OFFSET, _FIRST_OFFSET, units)
        self._ramps = np.arange(units) < (0 if lessons.logistic else _RAMPS * units)
        pace = _LOGIT_PACE if lessons.logistic else _HEIGHT_PACE
        self._loadings = _parameters(loadings, np.sqrt(min(_FEW_INPUTS / width, 1)))
        self._heights = _parameters(np.zeros((units, outputs)), pace / np.sqrt(units))

    @property
    def steps_per_epoch(self) -> float:
        return len(self._own) / _BATCH

    def course(self, steps: int) -> Iterator[Callable[[], None]]:
        """Jobs that take these steps, which quickly lengthen and then shrink to nothing."""
        done = (np.arange(steps) + 0.5) / steps
        rates = (_RATE * np.minimum(done / _WARM_UP, 1 - done)).astype(np.float32)
        penalty, waiting = _PRECISION / self.steps_per_epoch, self._own[:0]
        units = self._ramps, self._loadings, self._heights
        for some in row_chunks(steps, _STEPS_AT_ONCE):
            while len(waiting) < (count := len(rates[some]) * _BATCH):
                waiting = np.append(waiting, self._rng.permutation(self._own))
            batches, waiting = waiting[:count].reshape(-1, _BATCH), waiting[count:]
            yield partial(descend, self._lessons, batches, rates[some], penalty, *units)

    def layer(self) -> Layer:
        """A copy of the layer as it stands."""
        heights, intercept = self._heights.values.astype(float), self._lessons.intercept
        return Layer(self._ramps, self._loadings.values.copy(), heights, intercept.astype(float))


def _parameters(values: Floats, pace: float) -> Parameters:
    means, squares = np.zeros((2, *values.shape), np.float32)
    return Parameters(values.astype(np.float32), means, squares, float(pace))
