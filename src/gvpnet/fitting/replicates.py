"""Fits a replicated design to each point's mean.

Least squares is the same either way. But a fit to the runs takes their scatter for all the noise,
so it bends to meet every point, and runs that are left out singly cannot show the harm.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.far_values import FarCells
from gvpnet.fitting.gvp_rows import Ordering, merge_rows, take_rows
from gvpnet.fitting.repeats import Runs
from gvpnet.fitting.result import Fit, RunOptions, Sample
from gvpnet.model.records import root_mean_square


@dataclass(frozen=True)
class Replicates:
    sample: Sample
    runs: Runs
    firsts: Ints
    """Shape (runs,): where each stands in ``sample``."""
    run_of: Ints
    """Shape (rows,): which run each row of ``sample`` is."""

    def fitted(
        self, fit_method: Callable[[Sample, RunOptions], Fit], options: RunOptions, far: FarCells
    ) -> Fit:
        """A fit to the means, with a record of single runs. ``far`` was found among those."""
        runs = replace(take_rows(self.sample, self.firsts), weights=self.runs.weights)
        means = merge_rows(runs, Ordering.of(self.runs.points.astype(np.float64)))
        means = replace(means, weights=means.weights / means.weights.mean())
        targets, weights = runs.targets, runs.weights
        fit, points = fit_method(means, options), self.runs.points[self.run_of]

        held, folds = fit.folds >= 0, fit.folds[points]
        scatter = root_mean_square(targets - means.targets[self.runs.points], weights)
        misses = root_mean_square(means.targets[held] - fit.held_out, means.weights[held])
        whole = np.hypot(misses, scatter) + 1e-300
        spreads = root_mean_square(targets - weights / weights.sum() @ targets, weights)
        note = (
            f"The rows are repeated runs at {len(held):,} points. The curves are fitted to the "
            "points' means, and the held-out error is that of one run at a new point."
        )
        return replace(
            fit,
            folds=folds,
            held_out=fit.held_out[(np.cumsum(held) - 1)[points[folds >= 0]]],
            error_ratio=np.hypot(fit.error_ratio * misses, scatter) / whole,
            error_by_terms={
                n: _of_runs(e, scatter, spreads) for n, e in fit.error_by_terms.items()
            },
            notes=(note, *fit.notes),
            far=replace(fit.far, targets=far.targets),
        )


def _of_runs(error: float, scatter: Floats, spreads: Floats) -> float:
    """Add the runs' scatter to an RMSE of means: in units for one output, or else in spreads."""
    if len(scatter) == 1:
        return float(np.hypot(error, scatter[0]))
    share = np.mean((scatter[spreads > 0] / spreads[spreads > 0]) ** 2)
    return float(np.sqrt(error**2 * (1 - share) + share))
