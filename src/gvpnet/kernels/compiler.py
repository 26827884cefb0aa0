"""The one home of compiler policy.

Kernels are serial, all but the briefest release the GIL, and callers spread them over threads:
Numba's own ``parallel=True`` dies under ``fork`` and under concurrent calls. A kernel calls only
kernels of its own file, because the cache does not notice a change in another one. The steps in
``quads`` are the exception: after changing them, touch ``cubics``.
"""

from collections.abc import Callable
from functools import update_wrapper
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])

_REORDERED = {"reassoc", "contract", "nsz"}


class _Kernel:
    """Leaves Numba unloaded until the first call, from Python or from another kernel."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        self._dispatcher: Any = None
        self._inner: Any = None
        self._lock = Lock()

    def __call__(self, *arguments: Any) -> Any:
        return (self._dispatcher or self.dispatcher())(*arguments)

    def dispatcher(self) -> Any:
        with self._lock:
            self._dispatcher = self._dispatcher or _compile(self._function, True, **self._options)
        return self._dispatcher

    def callee(self) -> Any:
        """What another kernel calls. A private helper compiles sooner with no way in for Python."""
        if not self._function.__name__.startswith("_"):
            return self.dispatcher()
        with self._lock:
            self._inner = self._inner or _compile(self._function, False, **self._options)
        return self._inner


def _compile(function: Callable[..., Any], for_python: bool, **options: Any) -> Any:
    import numba.extending

    numba.extending.typeof_impl.register(_Kernel, lambda called, _: numba.typeof(called.callee()))
    options.setdefault("nogil", True)
    options.update(error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=not for_python)
    try:
        return numba.njit(cache=for_python, **options)(function)
    except RuntimeError:  # No folder is writable, so compile in each process.
        return numba.njit(**options)(function)


def kernel(function: _Function) -> _Function:
    """Compile on first use, with IEEE arithmetic in the order written."""
    return cast(_Function, _Kernel(function))


def summing_kernel(function: _Function) -> _Function:
    """Compile a loop whose sums may be reordered and fused, so that it vectorises.

    For fitting only: prediction must give the same bits on every machine.
    """
    return cast(_Function, _Kernel(function, fastmath=_REORDERED))


def brief_kernel(function: _Function) -> _Function:
    """A summing kernel that keeps the GIL, as it ends sooner than another thread would wake."""
    return cast(_Function, _Kernel(function, fastmath=_REORDERED, nogil=False))


def frozen(array: Any, dtype: Any = np.float64) -> Any:
    """Return a read-only, C-ordered view, so that a kernel is compiled for one layout only."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view
