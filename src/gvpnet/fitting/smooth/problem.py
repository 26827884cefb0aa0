"""A table made ready for the solver: merged, shuffled, standardised and cut into folds."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import entr

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.fitting.cases import MOST_ROWS
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import Fit, Source, Task
from gvpnet.fitting.smooth.frame import Frame
from gvpnet.fitting.smooth.rows import SAMPLED_ROWS, Chunk, Rows, StreamedRows, chunk_cuts
from gvpnet.fitting.smooth.solver import State
from gvpnet.kernels.threads import map_threads
from gvpnet.network import Network
from gvpnet.network.box import Box

_MOMENT_ROWS = 10_000
_ROWS_PER_EXTREME = 500
_FEWEST_FENCED = 50
_LEAST_NEAR_SHARE = 0.85
_CHOICES = 3
"""The size, inputs and shares that held-out rows choose flatter them like this many parameters."""
_CASE_CHOICES = 2
"""The same for cases. Their rows' errors are only partly alike."""


@dataclass(frozen=True)
class Problem:
    table: DistinctRows
    frame: Frame
    folds: list[slice]
    source: Source | None
    n_jobs: int | None
    abridged: bool = False
    """Whether to ready only a sample of the rows in no fold, which is all that a search reads."""

    @classmethod
    def of(
        cls,
        table: DistinctRows,
        folds: list[slice],
        task: Task,
        *,
        warp: bool,
        source: Source | None = None,
        n_jobs: int | None = 1,
    ) -> "Problem":
        box = source.box if source else Box.around(table.sample.inputs, n_jobs)
        some = table.take(table.fair_rows(_MOMENT_ROWS))
        frame = Frame.fit(table.sample, some, task, warp=warp, box=box)
        return cls(table, frame, folds, source, n_jobs)

    def ignoring(self, inputs: set[int]) -> "Problem":
        """The same problem without these inputs or any warps."""
        return replace(self, frame=self.frame.ignoring(inputs))

    @cached_property
    def parts(self) -> list[list[Chunk]]:
        """The chunks of each fold, and last those of the rows in no fold."""
        start, stop = self.folds[-1].stop if self.folds else 0, len(self.table)
        rest = slice(start, min(stop, start + SAMPLED_ROWS) if self.abridged else stop)
        # The system provides one large block much sooner than many small ones.
        block = np.empty((rest.stop, len(self.frame.form.signs)))

        def chunk(rows: slice) -> Chunk:
            table, features = self.table, block[rows].reshape(block[rows].T.shape)
            originals, weights = table.originals[rows], table.weights[rows]
            return self.frame.gathered(table.sample, originals, weights, features)

        return [map_threads(chunk, chunk_cuts(part), self.n_jobs) for part in [*self.folds, rest]]

    @property
    def is_level(self) -> bool:
        """Whether there is no curve to fit, because the inputs or the targets never vary."""
        return not (self.frame.n_mixed and self.frame.target_scales.any())

    @cached_property
    def negligible_error(self) -> float:
        """A held-out error too small to be worth another term."""
        if self.frame.form.logistic:  # With a rare class, even a constant has little log loss.
            rows = self.everything().head(SAMPLED_ROWS)
            shares = sum(chunk.targets @ chunk.weights for chunk in rows) / rows.weight
            entropy = entr(np.append(shares, max(1 - np.sum(shares), 0.0))).sum()
            return 3e-3 * min(float(entropy / np.log(2)), 1.0)
        scales = self.frame.target_scales
        return 1e-4 * float(scales[0] if len(scales) == 1 else 1.0)

    @property
    def flattery(self) -> float:
        """The RMSE of new rows over that of the held-out ones, which took part in the choices."""
        rows, cases = self.folds[-1].stop, self.table.cases
        return 1 + _CHOICES / rows + (0 if cases is None else _CASE_CHOICES / (cases[rows - 1] + 1))

    def everything(self) -> Rows:
        """In the table's order."""
        return Rows.of(chain.from_iterable(self.parts), self.n_jobs)

    def whole(self) -> Rows:
        """Everything in a fair order, and the rest of the source if there is one."""
        rows = self._fair(self.everything())
        if not self.source:
            return rows
        return StreamedRows(rows.chunks, self.source, self.frame.chunk, n_jobs=rows.n_jobs)

    def within(self, fold: int) -> Rows:
        return Rows.of(self.parts[fold])

    def inputs_of(self, fold: int) -> Floats:
        """Shape (rows, inputs): a fold's standardised inputs."""
        return np.hstack([chunk.features[: self.frame.n_mixed] for chunk in self.parts[fold]]).T

    def judges(self, fold: int) -> Rows:
        """A fold's rows, with no weight on those that lie far beyond nearly all the table.

        One mistyped input is predicted so wildly that it would decide every choice alone.
        """
        lower, upper = self._fences
        chunks = []
        for chunk in self.within(fold):
            inputs = chunk.features[: self.frame.n_mixed].T
            near = ((lower <= inputs) & (inputs <= upper)).all(axis=1)
            few = near.mean() >= _LEAST_NEAR_SHARE  # Or else such rows are the table's nature.
            chunks.append(replace(chunk, weights=chunk.weights * near) if few else chunk)
        return Rows(tuple(chunks))

    def all_judges(self) -> Chunk:
        return Chunk.join(chunk for fold in range(len(self.folds)) for chunk in self.judges(fold))

    def errors_of(self, held_out: Floats, outputs: Ints | slice = slice(None)) -> Floats:
        """Each output's RMSE on the judges, given a regression's standardised predictions."""
        return np.sqrt(self.losses_of(held_out, outputs))

    def losses_of(self, held_out: Floats, outputs: Ints | slice = slice(None)) -> Floats:
        """Each output's mean loss on the judges. A classifier's add up to its deviance."""
        rows = self.all_judges()
        sums = self.frame.form.loss.errors(rows.targets[outputs], held_out, rows.weights)[0]
        return sums / rows.weights.sum()

    @cached_property
    def _fences(self) -> tuple[Floats, Floats]:
        """Each input's range without its few extremes, widened by as much again on either side."""
        inputs = self._fair(self.everything()).glimpse.features[: self.frame.n_mixed]
        count = inputs.shape[1]
        trim = 1 + count // _ROWS_PER_EXTREME
        ranks = [min(trim, count - 1), max(count - 1 - trim, 0)]
        low, high = np.partition(inputs, ranks, axis=1)[:, ranks].T
        # Few rows, or an input with one usual value, give no measure of what is far.
        width = np.where((high > low) & (count >= _FEWEST_FENCED), high - low, np.inf)
        return low - width, high + width

    def without(self, fold: int) -> Rows:
        """The other rows, starting at a different place for each fold."""
        others = self.parts[fold + 1 :] + self.parts[:fold]
        return self._fair(Rows.of(chain.from_iterable(others), self.n_jobs))

    def _fair(self, rows: Rows) -> Rows:
        """The first rows of a table of cases hold only a few of those."""
        return rows if self.table.cases is None else rows.shuffled(MOST_ROWS)

    def result(self, network: Network, held_out: list[Floats], **remarks: Any) -> Fit:
        """Pair a network with each fold's standardised predictions, of shape (outputs, rows)."""
        outputs = len(self.frame.target_means)
        predictions = self.frame.targets(np.hstack([np.empty((outputs, 0)), *held_out]))
        notes = (*self.table.notes, *remarks.pop("notes", ()))
        return Fit(network, *self.table.record(self.folds, predictions), notes=notes, **remarks)

    def level_result(self) -> Fit:
        """The fit that predicts the mean everywhere."""
        box = self.frame.box
        intercept = self.frame.targets(self._level(self.everything()))
        network = Network(intercept, (), box.lower, box.upper, box.origin)
        held_out = [
            np.outer(self._level(self.without(fold)), np.ones(len(self.within(fold))))
            for fold in range(len(self.folds))
        ]
        constant = "target" if self.frame.n_mixed else "inputs"
        note = f"Every row has the same {constant}, so the model is a constant."
        return self.result(network, held_out, notes=(note,))

    def _level(self, rows: Rows) -> Floats:
        if self.frame.form.logistic:
            return State.empty(self.frame.form, rows).curves.intercept
        return np.sum([chunk.targets @ chunk.weights for chunk in rows], axis=0) / rows.weight
