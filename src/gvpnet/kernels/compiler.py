"""The one home of compiler policy.

Kernels are serial and release the GIL, and callers spread them over threads: Numba's own
``parallel=True`` dies under ``fork`` and under concurrent calls. A kernel calls only kernels of
its own file, because the cache does not notice a change in another one.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compile(function: _Function, **options: Any) -> Any:
    options.update(nogil=True, error_model="numpy")
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so compile in each process.
        return numba.njit(**options)(function)


def kernel(function: _Function) -> _Function:
    """Compile on first use, with IEEE arithmetic in the order written."""
    return _compile(function)


def summing_kernel(function: _Function) -> _Function:
    """Compile a loop whose sums may be reordered and fused, so that it vectorises.

    For fitting only: prediction must give the same bits on every machine.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def frozen(array: Any, dtype: Any = np.float64) -> Any:
    """Return a read-only, C-ordered view, so that a kernel is compiled for one layout only."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view
