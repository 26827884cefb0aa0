"""Turn the solver's curves into piecewise-linear terms in the table's own units.

Each curve gets just enough knots for the difference to vanish in the noise, placed where it
bends. Its end knots lie at the furthest that the training box reaches along its direction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth.basis import INNER_CELLS, TANGENT_CELLS
from gvpnet.fitting.smooth.corners import Cornered
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.frame import Frame, Warp
from gvpnet.fitting.smooth.monotone import enforce
from gvpnet.fitting.smooth.polyline import Polyline, normal_equations
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.fitting.smooth.squeezes import released, squeezed
from gvpnet.network import Network, Term

_GRID_POINTS = 1025
_TAIL_POINTS = 16
_MOST_KNOTS = 256
_SHARE_OF_NOISE = 0.04


@dataclass(frozen=True)
class _Ridge:
    """One or more curves along the same direction, to be added and traced as one term."""

    loadings: Floats
    """A unit vector in the standardised inputs, whose largest entry is positive."""
    parts: list[Curves]
    """Each with one term."""
    warp: Warp | None = None

    def values(self, grid: Floats) -> Floats:
        """Shape (outputs, points), at these projections on the first part's direction."""
        first = self.parts[0].directions[0]
        total = np.zeros((len(self.parts[0].intercept), len(grid)))
        for part in self.parts:
            ratio = part.directions[0] @ first / (first @ first)
            total += part.at(ratio * grid[None])[:, 0]
        return total


def trace(
    fits: Sequence[Curves], noise: Floats, frame: Frame, rows: Rows, *, merge: bool
) -> Network:
    """The mean of these fits, with its terms centred on ``rows``, largest first.

    With ``merge``, curves of the same single input become one term.
    """
    sample = rows.glimpse
    terms_each = max(1, max(map(len, fits)))
    # Many rows pin a curve down more closely than the noise alone would suggest.
    tolerance = min(_SHARE_OF_NOISE, 3 / np.sqrt(rows.weight)) * np.sqrt(noise / terms_each)
    intercept = np.mean([fit.intercept for fit in fits], axis=0)
    terms, spreads, shares = [], [], sample.weights / sample.weights.sum()
    for ridge in _ridges(fits, frame, merge):
        at_rows = ridge.values(ridge.parts[0].directions[0] @ sample.features) / len(fits)
        level = at_rows @ shares
        intercept += level
        spreads.append(((at_rows.T - level) ** 2).sum(axis=1) @ sample.weights)
        knots, values = _trace_ridge(ridge, frame, tolerance * np.sqrt(len(ridge.parts)))
        terms.append(frame.term(ridge.loadings, knots, values.T / len(fits) - level, "smooth"))
    for term, spread in _level_terms(fits, frame, sample):
        terms.append(term)
        spreads.append(spread)
    ordered = tuple(terms[term] for term in np.argsort(-np.array(spreads), kind="stable"))
    box = frame.box
    network = Network(frame.targets(intercept), ordered, box.lower, box.upper, box.origin)
    return enforce(network, frame.task.monotone)


def between_ends(knots: Floats, ends: Floats) -> Floats:
    """The ends, and those of these knots that lie between them, in order."""
    # A knot a rounding error from an end would give that end a meaningless slope.
    margin = 1e-9 * (ends[1] - ends[0])
    return np.union1d(knots[(ends[0] + margin < knots) & (knots < ends[1] - margin)], ends)


def _polyline(part: Curves) -> Polyline | None:
    return part.polylines[0] if isinstance(part, Cornered) else None


def _level_terms(fits: Sequence[Curves], frame: Frame, sample: Chunk) -> list[tuple[Term, float]]:
    """For each level feature, a term with a knot at each code, and that term's sum of squares."""
    effects, form = np.mean([fit.effects for fit in fits], axis=0), frame.form
    tables = np.split(effects.T * frame.target_scales, np.cumsum(form.level_counts))[:-1]
    terms = []
    for column, table, levels in zip(
        frame.task.codes, tables, form.levels(sample.features), strict=True
    ):
        term = frame.level_term(column, table)
        terms.append((term, float((effects[:, levels] ** 2).sum(axis=0) @ sample.weights)))
    return terms


def _ridges(fits: Sequence[Curves], frame: Frame, merge: bool) -> list[_Ridge]:
    ridges: list[_Ridge] = []
    by_feature: dict[int, _Ridge] = {}
    for part in (fit.select(np.array([term])) for fit in fits for term in range(len(fit))):
        direction = part.directions[0]
        feature = int(np.argmax(np.abs(direction)))
        alone = merge and np.count_nonzero(direction) == 1 and not _polyline(part)
        if alone and feature in by_feature:
            by_feature[feature].parts.append(part)
            continue
        if feature >= frame.n_mixed:
            warp = frame.warps[feature - frame.n_mixed]
            ridges.append(_Ridge(np.eye(frame.n_mixed)[warp.feature], [part], warp))
        else:
            length = np.copysign(np.linalg.norm(direction), direction[feature])
            ridges.append(_Ridge(direction[: frame.n_mixed] / length, [part]))
        if alone:
            by_feature[feature] = ridges[-1]
    return ridges


def _trace_ridge(ridge: _Ridge, frame: Frame, tolerance: Floats) -> tuple[Floats, Floats]:
    """Knots along the ridge's loadings, and values of shape (outputs, knots)."""
    first, warp = ridge.parts[0], ridge.warp
    reach = frame.reach(ridge.loadings)
    along = np.sign(np.abs(first.directions[0])) if warp else ridge.loadings
    lengths = [part.directions[0, : len(along)] @ along for part in ridge.parts]
    if polyline := _polyline(first):
        knots = between_ends(polyline.knots / lengths[0], reach)
        return knots, polyline(knots * lengths[0])
    grid, corners = _squeezed_grid(ridge.parts, lengths, warp(reach) if warp else reach)
    points = warp.invert(grid) if warp else grid
    values = ridge.values(grid * lengths[0])
    is_knot = np.zeros(len(points), dtype=np.bool_)
    is_knot[corners] = is_knot[_knot_places(points, values / tolerance[:, None])] = True
    knots = points[is_knot]
    return knots, _least_squares(knots, points, values)


def _squeezed_grid(
    parts: list[Curves], lengths: list[Floats], reach: Floats
) -> tuple[Floats, list[int]]:
    """The same as ``_grid``, but even under the tightest of the parts' squeezes."""
    pairs = list(zip(parts, lengths, strict=True))
    spans = np.hstack([released(part.spans, part.squeezes) / length for part, length in pairs])
    squeezes = [part.squeezes * [1 / length, abs(length)] for part, length in pairs]
    squeeze = max(squeezes, key=lambda own: own[0, 1])
    ends = squeezed(reach[None], squeeze)[0]
    grid, corners = _grid(squeezed(spans, squeeze).reshape(-1, 2), ends)
    return released(grid[None], squeeze)[0], corners


def _grid(parts: Floats, reach: Floats) -> tuple[Floats, list[int]]:
    """Points from end to end of the reach, dense over the spans, and where each stretch ends."""
    spans, (start, stop) = [sorted(part.tolist()) for part in parts], reach.tolist()
    slack = TANGENT_CELLS / INNER_CELLS * max(high - low for low, high in spans)
    low, high = min(map(min, spans)) - slack, max(map(max, spans)) + slack
    slack = 1e-3 * min(high - low, stop - start)
    low = low if start + slack < low < stop - 2 * slack else start
    high = high if low + slack < high < stop - slack else stop
    first = _TAIL_POINTS * (low > start)
    last = first + _GRID_POINTS - 1
    corners = [0, first, last, last + _TAIL_POINTS * (high < stop)]
    return np.interp(np.arange(corners[-1] + 1), corners, [start, low, high, stop]), corners


def _knot_places(points: Floats, values: Floats) -> Ints:
    """Choose grid points so that straight lines between them err by about 1.

    The best line over a width h errs by h^2 |g''| / 27 (RMS), so equal shares of the integral
    of sqrt|g''| give equal errors.
    """
    widths = points[1:] - points[:-1]
    slopes = (values[:, 1:] - values[:, :-1]) / widths
    turns = np.abs(slopes[:, 1:] - slopes[:, :-1]).max(axis=0)
    bend = np.cumsum(np.sqrt(turns * np.minimum(widths[1:], widths[:-1])))
    pieces = int(min(np.ceil(bend[-1] / np.sqrt(27)), _MOST_KNOTS))
    return bend.searchsorted(np.arange(1, pieces) * (bend[-1] / max(pieces, 1))) + 1


def _least_squares(knots: Floats, points: Floats, values: Floats) -> Floats:
    bands, moments = normal_equations(knots, points, values, np.ones(len(points)))
    return solveh_banded(bands, moments.T, lower=True).T
