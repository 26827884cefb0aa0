"""How a descent steps and when it stops."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError

Schedule = str | Callable[[Floats], Floats]
_SCHEDULES = ("constant", "invscaling", "adaptive")
_DEFAULT_RECORD_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Settings:
    """Checked settings, under the names that scikit-learn gives them."""

    learning_rate: Schedule
    power_t: float
    batch_size: int | None
    max_iter: int
    tol: float | None
    n_iter_no_change: int
    shuffle: bool
    seed: int
    keep_best: bool = False

    def __post_init__(self) -> None:
        if not callable(self.learning_rate) and self.learning_rate not in _SCHEDULES:
            raise InputError(
                f"learning_rate must be one of {', '.join(_SCHEDULES)}, or a function of the "
                f"steps' numbers; got {self.learning_rate!r}."
            )
        require_number("power_t", self.power_t, zero=True)
        require_number("max_iter", self.max_iter, Integral)
        require_number("n_iter_no_change", self.n_iter_no_change, Integral)
        if self.batch_size is not None:
            require_number("batch_size", self.batch_size, Integral)
        if self.tol is not None:
            require_number("tol", self.tol, zero=True)

    def batch(self, rows: int) -> int:
        return min(int(self.batch_size or rows), rows)

    def sizes(self, step: float, taken: int, count: int) -> Floats:
        """Return the sizes of the ``count`` steps that follow those already taken."""
        if self.learning_rate in ("constant", "adaptive"):
            return np.full(count, step)
        numbers = np.arange(taken + 1, taken + count + 1, dtype=np.float64)
        if not callable(self.learning_rate):
            return step / numbers**self.power_t
        factors = np.asarray(self.learning_rate(numbers), dtype=np.float64)
        if factors.shape not in ((), (count,)) or not np.all(np.isfinite(factors) & (factors >= 0)):
            raise InputError("learning_rate must return a finite factor >= 0 for each step.")
        return np.full(count, step) * factors


def require_number(name: str, value: Any, kind: Any = Real, *, zero: bool = False) -> None:
    if not (isinstance(value, kind) and (0 < value < np.inf or (zero and value == 0))):
        what = "a whole number" if kind is Integral else "a finite number"
        raise InputError(f"{name} must be {what} {'>=' if zero else '>'} 0; got {value!r}.")


def record_bytes(record: bool | int) -> int:
    """Read ``record``: off, on with the usual bound, or a bound in bytes."""
    if isinstance(record, bool | np.bool_):
        return _DEFAULT_RECORD_BYTES if record else 0
    require_number("record", record, Integral, zero=True)
    return int(record)
