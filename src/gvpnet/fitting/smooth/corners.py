"""Replaces a curve that is too sharp for its modes by a polyline, once the solver has finished.

A sine series rings beside a step or a narrow peak, and swings wildly where the rows thin out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.members import Member, error_ratio
from gvpnet.fitting.smooth.polyline import Polyline, fit_polyline
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.fitting.smooth.solver import State
from gvpnet.kernels.threads import map_threads, threads_for

_CRAMPED_MODES = 32
_MOST_RUNS, _LEAST_SHARE = 128, 0.03
_FEWEST_ROWS, _TESTED_ROWS, _JUDGED_ROWS, _MOST_ROWS = 30, 8000, 20_000, 100_000
_SWEEPS = 2
_WORTHWHILE = 0.97


@dataclass(frozen=True)
class Cornered(Curves):
    """Curves that can be read and traced, but no longer fitted."""

    polylines: tuple[Polyline | None, ...]
    """For each term, what takes the place of its curve."""

    def at(self, projections: Floats) -> Floats:
        values = super().at(projections)
        for term, line in enumerate(self.polylines):
            if line:
                values[:, term] = line(projections[term])
        return values

    def predict(self, features: Floats) -> Floats:
        sharp = self.select(np.array([line is not None for line in self.polylines]))
        projections = sharp.directions @ features
        change = sharp.at(projections) - Curves.at(sharp, projections)
        return super().predict(features) + change.sum(axis=1)

    def select(self, terms: Ints | Bools) -> Self:
        kept = tuple(self.polylines[term] for term in np.arange(len(self))[terms])
        return replace(super().select(terms), polylines=kept)

    def scaled(self, scales: Floats) -> Self:
        lines = (p and Polyline(p.knots, scales[:, None] * p.values) for p in self.polylines)
        return replace(super().scaled(scales), polylines=tuple(lines))


def with_corners(state: State, rows: Rows) -> Curves:
    """With a polyline for each cramped term, backfitted to these rows."""
    curves, terms = state.curves, _cramped(state, rows)
    if not len(terms):
        return curves
    sample = Chunk.join(rows.head(_MOST_ROWS))
    left = sample.targets - curves.predict(sample.features)
    parts = list(curves.select(terms).values(sample.features).swapaxes(0, 1))
    lines: list[Polyline | None] = [None] * len(curves)
    for _ in range(min(len(terms), _SWEEPS)):
        for index, term in enumerate(terms):
            places = curves.directions[term] @ sample.features
            line = fit_polyline(places, wanted := left + parts[index], sample.weights)
            if line and _log_error(wanted - line(places), sample) < _log_error(left, sample):
                lines[term], parts[index] = line, line(places)
                left = wanted - parts[index]
    own = {field.name: getattr(curves, field.name) for field in fields(curves)}
    return Cornered(**own, polylines=tuple(lines))


def held_out_with_corners(
    members: Sequence[Member], size: int
) -> tuple[list[Floats], float] | None:
    """Each member's predictions of its fold and their ``error_ratio``, if corners clearly help."""
    problem = members[0].problem
    if problem.frame.form.logistic or len(problem.table) < _FEWEST_ROWS:
        return None
    cramped = [len(_cramped(member.by_size[size], member.rows)) for member in members]
    if not np.median(cramped):
        return None

    def held_out(member: Member) -> Floats:
        state = member.by_size[size]
        curves = with_corners(state, member.rows.head(_JUDGED_ROWS))
        return member.predict_held_out(replace(state, curves=curves))

    cornered = map_threads(held_out, members, threads_for(len(problem.table), problem.n_jobs))
    ratio = error_ratio(members, size, cornered)
    return (cornered, ratio) if ratio < _WORTHWHILE else None


def _log_error(residuals: Floats, rows: Chunk) -> float:
    return float(np.log(residuals**2 @ rows.weights + 1e-300).sum())


def _cramped(state: State, rows: Rows) -> Ints:
    """The free terms that have nearly all the modes, need not rise, and leave a curve unfitted."""
    curves = state.curves
    full = np.flatnonzero(
        (curves.sizes >= _CRAMPED_MODES) & curves.free.any(axis=1) & ~curves.rising
    )
    if not len(full):
        return full
    sample = Chunk.join(rows.head(_TESTED_ROWS))
    left = sample.targets - curves.predict(sample.features)
    projections = curves.directions[full] @ sample.features
    return full[[_has_uneven_runs(places, left, sample.weights) for places in projections]]


def _has_uneven_runs(places: Floats, residuals: Floats, weights: Floats) -> bool:
    """Whether the means of some output over short runs of rows hold more than chance gives."""
    runs, order = min(_MOST_RUNS, len(places) // 3), np.argsort(places, kind="stable")
    starts = np.arange(runs) * len(places) // runs
    sums = np.add.reduceat((residuals * weights)[:, order], starts, axis=1)
    gains = sums**2 @ (1 / np.add.reduceat(weights[order], starts))
    return bool((gains > (runs / len(places) + _LEAST_SHARE) * (residuals**2 @ weights)).any())
