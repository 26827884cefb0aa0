"""Curves whose values at the knots have a stationary Markov prior.

``bands`` and ``moments`` are the normal equations that ``add_hat_sums`` gives for one line and one
output, over the noise variance. They may hold many independent curves of one ``length``, end to
end. A curve of one knot must have a correlation of 0.
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.kernels.compiler import summing_kernel

_FACTORS_PER_LOG = 16
_REACHES = np.array([0.3, 2, 12])
"""The knots over which a correlation falls by a factor of e."""


def chain_priors(variances: Floats) -> Floats:
    """Each variance with a few correlations, as the columns that ``add_evidence`` takes."""
    return np.reshape(np.meshgrid(variances, np.exp(-1 / _REACHES), indexing="ij"), (2, -1))


@summing_kernel
def add_evidence(
    bands: Floats, moments: Floats, length: int, priors: Floats, evidence: Floats
) -> None:
    """Add the log evidence, over that for no curves, of each column (variance, correlation).

    The priors go in step, since each one's recursion is serial.
    """
    count = len(evidence)
    innovations, squares, links = np.empty(count), np.empty(count), np.empty(count)
    reductions, carried, products = np.zeros(count), np.zeros(count), np.ones(count)
    for prior in range(count):
        squares[prior] = priors[1, prior] ** 2
        innovations[prior] = priors[0, prior] * (1.0 - squares[prior])
        links[prior] = priors[1, prior] / innovations[prior]
        evidence[prior] += len(moments) // length * np.log(1.0 - squares[prior]) / 2
    for at in range(len(moments)):
        diagonal, below, moment, knot = bands[0, at], bands[1, at], moments[at], at % length
        goes_on = 1.0 * (knot < length - 1)
        inner = goes_on * (knot > 0)
        for prior in range(count):
            pivot = diagonal + (1.0 + inner * squares[prior]) / innovations[prior]
            pivot -= reductions[prior]
            forward, coupling = moment - carried[prior], goes_on * (below - links[prior])
            inverse = 1.0 / pivot
            evidence[prior] += forward * forward * inverse / 2
            products[prior] *= pivot * innovations[prior]
            reductions[prior] = coupling * coupling * inverse
            carried[prior] = coupling * forward * inverse
        if (at + 1) % _FACTORS_PER_LOG == 0 or at + 1 == len(moments):
            for prior in range(count):
                evidence[prior] -= np.log(products[prior]) / 2
                products[prior] = 1.0


@summing_kernel
def solve_chains(
    bands: Floats, moments: Floats, length: int, prior: Floats, values: Floats
) -> None:
    """Fill ``values`` with the posterior mean, by an LDL' factorisation."""
    correlation = prior[1]
    innovation = prior[0] * (1.0 - correlation**2)
    multipliers = np.empty(length)
    for start in range(0, len(moments), length):
        multiplier = coupling = forward = 0.0
        for knot in range(length):
            inner, at = 0 < knot < length - 1, start + knot
            pivot = bands[0, at] + (1.0 + inner * correlation**2) / innovation
            pivot -= multiplier * coupling
            forward = moments[at] - multiplier * forward
            values[at] = forward / pivot
            coupling = bands[1, at] - correlation / innovation
            multiplier = multipliers[knot] = coupling / pivot
        for knot in range(length - 2, -1, -1):
            values[start + knot] -= multipliers[knot] * values[start + knot + 1]
