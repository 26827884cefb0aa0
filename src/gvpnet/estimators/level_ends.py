"""Tells when a nearly exact fit will err most on new rows just outside its training ranges.

The held-out error cannot show this, since the held-out rows helped to set those ranges.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.model import Model
from gvpnet.model.records import root_mean_square
from gvpnet.network import Network

_FEWEST_ROWS, _MOST_ROWS = 20, 5000
_MOST_INPUTS = 100
_NEARLY_EXACT, _NEGLIGIBLE = 0.03, 1e-4
"""Errors, as shares of the target's spread."""
_GAPS = 3


def level_end_notes(model: Model, inputs: Floats) -> tuple[str, ...]:
    """Advise linear ends if level ones would cost more than the held-out error."""
    network, spreads = model.network, model.training.target_spread
    if model.classes or network.extrapolation != "flat":
        return ()
    held_out = model.calibration.rmse
    exact = held_out < _NEARLY_EXACT * spreads
    if not exact.any() or len(inputs) > _MOST_ROWS or network.n_inputs > _MOST_INPUTS:
        return ()
    numbers = np.flatnonzero([f.kind in ("number", "date") for f in model.columns.features])
    costs = cost_of_level_ends(network.smooth(), np.unique(inputs, axis=0), numbers)
    if not (exact & (costs > np.maximum(held_out, _NEGLIGIBLE * spreads))).any():
        return ()
    return (
        "New rows drawn like these will sometimes fall just outside their ranges, where the curves "
        "are level. That may cost more than the whole held-out error. To continue the curves, set "
        "extrapolation='linear' (--extrapolation linear).",
    )


def cost_of_level_ends(network: Network, rows: Floats, columns: Ints) -> Floats:
    """Each output's RMS gap between level and linear ends, over new rows drawn like these.

    One new row in n passes each end of an input, by about the gaps between the last few values.
    """
    probes = []
    for column in columns:
        levels, firsts = np.unique(rows[:, column], return_index=True)
        if len(levels) < max(_FEWEST_ROWS, len(rows) / 2):  # New rows would repeat its levels.
            continue
        for end, inner in (0, _GAPS), (-1, -1 - _GAPS):
            probes.append(rows[firsts[end]].copy())
            probes[-1][column] += (levels[end] - levels[inner]) / _GAPS
    if not probes:
        return np.zeros(network.n_outputs)
    linear = replace(network, extrapolation="linear")
    gaps = (linear.predict(probes, 1) - network.predict(probes, 1)).reshape(len(probes), -1)
    # An exponential gap's mean square is twice its mean's square.
    return root_mean_square(gaps, np.ones(len(gaps))) * np.sqrt(2 * len(gaps) / len(rows))
