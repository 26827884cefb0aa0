"""Mixes a classifier's logits with the kernel ridge's, as far as the held-out rows bear out."""

import numpy as np
from scipy.special import softmax

from gvpnet._types import Floats
from gvpnet.fitting.kernel_ridge.scores import KernelRidge
from gvpnet.fitting.mixing import mixed_in
from gvpnet.fitting.smooth.loss import Logistic
from gvpnet.fitting.smooth.rows import Chunk
from gvpnet.network import Network

_SHARES = np.linspace(0.0, 1.0, 21)
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 4.0, 0.03
"""In deviance. Less is not worth hundreds of terms."""


def with_kernel_ridge(
    network: Network, held_out: Floats, ridge: KernelRidge
) -> tuple[Network, Floats]:
    """Return the mixture and its held-out logits."""
    change = ridge.held_out - held_out
    if not (share := _share(ridge.problem.all_judges(), held_out, change)):
        return network, held_out
    shares, means = np.full(len(held_out), share), ridge.problem.frame.target_means
    return mixed_in(network, shares, means, *ridge.terms(share)), held_out + share * change


def _share(rows: Chunk, ours: Floats, change: Floats) -> float:
    """The mean of the shares, each weighted by the likelihood that it gives the rows."""
    deviances = np.array(
        [Logistic().errors(rows.targets, ours + s * change, rows.weights)[0].sum() for s in _SHARES]
    )
    if deviances[0] - deviances.min() <= max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * deviances[0]):
        return 0.0
    return float(softmax(-deviances / 2) @ _SHARES)
