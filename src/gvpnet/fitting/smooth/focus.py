"""Which loadings the solver may move, when there are too many to move them all.

A step's cost is quadratic in the number of free loadings. Past a budget, each term keeps the
loadings that earn their place, and admits others whose gradient stands out from the noise.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import split_fields
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.fitting.smooth.solver import State
from gvpnet.kernels.cubics import forward

_LOADING_BUDGET = 480
_LEAST_QUOTA = 10


def quota(terms: int, rows: int) -> int:
    """How many loadings each of this many terms may have."""
    return max(_LEAST_QUOTA, min(_LOADING_BUDGET // max(terms, 1), rows // 3))


def first_focus(directions: Floats, state: State, mixed: int, most: int) -> Bools:
    """Free each new direction's largest loadings, and then the most relevant inputs."""
    scores = (directions**2 + 1e-3 * state.priors.relevance)[:, :mixed]
    signs = state.curves.form.signs
    return _largest(scores, most, directions.shape) & _permitted(directions @ signs > 0, signs)


def refocus(state: State, rows: Rows, mixed: int, most: int, *, strict: bool) -> State:
    """Exchange idle loadings for promising ones, leaving each term at most ``most``.

    If ``strict``, each must be worth more than the best of that many useless inputs would seem.
    """
    curves, worth = state.curves, _worth(state, rows)
    free = _largest(worth[:, :mixed], most, worth.shape)
    if strict:
        free &= (worth > 2 * np.log(mixed) - 2) | _largest(worth[:, :mixed], 1, worth.shape)
    moving = curves.free.any(axis=1, keepdims=True)
    free &= moving & _permitted(curves.rising, curves.form.signs)
    directions = np.where(moving & ~free, 0.0, curves.directions)
    return replace(state, curves=replace(curves, directions=directions, free=free))


def admit(state: State, rows: Rows, mixed: int, most: int, least: float) -> State | None:
    """Free up to ``most`` more loadings in each term, if any are worth over ``least``."""
    curves, worth = state.curves, _worth(state, rows)
    worth[curves.free] = 0.0
    new = _largest(worth[:, :mixed], most, worth.shape) & (worth > least)
    return replace(state, curves=replace(curves, free=curves.free | new)) if new.any() else None


def _worth(state: State, rows: Rows) -> Floats:
    """The change in the objective from zeroing each free loading, or from freeing another."""
    curves, sample = state.curves, rows.glimpse
    precision = 1 / state.priors.noise
    fields = passes.gradient(curves, curves.parameters, rows, state.priors.noise).fields
    pulls = split_fields(fields, len(precision), curves.directions.shape)[2]
    slopes = forward(curves.tabulated, sample.features)[2]
    steepness = np.average(slopes**2, axis=2, weights=sample.weights) * curves.stretch**2
    curvatures = np.outer(rows.weight * (precision @ steepness), rows.mean_squares) + 1e-9
    worth = np.where(curves.free, curves.directions**2 * curvatures, pulls**2 / curvatures)
    return worth * _permitted(curves.rising, curves.form.signs)


def _permitted(rising: Bools, signs: Floats) -> Bools:
    return rising[:, None] | (signs == 0)


def _largest(scores: Floats, count: int, shape: tuple[int, ...]) -> Bools:
    chosen = np.zeros(shape, dtype=bool)
    np.put_along_axis(chosen, np.argsort(-scores, axis=1, kind="stable")[:, :count], True, axis=1)
    return chosen
