"""An added effect for each level of a category that has too many levels to mix in directions.

The effects are random effects: they shrink towards zero by a variance that the evidence sets.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Rows

_VARIANCES = np.geomspace(1e-4, 1e6, 51)[:, None]
"""The candidates, over the noise variance."""


def refit_effects(curves: Curves, rows: Rows, noise: Floats) -> tuple[Curves, Floats]:
    """Refit each category's effects in turn. Return each output's degrees of freedom too."""
    spent = np.zeros(len(noise))
    counts = curves.form.level_counts
    for category, stop in enumerate(np.cumsum(counts)):
        levels = slice(stop - counts[category], stop)
        pulls, curvatures = (sums[:, levels] for sums in _level_sums(curves, rows, category))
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


def _level_sums(curves: Curves, rows: Rows, category: int) -> Floats:
    """The weighted residuals and curvatures of each level: shape (2, outputs, levels)."""
    sums, loss = np.zeros((2, *curves.effects.shape)), curves.form.loss
    for chunk in rows:
        predictions = curves.predict(chunk.features)
        residuals = loss.errors(chunk.targets, predictions, chunk.weights)[1]
        parts = np.array([residuals, loss.curvatures(predictions)]) * chunk.weights
        levels = curves.form.levels(chunk.features)[category]
        for index in np.ndindex(sums.shape[:2]):
            sums[index] += np.bincount(levels, parts[index], sums.shape[2])
    return sums
