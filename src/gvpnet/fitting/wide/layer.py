"""A layer of bumps along directions, and the same as piecewise-linear terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gvpnet._types import Floats, Singles
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.kernels.bumps import fill_bumps
from gvpnet.kernels.threads import row_chunks
from gvpnet.network import Term

_STRIP = 256
_FEWEST_PIECES, _MOST_PIECES = 4, 128
_TRACING_ERROR, _STEEPEST = 0.56, 1.72
"""For a bump of height 1: the RMS error times the square of the number of pieces, and its slope."""


@dataclass(frozen=True)
class Layer:
    loadings: Singles
    """Shape (units, inputs + 1). The last input is a constant 1."""
    heights: Floats
    """Shape (units, outputs)."""
    intercept: Floats

    @classmethod
    def mean(cls, layers: Sequence["Layer"]) -> "Layer":
        return cls(
            np.vstack([layer.loadings for layer in layers]),
            np.vstack([layer.heights for layer in layers]) / len(layers),
            np.mean([layer.intercept for layer in layers], axis=0),
        )

    def scaled(self, scales: Floats | float, offsets: Floats | float = 0.0) -> "Layer":
        return Layer(self.loadings, self.heights * scales, self.intercept * scales + offsets)

    def predict(self, inputs: Singles) -> Floats:
        """Shape (outputs, rows)."""
        sums, heights = np.empty((len(inputs), len(self.intercept))), self.heights.astype("f")
        for some in row_chunks(len(inputs), _STRIP):
            along = inputs[some] @ self.loadings.T
            fill_bumps(along, bumps := np.empty_like(along))
            sums[some] = bumps @ heights
        return (sums + self.intercept).T

    def terms(self, frame: Frame, reading: Floats, tolerance: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms in the table's units, within about a standardised ``tolerance``.

        The layer's inputs are the standardised ones times ``reading``. The prior leaves many units
        idle, and those become part of the intercept.
        """
        loadings, offsets = self.loadings[:, :-1] @ reading.T, self.loadings[:, -1].astype(float)
        sizes = np.abs(self.heights / tolerance).max(axis=1) * np.sqrt(len(offsets))
        idle = sizes * np.minimum(_STEEPEST * np.ptp(frame.reach(loadings), axis=1), 1.0) < 1
        pieces = np.ceil(np.sqrt(_TRACING_ERROR * sizes)).clip(_FEWEST_PIECES, _MOST_PIECES)
        terms = []
        for unit in np.flatnonzero(~idle):
            (places, shape), length = _traced(int(pieces[unit])), np.linalg.norm(loadings[unit])
            knots, values = (places - offsets[unit]) / length, np.outer(shape, self.heights[unit])
            terms.append(frame.term(loadings[unit] / length, knots, values, "detail"))
        level = self.intercept + _bump(offsets[idle]) @ self.heights[idle]
        return level * frame.target_scales, terms


def _bump(places: Floats) -> Floats:
    return (1 - places**2).clip(0) ** 3


@cache
def _traced(pieces: int) -> tuple[Floats, Floats]:
    """Even knots, with values such that each piece errs as much above the bump as below it."""
    places = np.linspace(-1, 1, pieces + 1)
    values = _bump(places)
    values[1:-1] -= np.diff(values, 2) / 12
    return places, values
