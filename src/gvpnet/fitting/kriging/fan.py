"""One scale of the covariance as curves along very many directions, each on an even grid of knots.

A function of five or more inputs needs thousands of directions, and their waves would be too many
to hold. Here there are no features: a product with the covariance deals the rows' values to each
curve's knots, smooths them, and reads them back.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import toeplitz

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Scale
from gvpnet.fitting.kriging.waves import along_a_line
from gvpnet.kernels.lanes import (
    FRACTION_BITS,
    LANES,
    Lanes,
    deal_to_knots,
    in_lanes,
    read_from_knots,
)
from gvpnet.kernels.threads import row_chunks, sum_threads

_GROUP = 64
"""The directions that one thread takes at a time."""


class Fan:
    def __init__(
        self, scale: Scale, directions: Floats, reaches: Floats, inputs: Floats, knots: int
    ) -> None:
        """The longest of the directions' ``reaches`` gets this many knots, and all one spacing."""
        self._directions, self._starts = directions, reaches[:, 0]
        widths = np.ptp(reaches, axis=1)
        self._step = widths.max() / (knots - 2)
        self._counts = np.ceil(widths / self._step).astype(int) + 1
        lags = along_a_line(scale, self._step, knots)
        self.variance = float(lags[0])
        """The scale's, less that of the waves too quick for the knots."""
        self.jaggedness = max(float(lags[:3] @ [6, -8, 2]) / 240, 0.0)
        """The variance that the corners at the knots add, from that of a second difference."""
        self._smoothing = toeplitz(lags / len(directions))
        self._groups = row_chunks(len(directions), _GROUP)
        self._places = np.empty((len(directions), len(inputs)), np.uint16)
        for group in self._groups:
            along = directions[group] @ inputs.T - self._starts[group, None]
            places = (along / self._step).clip(0, knots - 2)  # The kernels check no bounds.
            self._places[group] = np.rint(places * (1 << FRACTION_BITS))

    def times(self, forces: Floats, n_jobs: int | None) -> Floats:
        """The covariance's products with ``forces``, of shape (rows, sets)."""
        products = [
            sum_threads(partial(self._at_rows, batch), self._groups, n_jobs)
            for batch in _batches(forces)
        ]
        return np.hstack(products)[:, : forces.shape[1]]

    def unit_curves(self, forces: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Unit directions, knots and values, which add up to the products with (rows, outputs)."""
        batches = _batches(forces)
        for group in self._groups:
            tables = np.dstack([self._curves(batch, group) for batch in batches])
            for direction, start, count, table in zip(
                self._directions[group],
                self._starts[group],
                self._counts[group],
                tables,
                strict=True,
            ):
                length = np.linalg.norm(direction)
                knots = (start + self._step * np.arange(count)) / length
                yield direction / length, knots, table[:count, : forces.shape[1]]

    def _curves(self, forces: Lanes, group: slice) -> Floats:
        """Shape (directions, knots, LANES)."""
        sums = np.zeros((len(self._places[group]), len(self._smoothing), LANES))
        deal_to_knots(self._places[group], forces, sums)
        return self._smoothing @ sums

    def _at_rows(self, forces: Lanes, group: slice) -> Floats:
        sums = np.zeros(forces.shape)
        read_from_knots(self._places[group], self._curves(forces, group), sums)
        return sums


def _batches(forces: Floats) -> list[Lanes]:
    return [in_lanes(forces.T[some], np.float64) for some in row_chunks(forces.shape[1], LANES)]
