"""How much a network depends on each of the user's columns."""

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.kernels.evaluate import read_curve
from gvpnet.network import Network

_LOOKUPS = 500_000
_FEWEST_ROWS = 200
_MOST_ROWS = 2000


def column_importances(
    smooth: Network, rows: Floats, weights: Floats, sources: Ints, output_scales: Floats
) -> Floats:
    """The mean squared change in the outputs when a column takes another row's value, as shares.

    This is the column's total Sobol' index (Jansen's estimator), scaled to a sum of 1. The rows
    must be shuffled. ``sources`` gives each feature's column, in rising order, so a category's
    features move together. Only the terms that read a column are evaluated again.
    """
    starts = np.flatnonzero(np.diff(sources, prepend=-1))
    reads = [np.logical_or.reduceat(term.direction != 0, starts) for term in smooth.terms]
    limit = _LOOKUPS // max(1, int(np.sum(reads)) * smooth.n_outputs)
    limit = min(max(limit, _FEWEST_ROWS), _MOST_ROWS)
    rows, weights = rows[:limit], weights[:limit]
    swaps = (np.roll(rows, 1, axis=0) - rows).T.copy()
    changes = np.zeros((smooth.n_outputs, len(starts), len(rows)))
    for term, read, along in zip(smooth.terms, reads, smooth.project(rows).T, strict=True):
        used = np.flatnonzero(term.direction)
        moves = swaps[used] * term.direction[used, None]
        if read.sum() < len(used):
            moves = np.add.reduceat(moves, np.flatnonzero(np.diff(sources[used], prepend=-1)))
        values = read_curve(np.vstack([along, along + moves]), term.knots, term.table)
        changes[:, read] += (values[:, 1:] - values[:, :1]) / output_scales[:, None, None]
    importances = np.zeros(sources[-1] + 1)
    importances[sources[starts]] = (changes**2).sum(axis=0) @ (weights * np.roll(weights, 1))
    return importances / (importances.sum() or 1.0)
