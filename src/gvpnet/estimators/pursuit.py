"""Projection pursuit as a scikit-learn regressor and classifier."""

from numbers import Integral
from typing import Any

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.estimators.base import NetworkClassifier, NetworkEstimator, NetworkRegressor
from gvpnet.fitting.pursuit import MOST_TERMS, fit_pursuit
from gvpnet.fitting.result import Fit, RunOptions, Sample, Task


class _Pursuit(NetworkEstimator):
    _method = "pursuit"
    n_terms: int | str

    @property
    def term_importances_(self) -> Floats:
        """Each term's variance, as a share of the sum over the terms."""
        return self._fitted().term_importances

    @property
    def error_by_terms_(self) -> dict[int, float]:
        """The held-out RMSE, or log loss, for each number of terms that was tried."""
        return dict(self._fitted().training.error_by_terms)

    def _fit_sample(self, sample: Sample, options: RunOptions, task: Task) -> Fit:
        return fit_pursuit(sample, options, _checked_terms(self.n_terms), task)


class ProjectionPursuitRegressor(_Pursuit, NetworkRegressor):
    """A few smooth curves along directions, fitted jointly: a model that a person can read.

    Each curve's smoothness is set by the evidence. Terms are ordered by the spread of their
    contributions, and each direction's largest standardised loading is positive. Loadings that do
    not matter are exactly 0.

    Parameters
    ----------
    n_terms : int or "auto", default "auto"
        "auto" takes the fewest terms, up to 12, whose held-out error is within 3% of the best,
        or closer where noise is most of the error.
    monotone : dict, optional
        Maps a column's name or position to 1 if the prediction must never fall as it rises, or
        to -1 if it must never rise. This holds everywhere, also outside the training range.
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

    def __init__(
        self,
        n_terms: int | str = "auto",
        *,
        monotone: Any = None,
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_terms = n_terms
        self.monotone = monotone
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state


class ProjectionPursuitClassifier(_Pursuit, NetworkClassifier):
    """Projection pursuit under the logistic or softmax loss. The classes share directions.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows. "balanced" gives the classes equal totals.
    monotone : dict, optional
        For two classes only: constrains the probability of the second, as in the regressor.

    The other parameters are those of ``ProjectionPursuitRegressor``.

    Attributes
    ----------
    classes_ : array
        The labels in order, at most 100.
    network_ : Network
        Gives the log odds of the second of two classes, or a logit for each of more.
    """

    def __init__(
        self,
        n_terms: int | str = "auto",
        *,
        class_weight: Any = None,
        monotone: Any = None,
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_terms = n_terms
        self.class_weight = class_weight
        self.monotone = monotone
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state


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
