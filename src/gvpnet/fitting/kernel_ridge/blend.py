"""Mixes a classifier's logits with the kernel ridge's, as far as the held-out rows bear out."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kernel_ridge.scores import KernelRidge
from gvpnet.fitting.mixing import mixed_in, share_of_logits
from gvpnet.network import Network

_LEAST_GAIN = 0.03
"""As a share of the deviance. Less is not worth hundreds of terms."""


def with_kernel_ridge(
    network: Network, held_out: Floats, ridge: KernelRidge
) -> tuple[Network, Floats]:
    """Return the mixture and its held-out logits."""
    change = ridge.held_out - held_out
    if not (share := share_of_logits(ridge.problem.all_judges(), held_out, change, _LEAST_GAIN)):
        return network, held_out
    shares, means = np.full(len(held_out), share), ridge.problem.frame.target_means
    return mixed_in(network, shares, means, *ridge.terms(share)), held_out + share * change
