"""Small linear algebra for one step of the solver, which NumPy would spread over many calls.

A triangular matrix here is upper and C-ordered: the transpose of one from ``lapack``.
"""

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import brief_kernel, summing_kernel


@brief_kernel
def add_within_terms(
    matrix: Floats, counts: Ints, inputs: Ints, covariance: Floats, scales: Floats, radial: Floats
) -> None:
    """To each term's diagonal block add its inputs' covariance, scaled, and ``radial`` squared."""
    stop = 0
    for term in range(len(counts)):
        start, stop = stop, stop + counts[term]
        for row in range(start, stop):
            for column in range(start, stop):
                shared = covariance[inputs[row], inputs[column]]
                matrix[row, column] += scales[term] * shared + radial[row] * radial[column]


@summing_kernel
def fill_step(roots: Floats, couplings: Floats, upper: Floats, step: Floats) -> None:
    """Overwrite a pull with its step, by block elimination.

    ``roots[output]`` times its transpose inverts that output's block of coefficients, and whitens
    its ``couplings`` with the loadings. ``upper`` is the Cholesky factor of the Schur complement.
    If it is empty, the loadings stay where they are.
    """
    size, count = roots.shape[1], len(couplings)
    whitened, loadings = np.empty(count), step[count : count + len(upper)]
    whitened[:], step[count + len(upper) :] = 0.0, 0.0
    for index in range(count):
        output, row = divmod(index, size)
        _add(whitened[index : index + size - row], step[index], roots[output, row][row:])
    for index in range(count):
        _add(loadings, -whitened[index], couplings[index])
    for row in range(len(upper)):
        loadings[row] /= upper[row, row]
        _add(loadings[row + 1 :], -loadings[row], upper[row][row + 1 :])
    for row in range(len(upper) - 1, -1, -1):
        loadings[row] -= _dot(loadings[row + 1 :], upper[row][row + 1 :])
        loadings[row] /= upper[row, row]
    for index in range(count):
        whitened[index] -= _dot(loadings, couplings[index])
    for index in range(count):
        output, row = divmod(index, size)
        step[index] = _dot(roots[output, row][row:], whitened[index:])


@summing_kernel
def _add(total: Floats, scale: float, values: Floats) -> None:
    for index in range(len(total)):
        total[index] += scale * values[index]


@summing_kernel
def _dot(first: Floats, second: Floats) -> float:
    """Over the length of the first."""
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@summing_kernel
def fill_upper(matrix: Floats, diagonal: Floats, jitter: float, upper: Floats) -> None:
    """Copy the upper triangle of ``matrix + diag(diagonal)``, with that share more diagonal."""
    for row in range(len(matrix)):
        source, line = matrix[row], upper[row]
        for column in range(len(line)):
            line[column] = source[column] if column >= row else 0.0
        line[row] += diagonal[row] + jitter * (abs(source[row]) + diagonal[row])
