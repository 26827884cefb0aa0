"""The parallel GVP network as a scikit-learn regressor."""

from typing import Any

import numpy as np

from gvpnet.errors import InputError
from gvpnet.estimators.base import NetworkRegressor
from gvpnet.fitting.interpolation_policy import with_interpolation
from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.result import Fit, RunOptions, Sample


class ParallelGVPRegressor(NetworkRegressor):
    """The most accurate network: it predicts like a smooth fit and passes through its rows.

    It is the mean of several smooth fits that each leave out one fold, plus fine curves along
    single inputs and pairs, plus GVP terms through the residuals.

    Parameters
    ----------
    interpolate : bool or "auto", default "auto"
        Whether to add the GVP terms. They put a narrow spike at each training row, so the model
        then stores those rows, at about 1 KB each. "auto" declines, with a note, above 100,000
        rows or when they would raise the error on new rows by more than 1%.
    extrapolation : "flat", "linear" or "error", default "flat"
        Past the furthest that the training box reaches along its direction, a smooth curve is
        level or keeps its end slope. "error" refuses rows outside the box.
    n_jobs : int, optional
        The number of threads, by default one per core. The result does not depend on it.
    random_state : int, RandomState or None, default 0
        Seeds the folds and the random directions.

    Attributes
    ----------
    network_ : Network
        ``network_.smooth()`` is the same without the interpolating terms.
    model_ : Model
        The network with its column names and its errors on rows left out of the fit.
    """

    _method = "parallel"

    def __init__(
        self,
        interpolate: bool | str = "auto",
        *,
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.interpolate = interpolate
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample: Sample, options: RunOptions) -> Fit:
        automatic = isinstance(self.interpolate, str) and self.interpolate == "auto"
        if not automatic and not isinstance(self.interpolate, bool | np.bool_):
            raise InputError(
                f"interpolate must be 'auto', True or False; got {self.interpolate!r}."
            )
        fit = fit_members(sample, options)
        if not self.interpolate:
            return fit
        return with_interpolation(fit, sample, options, forced=not automatic)
