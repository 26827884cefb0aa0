"""Projection pursuit as a scikit-learn regressor."""

from numbers import Integral
from typing import Any

from gvpnet.errors import InputError
from gvpnet.estimators.base import NetworkRegressor
from gvpnet.fitting.pursuit import MOST_TERMS, fit_pursuit
from gvpnet.fitting.result import Fit, RunOptions, Sample


class ProjectionPursuitRegressor(NetworkRegressor):
    """A few smooth curves along directions, fitted jointly: a model that a person can read.

    Each curve's smoothness is set by the evidence. Terms are ordered by the spread of their
    contributions, and each direction's largest standardised loading is positive.

    Parameters
    ----------
    n_terms : int or "auto", default "auto"
        "auto" takes the fewest terms, up to 12, whose held-out error is within 3% of the best.
    extrapolation : "flat", "linear" or "error", default "flat"
        Past the furthest that the training box reaches along its direction, a curve is level
        or keeps its end slope. "error" refuses rows outside the box.
    n_jobs : int, optional
        The number of threads, by default one per core. The result does not depend on it.
    random_state : int, RandomState or None, default 0
        Seeds the folds and the starting directions.

    Attributes
    ----------
    network_ : Network
        Its ``terms`` each hold a ``direction``, ``knots`` and ``values``.
    model_ : Model
        The network with its column names and its errors on rows left out of the fit.
    """

    _method = "pursuit"

    def __init__(
        self,
        n_terms: int | str = "auto",
        *,
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_terms = n_terms
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample: Sample, options: RunOptions) -> Fit:
        return fit_pursuit(sample, options, _checked_terms(self.n_terms))


def _checked_terms(n_terms: Any) -> int | None:
    if isinstance(n_terms, str) and n_terms == "auto":
        return None
    whole = isinstance(n_terms, Integral) and not isinstance(n_terms, bool)
    if not whole or not 1 <= n_terms <= MOST_TERMS:
        raise InputError(
            f"n_terms must be 'auto' or a whole number from 1 to {MOST_TERMS}; got {n_terms!r}. "
            "For a larger network, use the parallel model."
        )
    return int(n_terms)
