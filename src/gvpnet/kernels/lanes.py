"""Deals rows' values to even knots and reads them back, for eight sets of values at once.

Arrays are C-ordered and of one precision, with the sets along a last axis of ``LANES``. Numba does
not vectorise so short a loop, so the one step that spans it is written in LLVM's terms. Eight sets
then cost little more than one. This file loads Numba at once, so only fitting may import it.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from gvpnet.kernels.compiler import summing_kernel

LANES = 8
FRACTION_BITS = 7
"""A 16-bit place is a knot's number, followed by this many bits of the way to the next."""
_FRACTION = np.uint32((1 << FRACTION_BITS) - 1)
_UNIT = np.float32(0.5**FRACTION_BITS)

Lanes = NDArray[np.floating[Any]]


def in_lanes(sets: Lanes, dtype: type) -> Lanes:
    """Move the last axis but one to the end, and pad it."""
    lanes: Lanes = np.zeros((*sets.shape[:-2], sets.shape[-1], LANES), dtype)
    lanes[..., : sets.shape[-2]] = sets.mT
    return lanes


@summing_kernel
def deal_to_knots(places: NDArray[np.uint16], values: Lanes, sums: Lanes) -> None:
    """Share each row's values between its two knots on each line. ``places`` is (lines, rows)."""
    for line in range(len(places)):
        along, table = places[line], sums[line]
        for row in range(len(values)):
            knot = np.uint64(along[row] >> FRACTION_BITS)
            right = np.float32(along[row] & _FRACTION) * _UNIT
            _add_row(table, knot, np.float32(1) - right, values, row)
            _add_row(table, knot + np.uint64(1), right, values, row)


@summing_kernel
def read_from_knots(places: NDArray[np.uint16], curves: Lanes, sums: Lanes) -> None:
    """Add every line's curves to ``sums``: the transpose of ``deal_to_knots``."""
    for line in range(len(places)):
        along, table = places[line], curves[line]
        for row in range(len(sums)):
            knot = np.uint64(along[row] >> FRACTION_BITS)
            right = np.float32(along[row] & _FRACTION) * _UNIT
            _add_row(sums, row, np.float32(1) - right, table, knot)
            _add_row(sums, row, right, table, knot + np.uint64(1))


def _typed_add_row(_: Any, sums: Any, to: Any, scale: Any, values: Any, row: Any) -> Any:
    """``sums[to] += scale * values[row]``, as one vector operation."""
    matrix, first = sums.dtype[:, ::1], ir.VectorType(ir.IntType(32), LANES)(None)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        vector = ir.VectorType(context.get_value_type(sums.dtype), LANES)

        def address(array: Any, index: Any) -> Any:
            data = context.make_array(matrix)(context, builder, array).data
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])

        target, source = address(*arguments[:2]), address(*arguments[3:])
        scales = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        scales = builder.shuffle_vector(scales, scales, first)
        product = builder.fmul(scales, builder.load(source, align=4), flags=["contract"])
        total = builder.fadd(builder.load(target, align=4), product, flags=["contract"])
        builder.store(total, target, align=4)

    return numba.void(matrix, numba.uint64, sums.dtype, matrix, numba.uint64), emit


_add_row: Any = intrinsic(_typed_add_row)
