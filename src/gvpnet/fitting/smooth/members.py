"""Fits that each leave out one fold, and grow side by side until more terms stop helping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth import focus, passes
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.proposals import beyond_chance, curve_gains, propose, scaled_residuals
from gvpnet.fitting.smooth.rows import GLIMPSED_ROWS, Chunk, Rows
from gvpnet.fitting.smooth.solver import FIRST_MODES, State, improve
from gvpnet.kernels.threads import take_turns

_FIRST_AXES, _MORE_AXES = 12, 16
_CLEAR_GAIN = 16.0
"""Over the noise. By chance alone, a coarse curve gains about 7."""
_FALSE_NEEDS = 0.5
"""How many inputs may seem by chance to need a curve."""
_ADDITIVE_ROUNDS = 3
_REFOCUS_EVERY = 4
_ALIGNED = 0.9
EXTRA_ROUNDS = 6
_WORTH_THREADS = 800_000


@dataclass
class Member:
    """One fit, with the rows that it may see and its own random numbers."""

    problem: Problem
    rows: Rows
    held_out: Rows
    search_rows: Rows
    """The rows on which it looks for directions: all its own, unless there are very many."""
    rng: np.random.Generator
    by_size: dict[int, State] = field(default_factory=dict)
    """The fit for each number of terms with free directions."""
    scanned: int = GLIMPSED_ROWS
    """How many of the search rows rank the directions that a new term may start from."""
    ripples: Floats | None = None
    """Shape (count, the table's inputs): frequencies to propose, in standardised units."""

    @classmethod
    def for_folds(
        cls, problem: Problem, search_size: int, seed: int, ripples: Floats | None = None
    ) -> list["Member"]:
        members = []
        for fold in range(len(problem.folds)):
            rows, rng = problem.without(fold), np.random.default_rng([seed, fold])
            judges, search_rows = problem.judges(fold), rows.head(search_size)
            member = cls(problem, rows, judges, search_rows, rng, ripples=ripples)
            member.by_size[0] = State.empty(problem.frame.form, member.search_rows)
            members.append(member)
        return members

    def start_additive(self) -> None:
        """Begin with a curve along each of the most promising inputs, and others that need one."""
        axes = self._ranked(self.problem.frame.axes)[0]
        self._add_axes(axes[:_FIRST_AXES], _ADDITIVE_ROUNDS)
        if len(axes) > _FIRST_AXES:
            axes, gains = self._ranked(axes[_FIRST_AXES:])
            needed = axes[gains > _CLEAR_GAIN * self.problem.frame.form.outputs][:_MORE_AXES]
            if len(needed):
                self._add_axes(needed, _ADDITIVE_ROUNDS - 1)

    def missed_inputs(self, size: int) -> Ints:
        """The inputs that have no curve of their own and clearly need one, the neediest first."""
        frame, state = self.problem.frame, self.by_size[size]
        bare = np.flatnonzero(~self.by_size[0].curves.directions[:, frame.axes].any(axis=0))
        if not len(bare):
            return bare
        sample = Chunk.join(self.search_rows)
        residuals = scaled_residuals(state, sample)
        gains = curve_gains(sample.features[frame.axes[bare]], residuals, sample)
        needy = beyond_chance(gains, frame.form.outputs, _FALSE_NEEDS)
        return bare[np.argsort(-gains, kind="stable")[: np.count_nonzero(needy)]]

    def _ranked(self, axes: Ints) -> tuple[Ints, Floats]:
        """These features by what a curve along each would gain, and those gains."""
        sample = self.search_rows.glimpse
        residuals = scaled_residuals(self.by_size[0], sample)
        gains = curve_gains(sample.features[axes], residuals, sample)
        order = np.argsort(-gains, kind="stable")
        return axes[order], gains[order]

    def _add_axes(self, axes: Ints, rounds: int) -> None:
        rows, directions = self.search_rows, self.problem.frame.form.along(axes)
        state = self.by_size[0].extended(directions, np.zeros(directions.shape, dtype=bool), rows)
        self.by_size[0] = improve(state, rows, rounds)

    def grow(self, size: int, rounds: int) -> None:
        """Add terms to the largest fit so far, and refit them all."""
        directions = self.proposed(size, np.arange(self.problem.frame.n_mixed))
        state = self.extended(directions, focus.quota(size, len(self.search_rows)))
        self.by_size[size] = self.refit(state, rounds, self.by_size[max(self.by_size)].score)

    def proposed(self, size: int, inputs: Ints) -> Floats:
        """Directions in these inputs, enough to bring the largest fit so far to this size."""
        present = max(self.by_size)
        state, rows = self.by_size[present], self.search_rows
        ripples = None if self.ripples is None else self.ripples[:, self.problem.frame.columns]
        return propose(state, rows, self.scanned, inputs, size - present, self.rng, ripples)

    def extended(self, directions: Floats, most: int) -> State:
        """The largest fit so far, with new level terms that each read up to ``most`` inputs."""
        state = self.by_size[max(self.by_size)]
        free = focus.first_focus(directions, state, self.problem.frame.n_mixed, most)
        directions = directions * free
        return state.extended(directions, free, self.search_rows, self._paces(directions))

    def _paces(self, directions: Floats) -> Floats | None:
        """The frequency of the quickest ripple that runs along each direction, or else 0."""
        if self.ripples is None:
            return None
        frame = self.problem.frame
        ripples = self.ripples[:, frame.columns]
        pulled = ripples @ self.search_rows.covariance(np.arange(frame.n_mixed))
        along = np.abs(directions[:, : frame.n_mixed] @ pulled.T)
        return np.max(along * (along**2 > _ALIGNED * np.vecdot(pulled, ripples)), axis=1)

    def without_weakest(self, state: State, count: int, among: Bools) -> State:
        """Drop as many of these terms as ``count``, choosing the curves that vary least."""
        variances = state.curves.variances(self.search_rows.glimpse.features)
        order = np.argsort(np.where(among, variances, np.inf), kind="stable")
        return state.select(np.sort(order[count:]))

    def importance(self, size: int) -> Floats:
        """How much of a fit's variance each input carries, judged by its loadings."""
        frame, curves = self.problem.frame, self.by_size[size].curves
        squares = curves.directions**2
        shares = squares / squares.sum(axis=1, keepdims=True).clip(1e-300)
        carried = curves.variances(self.search_rows.glimpse.features) @ shares
        return np.maximum(carried[: frame.n_mixed], carried[frame.axes])

    def refit(self, state: State, rounds: int, bar: float = np.inf) -> State:
        rows, mixed = self.search_rows, self.problem.frame.n_mixed
        most = focus.quota(int(state.curves.free.any(axis=1).sum()), len(rows))
        if most >= mixed:
            return improve(state, rows, rounds, EXTRA_ROUNDS, bar)
        for done in range(0, rounds, _REFOCUS_EVERY):
            if done:
                state = focus.refocus(state, rows, mixed, most, strict=mixed > 3 * most)
            state = improve(state, rows, min(_REFOCUS_EVERY, rounds - done), EXTRA_ROUNDS)
        return state

    def predict_held_out(self, state: State) -> Floats:
        return np.hstack([state.curves.predict(chunk.features) for chunk in self.held_out])


def member_threads(members: Sequence[Member], size: int) -> int | None:
    """The threads for members of this size. A small fit is mostly Python, which they slow down."""
    member, frame = members[0], members[0].problem.frame
    known, rows = max(s for s in member.by_size if s <= size), len(member.search_rows)
    each = FIRST_MODES + min(frame.n_mixed, focus.quota(size, rows))
    parameters = member.by_size[known].curves.n_parameters + (size - known) * each
    return _threads_for_parameters(member, parameters)


def additive_threads(members: Sequence[Member]) -> int | None:
    """The same for ``start_additive``."""
    axes = min(members[0].problem.frame.n_mixed, _FIRST_AXES)
    return _threads_for_parameters(members[0], axes * FIRST_MODES)


def _threads_for_parameters(member: Member, parameters: int) -> int | None:
    # A round's passes grow with rows times parameters, and its factorisations with the latter.
    rows, outputs = len(member.search_rows), member.problem.frame.form.outputs
    work = outputs * parameters * (rows + 4 * parameters)
    return member.problem.n_jobs if work >= _WORTH_THREADS else 1


def held_out_errors(members: Sequence[Member], size: int) -> Floats:
    """Each standardised output's mean loss, over all the folds."""
    errors = [passes.errors(m.by_size[size].curves, m.held_out) for m in members]
    return np.sum(errors, axis=0) / sum(member.held_out.weight for member in members)


def error_ratio(members: Sequence[Member], size: int, held_out: list[Floats]) -> float:
    """The RMSE of these predictions of each fold, over that of a regression's fits of this size."""
    plain = [member.predict_held_out(member.by_size[size]) for member in members]
    errors = (members[0].problem.errors_of(np.hstack(each)) for each in (held_out, plain))
    after, before = map(np.linalg.norm, errors)
    return float(after / (before + 1e-300))


def grow_together(
    members: Sequence[Member],
    sizes: Sequence[int],
    rounds: int,
    needed: Callable[[dict[int, float]], int],
    options: RunOptions,
    begun: dict[int, float] | None = None,
) -> dict[int, float]:
    """Grow through ``sizes``, after any already ``begun``, and return each one's held-out error.

    From the errors so far, ``needed`` tells how many more sizes are sure to be wanted. Members
    wait for each other only after that many.
    """

    def grow(member: Member, size: int) -> None:
        if member is members[0]:
            announce(options, sizes, size)
        member.grow(size, rounds)

    errors = dict(begun or {})
    while ahead := sizes[len(errors) :][: needed(errors)]:
        chains = [[partial(grow, member, size) for size in ahead] for member in members]
        take_turns(chains, member_threads(members, ahead[-1]))
        errors |= {size: pooled_error(members, size) for size in ahead}
    return errors


def announce(options: RunOptions, sizes: Sequence[int], size: int) -> None:
    terms = "1 term" if size == 1 else f"{size} terms"
    options.progress(f"Fitting {terms}", 0.85 * sizes.index(size) / len(sizes))


def pooled_error(members: Sequence[Member], size: int) -> float:
    """The held-out log loss, or RMSE: in the target's units for one, in spreads for several."""
    frame = members[0].problem.frame
    if frame.form.logistic:
        return float(held_out_errors(members, size).sum() / 2)
    scales = frame.target_scales
    error = np.sqrt(held_out_errors(members, size)[scales > 0].mean())
    return float(error * scales[0] if len(scales) == 1 else error)


def until_stalled(errors: dict[int, float], patience: int, gain: float) -> int:
    """The fewest further sizes after which ``has_stalled`` can be true."""
    values = list(errors.values())
    for further in range(patience):
        recent = patience - further
        if len(values) > recent and min(values[-recent:]) > (1 - gain) * min(values[:-recent]):
            return further
    return patience if values else patience + 1


def has_stalled(errors: dict[int, float], patience: int, gain: float) -> bool:
    """Whether the last ``patience`` sizes all failed to cut the best error by this share."""
    return until_stalled(errors, patience, gain) == 0
