"""The sum of terms in NumPy, with the same bits as ``evaluate``'s kernels.

Loading Numba takes far longer than predicting a small file, so a short run does without it.
"""

import sys

import numpy as np

from gvpnet._types import Floats

_CALL_ROWS = 300
"""NumPy's fixed cost for a term is about that of this many rows."""
_lookups_left = 3e6
"""About a third of what loading the kernels costs. Past it, a process pays for them once."""


def is_quicker(rows: int, terms: int, inputs: int, outputs: int) -> bool:
    """Whether to predict without the kernels. Counts the work against the process's allowance."""
    global _lookups_left
    _lookups_left -= (rows + _CALL_ROWS) * terms * (outputs + inputs / 30)
    return _lookups_left > 0 and "numba" not in sys.modules


def term_values(
    columns: Floats, direction: Floats, knots: Floats, table: Floats, sloped: bool
) -> Floats:
    """Shape (rows, outputs), for ``columns`` (inputs, rows) with the origin taken off."""
    along = np.zeros(columns.shape[1])
    if len(knots) == 1:
        return table[np.zeros(len(along), dtype=np.int64)]
    for column in np.flatnonzero(direction):
        along += columns[column] * direction[column]
    if not sloped:
        along = along.clip(knots[0], knots[-1])
    knot = np.maximum(np.searchsorted(knots, along, side="right") - 1, 0)
    left = np.minimum(knot, len(knots) - 2)
    shares = (along - knots[knot]) / (knots[left + 1] - knots[left])
    return table[knot] + shares[:, None] * (table[left + 1] - table[left])
