"""Folds drawn from the rows' contents.

Repeated rows are merged and the rest are sorted by a hash. So a weight equals repetition, the
rows' order does not matter, and any stretch of rows is a fair sample. Rows with equal inputs are
left out together, unless ``repeats`` finds that new rows will repeat them too. If the rows come in
cases, these are shuffled and left out whole, and only ``fair_rows`` are a fair sample.
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.fitting.cases import MOST_ROWS, case_notes, in_cases
from gvpnet.fitting.repeats import (
    MOST_COUNTED,
    Runs,
    most_values,
    new_points_expected,
    read_repeats,
)
from gvpnet.fitting.replicates import Replicates
from gvpnet.fitting.result import REGRESSION, Sample, Task
from gvpnet.kernels.hashing import Hashes, row_hashes
from gvpnet.kernels.sorting import sort_with_order

_LARGEST_FOLD = 6000
_LARGEST_FOLD_OF_CASES = MOST_ROWS // 4
_HANDS = 24


@dataclass(frozen=True)
class DistinctRows:
    """A table's distinct rows, shuffled."""

    sample: Sample
    originals: Ints
    """Shape (distinct rows,): where each stands in ``sample``."""
    places: Ints | None
    """Shape (rows,): which distinct row each row of ``sample`` is, if any were merged.

    One past the last stands for a row that was thinned out of its case.
    """
    weights: Floats
    """Shape (distinct rows,): how many independent observations each one counts for."""
    group_starts: Ints
    """The distinct rows at which a fold may begin."""
    dealt: bool = False
    """Whether a row recurs, each time with a part of its weight. ``places`` gives its first."""
    replicates: Replicates | None = None
    """If a regression had better be fitted to each point's mean."""
    cases: Ints | None = None
    """Shape (distinct rows,), rising."""

    @classmethod
    def of(
        cls, sample: Sample, seed: int, n_jobs: int | None = 1, task: Task = REGRESSION
    ) -> "DistinctRows":
        return cls.by_hashes(sample, row_hashes(sample.inputs, seed, n_jobs), seed, task)

    @classmethod
    def by_hashes(cls, sample: Sample, inputs: Hashes, seed: int, task: Task) -> "DistinctRows":
        """The same, given the inputs' hashes."""
        if sample.cases is not None and np.ptp(sample.cases):
            firsts, weights, cases, places = in_cases(
                sample, sample.cases, inputs, seed, task.classify
            )
            starts = np.flatnonzero(_changes(cases))
            return cls(sample, firsts, places, weights, starts, cases=cases)
        # Weights can stand for repeats too, but only a short table's are read as counts.
        weighted = len(inputs) <= MOST_COUNTED and (sample.weights != 1).any()
        order, tied = _sorted(inputs)
        if weighted or len(tied):
            return cls._with_repeats(sample, inputs, order, tied, seed, task)
        return cls._without_repeats(sample, order)

    @classmethod
    def leading(cls, sample: Sample, inputs: Hashes, count: int) -> "DistinctRows | None":
        """About this many of the first rows, without sorting the rest.

        None if any of them repeat, or if they are so few that many of the rest must.
        """
        rows = np.flatnonzero(inputs < np.uint64(count * (2**64 // len(inputs))))
        if len(rows) < count - 6 * count**0.5:
            return None
        order, tied = _sorted(inputs[rows])
        return None if len(tied) else cls._without_repeats(sample, rows[order])

    @classmethod
    def _without_repeats(cls, sample: Sample, order: Ints) -> "DistinctRows":
        equal = sample.weights.min() == sample.weights.max()
        weights = np.ones(len(order)) if equal else sample.weights[order]
        return cls(sample, order, None, weights / weights.mean(), np.arange(len(order)))

    @classmethod
    def _with_repeats(
        cls, sample: Sample, inputs: Hashes, order: Ints, tied: Ints, seed: int, task: Task
    ) -> "DistinctRows":
        targets, alike = row_hashes(sample.targets, seed + 1), order[tied]
        order[tied] = alike[np.lexsort((targets[alike], inputs[alike]))]
        new_run = _changes(inputs[order]) | _changes(targets[order])
        run_of, firsts = np.empty_like(order), order[new_run]
        run_of[order] = np.cumsum(new_run) - 1
        inputs, targets = inputs[firsts], targets[firsts]
        new_point = _changes(inputs)
        runs = Runs(
            np.cumsum(new_point) - 1,
            np.unique(targets, return_inverse=True)[1],
            np.add.reduceat(sample.weights[order], np.flatnonzero(new_run)),
        )
        finest = cache(partial(most_values, sample.inputs, firsts[new_point], task.codes))
        repeats = read_repeats(runs, finest, task.classify)
        averaged = not task.classify and new_points_expected(runs, finest)
        replicates = Replicates(sample, runs, firsts, run_of) if averaged else None
        keys = inputs + targets * repeats.apart
        shuffled = np.argsort(keys, kind="stable")
        starts: Ints = np.flatnonzero(_changes(keys[shuffled]))
        weights = repeats.weights[shuffled]
        if dealt := repeats.counts is not None and repeats.counts.max() > 1:
            taken, shares, starts = _deal(repeats.counts[shuffled], seed)
            shuffled, weights = shuffled[taken], weights[taken] * shares
        places = np.full(len(firsts), len(shuffled))
        np.minimum.at(places, shuffled, np.arange(len(shuffled)))
        return cls(
            sample, firsts[shuffled], places[run_of], weights, starts, bool(dealt), replicates
        )

    def __len__(self) -> int:
        return len(self.originals)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.cases is None or self.places is None:
            return ()
        return case_notes(self.draws, len(self), bool(self.places.max() == len(self)))

    def discounted(self, worth: float) -> "DistinctRows":
        """With a mean case that counts for at most this many independent rows."""
        if self.cases is None:
            return self
        factor = min(worth * self.draws / len(self), 1.0)
        return replace(self, weights=factor * self.weights)

    @property
    def draws(self) -> int:
        """The number of cases, or else of rows."""
        return len(self if self.cases is None else self.group_starts)

    @property
    def observations(self) -> float:
        return len(self) if self.cases is None else float(self.weights.sum())

    def fair_rows(self, count: int) -> slice | Ints:
        """Up to this many rows, of which the leading ones are a fair sample too."""
        if self.cases is None:
            return slice(count)
        even = np.arange(count := min(count, len(self))) * len(self) // count
        return np.random.default_rng(0).permutation(even)

    def cases_of(self, rows: slice | Ints) -> Ints | None:
        return None if self.cases is None else self.cases[rows]

    def take(self, rows: slice | Ints) -> Sample:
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
        most = _LARGEST_FOLD if self.cases is None else _LARGEST_FOLD_OF_CASES * groups / len(self)
        size = max(min(groups * share, most), 1.0)
        cuts = np.unique(np.minimum(np.round(np.arange(count + 1) * size), groups).astype(int))
        bounds = np.append(self.group_starts, len(self))[cuts].tolist()
        return [slice(start, stop) for start, stop in pairwise(bounds)]

    def record(self, folds: list[slice], predictions: Floats) -> tuple[Ints, Floats, Floats | None]:
        """Return each original row's fold, or -1, and the predictions for those that have one.

        If rows were dealt, these are means over their folds. The third result is then the share of
        each one's weight that was left out.
        """
        labels = np.full(len(self) + 1, -1, dtype=np.int8)
        for label, fold in enumerate(folds):
            labels[fold] = label
        if self.places is None:
            by_row = np.full(len(self.sample.weights), -1, dtype=np.int8)
            by_row[held := self.originals[: len(predictions)]] = labels[: len(predictions)]
            return by_row, predictions[np.argsort(held)], None
        labels = labels[self.places]
        held = self.places[labels >= 0]
        if not self.dealt:
            return labels, predictions[held], None
        owners, some = self.places[self.originals], slice(len(predictions))
        sums = np.zeros(predictions.shape)
        np.add.at(sums, owners[some], predictions * self.weights[some, None])
        left_out = np.bincount(owners[some], self.weights[some])[held]
        shares = left_out / np.bincount(owners, self.weights)[held]
        return labels, sums[held] / left_out[:, None], shares


def _deal(counts: Ints, seed: int) -> tuple[Ints, Floats, Ints]:
    """Deal each row's observations to hands at random, as if they were rows of their own.

    Return the rows in each hand in turn, their shares of those rows, and where a fold may begin.
    """
    hands = np.random.default_rng(seed).multinomial(counts, np.full(_HANDS, 1 / _HANDS)).T
    hand, rows = np.nonzero(hands)
    # Part of a hand is a poor sample if its rows are few and heavy.
    groups = hand if len(rows) <= 4 * _LARGEST_FOLD else np.arange(len(rows))
    return rows, hands[hand, rows] / counts[rows], np.flatnonzero(_changes(groups))


def _sorted(hashes: Hashes) -> tuple[Ints, Ints]:
    """The order of these hashes, and the places in it of those that may equal a neighbour."""
    # Without its last two bits, a hash reads as a finite float of the same rank.
    order, ordered = sort_with_order((hashes >> np.uint64(2)).view(np.float64))
    first = _changes(ordered.view(np.uint64))
    return order, np.flatnonzero(~(first & np.append(first[1:], True)))


def _changes(keys: Hashes | Ints) -> Bools:
    return np.append(True, keys[1:] != keys[:-1])
