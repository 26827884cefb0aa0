"""The GVP model of Ness: one direction, and a curve with a knot at every training row."""

from dataclasses import dataclass

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_curve import curve_network, leave_out_for, order_along
from gvpnet.fitting.gvp_rows import Ordering, group_equal_rows, merge_rows, take_rows
from gvpnet.fitting.gvp_search import random_direction, search_direction
from gvpnet.fitting.result import Fit, RunOptions, Sample
from gvpnet.kernels.hashing import row_hashes
from gvpnet.kernels.threads import map_threads, row_chunks
from gvpnet.network.box import Box

FOLDS = 5
POOL_ROWS = 25_000


@dataclass(frozen=True, eq=False)
class _Pool:
    """The distinct rows with the least hashes, in order of hash: all of them on a small table."""

    rows: Sample
    folds: Ints
    """Shape (pool rows,)."""
    sample_folds: Ints
    """Shape (sample rows,), with -1 for a row that is never left out."""
    partial: bool
    """Whether the table is larger. Then only fold 0 is left out, and no search ever sees it."""


def fit_gvp(
    sample: Sample,
    options: RunOptions,
    *,
    direction: str | Floats = "search",
    leave_out: int | str = 0,
    criterion: str = "leave-one-out",
) -> Fit:
    """Fit one GVP term. See ``GVPRegressor`` for the settings, which the caller has checked.

    Each fold's predictions come from a direction, a k and a curve found without that fold.
    """
    box = Box.around(sample.inputs)
    pool = _draw_pool(sample, options)

    def choose(fold: int) -> Floats:
        if not isinstance(direction, str):
            return direction
        if direction == "random":
            return random_direction(pool.rows, options.seed)
        return search_direction(take_rows(pool.rows, pool.folds != fold), criterion, options.seed)

    options.progress("Fitting the curve", 0.0)
    chosen = choose(0 if pool.partial else -1)
    ordering = order_along(sample.inputs, chosen, box, options.n_jobs)
    k = _checked_leave_out(leave_out, sample, ordering)
    network = curve_network(sample, ordering, chosen, box, k)

    held_rows = np.flatnonzero(pool.sample_folds >= 0)
    held_folds = pool.sample_folds[held_rows]
    held_out = np.empty((len(held_rows), sample.targets.shape[1]))
    folds = int(pool.sample_folds.max()) + 1

    def predict_fold(fold: int) -> None:
        options.progress("Predicting rows left out", (fold + 1) / (folds + 1))
        inputs = sample.inputs[held_rows[held_folds == fold]]
        along, rest = chosen, ordering
        if isinstance(direction, str) and direction == "search" and not pool.partial:
            along = choose(fold)
            rest = order_along(sample.inputs, along, box)
        elif leave_out == 0 and pool.partial:
            rest = ordering.around(network.project(inputs)[:, 0])
        rest = rest.without(pool.sample_folds == fold)
        same_share = k * len(rest.knots) // len(ordering.knots)
        fold_k = leave_out_for(sample, rest) if leave_out == "auto" else same_share
        predictions = curve_network(sample, rest, along, box, fold_k).predict(inputs, n_jobs=1)
        held_out[held_folds == fold] = predictions.reshape(len(inputs), -1)

    map_threads(predict_fold, range(folds), options.n_jobs)
    options.progress("Predicting rows left out", 1.0)
    notes = (_leave_out_note(k, len(ordering.knots)),) if k or leave_out == "auto" else ()
    ties = _tie_warnings(sample, ordering)
    return Fit(network, pool.sample_folds, held_out, notes=notes, warnings=ties)


def _draw_pool(sample: Sample, options: RunOptions) -> _Pool:
    """Deal distinct rows into folds by hash, so that repeats and row order do not matter."""
    count = len(sample.inputs)
    share = 1.1 * POOL_ROWS / count
    while True:
        members = _least_hashes(sample.inputs, share, options)
        candidates = sample if len(members) == count else take_rows(sample, members)
        groups = group_equal_rows(candidates.inputs, options.seed)
        if len(groups.starts) > POOL_ROWS or share >= 1:
            break
        share *= 1.2 * POOL_ROWS / max(len(groups.starts), 1)
    distinct = len(groups.starts)
    rows = take_rows(merge_rows(candidates, groups), np.arange(min(distinct, POOL_ROWS)))
    folds = np.arange(distinct) % FOLDS
    left_out = np.full(distinct, distinct > 1)
    if distinct > POOL_ROWS:
        left_out = (folds == 0) & (np.arange(distinct) < POOL_ROWS)
    sample_folds = np.full(count, -1, dtype=np.int8)
    sample_folds[members[groups.order]] = np.repeat(np.where(left_out, folds, -1), groups.sizes)
    return _Pool(rows, folds[:POOL_ROWS], sample_folds, distinct > POOL_ROWS)


def _least_hashes(inputs: Floats, share: float, options: RunOptions) -> Ints:
    """Return the rows whose hash lies in the lowest ``share`` of its range, or all if none does."""
    if share < 1:
        limit = np.uint64(share * 2.0**64)

        def low(rows: slice) -> Ints:
            return rows.start + np.flatnonzero(row_hashes(inputs[rows], options.seed) < limit)

        found = np.concatenate(map_threads(low, row_chunks(len(inputs), 1 << 17), options.n_jobs))
        if len(found):
            return found
    return np.arange(len(inputs))


def _checked_leave_out(leave_out: int | str, sample: Sample, ordering: Ordering) -> int:
    if isinstance(leave_out, str):
        return leave_out_for(sample, ordering)
    knots = len(ordering.knots)
    if leave_out >= knots:
        raise InputError(
            f"leave_out={leave_out} leaves nothing: the {len(ordering.order)} sample(s) have "
            f"{knots} distinct projection(s). Use at most {knots - 1}, or 'auto'."
        )
    return leave_out


def _leave_out_note(k: int, knots: int) -> str:
    if k == 0:
        return "Averaging did not predict better, so the curve passes through its knots."
    return (
        f"The curve is the average over all ways to leave out {k:,} of its {knots:,} knots, "
        "so it does not pass through the rows."
    )


def _tie_warnings(sample: Sample, ordering: Ordering) -> tuple[str, ...]:
    if not ordering.has_ties:
        return ()
    conflicts = ordering.conflicts(sample.targets)
    if not conflicts.any():
        return ()
    remedy = (
        "Some of them differ in their inputs, so another direction may separate them."
        if _any_inputs_differ(sample.inputs, ordering, conflicts)
        else "Their inputs are equal, so no direction can separate them."
    )
    return (
        f"{conflicts.sum():,} rows tie along the direction with a row of another target. "
        f"Each group is fitted by its weighted mean. {remedy}",
    )


def _any_inputs_differ(inputs: Floats, ordering: Ordering, among: Bools) -> bool:
    later = np.flatnonzero(among & ~ordering.first)
    pairs = (later[chunk] for chunk in row_chunks(len(later)))
    return any(np.any(inputs[ordering.order[at]] != inputs[ordering.order[at - 1]]) for at in pairs)
