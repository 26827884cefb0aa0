"""What every fitting method takes and returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from gvpnet._types import Floats, Ints
from gvpnet.fitting.far_values import FarCells
from gvpnet.network import Network
from gvpnet.network.box import Box

Progress = Callable[[str, float], None]
"""Receives the stage's name and the finished share of the whole fit, from any thread."""


def no_progress(stage: str, share: float) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Sample:
    """Training rows: finite, C-ordered float64, with rows of weight 0 already dropped."""

    inputs: Floats
    """Shape (rows, inputs), in the user's units."""
    targets: Floats
    """Shape (rows, outputs)."""
    weights: Floats
    """Shape (rows,), positive. A weight of 3 means the row three times."""
    cases: Ints | None = None
    """Shape (rows,): a number for each row's case, if new rows will come from new cases."""


@dataclass(frozen=True)
class Task:
    """What a sample's columns mean, and what the fit must respect."""

    classify: bool = False
    """The targets are 0 or 1: one column for the second of two classes, or one for each of more.

    The network then gives logits.
    """
    codes: tuple[int, ...] = ()
    """The inputs that number a category's levels from 0. Each level gets its own added effect.

    Directions never mix these inputs, and a code of -1 adds nothing.
    """
    categories: tuple[tuple[int, ...], ...] = ()
    """The inputs that each category became: its indicators, and last its code if it has one."""
    monotone: Mapping[int, int] = field(default_factory=dict)
    """For each constrained input, 1 if every output must rise with it or -1 if it must fall."""


REGRESSION = Task()


class Source(Protocol):
    """A table too large to hold, which a fit sees only through sums."""

    @property
    def rows(self) -> int: ...

    @property
    def weight(self) -> float:
        """The sum of the rows' weights."""

    @property
    def box(self) -> Box:
        """The range of all its inputs."""

    def total(self, work: Callable[[Sample], Floats]) -> Floats:
        """Add up ``work``, which can be pickled, over parts that hold each row once."""


@dataclass(frozen=True)
class RunOptions:
    """How to run a fit, whatever its method."""

    seed: int = 0
    n_jobs: int | None = None
    progress: Progress = no_progress
    source: Source | None = None
    """The whole table, if the sample is only a fair share of it. The last steps pass over it."""

    def part(self, done: int, count: int) -> "RunOptions":
        """For the next of ``count`` like fits, whose progress is that of them all."""
        return replace(self, progress=lambda name, at: self.progress(name, (done + at) / count))

    def held_at(self, name: str, share: float) -> "RunOptions":
        """For work that is done again, and must not turn the progress back."""
        return replace(self, progress=lambda *_: self.progress(name, share))


@dataclass(frozen=True)
class Fit:
    """A fitted network, with the evidence for how it does on rows that it has not seen."""

    network: Network
    folds: Ints
    """Shape (rows,): the fold in which each row was left out, or -1 if it never was."""
    held_out: Floats
    """Shape (rows with a fold, outputs), in row order: predictions made without the row's fold."""
    held_shares: Floats | None = None
    """For the same rows, the share of their copies left out, if copies were spread over folds."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on what the fit decided."""
    warnings: tuple[str, ...] = ()
    """Notes that the caller should not miss, such as ties with unequal targets."""
    error_by_terms: dict[int, float] = field(default_factory=dict)
    """Held-out error for each number of smooth terms that was tried."""
    error_ratio: Floats | float = 1.0
    """For each output, the network's expected RMSE over that of the held-out predictions.

    Averaging members lowers it, and tuning on the held-out rows raises it.
    """
    unseen_share: float = 0.0
    """The share of the rows that the held-out predictions' fits lacked, which narrows intervals.

    Pursuit leaves it at 0, since it chooses its inputs on the held-out rows, which flatters them.
    """
    most_overfit: float = math.inf
    """A bound on the RMSE of new rows over that of the network's own, if its size gives one."""
    spike_noise: Floats | None = None
    """Shape (rows, outputs): what interpolating terms add at a row with a fold, were it new."""
    far: FarCells = field(default_factory=FarCells)
