"""Puts each case's rows together, so that a fold can leave out whole cases.

A *case* is one simulation, patient or batch, whose rows are more alike than new rows will be.
"""

from typing import NamedTuple

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.result import Sample
from gvpnet.kernels.hashing import Hashes, row_hashes

MOST_ROWS = 50_000
"""If cases are few, all must be in folds, which every stage reads in full."""
_FEWEST_KEPT = 200
"""Of a case's rows of one class. A table that then stays longer has cases to spare."""
_FEW_CASES = 20
_WORTHS = (3.0, 12.0)


class CaseRows(NamedTuple):
    """Distinct rows, case by case."""

    originals: Ints
    """Where each stands in the sample."""
    weights: Floats
    cases: Ints
    """Rising from 0."""
    places: Ints
    """Shape (sample's rows,): which of them each row is, or their count if it was thinned out."""


def in_cases(sample: Sample, labels: Ints, inputs: Hashes, seed: int, classify: bool) -> CaseRows:
    """The order depends on the cases' contents, and not on their labels or the rows' order."""
    contents = inputs + row_hashes(sample.targets, seed + 1)
    runs = contents + _hashed(labels, seed)
    _, firsts, run_of = np.unique(runs, return_index=True, return_inverse=True)
    contents, weights = contents[firsts], np.bincount(run_of, sample.weights).astype(np.float64)
    cells = cases = _shuffled(labels[firsts], contents, seed)
    if classify:
        targets = sample.targets[firsts]
        classes = targets.any(axis=1) + targets.argmax(axis=1)
        cells = cases * (classes.max() + 1) + classes
    order = np.lexsort((contents + _hashed(cases, seed), cells))
    kept, weights = _thinned(cells[order], weights[order])
    order, places = order[kept], np.full(len(firsts), len(kept))
    places[order] = np.arange(len(order))
    return CaseRows(firsts[order], weights / weights.mean(), cases[order], places[run_of])


def worths_to_try(sample: Sample) -> tuple[float, ...]:
    """How many independent rows a case may count for.

    Counted in full, its rows seem to bear out a curve that passes through every case. The fewer
    suit a simple course within a case, and the more an intricate one.
    """
    if sample.cases is None:
        return (np.inf,)
    each = len(sample.cases) / len(np.unique(sample.cases))
    return _WORTHS if each > 1.5 * _WORTHS[0] else _WORTHS[:1]


def case_notes(cases: int, rows: int, thinned: bool) -> tuple[str, ...]:
    note = f"The rows form {cases:,} cases, and the held-out error is that of a new case."
    if cases < _FEW_CASES:
        note += " From so few, it is only a rough guide."
    if thinned:
        note += f" The curves are fitted to {rows:,} of the rows, drawn from every case."
    return (note,)


def _hashed(numbers: Ints, seed: int) -> Hashes:
    return row_hashes(numbers[:, None].astype(np.float64), seed + 2)


def _shuffled(labels: Ints, contents: Hashes, seed: int) -> Ints:
    """Number the rows' cases anew, in a random order."""
    distinct, cases = np.unique(labels, return_inverse=True)
    sums = np.zeros(len(distinct), np.uint64)
    np.add.at(sums, cases, contents)
    ranks = np.argsort(np.argsort(sums))
    return np.random.default_rng(seed).permutation(len(sums))[ranks[cases]]


def _thinned(cells: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The leading rows of each cell, with weights that keep its total. ``cells`` must be sorted."""
    _, starts, cells, sizes = np.unique(cells, True, True, True)
    ordered = np.sort(sizes)
    shares = (MOST_ROWS - (np.cumsum(ordered) - ordered)) // np.arange(len(sizes), 0, -1)
    kept = np.flatnonzero(np.arange(len(cells)) - starts[cells] < max(shares.max(), _FEWEST_KEPT))
    factors = np.bincount(cells, weights) / np.bincount(cells[kept], weights[kept])
    return kept, weights[kept] * factors[cells[kept]]
