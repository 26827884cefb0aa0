"""A short-range covariance as the sum of many random curves, each on an even grid of knots.

This is the turning bands method again, but without a matrix: multiplying by the covariance deals
the rows' values to the knots, filters them, and reads them back. So it is linear in the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg import circulant

from gvpnet._types import Floats, Singles
from gvpnet.fitting.directions import even_directions
from gvpnet.kernels.lanes import (
    FRACTION_BITS,
    LANES,
    Lanes,
    deal_to_knots,
    in_lanes,
    read_from_knots,
)
from gvpnet.kernels.threads import map_threads, row_chunks, sum_threads

_GROUPS = 8
_MOST_KNOTS = 1 << (16 - FRACTION_BITS)
_SPACING = 0.6
"""Of the knots, in length scales."""
_MARGIN = 6
"""The knots over which a curve fades to zero beyond its last row."""


@dataclass(frozen=True)
class _Group:
    """Some of the curves, which one thread takes at a time."""

    loadings: Floats
    """Shape (curves, inputs), in knots for each unit of an input."""
    starts: Floats
    """Shape (curves,): the projection at the first knot."""
    places: NDArray[np.uint16]
    """Shape (curves, rows): where the rows fall among the knots, in fixed point."""
    fades: Singles
    """Shape (curves, knots)."""
    spectrum: Singles

    @classmethod
    def along(cls, inputs: Floats, variance: float, loadings: Floats) -> "_Group":
        """Rows too far out for the grid get nothing from a curve."""
        along = loadings @ inputs.T
        low, high = along.min(axis=1) - _MARGIN, along.max(axis=1) + _MARGIN
        knots = fft.next_fast_len(int(min((high - low).max() + 2, _MOST_KNOTS)), real=True)
        some = np.sort(along[:, :255])
        centred = some[:, some.shape[1] // 2] - knots / 2
        starts = np.maximum(np.minimum(centred, high - (knots - 2)), low)
        along -= starts[:, None]
        along.clip(0, knots - 2, out=along)
        along *= 1 << FRACTION_BITS
        grid, ends = np.arange(knots), np.minimum(np.ceil(high - starts), knots - 2)
        fades = (np.minimum(grid, ends[:, None] - grid) / _MARGIN).clip(0, 1)
        # Along Gaussian directions, this spectrum gives the covariance 1 / (1 + distance^2 / 2).
        frequencies = 2 * np.pi * fft.rfftfreq(knots, _SPACING)
        spectrum = frequencies * np.exp(-(frequencies**2))
        spectrum[0] = spectrum[1] / 6  # For the frequencies that the grid is too short to hold.
        spectrum *= variance / fft.irfft(spectrum, knots)[0]
        single = fades.astype(np.float32), spectrum.astype(np.float32)
        return cls(loadings, starts, along.astype(np.uint16), *single)

    def curves(self, forces: Lanes, sets: int) -> Singles:
        """Shape (curves, sets, knots), from ``forces`` of shape (rows, LANES)."""
        sums = np.zeros((*self.fades.shape, LANES), np.float32)
        deal_to_knots(self.places, forces, sums)
        fades = self.fades[:, None]
        spectra = fft.rfft(np.multiply(sums.mT[:, :sets], fades, order="C"))
        spectra *= self.spectrum
        return fft.irfft(spectra, sums.shape[1]) * fades

    def times(self, forces: Lanes, sets: int) -> Singles:
        return self._at_rows(self.curves(forces, sets))

    def matrix(self) -> Singles:
        """``times`` for each row alone, whose curves are shifts of one shape and need no FFT."""
        shifted = circulant(fft.irfft(self.spectrum, self.fades.shape[1]))
        knots, fractions = np.divmod(self.places, 1 << FRACTION_BITS)
        share = fractions.astype(np.float32) / (1 << FRACTION_BITS)
        left = np.take_along_axis(self.fades, knots, axis=1) * (1 - share)
        right = np.take_along_axis(self.fades, knots + 1, axis=1) * share
        parts = []
        for rows in row_chunks(knots.shape[1], LANES):
            curves = shifted[knots[:, rows]] * left[:, rows, None]
            curves += shifted[knots[:, rows] + 1] * right[:, rows, None]
            curves *= self.fades[:, None]
            parts.append(self._at_rows(curves))
        return np.vstack(parts)

    def _at_rows(self, curves: Singles) -> Singles:
        """Shape (sets, rows): the sum of each set's curves."""
        sums = np.zeros((self.places.shape[1], LANES), np.float32)
        read_from_knots(self.places, in_lanes(curves, np.float32), sums)
        return sums.T[: curves.shape[1]]


class Bands:
    """The covariance between the rows of ``inputs``, with a variance of about 1."""

    def __init__(
        self, inputs: Floats, rates: Floats, count: int, seed: int, n_jobs: int | None
    ) -> None:
        width, rng = len(rates), np.random.default_rng([seed, count])
        loadings = even_directions(count, width, rng) * np.sqrt(width) * rates / _SPACING
        parts = np.array_split(loadings, min(_GROUPS, count))
        self._groups = map_threads(partial(_Group.along, inputs, 1 / count), parts, n_jobs)
        self._n_jobs = n_jobs

    def times(self, forces: Floats) -> Floats:
        """The products with up to ``LANES`` vectors, of shape (vectors, rows)."""
        work = partial(_Group.times, forces=in_lanes(forces, np.float32), sets=len(forces))
        return sum_threads(work, self._groups, self._n_jobs).astype(np.float64, order="C")

    def matrix(self) -> Floats:
        """The whole covariance, which on a few rows is quicker than many products."""
        return sum_threads(_Group.matrix, self._groups, self._n_jobs).astype(np.float64)

    def curves(self, forces: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Unit loadings, knots and values (knots, outputs), which add up to each output's product.

        ``forces`` has shape (outputs, rows).
        """
        batches = [forces[some] for some in row_chunks(len(forces), LANES)]
        for group in self._groups:
            tables = np.hstack(
                [group.curves(in_lanes(some, np.float32), len(some)) for some in batches]
            ).mT
            counts, lengths = (
                np.count_nonzero(group.fades, axis=1) + 2,
                np.hypot.reduce(group.loadings, axis=1),
            )
            for loadings, start, table, count, length in zip(
                group.loadings, group.starts, tables, counts, lengths, strict=True
            ):
                knots = (start + np.arange(count)) / length
                yield loadings / length, knots, table[:count].astype(np.float64)
