"""A mixed-integer program over a region, built block by block and solved by HiGHS."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from gvpnet._types import Floats, Ints
from gvpnet.optimize.region import Region

_NEAREST_SECONDS = 10.0
_ONE_AT_A_TIME = threading.Lock()


class Program:
    """The region's own variables come first, as ``point``."""

    def __init__(self, region: Region) -> None:
        self._columns: list[Floats] = []
        self._rows: list[tuple[Ints, Floats]] = []
        self._limits: list[tuple[float, float]] = []
        self._width = 0
        self.point = self.variables(len(region.upper), upper=region.upper, whole=region.whole)
        for row, least, most in zip(region.rows, region.least, region.most, strict=True):
            self.require(least, most, (self.point, row))
        if (boxes := region.boxes) is not None:
            chosen = self.variables(len(boxes), whole=True)
            self.require(1, 1, (chosen, 1))
            for index in region.ordered:
                self.require(0, np.inf, (index, 1), (chosen, -boxes[:, 0, index]))
                self.require(-np.inf, 0, (index, 1), (chosen, -boxes[:, 1, index]))

    @property
    def has_integers(self) -> bool:
        return any(whole.any() for _, _, whole in self._columns)

    def variables(
        self, count: int, lower: float = 0, upper: ArrayLike = 1, whole: ArrayLike = False
    ) -> Ints:
        self._columns.append(np.array(np.broadcast_arrays(np.full(count, lower), upper, whole)))
        self._width += count
        return np.arange(self._width - count, self._width)

    def require(self, least: float, most: float, *parts: tuple[ArrayLike, ArrayLike]) -> None:
        """Hold a sum between limits. Each part is some variables and their weights."""
        pairs = [np.broadcast_arrays(np.atleast_1d(index), weight) for index, weight in parts]
        indices, weights = map(np.concatenate, zip(*pairs, strict=True))
        self._rows.append((indices, weights))
        self._limits.append((least, most))

    def minimise(self, variables: Ints, seconds: float) -> Any:
        """Minimise the sum of these variables, and return SciPy's result."""
        lower, upper, whole = np.hstack(self._columns)
        costs = np.zeros(self._width)
        costs[variables] = 1
        indices, weights = map(np.concatenate, zip(*self._rows, strict=True))
        starts = np.cumsum([0] + [len(row) for row, _ in self._rows])
        shape = (len(self._rows), self._width)
        matrix = sparse.csr_array(
            (weights, indices.astype(np.int32), starts.astype(np.int32)), shape
        )
        matrix.eliminate_zeros()
        # Presolve finds little in these programs, and on large ones it overruns the time limit.
        options = {"time_limit": max(seconds, 0.0), "mip_rel_gap": 0.0, "presolve": False}
        with _no_native_output():
            return milp(
                costs,
                integrality=whole,
                bounds=Bounds(lower, upper),
                constraints=LinearConstraint(matrix, *np.transpose(self._limits)),
                options=options,
            )


def nearest_allowed(region: Region, point: Floats, seconds: float = _NEAREST_SECONDS) -> Any:
    """Return the allowed point with the least sum of distances, or None if none was found."""
    program = Program(region)
    distances = program.variables(len(point), upper=np.inf)
    for index, distance in enumerate(distances):
        reach = max(region.upper[index], 1.0)
        program.require(point[index], np.inf, (index, 1), (distance, reach))
        program.require(-np.inf, point[index], (index, 1), (distance, -reach))
    found = program.minimise(distances, seconds).x
    return None if found is None else region.tidy(found[program.point])


@contextmanager
def _no_native_output() -> Iterator[None]:
    """HiGHS prints stray lines from C, which no option turns off and Python cannot catch."""
    with _ONE_AT_A_TIME, open(os.devnull, "wb") as nowhere:
        saved = os.dup(1)
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
            os.dup2(saved, 1)
            os.close(saved)
