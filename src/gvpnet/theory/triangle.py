"""The first layer of a GVP network, and the triangular matrix that it makes (§3.3, §3.4)."""

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_curve import order_along
from gvpnet.fitting.gvp_rows import Ordering
from gvpnet.kernels.evaluate import project
from gvpnet.network.arrays import sealed
from gvpnet.network.box import Box
from gvpnet.theory.checks import as_direction, as_rows, refuse_beyond

MOST_ENTRIES = 25_000_000


class Line:
    """Rows projected on a direction and sorted. Each distinct projection is one knot."""

    def __init__(self, X: ArrayLike, w: ArrayLike) -> None:
        self.rows = as_rows(X)
        self.direction = as_direction(w, self.rows.shape[1])
        box = Box.around(self.rows)
        self.ordering: Ordering = order_along(self.rows, self.direction, box)
        # Knots are measured from an origin near the rows, so that their gaps keep their digits.
        self.origin = box.origin
        self.shift = float(box.origin @ self.direction)
        self.knots = self.ordering.knots

    def place(self, X: ArrayLike, name: str = "X") -> Floats:
        """Project other rows, measured like the knots."""
        rows = as_rows(X, len(self.direction), name)
        return project(rows, self.direction[None], self.origin)[:, 0]

    def hinges(self, biases: ArrayLike | None) -> Floats:
        """Return where each hidden unit bends, measured like the knots."""
        if biases is None:
            return self.knots
        hinges = sealed(biases, "biases") - self.shift
        if len(hinges) != len(self.knots):
            raise InputError(
                f"biases needs one entry for each of the {len(self.knots):,} distinct projections, "
                f"but has {len(hinges):,}. separation_biases(X, w) makes such a list."
            )
        return hinges


def first_layer(X: ArrayLike, w: ArrayLike, *, biases: ArrayLike | None = None) -> Floats:
    """Return H_w of eq 15, of shape (m + 1, inputs + 1), for the m distinct projections of X.

    Row i is ``[*w, -λ_i]``, where the λ_i are the sorted projections or else ``biases`` (§3.4).
    The last row, ``[0, ..., 0, 1]``, keeps coordinates affine.
    """
    line = Line(X, w)
    hinges = line.hinges(biases)
    matrix = np.zeros((len(hinges) + 1, len(line.direction) + 1))
    matrix[:-1, :-1] = line.direction
    matrix[:-1, -1] -= hinges + line.shift
    matrix[-1, -1] = 1.0
    return matrix


def representation(
    X: ArrayLike, w: ArrayLike, *, biases: ArrayLike | None = None, of: ArrayLike | None = None
) -> Floats:
    """Return R_w(D) of eq 16, laid out as in eq 22: shape (m + 1, m).

    Column j is the image of the j-th of the m distinct projections, in rising order, so rows
    that tie share a column. Entry (i, j) is ``relu(λ_j - λ_i)`` and the last row is all ones.
    ``biases``, of shape (m,), replaces the λ_i (§3.4). ``of``, of shape (rows, inputs), asks for
    the images of those rows instead, one column each, in the order given.

    The matrix may have 25 million entries, which is m = 5,000.
    """
    line = Line(X, w)
    return hinge_matrix(line.knots if of is None else line.place(of, "of"), line.hinges(biases))


def separation_biases(X: ArrayLike, w: ArrayLike, theta: ArrayLike = 0.25) -> Floats:
    """Return biases of shape (m,) that strictly separate the m distinct projections (eq 18).

    Each lies the share ``theta`` of the way across a gap: λ_{i+1} = t_i + θ_i (t_{i+1} - t_i).
    ``theta`` is one number in (0, 1), or one for each gap. The first bias lies as far before the
    first projection as the second does before the second.
    """
    line = Line(X, w)
    gaps = np.diff(line.knots)
    shares = sealed(theta, "theta", (0, 1))
    if shares.size not in (1, len(gaps)) or np.any((shares <= 0) | (shares >= 1)):
        raise InputError(
            "theta must lie strictly between 0 and 1: one number, "
            f"or one for each of the {len(gaps):,} gaps between projections."
        )
    leads = (1 - shares) * gaps
    return line.knots - np.append(leads[0] if len(leads) else 1.0, leads) + line.shift


def hinge_matrix(positions: Floats, hinges: Floats) -> Floats:
    """Return ``relu(position - hinge)``, one row per hinge, above a row of ones."""
    refuse_beyond(
        len(positions) * len(hinges),
        MOST_ENTRIES,
        "entries in the representation",
        "second_layer and GVPRegressor fit the same network without this matrix",
    )
    matrix = np.ones((len(hinges) + 1, len(positions)))
    np.subtract(positions, hinges[:, None], out=matrix[:-1])
    return np.maximum(matrix, 0.0, out=matrix)
