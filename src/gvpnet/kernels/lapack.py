"""Triangular routines from SciPy's LAPACK and BLAS, called so that other threads can run.

SciPy's Python wrappers hold the GIL, and NumPy has no routine for triangular matrices. Every
matrix here is C-ordered float64, and a triangular one is lower, with zeros above.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from gvpnet._types import Floats

_SMALL_BLOCK = 100


@cache
def _routine(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _int(value: int) -> Any:
    return ctypes.byref(ctypes.c_int(value))


def _address(matrix: Floats) -> int:
    if matrix.dtype != np.float64 or not matrix.flags.c_contiguous:
        raise ValueError("LAPACK needs a C-ordered float64 matrix.")
    return matrix.ctypes.data


def inverse_root(matrix: Floats, diagonal: Floats, jitter: float) -> Floats:
    """The triangular R for which R'R inverts ``matrix + diag(diagonal)``."""
    root = factor(matrix, diagonal, jitter)
    _invert_in_place(root)
    return root


def solve(lower: Floats, vector: Floats) -> Floats:
    """Solve a system, given its Cholesky factor."""
    solution, size = vector.copy(), _int(len(lower))
    for transposed in (b"T", b"N") if len(lower) else ():
        shape = (b"U", transposed, b"N", size)
        _routine("blas", "dtrsv", 8)(*shape, _address(lower), size, _address(solution), _int(1))
    return solution


def factor(matrix: Floats, diagonal: Floats, jitter: float) -> Floats:
    """The Cholesky factor of ``matrix + diag(diagonal)``.

    It adds as much jitter as rounding makes necessary.
    """
    scale = np.abs(matrix.diagonal()) + diagonal
    while jitter < 1e3:
        root = matrix.copy()
        root.flat[:: len(matrix) + 1] += diagonal + jitter * scale
        if _factor_in_place(root):
            return root
        jitter *= 30
    raise np.linalg.LinAlgError("the curvature of the fit is not finite")


def _factor_in_place(matrix: Floats) -> bool:
    """Overwrite a symmetric matrix with its Cholesky factor. False if it is not positive."""
    size, failed = len(matrix), ctypes.c_int()
    # Fortran sees the transpose, so its upper triangle is our lower one.
    _routine("lapack", "dpotrf", 5)(
        b"U", _int(size), _address(matrix), _int(max(size, 1)), ctypes.byref(failed)
    )
    matrix *= _lower_triangle(1 << size.bit_length())[:size, :size]
    return not failed.value


def _invert_in_place(lower: Floats) -> None:
    """Overwrite a triangular matrix with its inverse."""
    _invert_block(_address(lower), len(lower), max(len(lower), 1))


def _invert_block(corner: int, size: int, stride: int) -> None:
    """By halves, which is twice as fast as OpenBLAS's own routine on a few hundred rows."""
    if size <= _SMALL_BLOCK:
        _routine("lapack", "dtrtri", 6)(b"U", b"N", _int(size), corner, _int(stride), _int(0))
        return
    top = size // 16 * 8
    below = corner + 8 * top * stride
    _invert_block(corner, top, stride)
    _invert_block(below + 8 * top, size - top, stride)
    for side, sign, triangle in (b"L", -1.0, corner), (b"R", 1.0, below + 8 * top):
        shape = (side, b"U", b"N", b"N", _int(top), _int(size - top))
        scale = ctypes.byref(ctypes.c_double(sign))
        _routine("blas", "dtrmm", 11)(*shape, scale, triangle, _int(stride), below, _int(stride))


def multiply_in_place(lower: Floats, matrix: Floats, *, transposed: bool = False) -> None:
    """Overwrite ``matrix`` with ``lower @ matrix``, or with ``lower.T @ matrix``."""
    rows, columns = matrix.shape
    if matrix.size:
        shape = (b"R", b"U", b"T" if transposed else b"N", b"N", _int(columns), _int(rows))
        one = ctypes.byref(ctypes.c_double(1.0))
        _routine("blas", "dtrmm", 11)(
            *shape, one, _address(lower), _int(rows), _address(matrix), _int(columns)
        )


@cache
def _lower_triangle(size: int) -> Any:
    return np.tri(size, dtype=bool)
