"""The one fitted model, which every estimator produces and everything else reads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gvpnet._types import Bools, Floats
from gvpnet.errors import InputError
from gvpnet.kernels import evaluate, uncompiled
from gvpnet.kernels.threads import map_threads, row_chunks
from gvpnet.network.arrays import as_rows, finite_chunk, sealed
from gvpnet.network.relu import ReluWeights, relu_weights
from gvpnet.network.term import Term

EXTRAPOLATIONS = ("flat", "linear", "error")

_CHUNK_VALUES = 1 << 20
_WORTH_THREADS = 200_000
"""In rows times terms."""


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An intercept plus a sum of terms: a two-layer ReLU network with one unit per knot."""

    intercept: Floats
    """Shape (outputs,)."""
    terms: Sequence[Term]
    """Held as a tuple, which may be empty."""
    lower: Floats
    """Shape (inputs,): each column's least training value."""
    upper: Floats
    """Shape (inputs,): each column's greatest training value."""
    origin: Floats
    """Shape (inputs,): subtracted from a row before it is projected."""
    extrapolation: str = "flat"
    """Beyond its end knots a term is level ("flat") or keeps its end slopes ("linear").

    "error" refuses rows outside the training box. Interpolating terms always end level.
    """

    def __post_init__(self) -> None:
        if self.extrapolation not in EXTRAPOLATIONS:
            raise InputError(
                f"extrapolation must be one of {EXTRAPOLATIONS}, not {self.extrapolation!r}."
            )
        for name in ("intercept", "lower", "upper", "origin"):
            object.__setattr__(self, name, sealed(getattr(self, name), f"A network's {name}"))
        object.__setattr__(self, "terms", tuple(self.terms))
        if not self.lower.shape == self.upper.shape == self.origin.shape:
            raise InputError("A network's lower, upper and origin must have one entry per input.")
        if np.any(self.lower > self.upper):
            raise InputError("A network's lower bounds must not exceed its upper bounds.")
        self._check_terms()

    @property
    def n_inputs(self) -> int:
        """The number of input columns."""
        return len(self.lower)

    @property
    def n_outputs(self) -> int:
        """The number of outputs."""
        return len(self.intercept)

    def predict(self, X: ArrayLike, n_jobs: int | None = None) -> Floats:
        """Return shape (rows,) for one output, else (rows, outputs).

        A row's bits depend neither on the other rows nor on ``n_jobs``.
        """

        def total(rows: Floats) -> Floats:
            sums = np.repeat(self.intercept[None, :, None], len(rows), axis=2)
            return self._add_terms(rows, sums)[0].T

        rows = as_rows(X, self.n_inputs)
        if uncompiled.is_quicker(len(rows), len(self.terms), self.n_inputs, self.n_outputs):
            predictions = self._uncompiled_total(self._checked(rows, slice(0, len(rows))))
        else:
            predictions = self._map(total, rows, (self.n_outputs,), n_jobs)
        return predictions[:, 0] if self.n_outputs == 1 else predictions

    def contributions(self, X: ArrayLike, n_jobs: int | None = None) -> Floats:
        """Return each term's value, shape (rows, terms) or (rows, terms, outputs).

        They add up to the prediction less the intercept.
        """
        shape = (len(self.terms), self.n_outputs)

        def each(rows: Floats) -> Floats:
            return self._add_terms(rows, np.zeros((*shape, len(rows)))).transpose(2, 0, 1)

        parts = self._map(each, X, shape, n_jobs, per_term=True)
        return parts[:, :, 0] if self.n_outputs == 1 else parts

    def gradient(self, X: ArrayLike, n_jobs: int | None = None) -> Floats:
        """Return the smooth network's gradient, shape (rows, inputs) or (rows, outputs, inputs).

        At a knot, a term counts the slope to its right; at its last knot, the one to its left.
        """
        smooth = self.smooth()

        def chain_rule(rows: Floats) -> Floats:
            slopes = np.zeros((len(smooth.terms), self.n_outputs, len(rows)))
            smooth._add_terms(rows, slopes, slopes=True)
            return np.tensordot(slopes, smooth._directions, axes=(0, 0)).swapaxes(0, 1)

        shape = (self.n_outputs, self.n_inputs)
        gradients = smooth._map(chain_rule, X, shape, n_jobs, per_term=True)
        return gradients[:, 0] if self.n_outputs == 1 else gradients

    def project(self, X: ArrayLike) -> Floats:
        """Return where each row falls on each term's curve, shape (rows, terms)."""
        rows = as_rows(X, self.n_inputs)
        finite = finite_chunk(rows, slice(0, len(rows)))
        return evaluate.project(finite, self._directions, self.origin)

    def outside(self, X: ArrayLike) -> Bools:
        """Flag the rows that leave the training box in any column, shape (rows,)."""
        rows = as_rows(X, self.n_inputs)
        flags = np.empty(len(rows), dtype=np.bool_)
        for chunk in row_chunks(len(rows)):
            flags[chunk] = self._beyond(finite_chunk(rows, chunk)).any(axis=1)
        return flags

    def smooth(self) -> "Network":
        """Return the network without its group and interpolating terms, which are very steep."""
        rest = without_spikes(self)
        return rest._without_groups or rest

    def relu_weights(self) -> ReluWeights:
        """Return the same function as a hidden and an output layer, with one unit per knot."""
        return relu_weights(self.intercept, self.terms, self.origin, self._sloped_ends)

    def __reduce__(self) -> tuple[Any, ...]:
        box = (self.lower, self.upper, self.origin)
        return Network, (self.intercept, self.terms, *box, self.extrapolation)

    def __repr__(self) -> str:
        knots = knot_count(self)
        return (
            f"<Network: inputs={self.n_inputs}, outputs={self.n_outputs}, "
            f"terms={len(self.terms)}, knots={knots}, extrapolation={self.extrapolation!r}>"
        )

    def _check_terms(self) -> None:
        wanted = self.n_inputs, self.n_outputs
        for index, term in enumerate(self.terms):
            if not isinstance(term, Term):
                raise InputError(f"terms[{index}] must be a Term, not {type(term).__name__}.")
            inputs, outputs = len(term.direction), term.values.size // len(term.knots)
            if (inputs, outputs) != wanted:
                raise InputError(
                    f"terms[{index}] has {inputs} inputs and {outputs} outputs, "
                    f"but the network has {self.n_inputs} and {self.n_outputs}."
                )

    @cached_property
    def _without_spikes(self) -> "Network | None":
        return without_kind(self, "interpolating")

    @cached_property
    def _without_groups(self) -> "Network | None":
        return without_kind(self, "group")

    @cached_property
    def _directions(self) -> Floats:
        return np.array([term.direction for term in self.terms]).reshape(-1, self.n_inputs)

    @property
    def _sloped_ends(self) -> list[bool]:
        linear = self.extrapolation == "linear"
        return [linear and term.kind != "interpolating" for term in self.terms]

    @cached_property
    def _curves(self) -> list[evaluate.Curves]:
        knots, tables = [term.knots for term in self.terms], [term.table for term in self.terms]
        return evaluate.pack_curves(knots, tables, self._sloped_ends)

    def _add_terms(self, rows: Floats, out: Floats, *, slopes: bool = False) -> Floats:
        evaluate.add_terms(rows, self._directions, self.origin, self._curves, out, slopes=slopes)
        return out

    @np.errstate(all="ignore")  # As in the kernels, an overflow is silent.
    def _uncompiled_total(self, rows: Floats) -> Floats:
        columns, sums = (rows - self.origin).T.copy(), np.tile(self.intercept, (len(rows), 1))
        for term, sloped in zip(self.terms, self._sloped_ends, strict=True):
            sums += uncompiled.term_values(columns, term.direction, term.knots, term.table, sloped)
        return sums

    def _checked(self, rows: NDArray[np.number], chunk: slice) -> Floats:
        part = finite_chunk(rows, chunk)
        if self.extrapolation == "error":
            self._refuse_outside(part, chunk.start)
        return part

    def _map(
        self,
        work: Callable[[Floats], Floats],
        X: ArrayLike,
        shape: tuple[int, ...],
        n_jobs: int | None,
        *,
        per_term: bool = False,
    ) -> Floats:
        """Check chunks of rows and apply ``work``, which returns ``shape`` for each row."""
        rows = as_rows(X, self.n_inputs)
        result = np.empty((len(rows), *shape))

        def fill(chunk: slice) -> None:
            result[chunk] = work(self._checked(rows, chunk))

        _ = self._curves  # Packed here once, and not by each thread.
        width = max(self.n_inputs, per_term * len(self.terms) * self.n_outputs)
        size = min(max(_CHUNK_VALUES // width, 256), 16_384)
        if len(rows) * len(self.terms) >= _WORTH_THREADS:  # Equal chunks, and an even number.
            size = math.ceil(len(rows) / (2 * math.ceil(len(rows) / (2 * size))))
        map_threads(fill, row_chunks(len(rows), size), n_jobs)
        return result

    def _beyond(self, rows: Floats) -> Bools:
        return (rows < self.lower) | (rows > self.upper)

    def _refuse_outside(self, rows: Floats, first_row: int) -> None:
        beyond = self._beyond(rows)
        if beyond.any():
            row, column = np.argwhere(beyond)[0]
            raise InputError(
                f"Row {first_row + row}, column {column} (counting from 0) is {rows[row, column]}, "
                f"outside the training range {self.lower[column]} to {self.upper[column]}. "
                'Drop the row, or use extrapolation="flat" or "linear".'
            )


def knot_count(network: Network) -> int:
    return sum(len(term.knots) for term in network.terms)


def without_kind(network: Network, kind: str) -> Network | None:
    """Return None if it has no terms of this kind."""
    kept = [term for term in network.terms if term.kind != kind]
    return replace(network, terms=kept) if len(kept) < len(network.terms) else None


def without_spikes(network: Network) -> Network:
    """All but the interpolating terms, which is the part that the held-out errors describe."""
    return network._without_spikes or network
