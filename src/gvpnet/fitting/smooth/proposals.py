"""Directions along which the residuals still show a curve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtri

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth.monotone import allowed_directions
from gvpnet.fitting.smooth.periodogram import wave_gains, whitener_of
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.fitting.smooth.solver import State
from gvpnet.kernels.binning import add_histograms, add_histograms_along
from gvpnet.kernels.threads import map_threads, sum_threads

_CURVE_KNOTS = 9
_BINS = 65
_PLACES = np.linspace(0, _CURVE_KNOTS - 1, _BINS)[:, None]
_HATS = np.maximum(1 - np.abs(_PLACES - np.arange(_CURVE_KNOTS)), 0.0)
"""Shape (bins, knots): a coarse curve's basis."""
_HAT_PRODUCTS = (_HATS[:, :, None] * _HATS[:, None]).reshape(_BINS, -1)
_MOST_INPUTS = 128
_RANDOM_CANDIDATES = 48


class _Part(NamedTuple):
    """A chunk of the rows that rank the directions."""

    features: Floats
    masses: Floats
    """The rows' weights, and then each output's weighted residuals."""

    @classmethod
    def of(cls, features: Floats, residuals: Floats, weights: Floats) -> "_Part":
        return cls(features, np.vstack([weights, residuals * weights]))

    def histograms(self) -> Floats:
        """Shape (features, masses, bins)."""
        sums = np.zeros((len(self.features), len(self.masses), _BINS))
        add_histograms(self.features, self.masses, sums)
        return sums

    def histograms_along(self, directions: Floats, inputs: Ints) -> Floats:
        sums = np.zeros((len(directions), len(self.masses), _BINS))
        add_histograms_along(directions, self.features.take(inputs, axis=0), self.masses, sums)
        return sums


@dataclass(frozen=True)
class _Candidates:
    inputs: Ints
    directions: Floats
    """Shape (candidates, inputs), each with a projection of unit variance."""
    gains: Floats


def propose(
    state: State,
    rows: Rows,
    scanned: int,
    inputs: Ints,
    count: int,
    rng: np.random.Generator,
    ripples: Floats | None,
) -> Floats:
    """Choose ``count`` directions in these features, best first, from about ``scanned`` rows."""
    found = _candidates(state, rows, scanned, inputs, count, rng)
    if ripples is not None:
        found = _with_ripples(found, ripples[:, found.inputs], state, rows.head(scanned))
    candidates, gains = found.directions, found.gains
    overlaps = np.minimum(np.abs(candidates @ rows.covariance(found.inputs) @ candidates.T), 1)
    directions = np.zeros((count, len(state.priors.relevance)))
    for direction in directions:
        best = np.argmax(gains)
        direction[found.inputs] = candidates[best]
        gains = gains * (1 - overlaps[best] ** 4)
    return directions


def shows_a_curve(state: State, rows: Rows, inputs: Ints, rng: np.random.Generator) -> bool:
    """Whether the best direction to propose gains clearly more than it would from noise."""
    found = _candidates(state, rows, len(rows), inputs, 1, rng)
    # A principal Hessian direction of pure noise gains about 4 for each input.
    by_chance = 5 * len(found.inputs) + chdtri(_CURVE_KNOTS * state.curves.form.outputs, 1e-4)
    return bool(found.gains.max() > by_chance)


def _candidates(
    state: State, rows: Rows, scanned: int, inputs: Ints, count: int, rng: np.random.Generator
) -> _Candidates:
    def part(chunk: Chunk) -> _Part:
        return _Part.of(chunk.features, scaled_residuals(state, chunk), chunk.weights)

    sample, n_jobs = rows.head(scanned), rows.n_jobs
    parts = map_threads(part, sample, n_jobs)
    most = min(_MOST_INPUTS, max(len(sample) // 3, 8))
    if len(inputs) > most:
        gains = _gains(sum_threads(_Part.histograms, parts, n_jobs)[inputs])
        gains[state.curves.directions[:, inputs].any(axis=0)] += np.median(gains)
        inputs = inputs[np.argsort(-gains, kind="stable")[:most]]
    covariance = rows.covariance(inputs)
    candidates = np.vstack(
        [
            _moment_directions(parts, inputs, covariance, n_jobs),
            np.eye(len(inputs)),
            _random_directions(state, inputs, _RANDOM_CANDIDATES + 2 * count, rng),
        ]
    )
    signs = state.curves.form.signs[inputs]
    if signs.any():
        candidates = allowed_directions(candidates, signs)
    variances = np.vecdot(candidates @ covariance, candidates)
    candidates = candidates[variances > 0] / np.sqrt(variances[variances > 0, None])
    sums = sum_threads(lambda part: part.histograms_along(candidates, inputs), parts, n_jobs)
    return _Candidates(inputs, candidates, _gains(sums, candidates @ signs > 0))


def _with_ripples(found: _Candidates, ripples: Floats, state: State, rows: Rows) -> _Candidates:
    """They are too quick for a coarse curve, so each is judged by what a wave would gain."""
    ripples, sample = ripples[ripples.any(axis=1)], Chunk.join(rows)
    pulls = scaled_residuals(state, sample) * sample.weights / np.sqrt(sample.weights.mean())
    gains = wave_gains(ripples, sample.features[found.inputs], pulls).sum(axis=1)
    lengths = np.sqrt(np.vecdot(ripples @ rows.covariance(found.inputs), ripples))
    directions = np.vstack([found.directions, ripples / lengths[:, None]])
    return _Candidates(found.inputs, directions, np.append(found.gains, gains))


def scaled_residuals(state: State, sample: Chunk) -> Floats:
    """Residuals in units of the noise."""
    loss, predictions = state.curves.form.loss, state.curves.predict(sample.features)
    variances = state.priors.noise * loss.curvatures(predictions).mean(axis=1)
    return loss.errors(sample.targets, predictions, sample.weights)[1] / np.sqrt(variances)[:, None]


def curve_gains(projections: Floats, residuals: Floats, sample: Chunk) -> Floats:
    """The squared error that a coarse curve along each unit-variance projection would remove."""
    return _gains(_Part.of(projections, residuals, sample.weights).histograms())


def _gains(histograms: Floats, rising: Bools | None = None) -> Floats:
    grams = (histograms[:, 0] @ _HAT_PRODUCTS).reshape(-1, _CURVE_KNOTS, _CURVE_KNOTS)
    grams += np.eye(_CURVE_KNOTS)
    moments = histograms[:, 1:] @ _HATS
    values = np.linalg.solve(grams, moments.mT)
    for line in np.flatnonzero(False if rising is None else rising):
        for curve in values[line].T:
            curve[:] = isotonic_regression(curve, weights=grams[line].diagonal()).x
    return (values * (2 * moments.mT - grams @ values)).sum(axis=(1, 2)).clip(0)


def beyond_chance(gains: Floats, outputs: int, false_finds: float) -> Bools:
    """Which of these ``curve_gains`` stand out, if noise alone may pass ``false_finds`` of them."""
    return gains > chdtri(_CURVE_KNOTS * outputs, false_finds / len(gains))


def _moment_directions(
    parts: list[_Part], inputs: Ints, covariance: Floats, n_jobs: int | None
) -> Floats:
    """Least-squares directions, and the principal Hessian directions of the residuals."""
    whitener = whitener_of(covariance)

    def moments(part: _Part) -> Floats:
        white, pulls = whitener.T @ part.features.take(inputs, axis=0), part.masses[1:]
        firsts = np.vstack([pulls, pulls * np.einsum("ij,ij->j", white, white)]) @ white.T
        return np.vstack([firsts, *((white * (p - p.mean())) @ white.T for p in pulls[:8])])

    sums, outputs = sum_threads(moments, parts, n_jobs), len(parts[0].masses) - 1
    firsts, seconds = sums[: 2 * outputs], sums[2 * outputs :]
    curvatures, vectors = np.linalg.eigh(seconds.reshape(-1, *covariance.shape))
    leading = np.argsort(-np.abs(curvatures))[:, :8, None]
    return np.vstack([firsts, *np.take_along_axis(vectors.mT, leading, axis=1)]) @ whitener.T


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
