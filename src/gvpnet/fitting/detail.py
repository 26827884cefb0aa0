"""Detail terms: fine curves through the residuals, along inputs and pairs of inputs.

Smooth terms cannot follow steps, or effects that belong to single values of an input. These
curves have a knot at each of up to 512 quantiles, and a Markov prior whose size and length are
chosen by the evidence. A curve without enough evidence is dropped. Coarse curves of the same kind
serve the inputs that the members had no room for.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.special import ndtr

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.fitting.smooth.loss import Loss
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels.binning import add_hat_sums, add_readings
from gvpnet.kernels.chains import add_evidence, chain_priors, solve_chains
from gvpnet.kernels.evaluate import Curves, add_terms, pack_curves
from gvpnet.kernels.threads import map_threads, threads_for
from gvpnet.network import Term

_FINE = np.linspace(0, 1, 512)
_COARSE = ndtr(np.linspace(-2.8, 2.8, 24))
"""The knots' quantiles. A few knots must reach into the tails."""
_MOST_COARSE_LINES = 200
_MOST_AXES = 48
_MOST_PAIRED = 5
_LEAST_EVIDENCE = 2.5
_SWEEPS = 3
_PRIORS = chain_priors(np.geomspace(0.002, 2, 6))


@dataclass(frozen=True)
class Line:
    """A direction in the standardised inputs, with knots shared by all members."""

    loadings: Floats
    knots: Floats

    def positions(self, rows: Chunk) -> Floats:
        """Where the rows fall, counted in knots."""
        used, curve = self._numbering
        positions = np.zeros((1, 1, len(rows)))
        add_terms(rows.features[used].T, self.loadings[None, used], 0.0 * used, curve, positions)
        return positions[0, 0]

    @cached_property
    def _numbering(self) -> tuple[Ints, list[Curves]]:
        """The inputs that it reads, and the curve that gives each knot its number."""
        numbers = np.arange(len(self.knots), dtype=np.float64)[:, None]
        return np.flatnonzero(self.loadings), pack_curves([self.knots], [numbers], [False])


def candidate_lines(
    sample: Chunk, missed: Ints, importance: Floats, signs: Floats, n_jobs: int | None
) -> list[Line]:
    """Coarse lines along ``missed`` inputs, then fine ones along important inputs and pairs.

    None reads a constrained input.
    """
    ranked = np.argsort(-importance, kind="stable")
    ranked, missed = ranked[signs[ranked] == 0], missed[signs[missed] == 0]
    mixtures = [([axis], [1.0], _COARSE) for axis in missed[:_MOST_COARSE_LINES]]
    mixtures += [([axis], [1.0], _FINE) for axis in ranked[:_MOST_AXES]]
    for pair, sign in product(combinations(ranked[:_MOST_PAIRED], 2), (1.0, -1.0)):
        mixtures.append((list(pair), [0.5**0.5, sign * 0.5**0.5], _FINE))

    def line(mixture: tuple[list[int], list[float], Floats]) -> Line:
        (inputs, weights, levels), loadings = mixture, np.zeros(len(importance))
        loadings[inputs] = weights
        return Line(loadings, _quantile_knots(loadings[inputs] @ sample.features[inputs], levels))

    lines = map_threads(line, mixtures, threads_for(len(sample), n_jobs))
    return [line for line in lines if len(line.knots) > 2]


def fit_lines(
    lines: list[Line], rows: Chunk, fitted: Floats, loss: Loss, noise: Floats, n_jobs: int | None
) -> list[Floats]:
    """Backfit the residuals. Return each line's values, of shape (outputs, knots)."""
    curvatures = loss.floored_curvatures(fitted)
    residuals = loss.errors(rows.targets, fitted, rows.weights)[1] / curvatures
    values = [np.zeros((len(noise), len(line.knots))) for line in lines]
    n_jobs = threads_for(len(rows), n_jobs)
    all_positions = map_threads(lambda line: line.positions(rows), lines, n_jobs)
    for output, scale in enumerate(np.sqrt(noise)):
        left, weights = residuals[output, None] / scale, rows.weights * curvatures[output]
        positions = dict(enumerate(all_positions))
        for _ in range(_SWEEPS):
            for index, along in list(positions.items()):
                curve = values[index][output]
                if curve.any():
                    add_readings(along, curve, 1.0, left[0])
                if _fit_line(along, weights, left, curve):
                    add_readings(along, curve, -1.0, left[0])
                else:
                    del positions[index]
    return [curve * np.sqrt(noise)[:, None] for curve in values]


def predict_lines(lines: list[Line], values: list[Floats], rows: Chunk) -> Floats:
    total = np.zeros(rows.targets.shape)
    for line, curve in zip(lines, values, strict=True):
        if curve.any():
            positions = line.positions(rows)
            for of_output, sums in zip(curve, total, strict=True):
                add_readings(positions, of_output, 1.0, sums)
    return total


def detail_terms(lines: list[Line], values: list[Floats], frame: Frame) -> list[Term]:
    """The curves that were kept, in the table's units."""
    kept = [(line, curve) for line, curve in zip(lines, values, strict=True) if curve.any()]
    return [frame.term(line.loadings, line.knots, curve.T, "detail") for line, curve in kept]


def _quantile_knots(projections: Floats, levels: Floats) -> Floats:
    ordered = np.sort(projections)
    knots = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(knots) > 2 * len(levels):
        knots = ordered[(levels * (len(ordered) - 1)).astype(int)]
    return knots[np.diff(knots, prepend=-np.inf) > 1e-7]


def _fit_line(positions: Floats, weights: Floats, residuals: Floats, curve: Floats) -> bool:
    """Overwrite ``curve``, and say whether there is evidence for one."""
    bands, moments = np.zeros((1, 2, len(curve))), np.zeros((1, 1, len(curve)))
    add_hat_sums(positions[None], weights, residuals, bands, moments)
    sums, evidence = (bands[0], moments[0, 0], len(curve)), np.zeros(_PRIORS.shape[1])
    add_evidence(*sums, _PRIORS, evidence)
    if evidence.max() >= _LEAST_EVIDENCE:
        solve_chains(*sums, _PRIORS[:, evidence.argmax()], curve)
        return True
    curve[:] = 0.0
    return False
