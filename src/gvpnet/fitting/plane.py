"""Draws a fit towards a ridge regression, where that does better on the held-out rows.

Curves bend where rows are sparse, so on skewed inputs they can miss a relation that is straight.
And a few sparse directions can miss one that is spread over many inputs.
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.calibration import platt_scaling
from gvpnet.fitting.mixing import mixed_in, share_of_logits, shares_of_numbers
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Network, Term

_FEWEST_ROWS, _MOST_ROWS = 20, 20_000
_MOST_WORK = 2e9
"""In rows times inputs times the lesser of the two."""
_PENALTIES = np.geomspace(1e-10, 10, 23)
"""For each row."""
_WIDE_PENALTIES = np.geomspace(1e-7, 10, 17)
"""For each row and input. A plane can meet every row, so less would leave only rounding errors."""
_FEWEST_CLASS_INPUTS = 9
_LEAST_CLASS_GAIN = 0.002


def with_plane(
    problem: Problem, network: Network, held_out: Floats
) -> tuple[Network, Floats, Floats]:
    """Return the mixture, its standardised held-out predictions, and the plane's shares."""
    frame, task = problem.frame, problem.frame.task
    work = len(problem.table) * frame.n_mixed * min(len(problem.table), frame.n_mixed)
    small = _FEWEST_ROWS <= len(problem.table) <= _MOST_ROWS and work <= _MOST_WORK
    narrow = task.classify and frame.n_mixed < _FEWEST_CLASS_INPUTS
    if not small or narrow or task.monotone or problem.source:
        return network, held_out, np.zeros(len(held_out))
    rows = Chunk.join(problem.everything())
    coefficients, theirs = _best_plane(rows.features[: frame.n_mixed], rows, problem)
    judges = problem.all_judges()
    if task.classify:
        scale, offsets = platt_scaling(theirs, judges)
        coefficients, theirs = scale * coefficients, scale * theirs + offsets[:, None]
        coefficients[:, -1] += offsets
        share = share_of_logits(judges, held_out, theirs - held_out, _LEAST_CLASS_GAIN)
        shares = np.full(len(held_out), share)
    else:
        shares = shares_of_numbers(judges, held_out, theirs)
    if not shares.any():
        return network, held_out, shares
    terms = plane_terms(frame, shares[:, None] * coefficients[:, :-1])
    intercept = shares * coefficients[:, -1] * frame.target_scales
    network = mixed_in(network, shares, frame.target_means, intercept, terms)
    return network, held_out + shares[:, None] * (theirs - held_out), shares


def plane_terms(frame: Frame, slopes: Floats) -> list[Term]:
    """A straight term for each output that has a slope. The shape is (outputs, inputs)."""
    terms = []
    for own, length, loadings in zip(
        np.eye(len(slopes)), np.linalg.norm(slopes, axis=1), slopes, strict=True
    ):
        if length:
            knots = frame.reach(loadings / length)
            values = np.outer(knots * length, own)
            terms.append(frame.term(loadings / length, knots, values, "smooth"))
    return terms


def _best_plane(inputs: Floats, rows: Chunk, problem: Problem) -> tuple[Floats, Floats]:
    """Coefficients of shape (outputs, inputs + 1), and predictions made without each row's fold."""
    if len(inputs) + 1 < len(rows):
        return _ridge(np.vstack([inputs, np.ones(len(rows))]), rows, problem, _PENALTIES)
    # A shrunken intercept would give a left-out target away, since the columns all sum to zero.
    level = np.sqrt(len(inputs))
    span, design = np.linalg.qr(np.vstack([inputs, np.full(len(rows), level)]))
    coefficients, held_out = _ridge(design, rows, problem, _WIDE_PENALTIES * len(inputs))
    span[-1] *= level
    return coefficients @ span.T, held_out


def _ridge(
    design: Floats, rows: Chunk, problem: Problem, penalties: Floats
) -> tuple[Floats, Floats]:
    """The same for any design, under the penalty with the least error on rows left out."""
    weighted, penalties = design * rows.weights, penalties * len(rows)
    gram, moments = weighted @ design.T, weighted @ rows.targets.T

    def without(fold: slice) -> tuple[Floats, Floats]:
        own = weighted[:, fold]
        return gram - own @ design[:, fold].T, moments - own @ rows.targets[:, fold].T

    if problem.table.cases is None:
        squares = [_squares(gram, moments, design, rows, None, penalties)]
    else:
        squares = [_squares(*without(f), design, rows, f, penalties) for f in problem.folds]
    errors = np.log(np.sum(squares, axis=0) + 1e-300).sum(axis=0)
    gram += penalties[errors.argmin()] * np.eye(len(gram))
    held_out = [np.linalg.solve(*without(fold)).T @ design[:, fold] for fold in problem.folds]
    return np.linalg.solve(gram, moments).T.astype(np.float64), np.hstack(held_out)


def _squares(
    gram: Floats,
    moments: Floats,
    design: Floats,
    rows: Chunk,
    fold: slice | None,
    penalties: Floats,
) -> Floats:
    """Summed squared misses, of shape (outputs, penalties).

    They are a fold's, given the other rows' sums, or with no fold each row's when it is left out.
    """
    own = slice(None) if fold is None else fold
    strengths, axes = np.linalg.eigh(gram)
    rotated, inverses = axes.T @ design[:, own], 1 / (strengths + penalties[:, None])
    spare = np.maximum(1 - inverses @ rotated**2 * rows.weights, 1e-9) if fold is None else 1.0
    misses = (
        (targets[own] - inverses * (moment @ axes) @ rotated) / spare
        for moment, targets in zip(moments.T, rows.targets, strict=True)
    )
    return np.array([miss**2 @ rows.weights[own] for miss in misses])
