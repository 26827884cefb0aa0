"""GVP terms through a network's residuals, so that it passes through every distinct row.

One GVP term through noise adds 2/3 of the noise variance at new rows. The mean of K terms on
independent directions still meets every row, but adds about 2/(3K).
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.far_values import FarValues
from gvpnet.fitting.gvp_rows import (
    Ordering,
    group_equal_rows,
    inverse_spreads,
    merge_rows,
    take_rows,
)
from gvpnet.fitting.result import RunOptions, Sample
from gvpnet.kernels.evaluate import column_range, project
from gvpnet.kernels.threads import map_threads
from gvpnet.network import Network, Term

_TOLERANCE = 1e-11
_WHITENING_ROWS, _SCALING_ROWS = 2000, 20_000
_THINNEST_AXIS = 1e-3
_DIRECTIONS_PER_PASS = 4
_MOST_REDRAWS = 512
_REDRAWS_PER_ROW = 32


@dataclass(frozen=True)
class Interpolation:
    """Terms to add to a network, and how many rows they cannot meet."""

    terms: tuple[Term, ...]
    conflicts: int
    """Rows that share their inputs with a row of another target, and get the weighted mean.

    Includes any whose inputs differ too little for a float64 projection to tell them apart.
    """


def interpolating_terms(
    network: Network,
    sample: Sample,
    groups: Ordering,
    count: int,
    options: RunOptions,
) -> Interpolation:
    """Average ``count`` GVP terms through the residuals, on random directions.

    ``groups`` are the sample's equal rows. If only one input varies, all directions coincide and
    one term stands for them. Rows that tie by rounding along every direction get small extra
    terms, on redrawn directions.
    """
    rows = merge_rows(sample, groups)
    fitted = network.predict(rows.inputs, options.n_jobs).reshape(rows.targets.shape)
    residuals = Sample(rows.inputs, rows.targets - fitted, rows.weights)

    random = np.random.default_rng([options.seed, count])
    directions = _directions(rows.inputs, count, random)
    terms, unmet = _averaged_terms(residuals, directions, network.origin, options.n_jobs)
    tolerance = _TOLERANCE * (np.ptp(rows.targets, axis=0) + np.abs(residuals.targets).max(axis=0))
    unmet[np.abs(unmet) <= tolerance] = 0.0
    terms += _redrawn_terms(rows.inputs, unmet, directions[0], network.origin, random)

    missed = groups.conflicts(sample.targets) | np.repeat(unmet.any(axis=1), groups.sizes)
    return Interpolation(tuple(terms), int(missed.sum()))


def far_row_terms(network: Network, sample: Sample, strays: Iterable[FarValues]) -> list[Term]:
    """Terms that meet the rows with these far values, and are 0 between the fences.

    The network may miss such a row by so much that even a narrow spike would harm its neighbours.
    """
    terms: list[Term] = []
    for far in strays:
        rows = take_rows(sample, far.in_rows(sample.inputs))
        rows = merge_rows(rows, group_equal_rows(rows.inputs, 0))
        so_far = replace(network, terms=(*network.terms, *terms))
        misses = rows.targets - so_far.predict(rows.inputs, 1).reshape(rows.targets.shape)
        along = np.append(rows.inputs[:, far.column], far.fences) - network.origin[far.column]
        knots = Ordering.of(along)
        values = knots.means(np.pad(misses, [(0, 2), (0, 0)]), np.append(rows.weights, [1, 1]))
        axis = np.eye(1, network.n_inputs, far.column)[0]
        terms.append(Term(axis, knots.knots, values, "interpolating"))
    return terms


def _directions(inputs: Floats, count: int, random: np.random.Generator) -> Floats:
    ends = column_range(inputs)
    varies = np.less(*ends)
    if varies.sum() <= 1:
        return varies.astype(np.float64)[None]  # A loading of 1 rounds nothing.
    draws = random.standard_normal((count, inputs.shape[1])) * varies
    many = len(inputs) > _SCALING_ROWS
    scales = inverse_spreads(np.vstack([inputs[:_SCALING_ROWS], *ends]) if many else inputs)
    draws = _decorrelated(draws, (inputs[:_WHITENING_ROWS] - inputs[0]) * scales) * varies
    return draws / np.linalg.norm(draws, axis=1, keepdims=True) * scales


def _decorrelated(draws: Floats, rows: Floats) -> Floats:
    """Shrink directions along the rows' main axes, or collinear rows would always sort alike."""
    _, lengths, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    kept = 1 / np.hypot(1.0, lengths / (_THINNEST_AXIS * lengths[0] + 1e-300))
    return draws - (draws @ axes.T * (1 - kept)) @ axes


def _sort_along(inputs: Floats, directions: Floats, origin: Floats) -> list[Ordering]:
    return [Ordering.of(along) for along in project(inputs, directions, origin).T]


def _averaged_terms(
    residuals: Sample, directions: Floats, origin: Floats, n_jobs: int | None
) -> tuple[list[Term], Floats]:
    """Return the terms, and what they leave of each residual.

    Rows that tie along a direction share their mean there. The terms in which a row has a knot
    to itself make up the difference, so only a row that always ties is left with any.
    """
    sort = partial(_sort_along, residuals.inputs, origin=origin)
    batches = np.array_split(directions, -(-len(directions) // _DIRECTIONS_PER_PASS))
    orderings = dict(enumerate(chain.from_iterable(map_threads(sort, batches, n_jobs))))
    owed = residuals.targets.copy()
    own_knots = np.full(len(owed), len(directions))

    def shares(ordering: Ordering) -> Floats:
        return ordering.means(residuals.targets, residuals.weights) / len(directions)

    for ordering in orderings.values():
        if ordering.has_ties:
            tied = np.repeat(ordering.sizes > 1, ordering.sizes)
            owed[ordering.order[tied]] -= np.repeat(shares(ordering), ordering.sizes, axis=0)[tied]
            own_knots[ordering.order[tied]] -= 1
    heights = owed / np.maximum(own_knots, 1)[:, None]

    def term(index: int) -> Term:
        ordering = orderings.pop(index)  # To free its memory.
        if ordering.has_ties:
            alone = ordering.sizes[:, None] == 1
            values = np.where(alone, heights[ordering.order[ordering.starts]], shares(ordering))
        else:
            values = heights.take(ordering.order, axis=0)
        return Term(directions[index], ordering.knots, values, "interpolating")

    terms = map_threads(term, range(len(directions)), n_jobs)
    owed[own_knots > 0] = 0.0
    return terms, owed


def _redrawn_terms(
    inputs: Floats, unmet: Floats, tied_along: Floats, origin: Floats, random: np.random.Generator
) -> list[Term]:
    """Put a spike on each unmet row, along a direction that isolates it. Clears ``unmet``."""
    terms: list[Term] = []
    if not unmet.any():
        return terms
    along = project(inputs, tied_along[None], origin)[:, 0]
    tries = np.zeros(len(inputs), dtype=np.int64)
    for _ in range(_MOST_REDRAWS):
        waiting = np.flatnonzero(unmet.any(axis=1) & (tries < _REDRAWS_PER_ROW))
        if not len(waiting):
            break
        row = waiting[np.argmin(tries[waiting])]
        tries[row] += 1
        twins = np.flatnonzero(np.abs(along - along[row]) <= 16 * np.spacing(abs(along[row])))
        direction = _separating_direction(inputs, twins, origin, random)
        (ordering,) = _sort_along(inputs, direction[None], origin)
        leaders = ordering.order[ordering.starts]
        values = unmet[leaders] * (ordering.sizes == 1)[:, None]
        spikes = values.any(axis=1)
        if spikes.any():
            unmet[leaders[spikes]] = 0.0
            needed = np.convolve(spikes, np.ones(3))[1:-1] > 0
            terms.append(Term(direction, ordering.knots[needed], values[needed], "interpolating"))
    return terms


def _separating_direction(
    inputs: Floats, twins: Ints, origin: Floats, random: np.random.Generator
) -> Floats:
    """Let the columns in which the twins differ dominate, scaled exactly by powers of two.

    The other columns get just enough weight to keep the remaining rows away.
    """
    count = inputs.shape[1]
    _, everywhere = np.frexp(np.abs([inputs.min(axis=0), inputs.max(axis=0)] - origin).max(axis=0))
    _, nearby = np.frexp(np.abs(inputs[twins] - origin).max(axis=0))
    powers = np.minimum(random.integers(0, 4, count) - nearby, 960 - np.maximum(everywhere, 0))
    strong = np.ldexp(random.choice([-1.0, 1.0], count), powers)
    weak = np.ldexp(random.standard_normal(count), np.minimum(-10 - everywhere, 960))
    direction = np.where(np.ptp(inputs[twins], axis=0) > 0, strong, weak)
    return direction * (np.ptp(inputs, axis=0) > 0)
