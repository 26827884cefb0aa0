"""A sum of curves, rewritten as the two weight matrices of a ReLU network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.network.term import Term


@dataclass(frozen=True, eq=False)
class ReluWeights:
    """The network ``relu(X @ hidden_weights + hidden_biases) @ output_weights + output_biases``."""

    hidden_weights: Floats
    """Shape (inputs, units)."""
    hidden_biases: Floats
    """Shape (units,)."""
    output_weights: Floats
    """Shape (units, outputs)."""
    output_biases: Floats
    """Shape (outputs,)."""
    term_of_unit: Ints
    """Shape (units,): the index of the term that each unit belongs to."""


def relu_weights(
    intercept: Floats, terms: Sequence[Term], origin: Floats, sloped_ends: Sequence[bool]
) -> ReluWeights:
    """Give each knot a unit, whose output weight is the change of slope there."""
    term_of_unit = np.repeat(np.arange(len(terms)), [len(term.knots) for term in terms] or 0)
    units = len(term_of_unit)
    hidden, biases = np.empty((len(origin), units)), np.empty(units)
    output, output_biases = np.empty((units, len(intercept))), intercept.copy()
    stop = 0
    for term, sloped in zip(terms, sloped_ends, strict=True):
        start, stop = stop, stop + len(term.knots)
        slopes = np.diff(term.table, axis=0) / np.diff(term.knots)[:, None]
        hidden[:, start:stop] = term.direction[:, None]
        biases[start:stop] = -(term.knots + origin @ term.direction)
        output[start:stop] = np.diff(slopes, axis=0, prepend=0.0, append=0.0)
        output_biases += term.table[0]
        if sloped and len(slopes):
            # The last unit would level the right end. It mirrors the first one instead.
            hidden[:, stop - 1] = -term.direction
            biases[stop - 1] = -biases[start]
            output[stop - 1] = -slopes[0]
    return ReluWeights(hidden, biases, output, output_biases, term_of_unit)
