"""The marginal likelihood of a covariance, taken over blocks of neighbouring rows.

Blocks cost far less than the whole table. Unlike a random sample, they keep the near pairs that
reveal the fine scale.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._lazy import cached_property
from gvpnet._types import Floats, Ints
from gvpnet.fitting.kriging.covariance import (
    JITTER,
    Covariance,
    Scale,
    leave_one_out_errors,
    solve,
    through_root,
)
from gvpnet.kernels import lapack
from gvpnet.kernels.threads import map_threads

_ONE_BLOCK_ROWS = 420
_BLOCK_ROWS = 320
_MOST_BLOCKS = 4
_FEWEST_OF_A_LEVEL, _MOST_OF_A_LEVEL = 4, 40
"""In rows."""


@dataclass(frozen=True)
class Block:
    """Arrays have rows along their first axis."""

    inputs: Floats
    ranks: Floats
    targets: Floats
    weights: Floats
    codes: tuple[Ints, ...] = ()
    """The rows' levels, in each category that has many."""

    def split(self, size: int = _BLOCK_ROWS, most: int = _MOST_BLOCKS) -> list["Block"]:
        """A few blocks of neighbours, or of whole levels, from all over these rows."""
        rows: Ints = np.arange(len(self.weights))
        if self.codes and len(rows) > _ONE_BLOCK_ROWS:
            rows = _level_by_level(self.codes[self.leading_category()])
        count = 1 if len(rows) <= _ONE_BLOCK_ROWS else -(-len(rows) // size)
        cut = np.array_split if self.codes else partial(_neighbourhoods, self.ranks)
        parts = cut(rows, count)
        chosen = np.linspace(0, count - 1, min(count, most)).round().astype(int)
        return [self.take(parts[index]) for index in chosen]

    def leading_category(self) -> int:
        """The one with the most levels, of those that give a level a few rows."""
        counts = np.array([len(np.unique(codes)) for codes in self.codes])
        full = _FEWEST_OF_A_LEVEL * counts <= len(self.weights)
        return int(np.argmax(counts * full) if full.any() else counts.argmin())

    def take(self, rows: Ints | slice) -> "Block":
        arrays = self.inputs[rows], self.ranks[rows], self.targets[rows], self.weights[rows]
        return Block(*arrays, tuple(codes[rows] for codes in self.codes))

    def solve(
        self, covariance: Covariance, noise: float, n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        """What ``solve`` returns for the exact process, in the memory of one matrix."""
        build = partial(covariance.matrix, self.inputs, self.ranks, n_jobs)
        root = lapack.inverse_root_in_place(build, noise / self.weights, JITTER)
        return through_root(root, self.targets), root

    @cached_property
    def nearness(self) -> Floats:
        """Shape (inputs, rows * rows): each rough curve's covariance."""
        columns = self.ranks.T.astype(np.float32)
        gaps = np.subtract(columns[:, :, None], columns[:, None], order="C")
        return np.subtract(1, np.abs(gaps, out=gaps), out=gaps).reshape(len(columns), -1)


def _level_by_level(codes: Ints) -> Ints:
    """Only rows of one level show what it adds, and only several levels show what they share."""
    rows = np.argsort(codes, kind="stable")
    return rows[np.arange(len(rows)) - codes[rows].searchsorted(codes[rows]) < _MOST_OF_A_LEVEL]


def _neighbourhoods(points: Floats, rows: Ints, count: int) -> list[Ints]:
    """Cut rows into ``count`` equal parts, each time across their longest axis."""
    if count == 1:
        return [rows]
    centred = points[rows] - points[rows].mean(axis=0)
    longest = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    ordered = rows[np.argsort(centred @ longest, kind="stable")]
    half = count // 2
    left, right = np.split(ordered, [len(rows) * half // count])
    return _neighbourhoods(points, left, half) + _neighbourhoods(points, right, count - half)


class Likelihood:
    """Minus twice its log, at the best overall variance for each output."""

    def __init__(self, logs: Floats, blocks: list[Block], n_jobs: int | None = 1) -> None:
        self._n_jobs = n_jobs
        self.covariance = Covariance.of_logs(logs, len(blocks[0].codes))
        self._solved = map_threads(partial(_SolvedBlock, self.covariance), blocks, n_jobs)
        self.rows = sum(len(block.weights) for block in blocks)
        self._squares = np.abs(sum(part.squares for part in self._solved)) + 1e-300
        determinant = sum(part.log_determinant for part in self._solved)
        self.value = float((self.rows * np.log(self._squares) + determinant).sum())

    def slopes(self) -> tuple[Floats, Floats]:
        """The gradient in the logs, and the average information, which stands for the Hessian."""
        by_block = zip(*map_threads(_SolvedBlock.sums, self._solved, self._n_jobs), strict=True)
        traces, fits, products = (np.sum(arrays, axis=0) for arrays in by_block)
        products -= fits[:, :, None] * fits[:, None] / self._squares[:, None, None]
        precisions = self.rows / self._squares
        return len(fits) * traces - precisions @ fits, np.tensordot(precisions, products, 1)

    def leave_one_out_errors(self) -> Floats:
        """Each output's RMSE."""
        return leave_one_out_errors(*((part.solved, part.root) for part in self._solved))


class _SolvedBlock:
    def __init__(self, guess: Covariance, block: Block) -> None:
        self._guess, self._block = guess, block
        self._broad, self._broad_base = guess.broad.between(block.inputs, block.inputs)
        self._fine, self._fine_base = guess.fine.between(block.inputs, block.inputs)
        matrix = self._broad + self._fine
        matrix += (guess.rough.astype(np.float32) @ block.nearness).reshape(matrix.shape)
        self._levels = []
        for own, codes in zip(guess.levels, block.codes, strict=True):
            alike = codes[:, None] == codes
            curves, base = own.scale.between(block.inputs, block.inputs)
            self._levels.append((curves := curves * alike, base, effects := own.effect * alike))
            matrix += curves + effects
        self.solved, self.root = solve(matrix, guess.noise / block.weights, block.targets)
        self.squares = np.vecdot(self.solved.T, block.targets.T)
        self.log_determinant = -2 * np.log(self.root.diagonal()).sum()

    def sums(self) -> tuple[Floats, Floats, Floats]:
        """With D the covariance K's derivative in each log, and a each output's solution:
        the traces of D/K, each a'Da, and each matrix of (Da)'(Da)/K."""
        guess, block, solved = self._guess, self._block, self.solved
        inverse = self.root.T @ self.root
        falls, fine_falls = self._broad / self._broad_base, self._fine / self._fine_base
        by_shape = 1 - np.log(self._broad_base)
        by_shape *= self._broad
        by_shape -= falls
        noises = guess.noise / block.weights
        by_rough = block.nearness.reshape(-1, len(solved)) @ solved.astype(np.float32)
        parts: list[tuple[ArrayLike, ArrayLike]] = []
        for own, (curves, base, effects) in zip(guess.levels, self._levels, strict=True):
            parts.append(self._by_rates(own.scale, curves / base, inverse))
            parts += [([np.vdot(inverse, part)], [part @ solved]) for part in (curves, effects)]
        parts += [
            self._by_rates(guess.broad, falls, inverse),
            self._by_rates(guess.fine, fine_falls, inverse),
            (
                guess.rough * (block.nearness @ inverse.astype(np.float32).ravel()),
                guess.rough[:, None, None] * by_rough.reshape(-1, *solved.shape),
            ),
            ([inverse.diagonal() @ noises], [noises[:, None] * solved]),
            (
                [guess.broad.shape * np.vdot(inverse, by_shape)],
                [guess.broad.shape * (by_shape @ solved)],
            ),
            ([np.vdot(inverse, self._fine)], [self._fine @ solved]),
        ]
        traces, changes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        for array in (traces, changes):
            array[-3] += array[-3 - len(guess.rough) : -3].sum(axis=0) + array[-1]
        changes = np.ascontiguousarray(changes.transpose(2, 0, 1))
        whitened = changes @ self.root.T
        return traces, np.vecdot(changes, solved.T[:, None]), whitened @ whitened.mT

    def _by_rates(self, scale: Scale, falls: Floats, inverse: Floats) -> tuple[Floats, Floats]:
        """The traces and each Da, for a D of ``falls`` times minus half a squared difference."""
        scaled = (self._block.inputs - self._block.inputs.mean(axis=0)) * scale.rates
        weighted = inverse * falls
        traces = np.vecdot(scaled.T, scaled.T @ weighted) - weighted.sum(axis=1) @ scaled**2
        x = scaled[:, :, None]
        once = x * self.solved[:, None]
        crossed, squared = (np.tensordot(falls, moment, 1) for moment in (once, x * once))
        changes = x * crossed - (squared + x**2 * (falls @ self.solved)[:, None]) / 2
        return traces, changes.transpose(1, 0, 2)
