"""Mixes a wide table's regression with a response surface, as far as held-out rows bear out.

It stands in for the Gaussian process, which on so many inputs has too many lengths to tune.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.kriging.covariance import JITTER, through_root
from gvpnet.fitting.kriging.stage import MOST_INPUTS as _MOST_KRIGING_INPUTS
from gvpnet.fitting.mixing import mixed_in, shares_of_numbers
from gvpnet.fitting.plane import plane_terms
from gvpnet.fitting.ridge_tuning import PenaltyWalk, valley_floor
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.fitting.surface.metric import slope_products, stretching
from gvpnet.fitting.surface.polynomial import Polynomial
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import map_threads
from gvpnet.network import Network

_FEWEST_ROWS, _MOST_ROWS = 50, 2500
_MOST_INPUTS, _MOST_OUTPUTS = 500, 8
_DIRECTIONS = 512
_TUNING_ROWS = 400
_FACTORS = (0.1, 0.2, 0.4, 0.8, 1.6)
_PENALTIES = np.geomspace(1e-6, 30, 16)
"""Over the kernel's typical variance."""
_LEAST_GAIN = 0.025
"""Of the RMSE. Less is not worth hundreds of terms."""
_TRACING_ERROR = 0.05
"""Of the mixture's error."""


def with_surface(
    problem: Problem, network: Network, held_out: Floats, fits: Sequence[Curves], seed: int
) -> tuple[Network, Floats, Floats]:
    """Return the mixture, its standardised held-out predictions, and the surface's shares.

    ``fits`` are the members', made without their folds. A fold's surface is stretched by its own.
    """
    frame, unchanged = problem.frame, (network, held_out, np.zeros(len(held_out)))
    if not _suits(problem):
        return unchanged
    rows, judges = Chunk.join(problem.everything()), problem.all_judges()
    inputs, first = rows.features[: frame.n_mixed].T.copy(), problem.table.fair_rows(_TUNING_ROWS)
    some = rows.take(np.arange(len(rows))[first])
    products = [slope_products(fit, frame, some.features) for fit in fits]
    rng = np.random.default_rng([seed, len(rows)])
    directions = even_directions(_DIRECTIONS, frame.n_mixed, rng)
    stretch = stretching(np.mean(products, axis=0), inputs)
    factor, penalty = _tuned(Polynomial(stretch, directions), some, problem.table.cases_of(first))

    def solved_on(surface: Polynomial, some: Ints | slice) -> Floats:
        build, diagonal = partial(surface.among, inputs[some]), penalty / rows.weights[some]
        root = lapack.inverse_root_in_place(build, diagonal, JITTER)
        return through_root(root, rows.targets.T[some])

    def without(number: int) -> Floats:
        fold = problem.folds[number]
        surface = Polynomial(factor * stretching(products[number], inputs), directions)
        others = np.delete(np.arange(len(rows)), fold)
        return surface.at(inputs[fold], inputs[others], solved_on(surface, others))

    theirs = np.vstack(map_threads(without, range(len(products)), problem.n_jobs)).T
    shares = shares_of_numbers(judges, held_out, theirs)
    mixed = held_out + shares[:, None] * (theirs - held_out)
    helps = problem.errors_of(mixed) < (1 - _LEAST_GAIN) * problem.errors_of(held_out)
    if not helps.any():
        return unchanged
    shares, mixed = shares * helps, np.where(helps[:, None], mixed, held_out)
    surface = Polynomial(factor * stretch, directions)
    solved = shares * solved_on(surface, slice(None))
    slopes, level = surface.plane(inputs, solved)
    curves = surface.unit_curves(inputs, solved, _TRACING_ERROR * problem.errors_of(mixed) + 1e-12)
    terms = plane_terms(frame, slopes) + [frame.term(*curve, "detail") for curve in curves]
    intercept = level * frame.target_scales
    return mixed_in(network, shares, frame.target_means, intercept, terms), mixed, shares


def _suits(problem: Problem) -> bool:
    frame, task = problem.frame, problem.frame.task
    return (
        not (task.classify or task.monotone or problem.source or problem.table.dealt)
        and _FEWEST_ROWS <= len(problem.table) <= _MOST_ROWS
        and _MOST_KRIGING_INPUTS < frame.n_mixed <= _MOST_INPUTS
        and frame.form.outputs <= _MOST_OUTPUTS
        and len(problem.folds) > 1
    )


def _tuned(surface: Polynomial, rows: Chunk, cases: Ints | None) -> tuple[float, float]:
    """The factor on the stretch, and the penalty, with the least leave-one-out error."""
    inputs = rows.features[: len(surface.stretch)].T.copy()
    penalties = PenaltyWalk(rows.targets.T, rows.weights, _PENALTIES, _sum_of_logs, cases)

    def trial(rung: int) -> tuple[float, float, float]:
        matrix = replace(surface, stretch=_FACTORS[rung] * surface.stretch).among(inputs)
        return *penalties.best(matrix, np.median(matrix.diagonal())), _FACTORS[rung]

    _, penalty, factor = valley_floor(trial, len(_FACTORS))
    return factor, penalty


def _sum_of_logs(squares: Floats) -> float:
    return np.log(squares + 1e-300).sum()
