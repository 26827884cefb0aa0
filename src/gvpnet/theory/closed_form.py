"""The second layer of a GVP network, in closed form (Lemma 2, Corollary 1, §3.4)."""

import warnings
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import FitWarning, InputError
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_targets
from gvpnet.theory.triangle import Line, hinge_matrix

_MIDPOINT = 0.5 - 1e-9


@dataclass(frozen=True, eq=False)
class Interpolant:
    """The two-layer network through a table's rows, with a unit for each of m distinct projections.

    Its output is linear, so targets may be negative. For several outputs, ``targets`` and
    predictions gain a last axis, and ``coefficients`` has one row per output.
    """

    direction: Floats
    """Shape (inputs,): w."""
    projections: Floats
    """Shape (m,), rising."""
    targets: Floats
    """Shape (m,): the target at each projection."""
    biases: Floats
    """Shape (m,): the projection at which each unit bends."""
    coefficients: Floats
    """Shape (m + 1,): the units' weights, then the output bias, as in eq 23."""
    _line: Line = field(repr=False)
    _hinges: Floats = field(repr=False)
    _heights: Floats = field(repr=False)
    _last_slopes: Floats = field(repr=False)

    def hidden(self) -> Floats:
        """Return the units' outputs on the sorted rows, of shape (m, m), for m up to 5,000.

        With ``targets``, this is the table on which §4 trains the second layer by descent.
        """
        return hinge_matrix(self._line.knots, self._hinges)[:-1].T

    def predict(self, X: ArrayLike) -> Floats:
        """Return the network's output for rows of shape (rows, inputs)."""
        return self._curve(self._line.place(X))

    def along(self, projections: ArrayLike) -> Floats:
        """Return the network's output at values of ⟨w, x⟩, given with shape (points,)."""
        return self._curve(sealed(projections, "projections") - self._line.shift)

    def _curve(self, positions: Floats) -> Floats:
        # By interpolation, since adding up steep hinges cancels most of their digits.
        values = np.column_stack([np.interp(positions, self._hinges, h) for h in self._heights.T])
        values += np.maximum(positions - self._hinges[-1], 0.0)[:, None] * self._last_slopes
        return values.reshape(len(positions), *self.targets.shape[1:])


def interpolant(
    X: ArrayLike,
    y: ArrayLike,
    w: ArrayLike,
    *,
    free: ArrayLike | None = None,
    biases: ArrayLike | None = None,
) -> Interpolant:
    """Build the network of Corollary 1 through X (rows, inputs) and y (rows,) or (rows, outputs).

    It costs one sort, so there is no limit on the rows. Rows that tie along ``w`` must have equal
    targets, and then share a unit.

    The last unit is 0 on every row, so its weight c_m is ``free``: one number, or one per output.
    By default it makes the curve level beyond the last row; 0 continues the last slope.

    ``biases`` (§3.4) must satisfy λ_i < t_i < λ_{i+1}. The curve then starts level at the first
    target and no weight is free. A ``FitWarning`` tells of biases that make it oscillate.
    """
    line = Line(X, w)
    given = as_targets(y, len(line.rows))
    targets = _merge_ties(line, given.reshape(len(given), -1))
    hinges = line.hinges(biases)
    with np.errstate(over="ignore", invalid="ignore"):
        secants = np.diff(targets, axis=0) / np.diff(line.knots)[:, None]
        if biases is None:
            slopes = _slopes_from_knots(secants, free)
        elif free is None:
            slopes = _slopes_from_separators(secants, line.knots, hinges)
        else:
            raise InputError("With separation biases no weight is free. Drop free or biases.")
        weights = np.diff(slopes, axis=0, prepend=0.0)
        heights = targets - slopes * (line.knots - hinges)[:, None]
    if not (np.isfinite(weights).all() and np.isfinite(heights).all()):
        remedy = "Scale y down or w up" if biases is None else "Keep theta below 1/2"
        raise InputError(f"The second layer's weights overflow. {remedy}.")
    outputs = given.shape[1:]
    return Interpolant(
        line.direction,
        line.knots + line.shift,
        targets.reshape(-1, *outputs),
        hinges + line.shift,
        np.vstack([weights, targets[:1]]).T.reshape(*outputs, -1),
        line,
        hinges,
        heights,
        slopes[-1],
    )


def second_layer(
    X: ArrayLike,
    y: ArrayLike,
    w: ArrayLike,
    *,
    free: ArrayLike | None = None,
    biases: ArrayLike | None = None,
) -> Floats:
    """Return c of eqs 17 and 23, of shape (m + 1,) or (outputs, m + 1).

    ``c @ representation(X, w)`` gives the targets in the order of their projections. The
    arguments are those of ``interpolant``, and there is no limit on the rows.
    """
    return interpolant(X, y, w, free=free, biases=biases).coefficients


def _merge_ties(line: Line, targets: Floats) -> Floats:
    ordering = line.ordering
    conflicts = ordering.conflicts(targets)
    if conflicts.any():
        start = int(conflicts.argmax())
        tied = np.sort(ordering.order[start : start + ordering.sizes[ordering.starts == start][0]])
        one, other = tied[0], tied[np.abs(targets[tied] - targets[tied[0]]).max(axis=1).argmax()]
        if np.array_equal(line.rows[one], line.rows[other]):
            cause, remedy = "are equal", "Average their targets"
        else:
            cause, remedy = "tie along this direction", "Choose a generic direction"
        raise InputError(
            f"Rows {one} and {other} {cause} but have different targets, so no curve passes "
            f"through both. {remedy}, or use GVPRegressor, which averages rows that tie."
        )
    return ordering.means(targets, np.ones(len(targets)))


def _slopes_from_knots(secants: Floats, free: ArrayLike | None) -> Floats:
    """Return the slope after each knot, which eq 17 makes the running sum of the weights."""
    outputs = secants.shape[1]
    last = np.zeros(outputs)
    if free is not None:
        weight = sealed(free, "free", (0, 1))
        if weight.size not in (1, outputs):
            raise InputError(f"free must be one number, or one per output, not {weight.size}.")
        last += weight + (secants[-1] if len(secants) else 0.0)
    return np.vstack([secants, last])


def _slopes_from_separators(secants: Floats, knots: Floats, hinges: Floats) -> Floats:
    """Return the slope after each bias.

    A gap's secant d mixes the slopes on either side of its bias: d = θ s + (1 - θ) s_next.
    """
    misplaced = (hinges >= knots) | (hinges <= np.append(-np.inf, knots[:-1]))
    if misplaced.any():
        raise InputError(
            f"biases[{misplaced.argmax()}] must lie strictly between the projection of that "
            "rank and the one before, or the rows' images may be dependent. "
            "separation_biases(X, w) makes such a list."
        )
    shares = (hinges[1:] - knots[:-1]) / np.diff(knots)
    if np.any(shares >= _MIDPOINT):
        share = shares.max()
        warnings.warn(
            f"A bias lies {share:.3g} of the way across its gap, which multiplies a disturbance of "
            f"the slope by {-share / (1 - share):.3g}, so the curve can swing widely between the "
            "rows. Keep theta below 1/2.",
            FitWarning,
            stacklevel=3,
        )
    slopes = accumulate(
        zip(secants, shares, strict=True),
        lambda slope, gap: (gap[0] - gap[1] * slope) / (1 - gap[1]),
        initial=np.zeros(secants.shape[1]),
    )
    return np.array(list(slopes))
