"""How much a network depends on each of the user's columns."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.kernels.evaluate import sum_curves
from gvpnet.kernels.threads import row_chunks
from gvpnet.network import Network

_LOOKUPS = 500_000
_BATCH_LOOKUPS = 50_000
_FEWEST_ROWS = 200
_MOST_ROWS = 2000


def column_importances(
    network: Network, rows: Floats, weights: Floats, sources: Ints, output_scales: Floats
) -> Floats:
    """The mean squared change in the outputs when a column takes another row's value, as shares.

    This is the column's total Sobol' index (Jansen's estimator), scaled to a sum of 1. The rows
    must be shuffled. ``sources`` gives each feature's column, in rising order, so a category's
    features move together. Only the terms that read a column are evaluated again.
    """
    starts = np.flatnonzero(np.diff(sources, prepend=-1))
    directions = np.array([term.direction for term in network.terms]).reshape(-1, len(sources))
    reads = np.logical_or.reduceat(directions != 0, starts, axis=1)
    limit = _LOOKUPS // max(1, int(reads.sum()) * network.n_outputs)
    limit = min(max(limit, _FEWEST_ROWS), _MOST_ROWS)
    rows, weights = rows[:limit], weights[:limit] / weights.max(initial=0.0)
    swaps, along = (np.roll(rows, 1, axis=0) - rows).T.copy(), network.project(rows)
    changes = np.zeros((network.n_outputs, len(starts), len(rows)))
    for batch in _alike(reads, len(rows)):
        used = np.flatnonzero(directions[batch].any(axis=0))
        moves = swaps[used, :, None] * directions[batch].T[used, None]
        if (read := reads[batch[0]]).sum() < len(used):
            moves = np.add.reduceat(moves, np.flatnonzero(np.diff(sources[used], prepend=-1)))
        places = np.concatenate([along[None, :, batch], along[:, batch] + moves])
        terms = [network.terms[term] for term in batch]
        values = sum_curves(places, [t.knots for t in terms], [t.table for t in terms])
        changes[:, read] += (values[:, 1:] - values[:, :1]) / output_scales[:, None, None]
    importances = np.zeros(sources[-1] + 1)
    importances[sources[starts]] = (changes**2).sum(axis=0) @ (weights * np.roll(weights, 1))
    return importances / (importances.sum() or 1.0)


def _alike(reads: Bools, rows: int) -> Iterator[list[int]]:
    """Small batches of terms that read the same columns."""
    groups = defaultdict(list)
    for term, read in enumerate(reads):
        groups[read.tobytes()].append(term)
    for terms in groups.values():
        size = max(_BATCH_LOOKUPS // (rows * (1 + int(reads[terms[0]].sum())) or 1), 1)
        yield from (terms[cut] for cut in row_chunks(len(terms), size))
