"""Fits a long table's classes in the features' coefficients, so time is linear in the rows.

The features are then fewer than the rows, and least squares would spend them on rows that are
already right. So a score that passes its target costs nothing: the squared hinge of a linear SVM.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import map_threads, row_chunks, sum_threads

_STEPS = 15
_STRIP = 1024
_ROUNDING = 1e-6
"""The least penalty for each row, since the Gram matrix is summed in single precision."""


def centred_targets(rows: Chunk) -> Floats:
    """Shape (rows, outputs): each class's indicator, less its share of the rows."""
    return rows.targets.T - np.average(rows.targets, axis=1, weights=rows.weights)


def fit_margins(
    features: Floats, rows: Chunk, folds: list[slice], penalty: float, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """Coefficients of shape (features, outputs), and each fold's scores from the other rows."""
    design = _Design(features, rows.weights, n_jobs)
    penalties = np.full(features.shape[1], max(penalty, _ROUNDING * len(rows)))
    roots = _inverse_roots(design, folds, penalties)
    # The fits run side by side, with the last on all the rows, so that they share each pass.
    seen = np.ones((len(rows), len(roots), 1))
    for number, fold in enumerate(folds):
        seen[fold, number] = 0.0
    targets, members = centred_targets(rows)[:, None], rows.targets.T[:, None] > 0.5
    scores = before = targets
    for step in range(_STEPS + 1):
        # Least squares towards the present scores bounds the hinge. Nesterov's momentum speeds it.
        ahead = scores + (step - 1) / (step + 2) * (scores - before)
        aims = np.where(members, np.maximum(ahead, targets), np.minimum(ahead, targets))
        pulls = design.pulls(aims * seen)
        solved = np.stack([root.T @ (root @ pulls[:, k]) for k, root in enumerate(roots)], axis=1)
        before, scores = scores, design.scores(solved)
    held_out = np.vstack([scores[fold, k] for k, fold in enumerate(folds)])
    return solved[:, -1].astype(np.float64), held_out.astype(np.float64)


def _inverse_roots(design: "_Design", folds: list[slice], penalties: Floats) -> list[Floats]:
    """Of the Gram matrix without each fold, and last of all the rows."""
    grams = [design.gram(fold) for fold in folds]
    whole = sum(grams, design.gram(slice(folds[-1].stop, len(design.features))))

    def root(left_out: Floats | float) -> Floats:
        build = partial(np.subtract, whole, left_out, dtype=np.float64)
        return lapack.inverse_root_in_place(build, penalties, _ROUNDING).astype(np.float32)

    return [*(root(grams.pop(0)) for _ in folds), root(0.0)]


@dataclass(frozen=True)
class _Design:
    """Products with single-precision features, of shape (rows, features)."""

    features: Floats
    weights: Floats
    n_jobs: int | None

    def gram(self, rows: slice) -> Floats:
        def of(strip: slice) -> Floats:
            some = self.features[strip] * np.sqrt(self.weights[strip, None], dtype=np.float32)
            return some.T @ some

        strips = row_chunks(rows.stop, _STRIP, rows.start) or [slice(0)]
        return sum_threads(of, strips, self.n_jobs)

    def pulls(self, aims: Floats) -> Floats:
        weighted = (aims.reshape(len(aims), -1) * self.weights[:, None]).astype(np.float32)
        strips = row_chunks(len(aims), _STRIP)
        total = sum_threads(lambda s: self.features[s].T @ weighted[s], strips, self.n_jobs)
        return total.reshape(-1, *aims.shape[1:])

    def scores(self, solved: Floats) -> Floats:
        flat = solved.reshape(len(solved), -1)
        strips = row_chunks(len(self.features), _STRIP)
        parts = map_threads(lambda strip: self.features[strip] @ flat, strips, self.n_jobs)
        return np.vstack(parts).reshape(-1, *solved.shape[1:])
