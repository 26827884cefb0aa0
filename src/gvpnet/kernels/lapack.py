"""Triangular routines from SciPy's LAPACK and BLAS, called so that other threads can run.

SciPy's Python wrappers hold the GIL, and NumPy has no routine for triangular matrices. A
triangular one here is lower, with zeros above, and in Fortran's order, which OpenBLAS factors
fastest. The others are C-ordered, and of a symmetric one only the upper triangle counts.
"""

import ctypes
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from gvpnet._types import Floats
from gvpnet.kernels.steps import fill_upper

_SMALL_BLOCK = 64


@cache
def _routine(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


@cache
def _int(value: int) -> Any:
    """For LAPACK to read, never to write."""
    return ctypes.byref(ctypes.c_int(value))


def _address(matrix: Floats, dtype: type = np.float64) -> int:
    if matrix.dtype != dtype or not matrix.flags.c_contiguous:
        raise ValueError(f"LAPACK needs a C-ordered {dtype.__name__} matrix.")
    # Several times quicker than matrix.ctypes.data.
    return ctypes.addressof(ctypes.c_char.from_buffer(matrix.data)) if matrix.size else 0


def gram(rows: Floats) -> Floats:
    """The upper triangle of ``rows @ rows.T``, in the rows' precision, with zeros below.

    The rows may be cut from a wider matrix.
    """
    size, length, dtype = *rows.shape, rows.dtype.type
    upper = np.zeros((size, size), dtype)
    name, real = ("ssyrk", ctypes.c_float) if dtype is np.float32 else ("dsyrk", ctypes.c_double)
    if rows.size:
        one, stride = ctypes.byref(real(1.0)), max(rows.strides[0] // rows.itemsize, length)
        factors = _int(size), _int(length), one, _address(rows[0], dtype), _int(stride)
        _routine("blas", name, 10)(b"L", b"T", *factors, one, _address(upper, dtype), _int(size))
    return upper


def subtract_gram(symmetric: Floats, columns: Floats) -> None:
    """``symmetric -= columns.T @ columns``."""
    length, size = map(_int, columns.shape)
    if columns.size:
        minus, one = (ctypes.byref(ctypes.c_double(sign)) for sign in (-1.0, 1.0))
        _routine("blas", "dsyrk", 10)(
            b"L", b"N", size, length, minus, _address(columns), size, one, _address(symmetric), size
        )


def inverse_root(matrix: Floats, diagonal: Floats, jitter: float) -> Floats:
    """The triangular R for which R'R inverts ``matrix + diag(diagonal)``."""
    root = factor(matrix, diagonal, jitter)
    _invert_block(_address(root.T), len(root), max(len(root), 1))
    return root


def inverse_root_in_place(build: Callable[[], Floats], diagonal: Floats, jitter: float) -> Floats:
    """The same in the matrix's own memory. It is built again if rounding calls for more jitter."""
    upper = build()
    fill_upper(upper, diagonal, jitter, upper)
    if not _factored(upper):
        del upper
        return inverse_root(build(), diagonal, jitter)
    _invert_block(_address(upper), len(upper), max(len(upper), 1))
    return upper.T


def factor(matrix: Floats, diagonal: Floats, jitter: float) -> Floats:
    """The Cholesky factor of ``matrix + diag(diagonal)``.

    It adds as much jitter as rounding makes necessary.
    """
    upper = np.empty(matrix.shape)
    for added, share in _remedies(matrix, diagonal, jitter):
        fill_upper(np.ascontiguousarray(matrix), added, share, upper)
        if _factored(upper):
            return upper.T
    raise np.linalg.LinAlgError("the curvature of the fit is not finite")


def _factored(upper: Floats) -> bool:
    size, failed = len(upper), ctypes.c_int()
    _routine("lapack", "dpotrf", 5)(
        b"L", _int(size), _address(upper), _int(max(size, 1)), ctypes.byref(failed)
    )
    return not failed.value


def _remedies(matrix: Floats, diagonal: Floats, jitter: float) -> Iterator[tuple[Floats, float]]:
    """Diagonals and shares of jitter. The last outweighs every row, so a finite matrix factors."""
    while jitter < 1e3:
        yield diagonal, jitter
        jitter *= 30
    sizes = np.abs(np.triu(matrix))
    yield diagonal + sizes.sum(axis=0) + sizes.sum(axis=1), 1.0


def solve(matrix: Floats, vector: Floats, jitter: float) -> Floats:
    """The x for which ``matrix @ x`` is ``vector``, by ``factor``."""
    lower, solution = factor(matrix, np.zeros(len(matrix)), jitter), vector.copy()
    size, stride, failed = _int(len(matrix)), _int(max(len(matrix), 1)), ctypes.c_int()
    system = _address(lower.T), stride, _address(solution), stride
    _routine("lapack", "dpotrs", 8)(b"L", size, _int(1), *system, ctypes.byref(failed))
    return solution


def _invert_block(corner: int, size: int, stride: int) -> None:
    """In place and by halves, which is twice as fast as OpenBLAS on a few hundred rows."""
    if size <= _SMALL_BLOCK:
        failed = ctypes.byref(ctypes.c_int())
        _routine("lapack", "dtrtri", 6)(b"L", b"N", _int(size), corner, _int(stride), failed)
        return
    top = size // 16 * 8
    below = corner + 8 * top
    rest = below + 8 * top * stride
    _invert_block(corner, top, stride)
    _invert_block(rest, size - top, stride)
    for side, sign, triangle in (b"R", -1.0, corner), (b"L", 1.0, rest):
        shape = (side, b"L", b"N", b"N", _int(size - top), _int(top))
        scale = ctypes.byref(ctypes.c_double(sign))
        _routine("blas", "dtrmm", 11)(*shape, scale, triangle, _int(stride), below, _int(stride))


def multiply_in_place(lower: Floats, matrix: Floats, *, transposed: bool = False) -> None:
    """Overwrite ``matrix`` with ``lower @ matrix``, or with ``lower.T @ matrix``."""
    rows, columns = matrix.shape
    if matrix.size:  # Fortran sees the matrix's transpose.
        shape = (b"R", b"L", b"N" if transposed else b"T", b"N", _int(columns), _int(rows))
        one = ctypes.byref(ctypes.c_double(1.0))
        _routine("blas", "dtrmm", 11)(
            *shape, one, _address(lower.T), _int(rows), _address(matrix), _int(columns)
        )
