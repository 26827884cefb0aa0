"""Standardised rows in chunks: the only form in which the solver sees data."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

import numpy as np

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.fitting.result import Sample, Source
from gvpnet.kernels.threads import row_chunks, sum_threads

CHUNK_ROWS = 2048
GLIMPSED_ROWS = 3000
SAMPLED_ROWS = 16 * CHUNK_ROWS
_LONG_CHUNK_ROWS = 4 * CHUNK_ROWS
_MOST_CACHED_FEATURES = 1500
"""A fit reads a few hundred at a time, and the covariance of 20,000 would take 3 GB."""
_MOST_RUNS = 16
_SHORTEST_RUN = 80_000
"""In rows times terms. Less is not worth waking a thread for."""


def chunk_cuts(rows: slice) -> list[slice]:
    """Short chunks as far as samples reach. Longer ones then hand over the GIL less often."""
    middle = min(rows.start + SAMPLED_ROWS, rows.stop)
    short = row_chunks(middle, CHUNK_ROWS, rows.start)
    return short + row_chunks(rows.stop, _LONG_CHUNK_ROWS, middle)


@dataclass(frozen=True)
class Chunk:
    """Some rows, along the last axis of each array."""

    features: Floats
    targets: Floats
    weights: Floats

    @classmethod
    def join(cls, chunks: Iterable["Chunk"]) -> "Chunk":
        parts = [(chunk.features, chunk.targets, chunk.weights) for chunk in chunks]
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> "Chunk":
        return Chunk(*(a.take(rows, axis=-1) for a in (self.features, self.targets, self.weights)))


Sum = Callable[[Iterable[Chunk]], Floats]
"""Adds something up over one or more chunks."""


@dataclass(frozen=True)
class Rows:
    """Chunks in shuffled order, so that the first few are a fair sample."""

    chunks: tuple[Chunk, ...]
    n_jobs: int | None = field(default=1, kw_only=True)
    """The threads that a pass over them may use."""

    @classmethod
    def of(cls, chunks: Iterable[Chunk], n_jobs: int | None = 1) -> "Rows":
        """Gather chunks, joining small neighbours to save calls."""
        joined: list[Chunk] = []
        for chunk in chunks:
            if joined and len(joined[-1]) + len(chunk) <= CHUNK_ROWS:
                joined[-1] = Chunk.join([joined[-1], chunk])
            else:
                joined.append(chunk)
        return cls(tuple(joined), n_jobs=n_jobs)

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self.chunks)

    def __len__(self) -> int:
        return self._ends[-1]

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(map(len, self.chunks), initial=0))

    def head(self, rows: int) -> "Rows":
        """The fewest leading chunks that hold this many rows."""
        count = bisect_left(self._ends, rows, 1)
        return self if count >= len(self.chunks) else Rows(self.chunks[:count], n_jobs=self.n_jobs)

    def shuffled(self, rows: int) -> "Rows":
        """The same rows, with about this many of the first in a new order."""
        head = self.head(rows)
        joined, order = Chunk.join(head), np.random.default_rng(0).permutation(len(head))
        chunks = [joined.take(order[cut]) for cut in chunk_cuts(slice(0, len(order)))]
        return Rows((*chunks, *self.chunks[len(head.chunks) :]), n_jobs=self.n_jobs)

    @cached_property
    def weight(self) -> float:
        return float(sum(chunk.weights.sum() for chunk in self))

    @cached_property
    def glimpse(self) -> Chunk:
        """A few thousand rows: enough to start curves and to rank directions."""
        return Chunk.join(self.head(GLIMPSED_ROWS))

    @cached_property
    def outline(self) -> Floats:
        """The features that curves are placed over: of more rows, if many reach into the tails."""
        return (Chunk.join(self.head(24_000)) if len(self) > 20_000 else self.glimpse).features

    def total(self, work: Sum, terms: int) -> Floats:
        """Add up ``work``, which reads this many curves, over all the rows."""
        most = min(len(self) * (terms + 2) // _SHORTEST_RUN, len(self.chunks), _MOST_RUNS)
        count = max(most // 2 * 2, 1)
        runs = [self.chunks[first::count] for first in range(count)]
        return sum_threads(work, runs, self.n_jobs)

    def covariance(self, features: Ints) -> Floats:
        """The second moments of these features, kept positive definite."""
        if len(self.glimpse.features) > _MOST_CACHED_FEATURES:
            return _second_moments(self.glimpse.features[features])
        return self._whole_covariance.take(features, axis=0).take(features, axis=1)

    @cached_property
    def _whole_covariance(self) -> Floats:
        return _second_moments(self.glimpse.features)

    @cached_property
    def mean_squares(self) -> Floats:
        return np.mean(self.glimpse.features**2, axis=1)


def _second_moments(features: Floats) -> Floats:
    return features @ features.T / features.shape[1] + 1e-9 * np.eye(len(features))


@dataclass(frozen=True)
class StreamedRows(Rows):
    """The rows of a source, of which ``chunks`` hold only a fair sample."""

    source: Source
    standardise: Callable[[Sample], Chunk]

    def head(self, rows: int) -> Rows:
        return Rows(self.chunks, n_jobs=self.n_jobs).head(rows)

    @cached_property
    def weight(self) -> float:
        return float(self.source.rows)

    def total(self, work: Sum, terms: int) -> Floats:
        scale = self.source.rows / self.source.weight
        return self.source.total(partial(_total_of_part, work, self.standardise, scale))


def _total_of_part(
    work: Sum,
    standardise: Callable[[Sample], Chunk],
    scale: float,
    part: Sample,
) -> Floats:
    samples = (
        Sample(part.inputs[rows], part.targets[rows], scale * part.weights[rows])
        for rows in row_chunks(len(part.weights), _LONG_CHUNK_ROWS) or [slice(0)]
    )
    return work(map(standardise, samples))
