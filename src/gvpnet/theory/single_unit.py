"""What one ReLU unit can interpolate (§3, §3.1)."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.geometry import Hyperplane
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_one_target, as_rows, refuse_beyond
from gvpnet.theory.layers import ReluNetwork
from gvpnet.theory.programs import least_excess
from gvpnet.theory.triangle import Line

MOST_INPUTS = 200
_EXACT = 1e-9
_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class InducedFunction:
    """The targets as a function of the m distinct projections along a direction (eq 10)."""

    projections: Floats
    """Shape (m,), rising: ⟨w, x⟩."""
    values: Floats
    """Shape (m,): the target at each, or NaN where rows that tie disagree."""
    rows: Ints
    """Shape (m,): the first row at each."""
    conflicts: Ints
    """Shape (k, 2): for each NaN, its rows with the lowest and the highest target."""
    _line: Line = field(repr=False)

    @property
    def well_defined(self) -> bool:
        """Whether rows that tie always share their target."""
        return not len(self.conflicts)

    @property
    def points(self) -> Floats:
        """Shape (m, inputs): the projections as points on the line along w (eq 9)."""
        return Hyperplane(self._line.direction).decompose(self._line.rows[self.rows])[1]


@dataclass(frozen=True)
class Failure:
    """A condition of Lemma 1 that fails, by its number, and rows that show it."""

    condition: int
    rows: tuple[int, ...]
    reason: str


@dataclass(frozen=True)
class UnitConditions:
    """True if Lemma 1's conditions hold. That is necessary for a unit to fit, but not enough."""

    failures: tuple[Failure, ...]

    def __bool__(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        lines = [f"Condition {f.condition} fails: {f.reason}." for f in self.failures]
        return "\n".join(lines) or "Lemma 1's necessary conditions hold along this direction."


@dataclass(frozen=True, eq=False)
class UnitVerdict:
    """True if one unit interpolates. It holds that unit, or else rows that rule one out."""

    weights: Floats | None = None
    """Shape (inputs,)."""
    bias: float | None = None
    rows: tuple[int, ...] = ()
    """At most inputs + 2 rows that no unit fits, even without the others."""

    @property
    def unit(self) -> ReluNetwork | None:
        """The witness, as a network of depth 1."""
        if self.weights is None or self.bias is None:
            return None
        return ReluNetwork.from_weights([(self.weights, self.bias)])

    def __bool__(self) -> bool:
        return self.weights is not None

    def __str__(self) -> str:
        if self.weights is None:
            rows = ("rows " if len(self.rows) > 1 else "row ") + ", ".join(map(str, self.rows))
            return f"No single unit interpolates: none fits {rows}."
        weights = ", ".join(f"{weight:g}" for weight in self.weights)
        return f"One unit interpolates, with weights ({weights}) and bias {self.bias:g}."


def induced_function(X: ArrayLike, y: ArrayLike, w: ArrayLike) -> InducedFunction:
    """Return the function that X (rows, inputs) and y (rows,) induce along w. It costs one sort."""
    line = Line(X, w)
    targets, ordering = as_one_target(y, len(line.rows)), line.ordering
    starts = ordering.starts
    clash = ordering.conflicts(targets[:, None])[starts]
    by_target = ordering.order[np.lexsort((targets[ordering.order], np.cumsum(ordering.first)))]
    extremes = by_target[np.column_stack([starts, starts + ordering.sizes - 1])]
    rows = np.minimum.reduceat(ordering.order, starts)
    values = np.where(clash, np.nan, targets[rows])
    return InducedFunction(line.knots + line.shift, values, rows, extremes[clash], line)


def unit_conditions(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, bias: float | None = None
) -> UnitConditions:
    """Check Lemma 1 along w, and say which conditions fail and at which rows.

    Condition 1 is about a whole unit, so it is checked only if ``bias`` is given. Conditions 3 and
    4 are checked wherever the induced function has one value. Differences under 1e-9 of the largest
    target count as rounding.
    """
    induced = induced_function(X, y, w)
    line = induced._line
    targets = as_one_target(y, len(line.rows))
    if targets.min() < 0:
        raise InputError(
            f"Lemma 1 needs targets of at least 0, but row {targets.argmin()} has "
            f"{targets.min():g}. Subtract the least target."
        )
    slack, failures = _EXACT * targets.max(), []
    if bias is not None:
        outputs = np.maximum(line.place(line.rows) + (line.shift + sealed(bias, "bias", (0,))), 0)
        row = int(np.abs(outputs - targets).argmax())
        if abs(outputs[row] - targets[row]) > slack:
            reason = f"the unit gives {outputs[row]:g} at row {row}, not {targets[row]:g}"
            failures.append(Failure(1, (row,), reason))
    if not induced.well_defined:
        a, b = induced.conflicts[0].tolist()
        reason = f"rows {a} and {b} tie, with targets {targets[a]:g} and {targets[b]:g}"
        failures.append(Failure(2, (a, b), reason))
    single = ~np.isnan(induced.values)
    failures += _shape_failures(
        line.knots[single], induced.values[single], induced.rows[single], slack
    )
    return UnitConditions(tuple(failures))


def unit_can_interpolate(X: ArrayLike, y: ArrayLike, *, tolerance: float = 1e-9) -> UnitVerdict:
    """Decide whether some ``relu(⟨w, x⟩ + b)`` equals y on every row, over all directions at once.

    It does exactly if ⟨w, x⟩ + b is y where y > 0, and at most 0 where y = 0: a linear program.
    ``tolerance`` is the error allowed, as a share of the largest target. X may have 200 inputs.
    """
    rows = as_rows(X)
    targets = as_one_target(y, len(rows))
    if sealed(tolerance, "tolerance", (0,)) <= 0:
        raise InputError(f"tolerance must be above 0, to allow for rounding, not {tolerance!r}.")
    refuse_beyond(
        rows.shape[1],
        MOST_INPUTS,
        "inputs for unit_can_interpolate",
        "unit_conditions checks one direction at any size",
    )
    if targets.min() < 0:
        return UnitVerdict(rows=(int(targets.argmin()),))
    on = np.flatnonzero(targets)
    if not len(on):
        return UnitVerdict(np.zeros(rows.shape[1]), 0.0)

    # The rows that are on set the units of measure, so a far row that is off cannot blur them.
    origin, top = rows[on[0]], targets.max()
    spans = np.array([_span(column, on) for column in rows.T])
    points = np.column_stack([(rows - origin) / spans, np.ones(len(rows))])
    points /= np.abs(points).max(axis=1, keepdims=True)
    A, b = np.vstack([points, -points[on]]), np.append(targets, -targets[on]) / top
    h, binding = least_excess(A, b, floor=0.0, reach=None)
    if np.max(A @ h - b) > tolerance:
        return UnitVerdict(rows=tuple(np.unique(np.r_[: len(rows), on][binding]).tolist()))
    weights = h[:-1] * top / spans + 0.0
    return UnitVerdict(weights, float(h[-1] * top - weights @ origin) + 0.0)


def _span(column: Floats, on: Ints) -> float:
    """Return how far the rows that are on spread, or if they agree, how far the others lie."""
    distances = np.abs(column - column[on[0]])
    apart = distances > _ROUNDING * abs(column[on[0]])
    if apart[on].any():
        return float(distances[on].max())
    if apart.any():
        return float(np.quantile(distances[apart], 0.5, method="lower"))
    return float(distances.max()) or 1.0


def _shape_failures(t: Floats, values: Floats, rows: Ints, slack: float) -> Iterator[Failure]:
    falls = np.flatnonzero(np.diff(values) < -slack)
    if len(falls):
        i = falls[0]
        a, b = rows[i : i + 2].tolist()
        reason = f"the target falls from {values[i]:g} at row {a} to {values[i + 1]:g} at row {b}"
        yield Failure(3, (a, b), reason)
    positive = values > slack
    t, values, rows = t[positive], values[positive], rows[positive]
    if len(t) < 2:
        return
    first, last = int(rows[0]), int(rows[-1])
    misses = np.abs(values - np.interp(t, t[[0, -1]], values[[0, -1]]))
    if values[-1] <= values[0]:
        reason = f"the positive targets do not rise from row {first} to row {last}"
        yield Failure(4, (first, last), reason)
    elif misses.max() > slack:
        row = int(rows[misses.argmax()])
        reason = f"row {row} is {misses.max():g} off the line through rows {first} and {last}"
        yield Failure(4, (first, row, last), reason)
