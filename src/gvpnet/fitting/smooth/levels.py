"""An added effect for each level of a category that has too many levels to mix in directions.

The effects are random effects: they shrink towards zero by a variance that the evidence sets.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Chunk, Rows

_VARIANCES = np.geomspace(1e-4, 1e6, 51)[:, None]
"""The candidates, over the noise variance."""


def refit_effects(curves: Curves, rows: Rows, noise: Floats) -> tuple[Curves, Floats]:
    """Refit each category's effects in turn. Return each output's degrees of freedom too."""
    spent = np.zeros(len(noise))
    counts = curves.form.level_counts
    # The coarsest goes first. Postcodes would otherwise keep the effects of their towns.
    for category in np.argsort(counts, kind="stable").tolist():
        levels = slice(counts[:category].sum(), counts[: category + 1].sum())
        sums = rows.total(partial(_level_sums, curves, category), len(curves))
        pulls, curvatures = sums[:, :, levels]
        effects = curves.effects.copy()
        pulls += curvatures * effects[:, levels]
        for output, (pull, curvature) in enumerate(zip(pulls, curvatures, strict=True)):
            candidates = _VARIANCES[_VARIANCES[:, 0] <= 10] if curves.form.logistic else _VARIANCES
            posteriors = 1 / (curvature + 1 / candidates)
            evidence = posteriors @ pull**2 / noise[output] + np.log(posteriors / candidates).sum(1)
            posterior = posteriors[np.argmax(evidence)]
            change = posterior * pull - effects[output, levels]
            # Newton's step on a logistic loss can overshoot without bound.
            effects[output, levels] += change.clip(-1.5, 1.5) if curves.form.logistic else change
            spent[output] += posterior @ curvature
        curves = replace(curves, effects=effects)
    return curves, spent


def _level_sums(curves: Curves, category: int, chunks: Iterable[Chunk]) -> Floats:
    """The weighted residuals and curvatures of each level: shape (2, outputs, levels)."""
    sums, loss = np.zeros((2, *curves.effects.shape)), curves.form.loss
    for chunk in chunks:
        predictions = curves.predict(chunk.features)
        parts = [loss.of_rows(chunk.targets, predictions)[1], loss.curvatures(predictions)]
        levels, count = curves.form.levels(chunk.features)[category], sums.shape[2]
        sums += [[np.bincount(levels, r * chunk.weights, count) for r in p] for p in parts]
    return sums
