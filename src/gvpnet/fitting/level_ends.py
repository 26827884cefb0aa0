"""What level ends cost a nearly exact fit, on new rows just outside its training ranges.

The held-out error cannot show this, since the held-out rows helped to set those ranges.
"""

from dataclasses import replace

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.network import Network

NEARLY_EXACT = 0.03
"""An RMSE over the target's spread. A looser fit's end slopes are no better than level ones."""
_FEWEST_LEVELS = 20
_GAPS = 3


def cost_of_level_ends(network: Network, inputs: Floats, columns: Ints, spreads: Floats) -> Floats:
    """Each output's RMS gap between level and linear ends, over its spread, on rows like these.

    One new row in n passes each end of a column, by about the gaps between the last few values.
    """
    rows, probes = np.unique(inputs, axis=0), []
    for column in columns:
        levels, firsts = np.unique(rows[:, column], return_index=True)
        if len(levels) < max(_FEWEST_LEVELS, len(rows) / 2):  # New rows would repeat its levels.
            continue
        for end, inner in (0, _GAPS), (-1, -1 - _GAPS):
            probes.append(rows[firsts[end]].copy())
            probes[-1][column] += (levels[end] - levels[inner]) / _GAPS
    if not probes:
        return np.zeros(network.n_outputs)
    linear = replace(network, extrapolation="linear")
    gaps = (linear.predict(probes, 1) - network.predict(probes, 1)).reshape(len(probes), -1)
    gaps /= np.where(spreads > 0, spreads, 1.0)
    # An exponential gap's mean square is twice its mean's square.
    return np.sqrt(2 * (gaps**2).sum(axis=0) / len(rows))
