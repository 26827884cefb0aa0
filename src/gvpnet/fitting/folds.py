"""Folds drawn from the rows' contents.

Repeated rows are merged and the rest are sorted by a hash. So a weight equals repetition, the
rows' order does not matter, any run of rows is a fair sample, and rows with equal inputs are left
out together.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.result import Sample
from gvpnet.kernels.hashing import Hashes, row_hashes
from gvpnet.kernels.sorting import sort_with_order
from gvpnet.kernels.threads import map_threads, row_chunks

_LARGEST_FOLD = 6000


@dataclass(frozen=True)
class DistinctRows:
    """A table's distinct rows, shuffled."""

    sample: Sample
    originals: Ints
    """Shape (distinct rows,): where each stands in ``sample``."""
    places: Ints
    """Shape (rows,): which distinct row each row of ``sample`` is."""
    weights: Floats
    """Shape (distinct rows,): how many independent observations each one counts for."""
    group_starts: Ints
    """The distinct rows at which a fold may begin."""

    @classmethod
    def of(cls, sample: Sample, seed: int, n_jobs: int | None = 1) -> "DistinctRows":
        inputs = row_hashes(sample.inputs, seed, n_jobs)
        # Without its last two bits, a hash reads as a finite float of the same rank.
        order, ordered = sort_with_order((inputs >> np.uint64(2)).view(np.float64))
        if _changes(ordered.view(np.uint64)).all():
            return cls._without_repeats(sample, order, n_jobs)
        return cls._with_repeats(sample, inputs, row_hashes(sample.targets, seed + 1))

    @classmethod
    def _without_repeats(cls, sample: Sample, order: Ints, n_jobs: int | None) -> "DistinctRows":
        numbers, places, weights = np.arange(len(order)), np.empty_like(order), np.empty(len(order))

        def fill(rows: slice) -> None:
            places[order[rows]], weights[rows] = numbers[rows], sample.weights[order[rows]]

        map_threads(fill, row_chunks(len(order), 65_536), n_jobs)
        weights /= weights.mean()
        return cls(sample, order, places, weights, numbers)

    @classmethod
    def _with_repeats(cls, sample: Sample, inputs: Hashes, targets: Hashes) -> "DistinctRows":
        order = np.lexsort((targets, inputs))
        weights = sample.weights[order]
        new_inputs = _changes(inputs[order])
        new_row = new_inputs | _changes(targets[order])
        groups = np.cumsum(new_inputs) - 1
        varied = np.bincount(groups, new_row)[groups] > 1
        # Where the same inputs mostly show several targets, repeats are runs and not copies.
        replicated = weights[varied].sum() > weights.sum() / 2
        few_points = replicated and groups[-1] < 100
        if few_points:  # Leaving one out would lose too much, so leave out single runs.
            order = np.argsort((inputs + targets), kind="stable")
            new_inputs = new_row = _changes((inputs + targets)[order])
        places = np.empty(len(order), dtype=np.int64)
        places[order] = np.cumsum(new_row) - 1
        merged = np.add.reduceat(sample.weights[order], np.flatnonzero(new_row))
        if not replicated or merged.mean() < 1:
            merged /= merged.mean()
        return cls(sample, order[new_row], places, merged, np.flatnonzero(new_inputs[new_row]))

    def __len__(self) -> int:
        return len(self.originals)

    def take(self, rows: slice) -> Sample:
        originals = self.originals[rows]
        inputs, targets = (
            a.take(originals, axis=0) for a in (self.sample.inputs, self.sample.targets)
        )
        return Sample(inputs, targets, self.weights[rows])

    def folds(self, count: int, share: float) -> list[slice]:
        """Up to ``count`` leading runs of rows, each about this share of the table.

        A large table's folds are smaller, and a table of one point has none.
        """
        groups = len(self.group_starts)
        if groups < 2:
            return []
        size = min(max(groups * share, 1.0), _LARGEST_FOLD)
        cuts = np.unique(np.minimum(np.round(np.arange(count + 1) * size), groups).astype(int))
        bounds = np.append(self.group_starts, len(self))[cuts].tolist()
        return [slice(start, stop) for start, stop in pairwise(bounds)]

    def record(self, folds: list[slice], predictions: Floats) -> tuple[Ints, Floats]:
        """Return each original row's fold, or -1, and the predictions for those that have one."""
        labels = np.full(len(self), -1, dtype=np.int8)
        for label, fold in enumerate(folds):
            labels[fold] = label
        labels = labels[self.places]
        return labels, predictions[self.places[labels >= 0]]


def _changes(hashes: Hashes) -> Bools:
    return np.append(True, hashes[1:] != hashes[:-1])
