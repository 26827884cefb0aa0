"""Hashes of rows' contents, from which folds and samples are drawn."""

import numpy as np
from numpy.typing import NDArray

from gvpnet._types import Floats
from gvpnet.kernels.compiler import frozen, kernel
from gvpnet.kernels.threads import map_threads, row_chunks

Hashes = NDArray[np.uint64]

_BLOCK = 64
_NEGATIVE_ZERO = np.uint64(1 << 63)


def row_hashes(rows: Floats, seed: int, n_jobs: int | None = 1) -> Hashes:
    """Hash each row of a matrix. Rows that compare equal hash equally, on any machine."""
    bits, hashes = frozen(rows).view(np.uint64), np.empty(len(rows), dtype=np.uint64)
    cuts = row_chunks(len(rows), 65_536)
    map_threads(lambda cut: _hash_rows(bits[cut], np.uint64(seed), hashes[cut]), cuts, n_jobs)
    return hashes


@kernel
def _mix(state: np.uint64) -> np.uint64:
    """One step of SplitMix64."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def _hash_rows(bits: Hashes, seed: np.uint64, hashes: Hashes) -> None:
    columns = np.empty((bits.shape[1], _BLOCK), np.uint64)
    for start in range(0, len(bits), _BLOCK):  # Rows in step, since each one's steps are serial.
        block, states = bits[start : start + _BLOCK], hashes[start : start + _BLOCK]
        for row in range(len(states)):
            states[row], words = _mix(seed), block[row]
            for column in range(len(words)):
                columns[column, row] = words[column]
        for column in range(len(columns)):
            line = columns[column]
            for row in range(len(states)):
                word = line[row]
                states[row] = _mix(states[row] if word == _NEGATIVE_ZERO else states[row] ^ word)
