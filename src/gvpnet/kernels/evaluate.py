"""Projecting rows and reading piecewise-linear curves, with the same bits on every machine.

A projection starts at 0 and adds ``(x[j] - origin[j]) * direction[j]`` for j = 0, 1, ..., with
no fused multiply-add. Each loop runs across a block of rows, so it vectorises without reordering
any row's sum, and the cache misses of a long curve overlap. Indices are unsigned where that
spares Numba's test for negative ones.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.kernels.compiler import frozen, kernel

_BLOCK = 256
_LONG_CURVE = 1 << 15
_ONE = np.uint64(1)


class Curves(NamedTuple):
    """Curves laid end to end, each with a table of even buckets that narrows the knot search."""

    knots: Floats
    values: Floats
    """Shape (knots, outputs)."""
    knot_starts: Ints
    buckets: Ints
    """For each bucket, the last knot in any earlier bucket, or 0."""
    bucket_starts: Ints
    sloped_ends: Bools


def pack_curves(
    knots: Sequence[Floats], tables: Sequence[Floats], sloped_ends: Sequence[bool]
) -> list[Curves]:
    """Prepare curves for reading, in order. Runs of short ones are joined; long ones stay put."""
    is_long = [len(curve) >= _LONG_CURVE for curve in knots]
    starts = [i for i, long in enumerate(is_long) if i == 0 or long or is_long[i - 1]]
    runs = itertools.starmap(slice, itertools.pairwise([*starts, len(knots)]))
    return [_join(knots[run], tables[run], sloped_ends[run]) for run in runs]


def _join(knots: Sequence[Floats], tables: Sequence[Floats], sloped_ends: Sequence[bool]) -> Curves:
    # A short curve gets about a bucket per gap, however uneven; a long one must stay small.
    counts = [max(len(curve) // 2, min(8 * len(curve), 2048)) + 1 for curve in knots]
    knot_starts = np.array([0, *itertools.accumulate(map(len, knots))])
    bucket_starts = np.array([0, *itertools.accumulate(counts)])
    joined, values = (
        frozen(parts[0] if len(parts) == 1 else np.concatenate(parts)) for parts in (knots, tables)
    )
    buckets = np.zeros(bucket_starts[-1], dtype=np.uint32)
    _fill_buckets(joined, knot_starts, buckets, bucket_starts)
    return Curves(
        joined, values, knot_starts, buckets, bucket_starts, np.array(sloped_ends, np.bool_)
    )


def project(X: Floats, directions: Floats, origin: Floats) -> Floats:
    """Project rows on directions of shape (directions, inputs), giving (rows, directions)."""
    projections = np.empty((len(X), len(directions)))
    project_into(X, directions, origin, projections)
    return projections


def project_into(X: Floats, directions: Floats, origin: Floats, out: Floats) -> None:
    """Do as ``project``, filling a C-ordered array."""
    X, directions, origin = frozen(X), frozen(directions), frozen(origin)
    if not X.shape[1:] == directions.shape[1:] == origin.shape:
        raise ValueError(f"Cannot project {X.shape} on {directions.shape} from {origin.shape}.")
    _project(X, directions, origin, out)


def add_terms(
    X: Floats,
    directions: Floats,
    origin: Floats,
    packs: Sequence[Curves],
    out: Floats,
    *,
    slopes: bool = False,
) -> None:
    """Add each term's value, or slope, to ``out``, in the terms' order.

    ``out`` is C-ordered, with shape (1, outputs, rows) for the sum or (terms, outputs, rows) to
    keep the terms apart. At a knot the slope is the one to its right; at the last, to its left.
    """
    X, origin, first = frozen(X), frozen(origin), 0
    for curves in packs:
        terms = slice(first, first + len(curves.sloped_ends))
        part = out[terms] if len(out) > 1 else out
        _add_terms(X, frozen(directions[terms]), origin, *curves, slopes, part)
        first = terms.stop


def read_curve(places: Floats, knots: Floats, table: Floats) -> Floats:
    """One level-ended curve, shape (outputs, *places.shape). ``np.interp`` would copy its knots."""
    return sum_curves(places[..., None], [knots], [table])


def sum_curves(places: Floats, knots: Sequence[Floats], tables: Sequence[Floats]) -> Floats:
    """Add up a few level-ended curves, which lie along the last axis of ``places``."""
    count, outputs, rows = len(knots), tables[0].shape[1], places.reshape(-1, len(knots))
    values = np.zeros((1, outputs, len(rows)))
    curves = pack_curves(knots, tables, [False] * count)
    add_terms(rows, np.eye(count), np.zeros(count), curves, values)
    return values.reshape(outputs, *places.shape[:-1])


def column_range(X: Floats) -> tuple[Floats, Floats]:
    """Return each column's least and greatest value, in one pass."""
    X = frozen(X)
    # Reading several rows as one keeps the vector lanes full on a narrow table.
    fold = min(len(X), max(1, 128 // max(1, X.shape[1])))
    whole = len(X) - len(X) % fold
    lower, upper = X[-fold:].copy(), X[-fold:].copy()
    _widen(X[:whole].reshape(whole // fold, lower.size), lower.ravel(), upper.ravel())
    return lower.min(axis=0), upper.max(axis=0)


@kernel
def _widen(X: Floats, lower: Floats, upper: Floats) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            value = X[row, column]
            lower[column] = value if value < lower[column] else lower[column]
            upper[column] = value if value > upper[column] else upper[column]


@kernel
def _transpose(rows: Floats, origin: Floats, columns: Floats) -> None:
    for column in range(rows.shape[1]):
        shift = origin[column]
        for row in range(rows.shape[0]):
            columns[column, row] = rows[row, column] - shift


@kernel
def _project_block(columns: Floats, direction: Floats, t: Floats) -> None:
    for row in range(len(t)):
        t[row] = 0.0
    for column in range(len(direction)):
        loading = direction[column]
        if loading != 0.0:
            for row in range(len(t)):
                t[row] += columns[column, row] * loading


@kernel
def _project(X: Floats, directions: Floats, origin: Floats, out: Floats) -> None:
    columns = np.empty((X.shape[1], _BLOCK + 8))  # Padded against cache-set conflicts.
    buffer = np.empty(_BLOCK)
    for start in range(0, len(X), _BLOCK):
        rows, block = X[start : start + _BLOCK], out[start : start + _BLOCK]
        t = buffer[: len(rows)]
        _transpose(rows, origin, columns)
        for term in range(len(directions)):
            _project_block(columns, directions[term], t)
            for row in range(len(t)):
                block[row, term] = t[row]


@kernel
def _bucket_grid(knots: Floats, count: int) -> tuple[float, float]:
    """Span the inner knots only, because the end ones often lie far out."""
    inset = 1 if len(knots) > 3 else 0
    return knots[inset], count / (knots[len(knots) - 1 - inset] - knots[inset])


@kernel
def _bucket(t: float, left: float, scale: float, last: float) -> np.uint32:
    """Never decreases with t, and stays in range even for NaN."""
    place = (t - left) * scale
    place = place if place > 0.0 else 0.0
    return np.uint32(place if place < last else last)


@kernel
def _fill_buckets(all_knots: Floats, knot_starts: Ints, all_buckets: Ints, starts: Ints) -> None:
    for curve in range(len(starts) - 1):
        knots = all_knots[knot_starts[curve] : knot_starts[curve + 1]]
        buckets = all_buckets[starts[curve] : starts[curve + 1]]
        count = len(buckets) - 1
        left, scale = _bucket_grid(knots, count)
        for knot in range(len(knots)):
            buckets[_bucket(knots[knot], left, scale, count - 1.0) + _ONE] = knot
        latest = buckets[0]
        for bucket in range(len(buckets)):
            latest = buckets[bucket] if buckets[bucket] > latest else latest
            buckets[bucket] = latest


@kernel
def _locate(t: Floats, knots: Floats, buckets: Ints, found: Ints) -> None:
    """Find the last knot at or below each t, or knot 0, by bisecting all rows in step."""
    count = len(buckets) - 1
    left, scale = _bucket_grid(knots, count)
    for row in range(len(t)):
        found[row] = _bucket(t[row], left, scale, count - 1.0)
    widths = np.uint64(0)
    for row in range(len(t)):
        bucket = found[row]
        first = buckets[bucket]
        widths |= np.uint64(buckets[bucket + _ONE] - first)
        found[row] = first
    bit = np.uint64(0)
    while widths >> bit:
        bit += _ONE
    last = np.uint64(len(knots) - 1)
    while bit:
        bit -= _ONE
        for row in range(len(t)):
            here = np.uint64(found[row])
            probe = here + (_ONE << bit)
            # Choosing between the two would be compiled as a branch, and mispredicted.
            here += np.uint64(knots[probe if probe < last else last] <= t[row]) << bit
            found[row] = here if here < last else last


@kernel
def _add_first_output(
    t: Floats, found: Ints, knots: Floats, values: Floats, sloped: bool, out: Floats
) -> None:
    """It leaves in ``t`` each row's share of the way along its piece, for the other outputs."""
    last = np.uint64(len(knots) - 1)
    low, high = (-np.inf, np.inf) if sloped else (knots[0], knots[last])
    for row in range(len(t)):
        place = low if t[row] < low else t[row]
        t[row] = high if place > high else place
    for row in range(len(t)):
        knot = np.uint64(found[row])
        left = knot if knot < last else last - _ONE
        t[row] = share = (t[row] - knots[knot]) / (knots[left + _ONE] - knots[left])
        out[row] += values[knot, 0] + share * (values[left + _ONE, 0] - values[left, 0])


@kernel
def _add_output(shares: Floats, found: Ints, values: Floats, output: int, out: Floats) -> None:
    last = np.uint64(len(values) - 1)
    for row in range(len(shares)):
        knot = np.uint64(found[row])
        left = knot if knot < last else last - _ONE
        rise = values[left + _ONE, output] - values[left, output]
        out[row] += values[knot, output] + shares[row] * rise


@kernel
def _add_slopes(
    t: Floats, found: Ints, knots: Floats, values: Floats, output: int, sloped: bool, out: Floats
) -> None:
    last = np.uint64(len(knots) - 1)
    for row in range(len(t)):
        if sloped or knots[0] <= t[row] <= knots[last]:
            left = np.uint64(found[row]) if found[row] < last else last - _ONE
            rise = values[left + _ONE, output] - values[left, output]
            out[row] += rise / (knots[left + _ONE] - knots[left])


@kernel
def _add_terms(
    X: Floats,
    directions: Floats,
    origin: Floats,
    all_knots: Floats,
    all_values: Floats,
    knot_starts: Ints,
    buckets: Ints,
    bucket_starts: Ints,
    sloped_ends: Bools,
    slopes: bool,
    out: Floats,
) -> None:
    columns = np.empty((X.shape[1], _BLOCK + 8))
    buffer = np.empty(_BLOCK)
    found = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(X), _BLOCK):
        rows = X[start : start + _BLOCK]
        t = buffer[: len(rows)]
        _transpose(rows, origin, columns)
        for term in range(len(directions)):
            knots = all_knots[knot_starts[term] : knot_starts[term + 1]]
            values = all_values[knot_starts[term] : knot_starts[term + 1]]
            _project_block(columns, directions[term], t)
            _locate(t, knots, buckets[bucket_starts[term] : bucket_starts[term + 1]], found)
            for output in range(out.shape[1]):
                block = out[term if len(out) > 1 else 0, output, start : start + len(t)]
                if len(knots) == 1:
                    for row in range(len(t)):
                        block[row] += 0.0 if slopes else values[0, output]
                elif slopes:
                    _add_slopes(t, found, knots, values, output, sloped_ends[term], block)
                elif output:
                    _add_output(t, found, values, output, block)
                else:
                    _add_first_output(t, found, knots, values, sloped_ends[term], block)
