"""One epoch of descent on a linear model."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gvpnet._types import Floats, Ints
from gvpnet.kernels.compiler import summing_kernel

PERCEPTRON, SQUARED = 0, 1
_ROWS_AHEAD = 8
_CACHE_LINE = 64


def _prefetch_code(typing_context: Any, address: Any) -> Any:
    """Ask the processor to start loading an address, which Numba has no function for."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # The flags say: for reading, keep in every cache, data.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(types.intp), generate


_prefetch: Any = intrinsic(_prefetch_code)


@summing_kernel
def epoch(
    loss: int,
    X: Floats,
    y: Floats,
    order: Ints,
    batch: int,
    sizes: Floats,
    constant: float,
    weights: Floats,
    trail: Floats,
) -> tuple[float, bool]:
    """Step ``weights`` in place, once for each batch of ``order``, and fill ``trail`` with them.

    The first weight multiplies ``constant``. Returns the summed loss, which is not finite if any
    score was not, and whether any row had a slope.
    """
    inputs, row_bytes = X.shape[1], X.strides[0]
    x_address, y_address = np.intp(X.ctypes.data), np.intp(y.ctypes.data)
    coef, slopes = weights[1:], np.empty(batch)
    total, sloped = 0.0, False
    for step in range(len(sizes)):
        first = step * batch
        count = min(batch, len(order) - first)
        for k in range(count):
            # Shuffled rows miss the cache, and waiting for them would take most of the time.
            coming = order[min(first + k + _ROWS_AHEAD, len(order) - 1)]
            _prefetch(y_address + coming * y.itemsize)
            for byte in range(0, row_bytes + _CACHE_LINE, _CACHE_LINE):
                _prefetch(x_address + coming * row_bytes + byte)
            row = order[first + k]
            score = 0.0
            for j in range(inputs):
                score += coef[j] * X[row, j]
            score += constant * weights[0]
            if not np.isfinite(score):
                total = np.nan
            if loss == PERCEPTRON:
                slopes[k] = -y[row] if y[row] * score <= 0 else 0.0
                total += slopes[k] * score
            else:
                slopes[k] = 2 * (score - y[row])
                total += (score - y[row]) ** 2
        for k in range(count):
            if slopes[k] != 0:
                sloped = True
                row, move = order[first + k], sizes[step] / count * slopes[k]
                weights[0] -= move * constant
                for j in range(inputs):
                    coef[j] -= move * X[row, j]
        if step < len(trail):
            for j in range(inputs + 1):
                trail[step, j] = weights[j]
    return total, sloped
