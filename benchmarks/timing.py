"""CPU time, which other work on the machine disturbs less than it does the clock."""

import time
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def cpu_seconds(work: Callable[[], _Result], at_least: float = 0.1) -> tuple[_Result, float]:
    """Return the result and the mean time of a call, repeating calls too quick to time singly."""
    start, calls = time.process_time(), 0
    while True:
        result = work()
        calls += 1
        spent = time.process_time() - start
        if spent >= at_least:
            return result, spent / calls
