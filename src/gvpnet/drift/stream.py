"""Repeated looks at a stream, on one false-alarm budget."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from gvpnet.drift.findings import DriftResult
from gvpnet.drift.lens import Lens
from gvpnet.drift.reading import read_rows
from gvpnet.drift.reference import Counts, Reference
from gvpnet.drift.verdict import judge
from gvpnet.errors import InputError

_HALF_SPENT = 32
"""Without a horizon, this many looks spend half of the budget."""


class DriftStream:
    """Tests aligned runs of 1, 2, 4... windows as each one fills. See ``DriftMonitor.stream``."""

    def __init__(
        self, reference: Reference, lens: Lens | None, alpha: float, window: int, horizon: Any
    ) -> None:
        for name, value in ("window", window), ("horizon", 1 if horizon is None else horizon):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"{name} must be a whole number from 1 up; got {value!r}.")
        self._reference, self._lens, self._alpha = reference, lens, alpha
        self._window, self._horizon = int(window), horizon and int(horizon)
        self._open: Counts | None = None
        self._runs: list[Counts] = []
        self._looks = 0
        self.rows = 0
        """How many rows have arrived."""
        self.strongest: DriftResult | None = None
        """The look with the smallest p-value so far."""

    @property
    def drifted(self) -> bool:
        """Whether any look so far has found drift."""
        return self.strongest is not None and self.strongest.drifted

    def update(self, X: Any, y: Any = None) -> list[DriftResult]:
        """Take more rows, and return the looks that they complete. The rest wait for more."""
        batch, labels = read_rows(X, y, self._reference.schema, self._lens)
        if self._horizon and self.rows + batch.rows > self._horizon * self._window:
            raise InputError(
                f"These rows pass the horizon of {self._horizon:,} windows, where the "
                "false-alarm budget ends. Start a new stream, or one with horizon=None."
            )
        results, start = [], 0
        while start < batch.rows:
            rows = slice(start, start + self._window - self.rows % self._window)
            known = None if labels is None else labels[rows]
            counts = self._reference.count(batch.take(rows), self._lens, known)
            self.rows, start = self.rows + counts.rows, rows.stop
            self._open = counts if self._open is None else self._open + counts
            if self._open.rows == self._window:
                results += self._close(self._open)
                self._open = None
        return results

    def _close(self, run: Counts) -> list[DriftResult]:
        results = [self._look(run)]
        while self._runs and self._runs[-1].rows == run.rows:
            run = self._runs.pop() + run
            results.append(self._look(run))
        self._runs.append(run)
        return results

    def _look(self, run: Counts) -> DriftResult:
        self._looks += 1
        if self._horizon:
            share = 1 / (2 * self._horizon - self._horizon.bit_count())
        else:  # These add up to 1 over all looks.
            share = _HALF_SPENT / ((self._looks + _HALF_SPENT - 1) * (self._looks + _HALF_SPENT))
        result = judge(self._reference, run, self._alpha, share)
        place = f"Rows {self.rows - run.rows + 1:,} to {self.rows:,} of the stream."
        result = replace(result, notes=(place, *result.notes))
        if self.strongest is None or result.p_value < self.strongest.p_value:
            self.strongest = result
        return result
