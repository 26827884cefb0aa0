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
_MOST_ROWS_BESIDE_CASES = 5000
_PROBES_OF_A_CASE = 16

_Probes = tuple[Floats, float]
"""Rows just past one end of a column, and the chance that a new row is like them."""


def cost_of_level_ends(
    network: Network, inputs: Floats, columns: Ints, spreads: Floats, cases: Ints | None = None
) -> Floats:
    """Each output's RMS gap between level and linear ends, over its spread, on rows like these.

    One new draw in n passes each end of a column, by about the gaps between the last few values.
    """
    found = []
    if cases is None or len(inputs) <= _MOST_ROWS_BESIDE_CASES:
        found += _new_rows(inputs, columns)
    if cases is not None:
        found += _new_cases(inputs, columns, cases)
    if not found:
        return np.zeros(network.n_outputs)
    probes = np.vstack([rows for rows, _ in found])
    chances = np.concatenate([np.full(len(rows), chance / len(rows)) for rows, chance in found])
    linear = replace(network, extrapolation="linear")
    gaps = (linear.predict(probes, 1) - network.predict(probes, 1)).reshape(len(probes), -1)
    gaps /= np.where(spreads > 0, spreads, 1.0)
    # An exponential gap's mean square is twice its mean's square.
    return np.sqrt(2 * chances @ gaps**2)


def _new_rows(inputs: Floats, columns: Ints) -> list[_Probes]:
    rows = np.unique(inputs, axis=0)
    return [
        (_moved(rows[rows[:, column] == end][:1], column, gap), 1 / len(rows))
        for column in columns
        for end, gap in _ends(rows[:, column])
    ]


def _new_cases(inputs: Floats, columns: Ints, cases: Ints) -> list[_Probes]:
    """A column that is constant within cases is drawn only once for each."""
    _, firsts, places = np.unique(cases, return_index=True, return_inverse=True)
    found = []
    for column in columns:
        values = inputs[:, column]
        for end, gap in _ends(values[firsts]) if (values == values[firsts][places]).all() else ():
            rows = np.unique(inputs[values == end], axis=0)
            some = rows[:: 1 + len(rows) // _PROBES_OF_A_CASE]
            found.append((_moved(some, column, gap), 1 / len(firsts)))
    return found


def _ends(values: Floats) -> list[tuple[float, float]]:
    """Each end and the usual step beyond it, unless new draws would repeat the levels."""
    levels = np.unique(values)
    if len(levels) < max(_FEWEST_LEVELS, len(values) / 2):
        return []
    places = (0, _GAPS), (-1, -1 - _GAPS)
    return [(levels[end], (levels[end] - levels[inner]) / _GAPS) for end, inner in places]


def _moved(rows: Floats, column: int, gap: float) -> Floats:
    return rows + gap * (np.arange(rows.shape[1]) == column)
