"""The rows that a process is fitted to: a short table, or a sample of a longer one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from gvpnet._types import Floats, Ints
from gvpnet.fitting.kriging.covariance import Covariance, leave_one_out_errors, rough_sums
from gvpnet.fitting.kriging.likelihood import Block
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk


@dataclass(frozen=True)
class Part:
    problem: Problem
    rows: Block
    folds: list[slice]
    """What it holds of the table's folds, which lead the table."""
    outputs: Ints
    """The table's outputs that are the rows' targets."""
    room: float = 1.0
    """The share that it may take of the usual number of terms."""
    typical: int | None = None
    """If rows were chosen for being hard: the number that lead them, and were not."""
    cases: Ints | None = None

    @classmethod
    def of(cls, problem: Problem, most_rows: int, outputs: Ints | None = None) -> "Part":
        """By default, with every output that varies."""
        if outputs is None:
            outputs = np.flatnonzero(problem.frame.target_scales > 0)
        if problem.table.cases is not None:
            return cls._across_cases(problem, most_rows, outputs)
        chunks = list(problem.everything())
        first = max(len(problem.table) - most_rows, 0)
        count = len(problem.table) - first
        held = np.cumsum([len(chunk) for chunk in reversed(chunks)])
        last = Chunk.join(chunks[-1 - held.searchsorted(count) :])
        rows = _block(problem, last.take(np.arange(-count, 0)), outputs)
        folds = [
            slice(max(fold.start - first, 0), fold.stop - first)
            for fold in problem.folds
            if fold.stop > first
        ]
        return cls(problem, rows, folds, outputs)

    @classmethod
    def _across_cases(cls, problem: Problem, most_rows: int, outputs: Ints) -> "Part":
        table = problem.table
        some = np.sort(np.arange(len(table))[table.fair_rows(most_rows)])
        rows = _block(problem, problem.frame.chunk(table.take(some)), outputs)
        folds = folds_among(some, problem.folds)
        return cls(problem, rows, folds, outputs, cases=table.cases_of(some))

    def of_outputs(self, some: Ints) -> "Part":
        """``some`` are numbered among its own."""
        rows = replace(self.rows, targets=self.rows.targets[:, some])
        return replace(self, rows=rows, outputs=self.outputs[some])

    def __len__(self) -> int:
        return len(self.rows.weights)

    def errors(self, solved: Floats, root: Floats) -> Floats:
        """From what ``solve`` returned: each output's leave-one-out RMSE on the typical rows."""
        typical = solved[: self.typical], root[:, : self.typical]
        return leave_one_out_errors(typical, cases=self.cases)

    def reach(self, directions: Floats) -> Floats:
        """Where the curves along these directions begin and end."""
        frame = self.problem.frame
        reaches = frame.reach(directions)
        if frame.n_mixed > 1:  # Curves that cancel must not end where the next row may fall.
            reaches += np.outer(np.ptp(reaches, axis=1), [-3, 3]) / len(self.problem.table)
        return reaches

    def rough_curves(self, covariance: Covariance, solved: Floats) -> list[tuple[Floats, Floats]]:
        """Each input's knots, and its rough curve's values there."""
        curves = []
        for values, ranks, variance in zip(
            self.rows.inputs.T, self.rows.ranks.T, covariance.rough, strict=True
        ):
            knots, first = np.unique(values, return_index=True)
            curves.append((knots, variance * rough_sums(ranks, solved)[first]))
        return curves

    def rough_values(self, covariance: Covariance, solved: Floats, points: Floats) -> Floats:
        """Shape (points, solutions): the sum of those curves."""
        curves = zip(points.T, self.rough_curves(covariance, solved), strict=True)
        each = [[np.interp(at, knots, own) for own in values.T] for at, (knots, values) in curves]
        return np.sum(each, axis=0).T


def folds_among(rows: Ints, folds: list[slice]) -> list[slice]:
    """Where each fold lies among some rows, given by their rising numbers."""
    return [slice(*rows.searchsorted([fold.start, fold.stop])) for fold in folds]


def _block(problem: Problem, rows: Chunk, outputs: Ints) -> Block:
    inputs = rows.features[: problem.frame.n_mixed].T.copy()
    ranks = rankdata(inputs, axis=0) / len(rows)
    codes = tuple(problem.frame.codes(rows))
    return Block(inputs, ranks, rows.targets[outputs].T, rows.weights, codes)
