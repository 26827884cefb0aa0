"""The steps of a descent, kept until a memory bound is reached."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.geometry.hyperplane import Hyperplane
from gvpnet.linear.rows import Rows

# Python's own objects for one recorded epoch, generously.
_EPOCH_BYTES = 1024


@dataclass(frozen=True, eq=False)
class Step:
    """One update of the weights. Weights and inputs have the intercept first, if there is one."""

    before: Floats
    after: Floats
    rows: Ints
    """The batch's row numbers, in the table that was passed at the time."""
    inputs: Floats
    """Shape (batch, weights)."""
    targets: Floats
    classifies: bool

    @property
    def planes(self) -> tuple[Hyperplane | None, ...]:
        """Each row's plane in weight space, or None for a row of zeros.

        A class gives z x.w = 0, which faces the weights that get the row right (eq 45).
        A number gives x.w = y, which holds the weights that fit it exactly (eq 49).
        """
        return tuple(
            (Hyperplane(y * x) if self.classifies else Hyperplane(x, y)) if x.any() else None
            for x, y in zip(self.inputs, self.targets, strict=True)
        )


class _Epoch(NamedTuple):
    weights: Floats  # Before the first step, then after each.
    batch: int
    rows: Ints
    inputs: Floats
    targets: Floats


class Recording(Sequence[Step]):
    """The first steps of a descent, as many as fit in ``budget`` bytes."""

    def __init__(self, budget: int, classifies: bool) -> None:
        self._budget, self._classifies = budget, classifies
        self._epochs: list[_Epoch] = []
        self._starts = [0]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[number] for number in chosen]
        place = bisect_right(self._starts, chosen) - 1
        epoch, step = self._epochs[place], chosen - self._starts[place]
        part = slice(step * epoch.batch, (step + 1) * epoch.batch)
        before, after = epoch.weights[step : step + 2]
        batch = epoch.rows[part], epoch.inputs[part], epoch.targets[part]
        return Step(before, after, *batch, self._classifies)

    def room(self, rows: Rows, batch: int, again: bool) -> int:
        """Count the steps that still fit. A full batch taken ``again`` is not stored again."""
        width = 8 * (rows.X.shape[1] + 1)
        step = width + (0 if again else batch * (width + 16))
        return max(0, (self._budget - _EPOCH_BYTES - width) // step)

    def add(
        self, rows: Rows, y: Floats, order: Ints, batch: int, again: bool, working: Floats
    ) -> None:
        """Keep an epoch's weights up to any overflow, and stop for good at the first gap."""
        weights = rows.to_public(working)
        weights = weights[np.logical_and.accumulate(np.isfinite(weights).all(axis=1))]
        steps = len(weights) - 1
        if steps > 0:
            if again:
                epoch = self._epochs[-1]._replace(weights=weights)
            else:
                used = order[: steps * batch].copy()
                constant = np.ones((len(used), int(rows.intercept)))
                epoch = _Epoch(weights, batch, used, np.hstack([constant, rows.X[used]]), y[used])
                self._budget -= used.nbytes + epoch.inputs.nbytes + epoch.targets.nbytes
            self._budget -= _EPOCH_BYTES + weights.nbytes
            self._epochs.append(epoch)
            self._starts.append(len(self) + steps)
        if steps * batch < len(order):
            self._budget = 0

    def path(self, start: Floats, end: Floats) -> Floats:
        """Return the start, the weights after each kept step, and the end if it differs."""
        path = np.vstack([start, *(epoch.weights[1:] for epoch in self._epochs)])
        return path if np.array_equal(path[-1], end) else np.vstack([path, end])
