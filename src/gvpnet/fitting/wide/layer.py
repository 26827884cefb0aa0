"""A layer of bumps and ramps along directions, and the same as piecewise-linear terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gvpnet._types import Bools, Floats, Singles
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.kernels.layer_steps import fill_units
from gvpnet.kernels.threads import row_chunks
from gvpnet.network import Term

_STRIP = 256
_FEWEST_PIECES, _MOST_PIECES = 4, 128
_TRACING_ERROR = 0.56
"""The RMS error of a bump of height 1, times the square of its number of pieces."""
_RUN_OUT = 0.01
"""The length of a ramp's level start, and of its least straight end."""


@dataclass(frozen=True)
class Layer:
    ramps: Bools
    """Which units are ramps. The others are bumps."""
    loadings: Singles
    """Shape (units, inputs + 1). The last input is a constant 1."""
    heights: Floats
    """Shape (units, outputs)."""
    intercept: Floats

    @classmethod
    def mean(cls, layers: Sequence["Layer"]) -> "Layer":
        return cls(
            np.hstack([layer.ramps for layer in layers]),
            np.vstack([layer.loadings for layer in layers]),
            np.vstack([layer.heights for layer in layers]) / len(layers),
            np.mean([layer.intercept for layer in layers], axis=0),
        )

    def scaled(self, scales: Floats | float, offsets: Floats | float = 0.0) -> "Layer":
        intercept = self.intercept * scales + offsets
        return replace(self, heights=self.heights * scales, intercept=intercept)

    def predict(self, inputs: Singles) -> Floats:
        """Shape (outputs, rows)."""
        heights = self.heights.T.astype(np.float32)
        strips = (inputs[some].T for some in row_chunks(len(inputs), _STRIP))
        sums = [heights @ _values(self.loadings @ strip, self.ramps) for strip in strips]
        return np.hstack(sums) + self.intercept[:, None]

    def terms(self, frame: Frame, reading: Floats, tolerance: Floats) -> tuple[Floats, list[Term]]:
        """An intercept and terms in the table's units, within about a standardised ``tolerance``.

        The layer's inputs are the standardised ones times ``reading``. The prior leaves many units
        idle, and those become part of the intercept.
        """
        loadings, offsets = self.loadings[:, :-1] @ reading.T, self.loadings[:, -1].astype(float)
        lowest, highest = frame.reach(loadings).T + offsets
        extremes = np.column_stack([lowest, np.clip(0, lowest, highest), highest])
        sizes = np.abs(self.heights / tolerance).max(axis=1) * np.sqrt(len(offsets))
        idle = sizes * np.ptp(_values(extremes, self.ramps), axis=1) < 1
        pieces = np.ceil(np.sqrt(_TRACING_ERROR * sizes)).clip(_FEWEST_PIECES, _MOST_PIECES)
        terms = []
        for unit in np.flatnonzero(~idle):
            ramp, length = self.ramps[unit], np.linalg.norm(loadings[unit])
            places, shape = _bend(int(pieces[unit]), ramp)
            if ramp:  # It runs straight on to the edge of the box, as other smooth terms do.
                end = max(highest[unit], 1) + _RUN_OUT
                places = np.r_[-1 - _RUN_OUT, places, end]
                shape = np.r_[0, shape, shape[-1] * end]
            knots, values = (places - offsets[unit]) / length, np.outer(shape, self.heights[unit])
            kind = "smooth" if ramp else "detail"
            terms.append(frame.term(loadings[unit] / length, knots, values, kind))
        level = self.intercept + _values(offsets[:, None], self.ramps)[idle, 0] @ self.heights[idle]
        return level * frame.target_scales, terms


def _values(places: Floats | Singles, ramps: Bools) -> Singles:
    along = places.astype(np.float32, order="C")
    fill_units(along, ramps, values := np.empty_like(along))
    return values


@cache
def _bend(pieces: int, ramp: bool) -> tuple[Floats, Floats]:
    """Even knots, with values such that each piece errs as much above the unit as below it."""
    places = np.linspace(-1, 1, pieces + 1)
    values = _values(places[None], np.array([ramp]))[0].astype(float)
    values[1:-1] -= np.diff(values, 2) / 12
    return places, values
