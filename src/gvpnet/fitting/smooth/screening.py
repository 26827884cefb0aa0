"""Which inputs help on rows left out of the fit.

A search over many inputs fits some noise, and its own rows cannot tell that from signal. So an
input is judged by how much the held-out loss rises when it is held at its mean.
"""

from collections.abc import Sequence

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.members import Member
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.proposals import beyond_chance, curve_gains
from gvpnet.fitting.smooth.rows import Chunk

_FALSE_RETURNS = 0.005


def idle_inputs(members: Sequence[Member], size: int, candidates: int) -> Ints:
    """The table's inputs whose help is within chance, as the best of ``candidates``."""
    frame = members[0].problem.frame
    sums, squares = np.zeros((2, frame.n_mixed))
    for member in members:
        curves, rows = member.by_size[size].curves, member.held_out.glimpse
        noise = member.by_size[size].priors.noise
        before = _row_losses(curves, rows, rows.features, noise)
        for feature in np.flatnonzero(curves.directions[:, : frame.n_mixed].any(axis=0)):
            without = rows.features.copy()
            without[[feature, frame.axes[feature]]] = 0.0
            rises = _row_losses(curves, rows, without, noise) - before
            sums[feature] += rises @ rows.weights
            squares[feature] += rises**2 @ rows.weights
    # A coefficient with z-score z lowers the held-out loss by about z^2 - 2, give or take 2z.
    least_z = np.sqrt(2 * np.log(candidates)) + 1
    scores = sums / np.sqrt(squares + 1e-300)
    scores[np.argmax(scores)] = np.inf
    return frame.columns[scores < max((least_z**2 - 2) / (2 * least_z), 0.0)]


def missed_inputs(whole: Problem, members: Sequence[Member], size: int) -> Ints:
    """The inputs of ``whole`` along which the members' held-out residuals still show a curve."""
    rows, loss = whole.all_judges(), whole.frame.form.loss
    predictions = np.hstack([member.predict_held_out(member.by_size[size]) for member in members])
    residuals = loss.errors(rows.targets, predictions, rows.weights)[1]
    residuals /= np.sqrt(residuals**2 @ rows.weights / rows.weights.sum())[:, None] + 1e-300
    gains = curve_gains(rows.features[whole.frame.axes], residuals, rows)
    return whole.frame.columns[beyond_chance(gains, len(residuals), _FALSE_RETURNS)]


def _row_losses(curves: Curves, rows: Chunk, features: Floats, noise: Floats) -> Floats:
    return 1 / noise @ curves.form.loss.of_rows(rows.targets, curves.predict(features))[0]
