"""Directions along which the residuals still show a curve."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtri

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth.monotone import allowed_directions
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.fitting.smooth.solver import State
from gvpnet.kernels.binning import add_hat_sums
from gvpnet.kernels.threads import map_threads

_CURVE_KNOTS = 9
_REACH = 2.5
_MOST_INPUTS = 128
_RANDOM_CANDIDATES = 48
_WORTH_THREADS = 3000
"""In rows."""


def propose(state: State, rows: Rows, inputs: Ints, count: int, rng: np.random.Generator) -> Floats:
    """Choose ``count`` directions in these features, best first."""
    sample = rows.glimpse
    residuals = scaled_residuals(state, sample)
    most = min(_MOST_INPUTS, max(len(sample) // 3, 8))
    if len(inputs) > most:
        gains = curve_gains(sample.features[inputs], residuals, sample)
        gains[state.curves.directions[:, inputs].any(axis=0)] += np.median(gains)
        inputs = inputs[np.argsort(-gains, kind="stable")[:most]]
    features, covariance = sample.features[inputs], rows.covariance(inputs)
    candidates = np.vstack(
        [
            _moment_directions(features, residuals * sample.weights, covariance),
            np.eye(len(inputs)),
            _random_directions(state, inputs, _RANDOM_CANDIDATES + 2 * count, rng),
        ]
    )
    signs = state.curves.form.signs[inputs]
    if signs.any():
        candidates = allowed_directions(candidates, signs)
    variances = np.vecdot(candidates @ covariance, candidates)
    candidates = candidates[variances > 0] / np.sqrt(variances[variances > 0, None])

    def gains_along(block: Floats) -> Floats:
        return curve_gains(block @ features, residuals, sample, block @ signs > 0)

    blocks = np.array_split(candidates, 2 if len(sample) >= _WORTH_THREADS else 1)
    gains = np.concatenate(map_threads(gains_along, blocks, rows.n_jobs))
    overlaps = np.minimum(np.abs(candidates @ covariance @ candidates.T), 1)
    directions = np.zeros((count, len(sample.features)))
    for direction in directions:
        best = np.argmax(gains)
        direction[inputs] = candidates[best]
        gains = gains * (1 - overlaps[best] ** 4)
    return directions


def scaled_residuals(state: State, sample: Chunk) -> Floats:
    """Residuals in units of the noise."""
    loss, predictions = state.curves.form.loss, state.curves.predict(sample.features)
    variances = state.priors.noise * loss.curvatures(predictions).mean(axis=1)
    return loss.errors(sample.targets, predictions, sample.weights)[1] / np.sqrt(variances)[:, None]


def curve_gains(
    projections: Floats, residuals: Floats, sample: Chunk, rising: Bools | None = None
) -> Floats:
    """The squared error that a coarse curve along each unit-variance projection would remove."""
    bands = np.zeros((len(projections), 2, _CURVE_KNOTS))
    moments = np.zeros((len(projections), len(residuals), _CURVE_KNOTS))
    positions = projections + _REACH
    positions *= (_CURVE_KNOTS - 1) / (2 * _REACH)
    add_hat_sums(positions, sample.weights, residuals, bands, moments)
    grams = np.zeros((len(projections), _CURVE_KNOTS, _CURVE_KNOTS))
    knots = np.arange(_CURVE_KNOTS)
    grams[:, knots, knots] = bands[:, 0] + 1.0
    grams[:, knots[1:], knots[:-1]] = grams[:, knots[:-1], knots[1:]] = bands[:, 1, :-1]
    values = np.linalg.solve(grams, moments.mT)
    for line in np.flatnonzero(False if rising is None else rising):
        for curve in values[line].T:
            curve[:] = isotonic_regression(curve, weights=bands[line, 0] + 1.0).x
    return (values * (2 * moments.mT - grams @ values)).sum(axis=(1, 2)).clip(0)


def beyond_chance(gains: Floats, outputs: int, false_finds: float) -> Bools:
    """Which of these ``curve_gains`` stand out, if noise alone may pass ``false_finds`` of them."""
    return gains > chdtri(_CURVE_KNOTS * outputs, false_finds / len(gains))


def _moment_directions(features: Floats, pulls: Floats, covariance: Floats) -> Floats:
    """Least-squares directions, and the principal Hessian directions of the residuals."""
    variances, axes = np.linalg.eigh(covariance)
    whitener = axes / np.sqrt(variances.clip(0) + 1e-4)
    white = whitener.T @ features
    directions = [pulls @ white.T, (pulls * (white**2).sum(axis=0)) @ white.T]
    for pull in pulls[:8]:
        curvatures, vectors = np.linalg.eigh((white * (pull - pull.mean())) @ white.T)
        directions.append(vectors.T[np.argsort(-np.abs(curvatures))[:8]])
    return np.vstack(directions) @ whitener.T


def _random_directions(state: State, inputs: Ints, count: int, rng: np.random.Generator) -> Floats:
    """Mixtures of a few relevant inputs, and mixtures of the directions already found."""
    relevance = state.priors.relevance[inputs]
    keys = rng.exponential(size=(count, len(inputs))) / np.minimum(relevance, 1.0)
    ranks = keys.argsort(axis=1).argsort(axis=1)
    directions = rng.normal(size=(count, len(inputs))) * (ranks < rng.integers(2, 6, (count, 1)))
    found = state.curves.directions[:, inputs]
    found = found[found.any(axis=1)]
    if len(found) < 2:
        return directions
    pairs = found[rng.integers(len(found), size=(count, 2))]
    return np.vstack([directions, (pairs * rng.normal(size=(count, 2, 1))).sum(axis=1)])
