"""Adds a short-range Gaussian process of the residuals, if the held-out rows bear it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.local.bands import Bands
from gvpnet.fitting.local.nearness import Nearness, Residuals, find_nearness
from gvpnet.fitting.local.posterior import Posterior
from gvpnet.fitting.mixing import clearly_helps
from gvpnet.fitting.smooth.form import Form
from gvpnet.fitting.smooth.loss import Loss
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.kernels.lanes import LANES
from gvpnet.kernels.threads import map_threads, row_chunks, threads_for
from gvpnet.network import Network

_FEWEST_ROWS, _MOST_ROWS = 150, 50_000
_MOST_INPUTS = 12
_MOST_OUTPUTS = 32
_MOST_CELLS = 600_000
"""In rows times outputs, since each output keeps its Lanczos vectors."""
_ROWS_PER_PRODUCT, _MOST_MATRIX_ROWS = 3, 2000
"""One product with the covariance costs about as much as this many rows of its matrix."""
_MOST_DIRECTIONS = {1: 1, 2: 128}
"""By the number of inputs."""
_WIDENING = 0.35
"""A process reaches further than the weighted mean that its length scales were tuned for."""
_VARIANCES = np.geomspace(0.05, 50, 13)
"""The candidates: over the noise variance, or of a logit."""
_LEAST_GAIN = 0.02


def with_local_terms(
    problem: Problem,
    network: Network,
    held_out: Floats,
    member_fits: Sequence[Callable[[Chunk], Floats]],
    importance: Floats,
    seed: int,
) -> tuple[Network, Floats, Nearness | None]:
    """Return the network and its standardised held-out predictions, with any local terms added.

    The last result says how alike neighbours' residuals were, if they were at all.
    ``member_fits`` predict without each fold, and ``importance`` ranks the inputs.
    """
    frame, n_jobs = problem.frame, problem.n_jobs
    few = len(problem.table) < _FEWEST_ROWS or len(problem.folds) < 2
    free = np.flatnonzero(frame.form.signs[: frame.n_mixed] == 0)
    if few or not len(free) or frame.form.outputs > _MOST_OUTPUTS:
        return network, held_out, None
    most = min(_MOST_ROWS, _MOST_CELLS // frame.form.outputs)
    rows = Chunk.join(problem.everything().head(max(most, problem.folds[-1].stop)))
    predicted = network.predict(problem.table.take(slice(len(rows))).inputs, n_jobs)
    fitted = frame.standardised(predicted.reshape(len(rows), -1))
    used = np.sort(free[np.argsort(-importance[free], kind="stable")[:_MOST_INPUTS]])
    inputs = rows.features[used].T.copy()
    residuals = _residuals(rows, fitted, frame.form)
    if not (nearness := find_nearness(inputs, importance[used], residuals, n_jobs)):
        return network, held_out, None

    process = _Process.of(inputs, nearness, problem, seed)
    fits = map_threads(lambda fit: fit(rows), member_fits, n_jobs)
    changes, posteriors = process.solved(rows, [*fits, fitted], problem.folds)
    best, helps = _best_change(problem.all_judges(), held_out, changes, frame.form.loss)
    if not helps.any():
        return network, held_out, nearness
    chosen = zip(posteriors, _VARIANCES[best], strict=True)
    solutions = [posterior.solution(variance) for posterior, variance in chosen] * helps[:, None]
    axes = np.eye(frame.n_mixed)[used]
    terms = [
        frame.term(loadings @ axes, knots, values, "detail")
        for loadings, knots, values in process.bands.curves(solutions)
    ]
    held_out = held_out + changes[best, np.arange(len(best))] * helps[:, None]
    return replace(network, terms=(*network.terms, *terms)), held_out, nearness


def _residuals(rows: Chunk, fitted: Floats, form: Form) -> Residuals:
    losses, pulls = form.loss.of_rows(rows.targets, fitted)
    if not form.logistic:  # A few wild rows must not choose the scales.
        pulls = (pulls / np.sqrt(losses.mean(axis=1, keepdims=True) + 1e-300)).clip(-3, 3)
        pulls /= np.sqrt((pulls**2).mean(axis=1, keepdims=True) + 1e-300)
        losses = pulls**2
    return Residuals(pulls, form.loss.curvatures(fitted), losses)


@dataclass(frozen=True)
class _Process:
    bands: Bands
    covariance: Callable[[Floats], Floats]
    """Multiplies a few vectors."""
    loss: Loss
    steps: int
    n_jobs: int | None

    @classmethod
    def of(cls, inputs: Floats, nearness: Nearness, problem: Problem, seed: int) -> "_Process":
        """The more there is to gain, the more directions and steps are spent on it."""
        count, steps = (512, 20) if nearness.is_strong else (256, 12)
        count = _MOST_DIRECTIONS.get(len(nearness.rates), count)
        rates, form, n_jobs = _WIDENING * nearness.rates, problem.frame.form, problem.n_jobs
        products = (len(problem.folds) + 1) * form.outputs * steps
        if len(inputs) <= min(_ROWS_PER_PRODUCT * products, _MOST_MATRIX_ROWS):
            bands = Bands(inputs, rates, count, seed, n_jobs)
            return cls(bands, partial(_product, bands.matrix()), form.loss, steps, 1)
        bands = Bands(inputs, rates, count, seed, threads_for(4 * len(inputs), n_jobs))
        return cls(bands, bands.times, form.loss, steps, threads_for(len(inputs), n_jobs))

    def solved(
        self, rows: Chunk, fits: list[Floats], folds: list[slice]
    ) -> tuple[Floats, list[Posterior]]:
        """Fit the residuals of each fold's fit without that fold, and of the last with all rows.

        Return the means at the folds, of shape (variances, outputs, rows), and each output's last
        posterior. Under a logistic loss, a mean is one step of Newton's method.
        """
        outputs = len(rows.targets)
        pulls = np.stack([self.loss.of_rows(rows.targets, fit)[1] for fit in fits]) * rows.weights
        curvatures = np.stack([*map(self.loss.floored_curvatures, fits)]) * rows.weights
        for number, fold in enumerate(folds):
            pulls[number, :, fold] = curvatures[number, :, fold] = 0.0
        means, last = np.empty((len(_VARIANCES), outputs, folds[-1].stop)), []
        for batch in row_chunks(len(fits) * outputs, LANES):
            lines = pulls.reshape(-1, len(rows))[batch], curvatures.reshape(-1, len(rows))[batch]
            found = Posterior.side_by_side(self.covariance, *lines, self.steps, self.n_jobs)
            for line, posterior in enumerate(found, batch.start):
                number, output = divmod(line, outputs)
                if number < len(folds):
                    means[:, output, folds[number]] = posterior.means(_VARIANCES, folds[number])
                else:
                    last.append(posterior)
        return means, last


def _product(matrix: Floats, vectors: Floats) -> Floats:
    return vectors @ matrix


def _best_change(rows: Chunk, held_out: Floats, changes: Floats, loss: Loss) -> tuple[Ints, Bools]:
    """For each output, the best of the candidate changes, and whether it clearly helps."""
    targets, weights = rows.targets, rows.weights
    before = loss.of_rows(targets, held_out)[0]
    after = np.array([loss.of_rows(targets, held_out + change)[0] for change in changes])
    best = ((before - after) @ weights).argmax(axis=0)
    return best, clearly_helps(before, after[best, np.arange(len(best))], weights, _LEAST_GAIN)
