"""Searching the sphere for a low F, with any number of inputs (Lemma 4(5)).

F jumps between cones and is not convex within one, so the search uses no gradient.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.fitting.gvp_rows import inverse_spreads
from gvpnet.theory.splits import SplitTable, as_count, as_generator

_WALKERS = 4
_TRIALS = 16
_JITTER = 1e-6


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best direction found. F is the same along its opposite."""

    direction: Floats
    """Shape (inputs,), of length 1."""
    error: float
    """F along ``direction``. Having been minimised, it understates the error on new rows."""
    lower_bound: float
    """No generic direction has a lower F. A search proves nothing, and gives 0."""


def search_sphere(
    X: ArrayLike,
    y: ArrayLike,
    *,
    test: ArrayLike | None = None,
    k: int = 1,
    starts: int = 256,
    rounds: int = 60,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Minimum:
    """Look for the direction of least leave-``k``-out error, or hold-out error at ``test``.

    It scores ``starts`` random directions and a few that the targets' moments suggest. The best
    four then each try 16 random steps in each of ``rounds``. The seed fixes the result.
    """
    table = SplitTable(X, y, test, k)
    starts, rounds = as_count(starts, "starts"), as_count(rounds, "rounds", 0)
    random = as_generator(seed)
    white, basis = _whitened(table.rows)
    rank = len(basis)

    hints = _unit(_hints(white, table.targets)) + _JITTER * random.normal(size=(rank + 1, rank))
    walkers = _unit(np.vstack([hints, random.normal(size=(starts, rank))]))
    errors = table.errors(walkers @ basis, n_jobs)
    kept = np.argsort(errors, kind="stable")[:_WALKERS]
    walkers, errors = walkers[kept], errors[kept]
    each = np.arange(len(kept))
    for progress in np.linspace(0, 1, rounds):
        sizes = 10 ** (random.uniform(-2, 0, (len(kept), _TRIALS, 1)) - 2 * progress**2)
        steps = sizes * _unit(random.normal(size=(len(kept), _TRIALS, rank)))
        trials = _unit(walkers[:, None] + steps)
        scores = table.errors(trials.reshape(-1, rank) @ basis, n_jobs).reshape(len(kept), -1)
        best = scores.argmin(axis=1)
        better = scores[each, best] < errors
        walkers[better], errors[better] = trials[each, best][better], scores[each, best][better]
    direction = upright(walkers[errors.argmin()] @ basis)
    return Minimum(direction, float(table.errors(direction[None], n_jobs)[0]), 0.0)


def upright(direction: Floats) -> Floats:
    """Scale to length 1, with the largest entry positive."""
    return _unit(direction / direction[np.abs(direction).argmax()])


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1.0)


def _whitened(rows: Floats) -> tuple[Floats, Floats]:
    """Return uncorrelated coordinates, and the direction that each stands for."""
    scales = inverse_spreads(rows)
    standard = (rows - rows[0]) * scales
    if not standard.any():
        return np.zeros((len(rows), 1)), np.eye(1, len(scales))
    white, singular, axes = np.linalg.svd(standard - standard.mean(axis=0), full_matrices=False)
    kept = singular > 1e-9 * singular[0]
    return white[:, kept], axes[kept] / singular[kept, None] * scales


def _hints(white: Floats, targets: Floats) -> Floats:
    """The least-squares direction, and the axes of curvature, which find an even target."""
    centred = targets - targets.mean()
    return np.vstack([centred @ white, np.linalg.eigh((white.T * centred) @ white)[1].T])
