"""Decides whether a classifier gets a kernel ridge, and mixes it in as held-out rows bear out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kernel_ridge.scores import KernelRidge
from gvpnet.fitting.mixing import mixed_in, share_of_logits
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.kernels.team import ahead
from gvpnet.network import Network

_FEWEST_ROWS, _MOST_ROWS = 20, 2500
_FEWEST_INPUTS, _MOST_INPUTS = 9, 2000
"""On fewer inputs it gains nothing, and on more its directions make the model too large."""
_MOST_OUTPUTS = 32
_LEAST_GAIN = 0.03
"""As a share of the deviance. Less is not worth hundreds of terms."""


def begin_ridge(problem: Problem, seed: int) -> Callable[[], KernelRidge] | None:
    """If it suits the table, let an idle thread start the fit, and return what fetches it."""
    return ahead(partial(KernelRidge.fit, problem, seed)) if _suits(problem) else None


def with_kernel_ridge(
    network: Network, held_out: Floats, ridge: KernelRidge
) -> tuple[Network, Floats]:
    """Return the mixture and its held-out logits."""
    problem, change = ridge.problem, ridge.held_out - held_out
    if not (share := share_of_logits(problem.all_judges(), held_out, change, _LEAST_GAIN)):
        return network, held_out
    shares, means = np.full(len(held_out), share), problem.frame.target_means
    return mixed_in(network, shares, means, *ridge.terms(share)), held_out + share * change


def _suits(problem: Problem) -> bool:
    frame, task = problem.frame, problem.frame.task
    return (
        task.classify
        and not (task.monotone or problem.source or problem.table.dealt)
        and _FEWEST_ROWS <= len(problem.table) <= _MOST_ROWS
        and _FEWEST_INPUTS <= frame.n_mixed <= _MOST_INPUTS
        and frame.form.outputs <= _MOST_OUTPUTS
        and len(problem.folds) > 1
    )
