"""Chooses the rows of a long table that a process learns most from.

A process can hold only a few thousand rows. Most of a random sample's are wasted where the function
is already known, so rows join where the process of those before them errs most.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.likelihood import Block
from gvpnet.fitting.kriging.part import Part
from gvpnet.kernels.threads import map_threads, row_chunks

_MOST_CANDIDATES = 16_000
_SHARES = (3 / 8, 2 / 3, 1.0)
"""Of the rows: those taken at random, and the total after each round of choosing."""
_STRIP = 32


def telling_rows(part: Part, covariance: Covariance, count: int) -> Part:
    """Up to ``count`` of the table's rows, for this part's outputs.

    Only rows outside the folds are chosen. With too few of those, it is the end of the table.
    """
    problem = part.problem
    if len(part) == len(problem.table) <= count:
        return part
    candidates = min(len(problem.table) - problem.folds[-1].stop, _MOST_CANDIDATES)
    pool = replace(Part.of(problem, max(candidates, count), part.outputs), room=part.room)
    if candidates <= count:
        return pool
    typical, *totals = (round(share * count) for share in _SHARES)
    chosen = np.arange(typical)
    for total in totals:
        others = np.delete(np.arange(candidates), chosen)
        losses = _losses(pool.rows.take(chosen), pool.rows.take(others), covariance, problem.n_jobs)
        chosen = np.append(chosen, others[np.argsort(-losses)[: total - len(chosen)]])
    return replace(pool, rows=pool.rows.take(chosen), typical=typical)


def _losses(known: Block, others: Block, covariance: Covariance, n_jobs: int | None) -> Floats:
    """Each other row's squared misses, with every output counting alike."""
    solved = known.solve(covariance, covariance.noise, n_jobs)[0]

    def misses(strip: slice) -> Floats:
        some = others.take(strip)
        between = covariance.between(some.inputs, some.ranks, known.inputs, known.ranks)
        return some.targets - between @ solved

    squares = np.vstack(map_threads(misses, row_chunks(len(others.weights), _STRIP), n_jobs)) ** 2
    return others.weights * (squares @ (1 / (others.weights @ squares + 1e-300)))
