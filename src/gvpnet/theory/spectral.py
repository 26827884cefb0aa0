"""Ordering rows by how alike their targets are (footnote 1)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from scipy.special import softmax

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.kernels.threads import row_chunks
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import refuse_beyond

MOST_TARGETS = 3_000


@dataclass(frozen=True, eq=False)
class SpectralOrdering:
    """The second eigenfunction of the random walk that moves between rows of similar target."""

    coordinates: Floats
    """Shape (rows,): its values. They have mean square 1, and rise with the first output."""
    eigenvalue: float
    """Near 1 if the targets fall into separate clusters."""
    sigma: float
    _targets: Floats = field(repr=False)
    _counts: Ints = field(repr=False)
    _values: Floats = field(repr=False)

    @property
    def order(self) -> Ints:
        """Row numbers, by rising coordinate."""
        return np.argsort(self.coordinates, kind="stable")

    def extend(self, predictions: ArrayLike) -> Floats:
        """Return the coordinates of new rows by the Nyström method, from a model's predictions.

        A row's coordinate is the mean over one step of the walk, divided by the eigenvalue.
        """
        given = sealed(predictions, "predictions", (1, 2))
        new, outputs = given.reshape(len(given), -1), self._targets.shape[1]
        if new.shape[1] != outputs:
            raise InputError(f"predictions must have shape (rows, {outputs}), not {given.shape}.")
        means = []
        for chunk in row_chunks(len(new), 1024):
            exponents = _exponents(new[chunk], self._targets, self.sigma) + np.log(self._counts)
            means.append(softmax(exponents, axis=1) @ self._values)
        return np.concatenate(means) / self.eigenvalue


def spectral_ordering(y: ArrayLike, *, sigma: float | None = None) -> SpectralOrdering:
    """Order rows by the similarity ``exp(-|y_i - y_j|² / sigma)``, for y of one or more outputs.

    The paper prints it without the minus sign. ``sigma`` defaults to the mean of |y_i - y_j|².
    There may be 3,000 distinct targets, on any number of rows.
    """
    given = sealed(y, "y", (1, 2))
    rows = given.reshape(len(given), -1)
    targets, inverse, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    if len(targets) < 2:
        raise InputError("All the targets are equal, so they have no order. Pass two that differ.")
    refuse_beyond(
        len(targets),
        MOST_TARGETS,
        "distinct targets for spectral_ordering",
        "Order a sample, and place the other rows with its extend method",
    )
    with np.errstate(over="ignore"):
        width = 2 * rows.var(axis=0).sum() if sigma is None else sealed(sigma, "sigma", (0,))
    sigma = float(width)
    if not 0 < sigma < np.inf:
        raise InputError(f"sigma must be positive and finite, not {sigma:g}. Set it, or rescale y.")

    # Equal targets are one node, weighted by their count. The walk's matrix is made symmetric.
    similarity = np.exp(_exponents(targets, targets, sigma))
    degrees = similarity @ counts
    scales, constant = np.sqrt(counts / degrees), np.sqrt(counts * degrees)
    # Without its first eigenvector, the second is the top one, even if the graph falls apart.
    walk = similarity * np.outer(scales, scales) - np.outer(constant, constant) / (counts @ degrees)
    eigenvalues, vectors = eigh(walk, driver="evd")
    if eigenvalues[-1] < 1e-10:
        raise InputError(f"At sigma={sigma:g} all the targets look alike. Use a smaller sigma.")
    values = vectors[:, -1] / constant
    values /= np.sqrt(np.average(values**2, weights=counts))
    if values @ (counts * (targets[:, 0] - rows[:, 0].mean())) < 0:
        values = -values
    return SpectralOrdering(
        values[inverse.ravel()], float(eigenvalues[-1]), sigma, targets, counts, values
    )


def _exponents(some: Floats, others: Floats, sigma: float) -> Floats:
    return -cdist(some, others, "sqeuclidean") / sigma
