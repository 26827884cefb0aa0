"""Whether a fit gets interpolating terms, and what the user is told about them."""

from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.gvp_leave_out import leave_one_out_predictions
from gvpnet.fitting.gvp_rows import Ordering, group_equal_rows, has_more_distinct
from gvpnet.fitting.interpolation import far_row_terms, interpolating_terms
from gvpnet.fitting.repeats import are_coarse, by_design, most_values
from gvpnet.fitting.result import Fit, RunOptions, Sample, Task
from gvpnet.kernels.evaluate import project, read_curve
from gvpnet.kernels.threads import sum_threads, threads_for
from gvpnet.network import Term

_COUNT = 64
_MOST_AUTOMATIC_ROWS = 100_000
_MOST_COST = 0.01
_MOST_CREDIT = 0.02
"""Kept small, since weights and oversampling make copies that new rows will not repeat."""
_NEGLIGIBLE_ERROR = 1e-4
_SMALL_TABLE = 2000
_FEWEST_CONFLICTS = 30
_INSIST = "To interpolate anyway, set interpolate=True (--interpolate yes)."


def with_interpolation(
    fit: Fit, sample: Sample, options: RunOptions, task: Task, *, forced: bool
) -> Fit:
    """Add interpolating terms unless, left to choose, they would cost too much."""
    if options.source:
        return _noted(fit, "The network does not pass through its rows, which were streamed.")
    if not forced and has_more_distinct(sample.inputs, _MOST_AUTOMATIC_ROWS):
        return _declined(fit, f"it would have to store more than {_MOST_AUTOMATIC_ROWS:,} of them")
    groups = group_equal_rows(sample.inputs, options.seed)
    rows = len(groups.sizes)
    if not forced and (cost := _cost_at_repeats(fit, sample, groups, task)) > _MOST_COST:
        return _declined(
            fit,
            "new rows will often repeat their inputs, and copying the noise there would raise "
            f"its error by about {cost:.0%}",
        )
    options.progress("Fitting interpolating terms", 0.92)
    # More terms cost less accuracy, and a small table can afford to store them.
    count = _COUNT * (2 if rows <= _SMALL_TABLE else 1)
    options = replace(options, n_jobs=threads_for(rows, options.n_jobs))
    ramps = far_row_terms(fit.network, sample, fit.far.set_aside)
    network = replace(fit.network, terms=(*fit.network.terms, *ramps)) if ramps else fit.network
    interpolation = interpolating_terms(network, sample, groups, count, options)
    allowed = _MOST_COST + min(_gain_at_copies(sample, groups), _MOST_CREDIT)
    noise = _spike_noise(fit, sample, interpolation.terms, options)
    if not forced and (cost := _cost(fit, sample, noise)) > allowed:
        return _declined(fit, f"that would raise its error on new rows by about {cost:.0%}")
    network = replace(network, terms=(*network.terms, *interpolation.terms))
    fit = _noted(
        replace(fit, network=network, spike_noise=noise),
        "The network passes through its training rows by a narrow spike at each, so the model "
        "stores them. Judge it by the held-out error.",
    )
    if interpolation.conflicts:
        fit = _noted(
            fit,
            f"{interpolation.conflicts:,} rows share their inputs with a row of another target. "
            "The network passes through their mean.",
        )
    return fit


def _noted(fit: Fit, note: str) -> Fit:
    return replace(fit, notes=(*fit.notes, note))


def _declined(fit: Fit, reason: str) -> Fit:
    return _noted(fit, f"The network does not pass through its rows: {reason}. {_INSIST}")


def _spike_noise(fit: Fit, sample: Sample, terms: tuple[Term, ...], options: RunOptions) -> Floats:
    noise = np.zeros(sample.targets.shape)
    if (held := fit.folds >= 0).any():
        by_term = partial(_without_own_knots, sample.inputs[held], fit.network.origin)
        noise[held] = sum_threads(by_term, terms, options.n_jobs)
    return noise


def _cost(fit: Fit, sample: Sample, noise: Floats) -> float:
    """The share by which the terms would raise the held-out RMSE, for the worst output.

    Two estimates must agree: the noise that the terms add at a row without a knot of its own,
    and the change in those rows' errors. The first overlooks that neighbours' residuals can be
    informative, and the second is uncertain on a small table.
    """
    held = fit.folds >= 0
    if not held.any():
        return 0.0
    scales = _scales(sample)
    errors = (sample.targets[held] - fit.held_out) / scales
    added = noise[held] / scales
    weights = sample.weights[held] / sample.weights[held].sum()
    before = weights @ errors**2 + _NEGLIGIBLE_ERROR**2
    growth = np.minimum(weights @ added**2, weights @ ((errors - added) ** 2 - errors**2))
    return float(np.sqrt(1 + (growth / before).max()) - 1)


def _cost_at_repeats(fit: Fit, sample: Sample, groups: Ordering, task: Task) -> float:
    """The same share, where coarse inputs repeat by chance and so will in new rows too.

    The network would answer such a row with the mean of its twins. In a replicated design the
    repeats are deliberate, and say nothing of where new rows will fall.
    """
    conflicts, totals = groups.conflicts(sample.targets), groups.totals(sample.weights)
    if conflicts[groups.starts].sum() < _FEWEST_CONFLICTS:
        return 0.0
    held = fit.folds >= 0
    group = np.empty(len(held), dtype=np.int64)
    group[groups.order] = np.cumsum(groups.first) - 1
    runs = group_equal_rows(np.column_stack([group, sample.targets]), 0)
    single, points = runs.totals(sample.weights).min(), groups.order[groups.starts]
    coarse = are_coarse(most_values(sample.inputs, points, task.codes), len(points))
    if by_design(totals / single) or not coarse:
        return 0.0
    totals, targets = totals[group[held], None], sample.targets[held]
    from_mean = targets - groups.means(sample.targets, sample.weights)[group[held]]
    scales, weights = _scales(sample), sample.weights[held]
    misses = from_mean / scales * totals / np.maximum(totals - single, single)
    errors = (targets - fit.held_out) / scales
    growth = weights @ ((totals >= 2 * single) * (misses**2 - errors**2))
    return float(np.sqrt(1 + max((growth / (weights @ errors**2 + 1e-300)).max(), 0.0)) - 1)


def _scales(sample: Sample) -> Floats:
    """Units for the targets in which their squares neither overflow nor vanish."""
    ranges = np.ptp(sample.targets, axis=0)
    return np.where(ranges > 0, ranges, 1.0)


def _gain_at_copies(sample: Sample, groups: Ordering) -> float:
    """The share of the RMSE saved if new rows copy a stored one as often as these rows do."""
    totals = groups.totals(sample.weights)
    if (totals == totals.min()).mean() < 0.25:  # Chance would leave many that occur only once.
        return 0.0
    copied = (totals >= 2 * totals.min()) & ~groups.conflicts(sample.targets)[groups.starts]
    return float(1 - np.sqrt(1 - np.average(copied, weights=totals)))


def _without_own_knots(inputs: Floats, origin: Floats, term: Term) -> Floats:
    """What the term would add at each training row, had that row been left out."""
    if len(term.knots) == 1:
        return np.zeros((len(inputs), term.table.shape[1]))
    along = project(inputs, term.direction[None], origin)[:, 0]
    return read_curve(along, term.knots, leave_one_out_predictions(term.knots, term.table)).T
