"""Measures a fit on a bounded number of rows, so that a large table pays nothing more for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.drift.batch import Batch
from gvpnet.drift.reference import Reference
from gvpnet.estimators.error_scale import fit_intervals, for_all_rows
from gvpnet.estimators.importance import column_importances
from gvpnet.estimators.labels import Targets
from gvpnet.fitting.baseline import linear_baseline
from gvpnet.fitting.far_values import near_rows
from gvpnet.fitting.gvp_rows import take_rows
from gvpnet.fitting.result import Fit, Sample
from gvpnet.kernels.hashing import Hashes, row_hashes
from gvpnet.kernels.threads import call_threads
from gvpnet.model import Model
from gvpnet.model.classes import log_loss_and_accuracy, output_probabilities
from gvpnet.model.columns import Columns, is_frame
from gvpnet.model.intervals import Intervals
from gvpnet.model.records import Calibration, Training, root_mean_square
from gvpnet.network import Network, without_spikes

_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000
_MOST_CONTRIBUTIONS = 600_000
_FEWEST_ROWS = 500
_MOST_DIRECTIONS = 10
_MOST_CHORDS = 24
_REFERENCE_ROWS = 10_000
_RAREST = 1e-6
"""Added to each class's share, since a fold may hold all of a class."""
# Solvers draw folds from the same hash, and what is sampled here must not depend on the fold.
_SEED = 0x5EED_CA11_B8A7


@dataclass(frozen=True)
class _Judged:
    """A fit, with what every measurement of it needs."""

    fit: Fit
    sample: Sample
    part: Sample
    """A bounded number of the sample's rows."""
    columns: Columns
    output_scales: Floats
    classify: bool
    parallel: bool

    def case_numbers(self, rows: Ints) -> Ints | None:
        """In the order in which they first appear among these rows, whatever their labels."""
        if self.sample.cases is None:
            return None
        _, firsts, places = np.unique(self.sample.cases[rows], True, True)
        return np.argsort(np.argsort(firsts))[places]


def documented_model(
    fit: Fit, sample: Sample, columns: Columns, targets: Targets, method: str, n_jobs: int | None
) -> Model:
    """Wrap a fit in a model, with its records and its intervals."""
    chosen = _choose(len(sample.inputs), _MOST_ROWS)
    if fit.far.set_aside:
        chosen = chosen[near_rows(sample.inputs[chosen], fit.far.set_aside)]
    part, classify = take_rows(sample, chosen), bool(targets.classes)
    _, target_spread = _moments(part.targets, part.weights)
    scales = np.where(target_spread > 0, 1.0 if classify else target_spread, np.inf)
    judged = _Judged(fit, sample, part, columns, scales, classify, parallel=method == "parallel")
    smooth = fit.network.smooth()
    held_out, (means, spreads, directions, shares), term_spreads, errors = call_threads(
        [
            partial(_on_held_out_rows, judged, _folds_of(chosen, fit, sample)),
            partial(_along_inputs, judged, smooth),
            partial(_term_spreads, smooth, part),
            partial(_own_errors, judged, n_jobs),  # Last, as any idle thread can help with it.
        ],
        n_jobs,
    )
    (calibration, intervals, importances), (rmse, class_scores) = held_out, errors
    training = Training(
        rows=len(sample.inputs),
        sampled_rows=len(part.inputs),
        rmse=rmse,
        target_spread=target_spread,
        input_means=means,
        input_spreads=spreads,
        term_spreads=term_spreads,
        leading_directions=directions,
        leading_shares=shares,
        error_by_terms={int(terms): float(error) for terms, error in fit.error_by_terms.items()},
        importances=importances,
        class_scores=class_scores,
    )
    return Model(
        fit.network,
        columns,
        targets.names,
        method,
        training,
        calibration,
        notes=tuple(dict.fromkeys(fit.warnings + fit.notes)),
        classes=targets.classes,
        intervals=intervals,
    )


def _folds_of(rows: Ints, fit: Fit, sample: Sample) -> Ints:
    """A row that was thinned out has no fold, but the baseline must leave it out with its case."""
    if sample.cases is None:
        return fit.folds[rows]
    by_case = np.full(sample.cases.max() + 1, -1)
    np.maximum.at(by_case, sample.cases, fit.folds)
    return by_case[sample.cases[rows]]


def _own_errors(judged: _Judged, n_jobs: int | None) -> tuple[Floats, Floats]:
    """Each output's RMSE on the training rows, and a classifier's log loss and accuracy."""
    part, class_scores = judged.part, np.empty(0)
    predicted = judged.fit.network.predict(part.inputs, n_jobs).reshape(part.targets.shape)
    if judged.classify:
        class_scores = log_loss_and_accuracy(predicted, part.targets, part.weights)
        predicted = output_probabilities(predicted)
    return root_mean_square(predicted - part.targets, part.weights), class_scores


def _along_inputs(judged: _Judged, smooth: Network) -> tuple[Floats, Floats, Floats, Floats]:
    """The inputs' means and spreads, and a parallel network's leading directions and shares."""
    part = judged.part
    means, spreads = _moments(part.inputs, part.weights)
    if not judged.parallel:
        return means, spreads, np.empty((0, len(means))), np.empty(0)
    steps = spreads * [feature.is_quantity for feature in judged.columns.features]
    return means, spreads, *_leading_directions(smooth, part, steps, judged.output_scales)


def _on_held_out_rows(
    judged: _Judged, part_folds: Ints
) -> tuple[Calibration, Intervals | None, Floats]:
    """The held-out record, the intervals, and each column's importance."""
    fit, sample, network = judged.fit, judged.sample, without_spikes(judged.fit.network)
    calibration, rows = _calibration(sample, fit, judged.part, part_folds, judged.classify)
    held, cases = sample.inputs[rows], judged.case_numbers(rows)
    sources = np.array([feature.column for feature in judged.columns.features])
    shares = column_importances(network, held, calibration.weights, sources, judged.output_scales)
    if judged.classify:
        return calibration, None, shares
    noise = 0.0 if fit.spike_noise is None else fit.spike_noise[rows]
    intervals = fit_intervals(held, calibration, judged.columns.codes, cases, noise)
    return calibration, for_all_rows(intervals, fit, held, calibration), shares


def describe_columns(
    columns: Columns, table: Any, targets: Targets, n_jobs: int | None
) -> Callable[[Model], Reference]:
    """Begin the drift monitor's reference, and return what ends it once there is a model."""
    kept = np.flatnonzero(targets.weights)
    limit = min(_REFERENCE_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(columns)))
    rows = kept[_choose(len(kept), limit)]
    part = (
        nw.from_native(table, eager_only=True)[rows].to_native() if is_frame(table) else table[rows]
    )
    labels, weights = targets.values[rows], targets.weights[rows]
    unequal = weights if weights.min() < weights.max() else None
    batch = Batch.read(part, columns.schema)
    reference = Reference.of(columns.schema, batch, unequal, n_jobs)
    return lambda model: reference.through(
        model.lens, batch, labels, unequal, fitted_on=True, n_jobs=n_jobs
    )


def _choose(rows: int, limit: int) -> Ints:
    if rows <= limit:
        return np.arange(rows)
    return np.sort(np.random.default_rng(_SEED).choice(rows, limit, replace=False))


def _thinned(sample: Sample, cells_per_row: int) -> Sample:
    limit = max(_FEWEST_ROWS, _MOST_CONTRIBUTIONS // max(1, cells_per_row))
    return take_rows(sample, _choose(len(sample.inputs), limit))


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return weighted means and standard deviations. A constant column gets exactly 0."""
    shifted = values - values[0]
    offset = np.einsum("i,i...->...", weights / weights.sum(), shifted)
    return values[0] + offset, root_mean_square(shifted - offset, weights)


def _term_spreads(smooth: Network, sample: Sample) -> Floats:
    shape = (len(smooth.terms), sample.targets.shape[1])
    part = _thinned(sample, shape[0] * shape[1])
    contributions = smooth.contributions(part.inputs, n_jobs=1).reshape(len(part.inputs), *shape)
    return _moments(contributions, part.weights)[1]


def _leading_directions(
    smooth: Network, sample: Sample, spreads: Floats, output_scales: Floats
) -> tuple[Floats, Floats]:
    """Diagonalise the mean outer product of the standardised gradients.

    The gradients are not centred: a linear trend has a constant gradient, and would vanish.
    They are shortened to at most twice their median length.
    """
    inputs = len(spreads)
    part = take_rows(sample, _choose(len(sample.inputs), _FEWEST_ROWS))
    slopes = _broad_slopes(smooth, part.inputs, spreads) / output_scales[:, None]
    # A few rows on a cliff, such as the foot of a logarithm, would otherwise decide everything.
    norms = np.linalg.norm(slopes, axis=2, keepdims=True)
    if limit := 2 * np.median(norms[norms > 0] if norms.any() else 0.0):
        slopes *= limit / np.maximum(norms, limit)
    slopes *= np.sqrt(part.weights / part.weights.sum())[:, None, None]
    _, strengths, directions = np.linalg.svd(slopes.reshape(-1, inputs), full_matrices=False)
    kept = min(_MOST_DIRECTIONS, int(np.count_nonzero(strengths > 1e-9 * max(1.0, strengths[0]))))
    directions = directions[:kept]
    largest = directions[np.arange(kept), np.abs(directions).argmax(axis=1)]
    return directions * np.sign(largest)[:, None], strengths[:kept] ** 2 / (strengths**2).sum()


def _broad_slopes(smooth: Network, rows: Floats, spreads: Floats) -> Floats:
    """Slopes per standard deviation: (rows, outputs, inputs).

    The steepest inputs get chords over at least a standard deviation, between values that occur.
    Their tangents would mostly show fine detail, and wiggles between an input's few values.
    """
    slopes = smooth.gradient(rows, n_jobs=1).reshape(len(rows), -1, len(spreads)) * spreads
    steepness = np.abs(slopes).sum(axis=(0, 1))
    for column in np.argsort(-steepness, kind="stable")[: min(_MOST_CHORDS, (steepness > 0).sum())]:
        ends = np.array([rows, rows])
        values, half = np.unique(rows[:, column]), spreads[column] / 2
        below = np.searchsorted(values, rows[:, column] - half, side="right") - 1
        above = np.searchsorted(values, rows[:, column] + half)
        ends[:, :, column] = values.take([below, above], mode="clip")
        low, high = (smooth.predict(end, n_jobs=1).reshape(len(rows), -1) for end in ends)
        widths = np.ptp(ends[:, :, column], axis=0)[:, None] / spreads[column]
        slopes[:, :, column] = (high - low) / np.maximum(widths, 0.5)
    return slopes


def _calibration(
    sample: Sample, fit: Fit, part: Sample, part_folds: Ints, classify: bool
) -> tuple[Calibration, Ints]:
    """Return the record, and which of the sample's rows it holds."""
    left_out = fit.folds >= 0
    rows = None if left_out.all() else np.flatnonzero(left_out)
    held = sample if rows is None else take_rows(sample, rows)
    folds = fit.folds if rows is None else fit.folds[rows]
    hashes = row_hashes(held.inputs, _SEED)
    hashes += row_hashes(held.targets, _SEED + 1)
    chosen, weights = _smallest_hashes(hashes, held.weights)
    inputs, actual = held.inputs[chosen], held.targets[chosen]
    if fit.held_shares is not None:  # Leaving out all of a row's copies would slant the baseline.
        weights, part_folds = weights * fit.held_shares[chosen], np.full(len(part_folds), -1)
    if classify:
        baseline = _class_shares(part, part_folds, folds[chosen])
    else:
        baseline = linear_baseline(part, part_folds, inputs, folds[chosen])
    predicted = fit.held_out.reshape(held.targets.shape)[chosen]
    places = chosen if rows is None else rows[chosen]
    return Calibration(actual, predicted, baseline, weights), places


def _class_shares(sample: Sample, folds: Ints, query_folds: Ints) -> Floats:
    """The logits of a guess that knows only how common each class is in the other folds."""
    logits = np.empty((len(query_folds), sample.targets.shape[1]))
    for fold in np.unique(query_folds):
        weights = sample.weights * (folds != fold) / sample.weights.sum()
        shares = weights @ sample.targets
        rest = weights.sum() - shares if len(shares) == 1 else 1.0
        logits[query_folds == fold] = np.log((shares + _RAREST) / (rest + _RAREST))
    return logits


def _smallest_hashes(hashes: Hashes, weights: Floats) -> tuple[Ints, Floats]:
    """Return one row for each of the smallest distinct hashes, and the weight of all with it."""
    share = 1.1 * _MOST_ROWS / max(1, len(hashes))
    while True:  # Sort only the rows that can be chosen. One round does, unless many repeat.
        rows = np.flatnonzero(hashes <= np.uint64(min(int(share * 2**64), 2**64 - 1)))
        _, first, groups = np.unique(hashes[rows], return_index=True, return_inverse=True)
        if len(first) >= _MOST_ROWS or share >= 1:
            totals = np.bincount(groups, weights[rows]).astype(np.float64)
            return rows[first[:_MOST_ROWS]], totals[:_MOST_ROWS]
        share *= 8
