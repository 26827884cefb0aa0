"""Standardised rows in chunks: the only form in which the solver sees data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gvpnet._types import Floats

CHUNK_ROWS = 2048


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


@dataclass(frozen=True)
class Rows:
    """Chunks in shuffled order, so that the first few are a fair sample."""

    chunks: tuple[Chunk, ...]

    @classmethod
    def of(cls, chunks: Iterable[Chunk]) -> "Rows":
        """Gather chunks, joining small neighbours to save calls."""
        joined: list[Chunk] = []
        for chunk in chunks:
            if joined and len(joined[-1]) + len(chunk) <= CHUNK_ROWS:
                joined[-1] = Chunk.join([joined[-1], chunk])
            else:
                joined.append(chunk)
        return cls(tuple(joined))

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self.chunks)

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    def head(self, rows: int) -> "Rows":
        """The fewest leading chunks that hold this many rows."""
        count = np.searchsorted(np.cumsum([len(chunk) for chunk in self]), rows) + 1
        return self if count >= len(self.chunks) else Rows(self.chunks[:count])

    @cached_property
    def weight(self) -> float:
        return float(sum(chunk.weights.sum() for chunk in self))

    @cached_property
    def glimpse(self) -> Chunk:
        """A few thousand rows: enough to place curves and to rank directions."""
        return Chunk.join(self.head(3000))

    @cached_property
    def covariance(self) -> Floats:
        """The features' second moments, kept positive definite."""
        features = self.glimpse.features
        return features @ features.T / features.shape[1] + 1e-9 * np.eye(len(features))
