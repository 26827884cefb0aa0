"""Fits the process as fans of curves, by conjugate gradients that the exact process guides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.kriging.covariance import Scale
from gvpnet.fitting.kriging.fan import Fan
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Process, ScaleCurves
from gvpnet.fitting.kriging.tuning import Tuning
from gvpnet.kernels import lapack

MOST_ROWS = 4000

_FEWEST_ROWS, _FEWEST_INPUTS, _MOST_OUTPUTS = 200, 4, 16
_DIRECTIONS, _FEWEST_DIRECTIONS = 4096, 512
_FEWEST_KNOTS, _MOST_KNOTS = 48, 128
_MOST_STEPS = 60
_SETTLED = 0.2
"""What the steps may leave unexplained, over the exact process's error."""


def suit(part: Part) -> bool:
    """Waves have directions enough for few rows or inputs, and share their work between outputs."""
    (rows, inputs), outputs = part.rows.inputs.shape, part.problem.frame.form.outputs
    large = rows >= _FEWEST_ROWS and inputs >= _FEWEST_INPUTS
    return large and outputs <= _MOST_OUTPUTS and not part.rows.codes


def fit_fans(part: Part, tuning: Tuning, seed: int, wanted: Floats) -> Process | None:
    """Return None unless the exact process errs less than ``wanted`` on some output."""
    covariance, rows, n_jobs = tuning.covariance, part.rows, part.problem.n_jobs
    # A line between two knots errs by the square of their spacing.
    knots = int(np.clip(10 / np.sqrt(wanted[wanted > 0].min()), _FEWEST_KNOTS, _MOST_KNOTS))
    draw = partial(_draw, part, knots, np.random.default_rng([seed, len(part), knots]))
    broad, fine = covariance.broad, covariance.fine
    scales = [broad, fine] if fine.variance > covariance.noise else [broad]
    fans = [draw(scale, _FEWEST_DIRECTIONS) for scale in scales]
    noise = covariance.noise_beside(sum(fan.variance for fan in fans))
    noise += sum(fan.jaggedness for fan in fans)
    exact, root = rows.solve(covariance, noise, n_jobs)
    errors = part.errors(exact, root)
    if not (errors < wanted).any():
        return None
    fans = list(map(draw, scales, _direction_counts(fans, exact, part)))

    def signal(forces: Floats) -> Floats:
        rough = covariance.rough_times(rows.ranks, forces)
        return sum((fan.times(forces, n_jobs) for fan in fans), rough)

    solved, held_out = _solve_with_folds(
        signal, noise / rows.weights, root, part, _SETTLED * errors
    )
    curves: list[ScaleCurves] = [partial(_curves, fan, solved) for fan in fans]
    return Process.of(part, tuning, curves, solved, held_out, errors)


def _draw(part: Part, knots: int, rng: np.random.Generator, scale: Scale, count: int) -> Fan:
    directions = even_directions(count, len(scale.rates), rng) * scale.rates
    return Fan(scale, directions, part.reach(directions), part.rows.inputs, knots)


def _direction_counts(fans: list[Fan], exact: Floats, part: Part) -> list[int]:
    """Share the directions as the scales share the exact fit's degrees of freedom."""
    n_jobs = part.problem.n_jobs
    freedoms = np.array([np.vdot(exact, fan.times(exact, n_jobs)) for fan in fans]).clip(1e-300)
    spare = _DIRECTIONS * part.room - _FEWEST_DIRECTIONS * len(fans)
    return [_FEWEST_DIRECTIONS + round(spare * share) for share in freedoms / freedoms.sum()]


def _curves(
    fan: Fan, solved: Floats, shares: Floats, _: Floats
) -> Iterator[tuple[Floats, Floats, Floats]]:
    return fan.unit_curves(solved * shares)


def _solve_with_folds(
    signal: Callable[[Floats], Floats], noises: Floats, root: Floats, part: Part, slack: Floats
) -> tuple[Floats, Floats]:
    """The solution on all the rows, and each fold's predictions from that on the other rows."""
    targets, guide = part.rows.targets, _Guide.of(root, part.folds, len(slack))
    copies = len(part.folds) + 1
    seen = np.ones((len(targets), copies * len(slack)))
    for fold, columns in zip(part.folds, guide.columns, strict=True):
        seen[fold, columns] = 0.0
    misses = np.tile(targets, copies) * seen
    solved, means, steps = np.zeros((3, *seen.shape))
    before, enough = np.full(seen.shape[1], np.inf), np.tile(slack, copies) ** 2
    for _ in range(_MOST_STEPS):
        if not (unsettled := np.mean(misses**2, axis=0) > enough).any():
            break
        guided = guide(misses) * seen
        now = np.vecdot(misses.T, guided.T) + 1e-300
        steps, before = guided + now / before * steps, now
        images = signal(steps)
        changes = images * seen + noises[:, None] * steps
        lengths = unsettled * now / (np.vecdot(steps.T, changes.T) + 1e-300)
        solved += lengths * steps
        means += lengths * images
        misses -= lengths * changes
    held_out = [means[fold, own] for fold, own in zip(part.folds, guide.columns, strict=True)]
    return solved[:, -len(slack) :], np.vstack([targets[:0], *held_out])


@dataclass(frozen=True)
class _Guide:
    """Solves the exact process. Each fold has a column for each output, solved without its rows."""

    root: Floats
    folds: list[slice]
    columns: list[slice]
    fold_roots: list[Floats]

    @classmethod
    def of(cls, root: Floats, folds: list[slice], outputs: int) -> "_Guide":
        columns = [slice(k * outputs, (k + 1) * outputs) for k in range(len(folds))]
        grams = (root[fold.start :, fold].T @ root[fold.start :, fold] for fold in folds)
        roots = [lapack.inverse_root(gram, np.zeros(len(gram)), 1e-15) for gram in grams]
        return cls(root, folds, columns, roots)

    def __call__(self, targets: Floats) -> Floats:
        whitened = targets.copy()
        lapack.multiply_in_place(self.root, whitened)
        # Leaving a fold out is giving it the targets that the other rows predict.
        for fold, own, inner in zip(self.folds, self.columns, self.fold_roots, strict=True):
            later, basis = whitened[fold.start :, own], self.root[fold.start :, fold]
            later -= basis @ (inner.T @ (inner @ (basis.T @ later)))
        lapack.multiply_in_place(self.root, whitened, transposed=True)
        return whitened
