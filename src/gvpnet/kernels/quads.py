"""The two steps on a cell's cubic that Numba does not vectorise, written in LLVM's terms.

A table is C-ordered with shape (cells, 4), so a cell's coefficients are one vector. This file
loads Numba at once, so only fitting may import it.
"""

from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

_QUAD = ir.VectorType(ir.DoubleType(), 4)
_PICKS = ir.VectorType(ir.IntType(32), 4)
_TABLE, _LINE, _CELLS = numba.float64[:, ::1], numba.float64[::1], numba.uint32[::1]


class _Quads:
    """Emits arithmetic on vectors of four."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        self.plus = partial(builder.fadd, flags=["contract"])
        self.times = partial(builder.fmul, flags=["contract"])
        self.load = partial(builder.load, align=8)
        self.store = partial(builder.store, align=8)

    def data(self, kind: Any, array: Any) -> Any:
        return self._context.make_array(kind)(self._context, self._builder, array).data

    def at_cell(self, table: Any, cell: Any) -> Any:
        quads = self._builder.bitcast(self.data(_TABLE, table), _QUAD.as_pointer())
        return self._builder.gep(quads, [self._builder.zext(cell, ir.IntType(64))])

    def at_row(self, line: Any, row: Any) -> Any:
        first = self._builder.gep(self.data(_LINE, line), [row])
        return self._builder.bitcast(first, _QUAD.as_pointer())

    def picked(self, first: Any, second: Any, picks: list[int]) -> Any:
        """Picks from 4 on are of the second."""
        return self._builder.shuffle_vector(first, second, _PICKS(picks))

    def repeated(self, value: Any) -> Any:
        first = self._builder.insert_element(_QUAD(None), value, ir.IntType(32)(0))
        return self.picked(first, first, [0, 0, 0, 0])

    def transposed(self, a: Any, b: Any, c: Any, d: Any) -> list[Any]:
        pairs = [(self.picked(a, b, p), self.picked(c, d, p)) for p in ([0, 4, 2, 6], [1, 5, 3, 7])]
        return [self.picked(*pair, p) for p in ([0, 1, 4, 5], [2, 3, 6, 7]) for pair in pairs]


def _typed_read_four(
    _: Any, table: Any, cells: Any, offsets: Any, values: Any, slopes: Any, row: Any
) -> Any:
    """For four rows from ``row`` on, add their cubics to ``values`` and fill ``slopes``."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        table, cells, offsets, values, slopes, row = arguments
        q = _Quads(context, builder)
        start = builder.gep(q.data(_CELLS, cells), [row])
        four = [builder.load(builder.gep(start, [row.type(step)])) for step in range(4)]
        level, linear, square, cube = q.transposed(*(q.load(q.at_cell(table, c)) for c in four))
        t, total = q.load(q.at_row(offsets, row)), q.at_row(values, row)
        third = q.times(cube, t)
        second = q.plus(square, third)
        first = q.plus(linear, q.times(second, t))
        q.store(q.plus(q.load(total), q.plus(level, q.times(first, t))), total)
        q.store(q.plus(first, q.times(q.plus(second, third), t)), q.at_row(slopes, row))

    return numba.void(_TABLE, _CELLS, _LINE, _LINE, _LINE, numba.int64), emit


def _typed_add_powers(_: Any, table: Any, cell: Any, t: Any, scale: Any) -> Any:
    """``table[cell] += scale * t ** [0, 1, 2, 3]``."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        table, cell, t, scale = arguments
        q, ones = _Quads(context, builder), _QUAD([1.0] * 4)
        t, total = q.repeated(t), q.at_cell(table, cell)
        odd, high = q.picked(ones, t, [0, 5, 2, 7]), q.picked(ones, q.times(t, t), [0, 1, 6, 7])
        q.store(q.plus(q.load(total), q.times(q.times(odd, q.repeated(scale)), high)), total)

    return numba.void(_TABLE, numba.uint32, numba.float64, numba.float64), emit


read_four: Any = intrinsic(_typed_read_four)
add_powers: Any = intrinsic(_typed_add_powers)
