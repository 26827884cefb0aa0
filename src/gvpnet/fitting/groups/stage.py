"""Adds group terms through the residuals, if the held-out rows bear them out."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.groups.curves import Residuals, fit_curves
from gvpnet.fitting.groups.grouping import Grouping
from gvpnet.fitting.groups.search import Search
from gvpnet.fitting.groups.variables import (
    GLIMPSE,
    Axis,
    Key,
    Variable,
    leading_variables,
    may_be_key,
)
from gvpnet.fitting.mixing import clearly_helps
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.kernels.threads import map_threads, row_chunks, threads_for
from gvpnet.network import Network

_Role = TypeVar("_Role", Key, Axis)

_FEWEST_ROWS, _FEWEST_WITH_CATEGORIES = 2500, 500
"""On fewer, the earlier stages have already fitted what numbers do together."""
_MOST_CELLS = 400_000
"""In rows times outputs."""
_MOST_OUTPUTS = 32
_MOST_KEYS, _MOST_AXES = 16, 12
_SWEEPS = 3
_LEAST_GAIN = 0.005


def with_group_terms(
    problem: Problem, network: Network, held_out: Floats, importance: Floats
) -> tuple[Network, Floats]:
    """Return the network and its standardised held-out predictions, with any group terms added.

    They come last, so that a row in no known group is predicted as well as it would be without.
    """
    frame, outputs = problem.frame, problem.frame.form.outputs
    fewest = _FEWEST_WITH_CATEGORIES if frame.task.categories else _FEWEST_ROWS
    if len(problem.table) <= fewest or len(problem.folds) < 2 or outputs > _MOST_OUTPUTS:
        return network, held_out
    count = min(len(problem.table), max(_MOST_CELLS // outputs, problem.folds[-1].stop))
    if not (search := _search(problem, leading_variables(frame, importance), count)):
        return network, held_out
    residuals = _residuals(problem, network, count)
    if not (chosen := search.choose(residuals)):
        return network, held_out

    folds = [*problem.folds, slice(0)]
    *by_fold, (curves, _) = map_threads(partial(_backfit, chosen, residuals), folds, search.n_jobs)
    change = np.hstack([at_fold for _, at_fold in by_fold])
    shares = _borne_out(problem, held_out, change)[:, None]
    if not shares.any():
        return network, held_out
    scales = shares * frame.target_scales[:, None]
    pairs = zip(chosen, curves, strict=True)
    terms = [grouping.term(curve * scales, network.n_inputs) for (grouping, _), curve in pairs]
    return replace(network, terms=(*network.terms, *terms)), held_out + shares * change


def _search(problem: Problem, variables: list[Variable], count: int) -> Search | None:
    """Return None if no variable can be a key, which a table's first rows usually show."""
    table, n_jobs = problem.table, threads_for(count, problem.n_jobs)

    def read(variable: Variable, rows: int = count) -> Floats:
        return variable.read(table.sample.inputs, table.originals[:rows], problem.frame.box.origin)

    def as_key(variable: Variable) -> Key | None:
        return Key.of(variable, read(variable)) if may_be_key(read(variable, GLIMPSE)) else None

    def as_axis(variable: Variable) -> Axis | None:
        return Axis.of(variable, read(variable)) if variable.ordered else None

    if not (keys := _first(_MOST_KEYS, map_threads(as_key, variables, n_jobs))):
        return None
    return Search(keys, _first(_MOST_AXES, map_threads(as_axis, variables, n_jobs)), n_jobs)


def _first(count: int, found: list[_Role | None]) -> dict[int, _Role]:
    return dict(islice(((rank, role) for rank, role in enumerate(found) if role), count))


def _residuals(problem: Problem, network: Network, count: int) -> Residuals:
    frame, loss = problem.frame, problem.frame.form.loss

    def at(rows: slice) -> Floats:
        sample = problem.table.take(rows)
        predicted = network.predict(sample.inputs, problem.n_jobs)
        fitted = frame.standardised(predicted.reshape(sample.targets.shape))
        curvatures = loss.floored_curvatures(fitted)
        pulls = loss.of_rows(frame.standardised(sample.targets), fitted)[1]
        return np.stack([pulls / curvatures, curvatures * sample.weights])

    parts = map_threads(at, row_chunks(count, 8192), problem.n_jobs)
    values, weights = np.concatenate(parts, axis=2)
    return Residuals(values, weights, frame.form.logistic)


def _backfit(
    chosen: list[tuple[Grouping, Floats]], residuals: Residuals, fold: slice
) -> tuple[list[Floats], Floats]:
    """Each grouping's curves, fitted without the fold's rows, and their sum at those rows."""
    left = Residuals(residuals.values.copy(), residuals.weights.copy(), residuals.logistic)
    left.weights[:, fold] = 0.0
    curves = [np.zeros((len(left.values), grouping.size)) for grouping, _ in chosen]
    for _ in range(_SWEEPS):
        for (grouping, prior), curve in zip(chosen, curves, strict=True):
            left.add(grouping, curve, 1.0)
            curve[:] = fit_curves(grouping, left, prior)
            left.add(grouping, curve, -1.0)
    return curves, residuals.values[:, fold] - left.values[:, fold]


def _borne_out(problem: Problem, held_out: Floats, change: Floats) -> Floats:
    """For each output, the best share of the change, or 0 unless it clearly helps."""
    rows, loss = problem.all_judges(), problem.frame.form.loss
    shares = best_scale(loss, rows.targets, rows.weights, held_out, change, 1.0)
    before = loss.of_rows(rows.targets, held_out)[0]
    after = loss.of_rows(rows.targets, held_out + shares[:, None] * change)[0]
    return shares * clearly_helps(before, after, rows.weights, _LEAST_GAIN)
