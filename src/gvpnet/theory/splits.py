"""A table with a way to split it, ready to be scored along many directions."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Bools, Floats
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_curve import order_along
from gvpnet.kernels import split_errors
from gvpnet.kernels.compiler import frozen
from gvpnet.kernels.threads import map_threads, row_chunks
from gvpnet.network.arrays import sealed
from gvpnet.network.box import Box
from gvpnet.theory.checks import as_one_target, as_rows, refuse_beyond

MOST_CHORDS = 1_000_000_000

_BATCH = 40_000  # Projections in one call to the kernels: few enough to stay in the cache.
_BLUR = 4 * np.finfo(np.float64).eps


def as_count(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """Return a whole number that lies in its range."""
    if (
        not isinstance(value, Integral)
        or int(value) < least
        or (most is not None and int(value) > most)
    ):
        wanted = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {wanted}, not {value!r}.")
    return int(value)


def as_generator(seed: object) -> np.random.Generator:
    """Return the random numbers of a seed."""
    return np.random.default_rng(as_count(seed, "seed", 0))


def as_test_rows(test: ArrayLike, rows: int) -> Bools:
    """Turn a mask or row numbers into a mask that leaves rows on both sides."""
    numbers = sealed(test, "test")
    mask = np.zeros(rows, dtype=np.bool_)
    if np.asarray(test).dtype == np.bool_:
        if len(numbers) != rows:
            raise InputError(f"test must have one flag per row, not {len(numbers)} for {rows}.")
        mask[:] = numbers
    elif np.all((numbers >= -rows) & (numbers < rows) & (numbers % 1 == 0)):
        mask[numbers.astype(np.intp)] = True
        if mask.sum() < len(numbers):
            raise InputError("test names a row twice. Give distinct rows, or a boolean mask.")
    else:
        raise InputError(f"test must be a boolean mask, or row numbers from 0 to {rows - 1}.")
    if mask.all() or not mask.any():
        raise InputError("test must hold at least one row, and leave at least one to train on.")
    return mask


def as_directions(w: ArrayLike, inputs: int) -> Floats:
    """Return finite, non-zero directions of shape (inputs,) or (directions, inputs), as given."""
    directions = sealed(w, "The direction", (1, 2))
    if directions.shape[-1] != inputs:
        raise InputError(
            f"A direction needs one entry per input, but has {directions.shape[-1]} for {inputs}."
        )
    if not directions.any(axis=-1).all():
        raise InputError("A direction is zero, so every row ties. Give it a non-zero entry.")
    return directions


class SplitTable:
    """A table whose ``test`` rows are held out, or else every set of ``k`` rows in turn."""

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        test: ArrayLike | None = None,
        k: int = 1,
        linear: bool = False,
    ) -> None:
        self.rows = as_rows(X)
        count = len(self.rows)
        if count < 2:
            raise InputError("One row cannot be split into training and test rows. Give more.")
        targets = as_one_target(y, count)
        if max(np.abs(self.rows).max(), np.abs(targets).max()) > 1e150:
            raise InputError("X or y exceeds 1e150, so squares would overflow. Scale it down.")
        self.targets = frozen(targets - targets[0])  # F ignores a shift, but rounding does not.
        self.k = as_count(k, "k", 1, count - 1)
        if test is not None and k != 1:
            raise InputError("test and k are two ways to split the rows. Give only one.")
        refuse_beyond(
            count * (self.k - 1) ** 2,
            MOST_CHORDS,
            "chords (rows times k squared) for leave-k-out",
            "Lower k, or average hold_out_error over a few random test sets",
        )
        self.test = None if test is None else as_test_rows(test, count)
        self.box = Box.around(self.rows)
        self._linear = linear
        self._columns = frozen((self.rows - self.box.origin).T)
        self._labels = self.targets if test is None else frozen(np.arange(count))

    def errors(self, directions: Floats, n_jobs: int | None) -> Floats:
        """Return F along each of (directions, inputs)."""
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be None or a non-zero whole number, not {n_jobs!r}.")
        # A power of two brings each direction near length 1, and keeps its ties exact.
        powers = np.frexp(np.abs(directions).max(axis=1, keepdims=True))[1]
        scaled = frozen(np.ldexp(directions, -powers))
        blurs = _BLUR * np.abs(scaled) @ np.maximum(np.abs(self.box.lower), np.abs(self.box.upper))
        batches = row_chunks(len(scaled), max(1, _BATCH // (len(self.rows) * self.k)))
        parts = map_threads(lambda part: self._score(scaled[part], blurs[part]), batches, n_jobs)
        return np.concatenate(parts)

    def _score(self, directions: Floats, blurs: Floats) -> Floats:
        lines, labels, unsure = split_errors.sort_along(
            self._columns, directions, self._labels, blurs
        )
        for index in np.flatnonzero(unsure):  # So that rows tie just where the model ties them.
            ordering = order_along(self.rows, directions[index], self.box)
            lines[index] = np.repeat(ordering.knots, ordering.sizes)
            labels[index] = self._labels[ordering.order]
        if self.test is not None:
            return split_errors.hold_out(lines, labels, self.targets, self.test, self._linear)
        errors, tied = split_errors.leave_one_out(lines, labels)
        general = np.flatnonzero(tied | (self.k > 1))
        if len(general):
            falling = split_errors.log_falling_factorials(len(self.rows), self.k)
            for index in general:
                errors[index] = split_errors.leave_k_out(
                    lines[index], labels[index], self.k, falling
                )
        return errors
