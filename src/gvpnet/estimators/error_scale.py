"""Learns where a model's errors are large, from the rows that its fit left out.

The log of the absolute error is fitted by a sum of coarse curves, along the prediction and along
the features that bear on it. A conformal quantile corrects any overall bias, so only the shape
matters.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.result import Fit
from gvpnet.kernels.hashing import row_hashes
from gvpnet.model.intervals import Intervals
from gvpnet.model.records import Calibration, root_mean_square
from gvpnet.network import Network, Term, without_spikes
from gvpnet.network.box import Box

_FEWEST_ROWS, _FEWEST_POINTS = 30, 2
_MOST_ROWS = 4000
_MOST_CURVES = 10
_KNOT_QUANTILES = (0.01, 0.15, 0.38, 0.62, 0.85, 0.99)
_PENALTIES = 4.0 ** np.arange(8)
_FLOOR = 0.2
"""Of the scale so far. Added before the log, so that a lucky row is not a huge effect."""
_FOLDS = 8
_PASSES = 3
"""The first pass has one floor for all rows, which flattens the curves."""


def fit_intervals(
    features: Floats,
    calibration: Calibration,
    codes: Sequence[int],
    cases: Ints | None,
    spike_noise: Floats | float,
) -> Intervals:
    """Fit the scale to the calibration rows, whose encoded inputs are ``features``.

    A case's errors are alike, so given each row's case, those are left out whole. Interpolating
    terms add the same noise everywhere, which matters where the other errors are small.
    """
    inputs = np.column_stack([features, calibration.predicted])
    errors = np.hypot(calibration.actual - calibration.predicted, spike_noise)
    width, outputs = inputs.shape[1], errors.shape[1]
    box = Box.around(inputs if len(inputs) else np.zeros((1, width)))
    intercept, terms, logs = np.zeros(outputs), [], np.zeros(errors.shape)
    firsts, point_of = _points(inputs)
    if len(firsts) >= _FEWEST_POINTS and len(inputs) >= _FEWEST_ROWS:
        some = point_of < _MOST_ROWS  # The rows are in the order of their hashes.
        row_weights = calibration.weights[some]
        totals = np.bincount(point_of[some], row_weights)
        weights, shares = totals / totals.mean(), row_weights / totals[point_of[some]]
        owners = None if cases is None else cases[firsts]
        shapes = _shapes(features[firsts[:_MOST_ROWS]], weights)
        shapes[:, :, list(codes)] = 0.0
        for output in np.flatnonzero(errors[some].any(axis=0)):
            intercept[output] = np.log(np.average(errors[some, output], weights=row_weights))
            for _ in range(_PASSES):
                floors = _FLOOR * np.exp(intercept[output] + logs[some, output])
                parts = shares * np.log(errors[some, output] + floors)
                sizes = np.bincount(point_of[some], parts).astype(np.float64)
                intercept[output] = np.average(sizes, weights=weights)
                sizes -= intercept[output]
                read = [*_telling(shapes, sizes, weights, owners), features.shape[1] + output]
                along = inputs[:, read][firsts] - box.origin[read]
                curves, at_points = _fit_curves(along, sizes, weights, owners)
                logs[:, output] = at_points[point_of]
            for column, (knots, values) in zip(read, curves, strict=True):
                table = np.outer(values, np.arange(outputs) == output)
                terms.append(Term(np.eye(1, width, column)[0], knots, table))
    scale = Network(intercept, terms, box.lower, box.upper, box.origin)
    return Intervals(scale, errors / np.exp(intercept + logs), widens=True)


def _points(inputs: Floats) -> tuple[Ints, Ints]:
    """Each distinct row's first place, in order, and which of them each row is.

    Replicates share the network's error, so they are left out together.
    """
    _, firsts, places = np.unique(row_hashes(inputs, 0), return_index=True, return_inverse=True)
    return np.unique(firsts[places], return_inverse=True)


def for_all_rows(
    intervals: Intervals, fit: Fit, features: Floats, calibration: Calibration
) -> Intervals:
    """Narrow the intervals, since the held-out errors' fits lacked a share of the rows.

    A fit to n rows has a mean squared error of about noise + c / n on new rows, and noise - c / n
    on its own. So the gap between held-out and training error gives c, and with it what the
    missing rows cost. Where noise dominates, nothing changes. ``error_ratio`` scales them further.

    The members' errors can follow a pattern that the final network's do not. So the intervals are
    never left too narrow for its own rows, whose errors flatter it, nor more than ``most_overfit``
    times as wide as those need.
    """
    share, ratio = fit.unseen_share, fit.error_ratio
    if len(calibration) < _FEWEST_ROWS:
        return replace(intervals, scores=intervals.scores * ratio)
    some = slice(_MOST_ROWS)
    actual, weights = calibration.actual[some], calibration.weights[some]
    fitted = without_spikes(fit.network).predict(features[some], n_jobs=1).reshape(actual.shape)
    training = root_mean_square(fitted - actual, weights)
    held_out = root_mean_square(calibration.predicted[some] - actual, weights)
    gap = 1 - (np.minimum(training, held_out) / np.where(held_out > 0, held_out, 1.0)) ** 2
    logs = intervals.scale.predict(np.column_stack([features[some], fitted]), n_jobs=1)
    own_scores = np.abs(fitted - actual) / np.exp(logs.reshape(actual.shape))
    own, theirs = (
        np.quantile(scores, 0.9, axis=0, weights=weights, method="inverted_cdf")
        for scores in (own_scores, intervals.scores[some])
    )
    least = own / np.where(theirs > 0, theirs, np.inf)
    most = fit.most_overfit * np.where(least > 0, least, np.inf)
    factor = np.clip(ratio * np.sqrt(1 - gap * share / (2 - share)), least, most)
    return replace(intervals, scores=intervals.scores * factor)


def _shapes(features: Floats, weights: Floats) -> Floats:
    """Each feature and its distance from its mean, standardised: (2, rows, features)."""

    def standardised(values: Floats) -> Floats:
        centred = values - weights @ values / len(weights)
        deviations = np.sqrt(weights @ centred**2 / len(weights))
        return centred / np.where(deviations > 1e-9, deviations, np.inf)

    spans = np.ptp(features, axis=0)
    trends = standardised((features - features[0]) / np.where(spans > 0, spans, 1.0))
    return np.array([trends, standardised(np.abs(trends))])


def _telling(shapes: Floats, sizes: Floats, weights: Floats, cases: Ints | None) -> Ints:
    """The features that explain more of the sizes than the best of as many useless ones would."""
    pulls = weights * sizes
    variances = pulls @ pulls
    if cases is not None:
        by_case = np.zeros((cases.max() + 1, *shapes[:, 0].shape))
        np.add.at(by_case, cases[: len(pulls)], (pulls[:, None] * shapes).swapaxes(0, 1))
        variances = (by_case**2).sum(axis=0)
    chi_squares = ((pulls @ shapes) ** 2 / (variances + 1e-300)).sum(axis=0)
    best = np.argsort(-chi_squares, kind="stable")[:_MOST_CURVES]
    return best[chi_squares[best] > 2 + 2 * np.log(len(chi_squares))]


def _fit_curves(
    along: Floats, sizes: Floats, weights: Floats, cases: Ints | None = None
) -> tuple[list[tuple[Floats, Floats]], Floats]:
    """Ridge regression on the leading rows, with the penalty of least leave-one-out error.

    Return each column's knots and values, and for every row a prediction that did not use it.
    """
    fitted = len(sizes)
    ends = np.quantile(along[:fitted], _KNOT_QUANTILES, axis=0, method="nearest")
    knots = [np.unique(column) for column in ends.T]
    # One ramp between each two knots, so the penalty is on a curve's steps.
    ramps = [
        (np.clip(column[:, None], at[:-1], at[1:]) - at[:-1]) / np.diff(at)
        for column, at in zip(along.T, knots, strict=True)
    ]
    centres = [weights @ ramp[:fitted] / fitted for ramp in ramps]
    design = np.hstack(ramps) - np.concatenate(centres)
    steps, leverages = _ridge(design[:fitted], sizes, weights)
    unseen = design @ steps
    if cases is None:
        unseen[:fitted] = (unseen[:fitted] - leverages * sizes[:, None]) / (1 - leverages)
    else:
        for fold in range(_FOLDS):
            own = cases % _FOLDS == fold
            unseen[own] = design[own] @ _ridge(design[:fitted], sizes, weights * ~own[:fitted])[0]
    best = np.argmin(weights @ (sizes[:, None] - unseen[:fitted]) ** 2)
    by_curve = np.split(steps[:, best], np.cumsum([len(centre) for centre in centres])[:-1])
    curves = [
        (at, np.cumsum([0.0, *own]) - centre @ own)
        for at, own, centre in zip(knots, by_curve, centres, strict=True)
    ]
    return curves, unseen[:, best]


def _ridge(design: Floats, sizes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients and the rows' leverages, with a column for each penalty."""
    strengths, axes = np.linalg.eigh(design.T * weights @ design)
    rotated, inverses = design @ axes, 1 / (strengths[:, None] + _PENALTIES)
    solutions = inverses * (weights * sizes @ rotated)[:, None]
    return axes @ solutions, weights[:, None] * (rotated**2 @ inverses)
