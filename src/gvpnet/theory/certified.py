"""The global minimum of F for two inputs, by branch and bound over arcs of directions.

F(u) = F(-u), so the directions (1, s) and (s, 1) with |s| <= 1 cover the circle. Each of these two
charts is cut where two rows tie. An arc is halved until its lower bound rules it out.
"""

import warnings
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Bools, Floats
from gvpnet.errors import FitWarning, InputError
from gvpnet.fitting.gvp_curve import order_along
from gvpnet.kernels.arc_bounds import ROUNDING, bound_arcs
from gvpnet.kernels.compiler import frozen
from gvpnet.kernels.threads import map_threads, row_chunks
from gvpnet.theory.checks import refuse_beyond
from gvpnet.theory.sphere_search import Minimum, upright
from gvpnet.theory.splits import SplitTable

MOST_ROWS = 1000


def certified_minimum(
    X: ArrayLike,
    y: ArrayLike,
    *,
    test: ArrayLike | None = None,
    tolerance: float = 1e-7,
    n_jobs: int | None = None,
) -> Minimum:
    """Minimise the leave-one-out error, or the hold-out error at ``test``, over generic directions.

    X has two inputs and at most 1,000 rows, since the cost is cubic. ``error - lower_bound`` is at
    most ``tolerance``, times y's variance if that is under 1. Rounding sets a floor of 1e-12 of the
    variance. If the infimum is only a limit at a tie, the direction is a generic one beside it.
    """
    table = SplitTable(X, y, test)
    if table.rows.shape[1] != 2:
        raise InputError(
            f"certified_minimum needs two inputs, not {table.rows.shape[1]}. "
            "search_sphere takes any number, without a certificate."
        )
    refuse_beyond(len(table.rows), MOST_ROWS, "rows for certified_minimum", "Use search_sphere")
    if not (isinstance(tolerance, Real) and 0 < tolerance < np.inf):
        raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")
    variance = float(table.targets.var())
    allowed = max(tolerance * min(variance, 1.0), 1e-12 * variance)

    lower, leaders, claims = _branch_and_bound(_Points.of(table), allowed / 2, n_jobs)
    # Very near a tie of three rows, rounding moves F either way, so judge by the worse figure.
    errors = table.errors(leaders, n_jobs)
    best = np.maximum(errors, claims).argmin()
    error = float(errors[best])
    lower = min(max(lower, 0.0), error)
    if error - lower > max(allowed, 1e-9 * variance):
        warnings.warn(
            f"Rounding leaves a gap of {error - lower:.2g} between the error and its lower bound, "
            "because the minimum lies at a tie between rows that are very close or in line.",
            FitWarning,
            stacklevel=2,
        )
    return Minimum(leaders[best], error, lower)


@dataclass(frozen=True)
class _Points:
    """The table as the kernel takes it: F is ``constant`` plus the weighted squared residuals."""

    places: Floats
    """Shape (points, 2), scaled by ``scales``. Equal training rows are one point."""
    scales: Floats
    blurs: Floats
    """How far rounding can move each point's projection."""
    is_knot: Bools
    values: Floats
    weights: Floats
    constant: float

    @classmethod
    def of(cls, table: SplitTable) -> "_Points":
        count, box = len(table.rows), table.box
        rows = np.empty((count, 2))
        for column, axis in zip(rows.T, np.eye(2), strict=True):  # Make 0.1 + 0.2 equal 0.3.
            ordering = order_along(table.rows, axis, box)
            column[ordering.order] = np.repeat(ordering.knots, ordering.sizes)
        held = np.zeros(count, dtype=np.bool_) if table.test is None else table.test
        knots, group, sizes = np.unique(
            rows[~held], axis=0, return_inverse=True, return_counts=True
        )
        group, trained = group.ravel(), table.targets[~held]
        means = np.bincount(group, trained) / sizes
        weights, constant = np.zeros(len(knots)), 0.0
        if table.test is None:  # A repeated row is predicted by its copies, along any direction.
            misses = (trained - means[group]) * (sizes / np.maximum(sizes - 1, 1))[group]
            weights, constant = (sizes == 1) / count, float(np.mean(misses**2))
        scales = np.ldexp(1.0, -np.frexp(box.upper - box.lower)[1])
        places = np.vstack([knots, rows[held]])
        return cls(
            places * scales,
            scales,
            np.minimum(ROUNDING * np.abs(places + box.origin) @ scales, 1e-9),
            np.arange(len(places)) < len(knots),
            np.append(means, table.targets[held]),
            np.append(weights, held[held] / max(held.sum(), 1)),
            constant,
        )

    def arcs(self, chart: int) -> Floats:
        """Return the rising (low, high) ranges of s in which the order is beyond doubt."""
        one, other = np.triu_indices(len(self.places), 1)
        gaps = self._chart(chart)[one] - self._chart(chart)[other]
        matters = self.is_knot[one] & gaps.any(axis=1)  # Knots come first.
        gaps, blur = gaps[matters], 2 * (self.blurs[one] + self.blurs[other])[matters]
        with np.errstate(divide="ignore", over="ignore"):
            ends = (np.column_stack([-blur, blur]) - gaps[:, :1]) / gaps[:, 1:]
        ties = np.sort(np.clip(ends, -1.0, 1.0), axis=1)
        if np.any(ties[:, 1] - ties[:, 0] > 1e-2):
            raise InputError(
                "Two rows differ by little more than rounding, so their order cannot be certified. "
                "Round X to fewer digits, or use search_sphere."
            )
        ties = ties[np.argsort(ties[:, 0])]
        lows = np.append(-1.0, np.maximum.accumulate(ties[:, 1]))
        highs = np.append(ties[:, 0], 1.0)
        return np.column_stack([lows, highs])[lows < highs]

    def bound(self, chart: int, arcs: Floats, n_jobs: int | None) -> Floats:
        """Return F's lower bound on each arc, and its value in the middle, as shape (2, arcs)."""
        places = self._chart(chart)

        def work(part: slice) -> Floats:
            order = np.argsort(places @ [1.0, arcs[part.start].mean()])
            return bound_arcs(places, self.is_knot, self.values, self.weights, arcs[part], order)

        return np.vstack(map_threads(work, row_chunks(len(arcs), 1024), n_jobs)).T + self.constant

    def direction(self, chart: int, s: float) -> Floats:
        """Return a chart's direction in the table's own units."""
        return upright(np.roll([1.0, s], chart) * self.scales)

    def _chart(self, chart: int) -> Floats:
        return frozen(np.roll(self.places, chart, axis=1))


def _branch_and_bound(
    points: _Points, gap: float, n_jobs: int | None
) -> tuple[float, Floats, Floats]:
    """Return the lower bound, then each direction that led for a time, and F along each."""
    pending = [(chart, points.arcs(chart)) for chart in (0, 1)]
    lower, leaders, claims = np.inf, [], [np.inf]
    while pending:
        chart, arcs = pending.pop(0)
        bounds, values = points.bound(chart, arcs, n_jobs)
        middles = arcs.mean(axis=1)
        if values.min() < claims[-1]:
            # Among equals the widest arc wins, being furthest from any tie.
            best = np.lexsort((arcs[:, 0] - arcs[:, 1], values))[0]
            leaders.append(points.direction(chart, middles[best]))
            claims.append(values[best])
        undecided = (bounds < claims[-1] - gap) & (arcs[:, 1] - arcs[:, 0] > ROUNDING)
        lower = min(lower, bounds[~undecided].min(initial=np.inf))
        if undecided.any():
            halves = np.column_stack([arcs[:, 0], middles, middles, arcs[:, 1]])[undecided]
            pending.append((chart, halves.reshape(-1, 2)))
    return float(lower), np.array(leaders), np.array(claims[1:])
