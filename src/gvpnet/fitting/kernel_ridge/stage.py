"""Decides whether a classifier gets a kernel ridge, and mixes it in as held-out rows bear out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kernel_ridge.scores import MOST_ROWS as _MOST_FITTED_ROWS
from gvpnet.fitting.kernel_ridge.scores import KernelRidge
from gvpnet.fitting.local.nearness import Nearness
from gvpnet.fitting.mixing import mixed_in, share_of_logits
from gvpnet.fitting.result import RunOptions
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.kernels.team import ahead
from gvpnet.network import Network

_FEWEST_ROWS, _SHORT_TABLE, _MOST_ROWS = 20, 2500, 40_000
_FEWEST_INPUTS, _MOST_INPUTS = 9, 2000
"""On fewer inputs it gains nothing, and on more its directions make the model too large."""
_MOST_INPUTS_IF_LONG = 500
_MOST_OUTPUTS = 32
_UNSETTLED = 1.3
"""The held-out loss over that of the same rows once fitted. With less, it is nearly all noise."""
_LEAST_GAIN, _LEAST_GAIN_IF_LONG = 0.03, 0.08
"""As a share of the deviance. Less is not worth hundreds of terms."""


def begin_ridge(problem: Problem, seed: int) -> Callable[[], KernelRidge] | None:
    """If the table is short, let an idle thread start the fit, and return what fetches it."""
    if _suits(problem) and _FEWEST_ROWS <= len(problem.table) <= _SHORT_TABLE:
        return ahead(partial(KernelRidge.by_rows, problem, seed))
    return None


def ridge_of_long_table(
    problem: Problem,
    network: Network,
    held_out: Floats,
    nearness: Nearness | None,
    options: RunOptions,
) -> KernelRidge | None:
    """A longer table's fit, unless the network's errors look like noise, or are negligible."""
    # The leading rows are no fair sample of cases, so it must then fit them all.
    most = _MOST_ROWS if problem.table.cases is None else _MOST_FITTED_ROWS
    long = _SHORT_TABLE < len(problem.table) <= most
    if not (long and _suits(problem) and problem.frame.n_mixed <= _MOST_INPUTS_IF_LONG):
        return None
    rows, loss = problem.all_judges(), problem.frame.form.loss
    logits = network.predict(problem.table.take(slice(len(rows))).inputs, problem.n_jobs)
    fitted, unseen = (
        loss.errors(rows.targets, own, rows.weights)[0].sum() / rows.weights.sum()
        for own in (logits.reshape(len(rows), -1).T, held_out)
    )
    # A deviance is twice a log loss.
    if not (nearness or unseen > _UNSETTLED * fitted) or unseen / 2 < problem.negligible_error:
        return None
    options.progress("Fitting a kernel ridge", 0.89)
    return KernelRidge.by_features(problem, options.seed)


def with_kernel_ridge(
    network: Network, held_out: Floats, ridge: KernelRidge
) -> tuple[Network, Floats]:
    """Return the mixture and its held-out logits."""
    problem, change = ridge.problem, ridge.held_out - held_out
    least = _LEAST_GAIN if len(problem.table) <= _SHORT_TABLE else _LEAST_GAIN_IF_LONG
    if not (share := share_of_logits(problem.all_judges(), held_out, change, least)):
        return network, held_out
    shares, means = np.full(len(held_out), share), problem.frame.target_means
    return mixed_in(network, shares, means, *ridge.terms(share)), held_out + share * change


def _suits(problem: Problem) -> bool:
    frame, task = problem.frame, problem.frame.task
    return (
        task.classify
        and not (task.monotone or problem.source or problem.table.dealt)
        and _FEWEST_INPUTS <= frame.n_mixed <= _MOST_INPUTS
        and frame.form.outputs <= _MOST_OUTPUTS
        and len(problem.folds) > 1
    )
