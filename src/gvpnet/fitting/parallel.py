"""The smooth parallel network: the mean of members, with detail terms and a Gaussian process."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting import detail
from gvpnet.fitting.averaging import averaging_ratio
from gvpnet.fitting.calibration import Mixture, for_classes, for_numbers
from gvpnet.fitting.far_values import FarCells
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.groups.stage import with_group_terms
from gvpnet.fitting.growth import wants_more
from gvpnet.fitting.kernel_ridge.stage import begin_ridge, with_kernel_ridge
from gvpnet.fitting.kriging.blend import blend
from gvpnet.fitting.kriging.process import Kriging
from gvpnet.fitting.kriging.stage import begin_process, process_of_long_table, suits_whole
from gvpnet.fitting.local.stage import with_local_terms
from gvpnet.fitting.logs.stage import process_in_logs
from gvpnet.fitting.plane import with_plane
from gvpnet.fitting.result import REGRESSION, Fit, RunOptions, Sample, Task
from gvpnet.fitting.set_aside import far_cells, without_strays
from gvpnet.fitting.smooth.catching_up import catch_up
from gvpnet.fitting.smooth.corners import held_out_with_corners, with_corners
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.loss import best_scale
from gvpnet.fitting.smooth.members import (
    Member,
    additive_threads,
    grow_together,
    held_out_errors,
    member_threads,
    pooled_error,
)
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.pruning import prune
from gvpnet.fitting.smooth.ripples import Grown, grow_with_ripples
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.fitting.smooth.solver import State, finish, improve, sharpen
from gvpnet.fitting.smooth.sparse_race import grow_while_sparse_wins
from gvpnet.fitting.smooth.tracing import trace
from gvpnet.fitting.surface.stage import with_surface
from gvpnet.fitting.wide.stage import with_wide_layer
from gvpnet.kernels.threads import map_threads
from gvpnet.network import Network

_SIZES = (2, 5, 10, 17, 26, 40)
_ROUNDS = 2
"""For each size, unless the fit still improves briskly. The next size continues the work."""
_SEARCH_ROWS = 16_000
_DETAIL_ROWS = 100_000
_FEW_ROWS = 500
_OUTDONE = 0.06
"""A process with this share of the members' squared error will take nearly all of the mixture."""
_SLACK = 1.05
"""Averaging removes some of a large fit's variance, so sizes this near the best are preferred."""
_HEDGE = 1.25
"""For the same reason, every other member takes the next size, unless it is this much worse."""


@dataclass(frozen=True)
class _Finished:
    """One member's share of the network."""

    state: State
    judged: Curves
    details: list[Floats]
    additive: Curves
    """These three as they were before the member saw its fold."""

    def parts(self, lines: list[detail.Line], rows: Chunk) -> tuple[Floats, Floats]:
        """The judged fit's smooth predictions, and what its detail terms add."""
        return self.judged.predict(rows.features), detail.predict_lines(lines, self.details, rows)

    def predict(
        self, lines: list[detail.Line], share: Floats, mixture: Mixture, rows: Chunk
    ) -> Floats:
        smooth, details = self.parts(lines, rows)
        additive = self.additive.predict(rows.features) if mixture.additive else 0 * smooth
        return mixture(smooth + share * details, additive)


def fit_members(sample: Sample, options: RunOptions, task: Task = REGRESSION) -> Fit:
    """Fit the smooth network: each member's smooth and detail terms, averaged."""
    problem = _problem(sample, options, task)
    if problem.is_level:
        return problem.level_result()
    again = partial(fit_members, task=task)
    if (far := far_cells(problem)).set_aside:
        return without_strays(again, far.set_aside, problem, options)
    if problem.table.replicates and not options.source:
        return problem.table.replicates.fitted(again, options, far)
    return _fit_stages(problem, far, options)


def _fit_stages(problem: Problem, far: FarCells, options: RunOptions) -> Fit:
    # Small members mostly hold the GIL and these two do not, so they pair well.
    kriging = begin_process(problem, options.seed) if suits_whole(problem) else None
    begun_ridge = begin_ridge(problem, options.seed)
    members, errors = grow_with_ripples(partial(_grow, problem), options)
    size = max(size for size in errors if errors[size] <= _SLACK * min(errors.values()))
    larger = min([s for s in errors if s > size and errors[s] < _HEDGE * errors[size]] or [size])

    options.progress("Fitting detail terms", 0.85)
    some = Chunk.join(problem.whole().head(20_000))
    importance = np.sum([member.importance(size) for member in members], axis=0)
    missed, signs = members[0].missed_inputs(size), problem.frame.form.signs
    lines = detail.candidate_lines(some, missed, importance, signs, options.n_jobs)
    sizes = zip(members, cycle([size, larger]), strict=False)
    n_jobs = member_threads(members, larger)
    sharp = held_out_with_corners(members, size) is not None
    finished = map_threads(lambda pair: _finish(*pair, size, lines, sharp), sizes, n_jobs)
    share, held_out = _detail_share(members, finished, lines)
    mixture, held_out = _calibrated(members, held_out)
    fits = [part.state.curves for part in finished]
    squares = held_out_errors(members, size)
    ratio = np.ones(len(squares))
    if larger == size:  # Or else their variance includes that of a size which is not on record.
        ratio = averaging_ratio(problem, fits, squares, options.seed)

    network = _mean(problem, finished, lines, share, mixture)
    process = nearness = None
    if kriging:
        options.progress("Fitting a Gaussian process", 0.87)
        process = kriging(np.sqrt(squares))
    if not kriging or _leaves_room(problem, process, squares):
        options.progress("Fitting local terms", 0.88)
        judged = [partial(part.predict, lines, share, mixture) for part in finished]
        network, held_out, nearness = with_local_terms(
            problem, network, held_out, judged, importance, options.seed
        )
    if not kriging:
        network, held_out, shares = with_wide_layer(
            problem, network, held_out, errors, importance, options
        )
        ratio += shares * (1 - ratio)
        process = process_of_long_table(problem, held_out, nearness, options)
    if process:
        network, held_out, shares = blend(network, held_out, process)
        ratio = np.where(shares > 0, 1 + shares * (process.error_ratio - 1), ratio)
    if in_logs := process_in_logs(problem, network, held_out, importance, options):
        network, held_out, shares = blend(network, held_out, in_logs)
        ratio += shares * (in_logs.error_ratio - ratio)
    if begun_ridge:  # Its kernel has a plane of its own.
        network, held_out = with_kernel_ridge(network, held_out, begun_ridge())
    else:
        surface = partial(with_surface, fits=[part.judged for part in finished], seed=options.seed)
        for mix in with_plane, surface:
            network, held_out, shares = mix(problem, network, held_out)
            ratio += shares * (1 - ratio)
    options.progress("Fitting group terms", 0.9)
    network, held_out = with_group_terms(problem, network, held_out, importance)
    weights, ratio = problem.table.weights, ratio * problem.flattery
    unseen = max(weights[fold].sum() for fold in problem.folds) / weights.sum()
    return problem.result(
        network, [held_out], error_by_terms=errors, error_ratio=ratio, unseen_share=unseen, far=far
    )


def _problem(sample: Sample, options: RunOptions, task: Task) -> Problem:
    """With a fold for each member. Few rows want more members, unless later stages steady them."""
    table = DistinctRows.of(sample, options.seed, options.n_jobs, task)
    problem = Problem.of(table, [], task, warp=True, source=options.source, n_jobs=options.n_jobs)
    few = table.draws <= (150 if task.classify or suits_whole(problem) else _FEW_ROWS)
    if few and len(table) <= 4000:
        return replace(problem, folds=table.folds(6, 1 / 6))
    folds = table.folds(4, 1 / 4) if table.draws <= 4000 else table.folds(2, 1 / 8)
    return replace(problem, folds=folds)


def _grow(problem: Problem, options: RunOptions, ripples: Floats | None) -> Grown:
    """Members, and their held-out error at each number of free terms that was tried."""
    members = Member.for_folds(problem, _SEARCH_ROWS, options.seed, ripples)
    options.progress("Fitting a curve for each input", 0.0)
    map_threads(Member.start_additive, members, additive_threads(members))
    growth = members, _SIZES, _ROUNDS, partial(wants_more, members), options
    errors = grow_together(*growth, grow_while_sparse_wins(*growth))
    # Only now, as members that shared their finds earlier would be too alike to gain by averaging.
    for size in {min(errors, key=errors.__getitem__), max(errors)}:
        catch_up(members, size)
        errors[size] = pooled_error(members, size)
    prune(members, size := min(errors, key=errors.__getitem__))
    errors[size] = pooled_error(members, size)
    return members, {0: pooled_error(members, 0)} | errors


def _leaves_room(problem: Problem, process: Kriging | None, squares: Floats) -> bool:
    """Whether local terms may add to a process, given the members' mean squared errors."""
    outdone = process is not None and (process.errors**2 < _OUTDONE * squares).all()
    return len(problem.table) > _FEW_ROWS and not outdone


def _mean(
    problem: Problem,
    finished: list[_Finished],
    lines: list[detail.Line],
    share: Floats,
    mixture: Mixture,
) -> Network:
    """The members' mean, with this share of the detail terms through its residuals."""
    noise = np.mean([part.state.priors.noise for part in finished], axis=0)
    fits, rows = [part.state.curves for part in finished], problem.whole()
    parts = [(fit, mixture.whole) for fit in fits]
    parts += [(part.additive, mixture.additive) for part in finished if mixture.additive]
    count = np.full(len(noise), len(parts) / len(fits))
    scaled = [fit.scaled(count * multiple) for fit, multiple in parts]
    network = trace(scaled, noise, problem.frame, rows, merge=True)
    if not share.any():
        return network
    values = [mixture.whole * share * curve for curve in _details(fits, noise, rows, lines)]
    return replace(
        network, terms=(*network.terms, *detail.detail_terms(lines, values, problem.frame))
    )


def _finish(
    member: Member, size: int, judged_size: int, lines: list[detail.Line], sharp: bool
) -> _Finished:
    """Record a member's held-out predictions, and only then let it see every row.

    A larger size errs more on its own than in the mean, so the record is of ``judged_size``.
    If ``sharp``, both fits get corners.
    """
    states = {s: _on_own_rows(member, s) for s in {size, judged_size}}
    state = sharpen(states[judged_size], member.rows.head(_DETAIL_ROWS))
    judged = with_corners(state, member.rows) if sharp else state.curves
    details = _details([judged], state.priors.noise, member.rows, lines)
    rows = member.problem.whole()
    final = sharpen(finish(states[size], rows, averaged=True), rows)
    if sharp:
        final = replace(final, curves=with_corners(final, rows))
    return _Finished(final, judged, details, member.by_size[0].curves)


def _on_own_rows(member: Member, size: int) -> State:
    if member.search_rows is member.rows:
        return member.by_size[size]
    return improve(member.by_size[size], member.rows.head(_DETAIL_ROWS), 2)


def _details(
    fits: list[Curves], noise: Floats, rows: Rows, lines: list[detail.Line]
) -> list[Floats]:
    rows, n_jobs = rows.head(_DETAIL_ROWS), rows.n_jobs
    fitted = np.hstack(map_threads(partial(_mean_prediction, fits), rows, n_jobs))
    return detail.fit_lines(lines, Chunk.join(rows), fitted, fits[0].form.loss, noise, n_jobs)


def _mean_prediction(fits: list[Curves], chunk: Chunk) -> Floats:
    return np.mean([fit.predict(chunk.features) for fit in fits], axis=0)


def _detail_share(
    members: list[Member], finished: list[_Finished], lines: list[detail.Line]
) -> tuple[Floats, Floats]:
    """The share of each output's detail terms that held-out rows bear out, and the predictions."""
    folds = [Chunk.join(member.held_out) for member in members]
    parts = [part.parts(lines, fold) for part, fold in zip(finished, folds, strict=True)]
    rows, (smooth, details) = Chunk.join(folds), np.concatenate(parts, axis=2)
    loss = members[0].problem.frame.form.loss
    share = best_scale(loss, rows.targets, rows.weights, smooth, details, 1.0)
    share = np.where(share > 0.25, share, 0.0)[:, None]
    return share, smooth + share * details


def _calibrated(members: list[Member], held_out: Floats) -> tuple[Mixture, Floats]:
    problem = members[0].problem
    if suits_whole(problem):  # The process is the steadier partner to mix with.
        return Mixture(), held_out
    rows = problem.all_judges()
    additive = np.hstack([member.predict_held_out(member.by_size[0]) for member in members])
    calibrate = for_classes if problem.frame.form.logistic else for_numbers
    mixture = calibrate(rows, held_out, additive)
    return mixture, mixture(held_out, additive)
