"""The process's covariance: two scales, a rough curve along each input, and noise.

Each scale is a rational quadratic with a length for each input. The broad one carries the trend,
and its shape runs from the Gaussian kernel to a mixture of many lengths. The fine one carries what
only near neighbours share, such as the runs of one recipe.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from gvpnet._types import Floats, Ints
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import map_threads, row_chunks

JITTER = 1e-15

_STRIP = 64


@dataclass(frozen=True)
class Scale:
    """``variance * (1 + distance**2 / (2 * shape)) ** -shape``, with inputs times ``rates``."""

    rates: Floats
    variance: float
    shape: float

    def between(self, inputs: Floats, others: Floats) -> tuple[Floats, Floats]:
        """The covariance between two sets of rows, and the base that it is a power of."""
        scaled = (rows * self.rates / np.sqrt(2 * self.shape) for rows in (inputs, others))
        base = cdist(*scaled, "sqeuclidean")
        if self.shape == 1:
            base += 1
            return self.variance / base, base
        # Through log1p, because a large shape would multiply the rounding of the base.
        matrix = np.log1p(base)
        matrix *= -self.shape
        np.exp(matrix, out=matrix)
        matrix *= self.variance
        base += 1
        return matrix, base


@dataclass(frozen=True)
class OfLevels:
    """What only the rows of one level share, for a category with many."""

    scale: Scale
    effect: float
    """The variance of a constant."""


@dataclass(frozen=True)
class Covariance:
    """Variances are relative to the broad scale's."""

    broad: Scale
    fine: Scale
    rough: Floats
    """Shape (inputs,)."""
    noise: float
    levels: tuple[OfLevels, ...] = ()
    """No method here adds these, since they need the rows' levels."""

    @classmethod
    def of_logs(cls, logs: Floats, categories: int = 0) -> "Covariance":
        """Read the logs of each input's squared broad rate, squared fine rate and roughness, and
        then of the noise, the broad shape and the fine variance.

        The roughness and the fine variance are measured against the noise, and vanish with it.
        Before them all come each category's squared rates, scale's variance and effect.
        """
        each = (len(logs) + 3) // (categories + 3)
        leading, logs = np.split(logs, [categories * each])
        levels = tuple(
            OfLevels(Scale(np.sqrt(own[:-2]), own[-2], 1.0), own[-1])
            for own in np.exp(leading).reshape(categories, each)
        )
        (broad, fine, rough), (noise, shape, share) = (
            np.exp(logs[:-3].reshape(3, -1)),
            np.exp(logs[-3:]),
        )
        scales = Scale(np.sqrt(broad), 1.0, shape), Scale(np.sqrt(fine), share * noise, 1.0)
        return cls(*scales, rough * noise, noise, levels)

    def noise_beside(self, variance: float) -> float:
        """The noise, with all that terms of this variance leave out of the two scales."""
        return self.noise + max(self.broad.variance + self.fine.variance - variance, 0.0)

    def smooth_part(self, inputs: Floats, others: Floats) -> Floats:
        return self.broad.between(inputs, others)[0] + self.fine.between(inputs, others)[0]

    def smooth_mean(self, inputs: Floats, others: Floats, solved: Floats) -> Floats:
        """``smooth_part(inputs, others) @ solved``, without the whole matrix."""
        strips = row_chunks(len(inputs), _STRIP)
        return np.vstack([self.smooth_part(inputs[strip], others) @ solved for strip in strips])

    def rough_part(self, ranks: Floats, others: Floats) -> Floats:
        """Brownian motion along each input's ranks, which run from 0 to 1."""
        gaps = cdist(ranks * self.rough, others * self.rough, "cityblock")
        return np.subtract(self.rough.sum(), gaps, out=gaps)

    def rough_times(self, ranks: Floats, forces: Floats) -> Floats:
        """``rough_part(ranks, ranks) @ forces``, without the matrix."""
        return np.tensordot(self.rough, [rough_sums(own, forces) for own in ranks.T], 1)

    def between(self, inputs: Floats, ranks: Floats, others: Floats, other_ranks: Floats) -> Floats:
        return self.smooth_part(inputs, others) + self.rough_part(ranks, other_ranks)

    def matrix(self, inputs: Floats, ranks: Floats, n_jobs: int | None) -> Floats:
        """The upper triangle of both parts' sum."""

        def between(these: slice, those: slice) -> Floats:
            return self.between(inputs[these], ranks[these], inputs[those], ranks[those])

        return upper_triangle(between, len(inputs), n_jobs)


def upper_triangle(
    between: Callable[[slice, slice], Floats], rows: int, n_jobs: int | None = 1
) -> Floats:
    """Of a symmetric matrix, filled in strips so that it needs little more memory."""
    matrix = np.zeros((rows, rows))

    def fill(strip: slice) -> None:
        later = slice(strip.start, None)
        matrix[strip, later] = between(strip, later)

    map_threads(fill, row_chunks(rows, _STRIP), n_jobs)
    return matrix


def rough_sums(ranks: Floats, forces: Floats) -> Floats:
    """For one input, the products of ``1 - |difference of ranks|`` with ``forces``."""
    order, places = np.argsort(ranks), ranks[:, None]
    running = np.cumsum(np.stack([forces, places * forces])[:, order], axis=1)
    totals, (below, moments) = running[:, -1], running[:, np.argsort(order)]
    return totals[0] - places * (2 * below - totals[0]) + (2 * moments - totals[1])


def solve(matrix: Floats, diagonal: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """For ``matrix + diag(diagonal)``: the solution, and the R for which R'R is the inverse."""
    root = lapack.inverse_root(matrix, diagonal, JITTER)
    return through_root(root, targets), root


def through_root(root: Floats, targets: Floats) -> Floats:
    """Rounding in the inverse itself would swamp a noise-free fit."""
    return root.T @ (root @ targets)


def held_out_means(targets: Floats, solved: Floats, root: Floats, folds: list[slice]) -> Floats:
    """From what ``solve`` returned: each fold's predictions, given only the other rows."""
    misses = [misses_without(solved, root, fold) for fold in folds]
    return targets[: sum(map(len, misses))] - np.vstack([targets[:0], *misses])


def leave_one_out_misses(solved: Floats, root: Floats, cases: Ints | None = None) -> Floats:
    """Leaving out one row at a time or, given each row's case, one case."""
    if cases is None:
        return solved / np.einsum("ij,ij->j", root, root)[:, None]
    misses, order = np.empty_like(solved), np.argsort(cases, kind="stable")
    for own in np.split(order, 1 + np.flatnonzero(np.diff(cases[order]))):
        misses[own] = misses_without(solved, root, own)
    return misses


def misses_without(solved: Floats, root: Floats, left_out: slice | Ints) -> Floats:
    columns = root[:, left_out]
    return np.linalg.solve(columns.T @ columns, solved[left_out]).astype(np.float64, copy=False)


def leave_one_out_errors(*solutions: tuple[Floats, Floats], cases: Ints | None = None) -> Floats:
    """From what ``solve`` returned: each output's RMSE, had the other rows predicted each row."""
    misses = [leave_one_out_misses(*solution, cases) for solution in solutions]
    return np.sqrt(np.mean(np.vstack(misses) ** 2, axis=0))
