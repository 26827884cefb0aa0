"""Scattered rows, standardised and turned on their side in one pass."""

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import kernel

_BLOCK = 128


@kernel
def fill_standardised(
    matrix: Floats, rows: Ints, columns: Ints, means: Floats, scales: Floats, out: Floats
) -> None:
    """Fill the first lines of ``out`` with ``((matrix[rows][:, columns] - means) / scales).T``."""
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        for feature in range(len(columns)):  # Many rows in step, so that cache misses overlap.
            line, column = out[feature, start:], np.uint64(columns[feature])
            mean, scale = means[feature], scales[feature]
            for row in range(len(block)):
                line[row] = (matrix[np.uint64(block[row]), column] - mean) / scale
