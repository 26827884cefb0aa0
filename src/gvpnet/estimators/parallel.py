"""The parallel GVP network as a scikit-learn regressor and classifier."""

from dataclasses import replace
from typing import Any

import numpy as np

from gvpnet.errors import InputError
from gvpnet.estimators.base import NetworkClassifier, NetworkRegressor
from gvpnet.fitting.interpolation_policy import with_interpolation
from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.result import Fit, RunOptions, Sample, Task


class ParallelGVPRegressor(NetworkRegressor):
    """The most accurate network: it predicts like a smooth fit and passes through its rows.

    It is the mean of several smooth fits that each leave out one fold, plus fine curves along
    single inputs and pairs, plus curves for groups of rows that share some inputs' values, plus GVP
    terms through the residuals.

    Parameters
    ----------
    interpolate : bool or "auto", default "auto"
        Whether to add the GVP terms. They put a narrow spike at each training row, so the model
        then stores those rows, at about 1 KB each. "auto" declines, with a note, above 100,000
        rows, under ``monotone``, or when they would raise the error on new rows by over 1%.
    monotone : dict, optional
        Maps a column's name or position to 1 if the prediction must never fall as it rises, or
        to -1 if it must never rise. This holds everywhere, also outside the training range.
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
        ``network_.smooth()`` is the same without the group and interpolating terms.
    model_ : Model
        The network with its column names and its errors on rows left out of the fit.
    """

    _method = "parallel"

    def __init__(
        self,
        interpolate: bool | str = "auto",
        *,
        monotone: Any = None,
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.interpolate = interpolate
        self.monotone = monotone
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample: Sample, options: RunOptions, task: Task) -> Fit:
        automatic = isinstance(self.interpolate, str) and self.interpolate == "auto"
        if not automatic and not isinstance(self.interpolate, bool | np.bool_):
            raise InputError(
                f"interpolate must be 'auto', True or False; got {self.interpolate!r}."
            )
        if task.monotone and self.interpolate and not automatic:
            raise InputError(
                "interpolate=True cannot be combined with monotone, because a spike at each row "
                "would break the constraint. Drop one of them."
            )
        fit = fit_members(sample, options, task)
        if not self.interpolate:
            return fit
        if task.monotone:
            note = "The network does not pass through its rows: that would break monotone."
            return replace(fit, notes=(*fit.notes, note))
        # A row that was set aside lies beyond the curves' ends.
        fit = replace(fit, network=replace(fit.network, extrapolation=self.extrapolation))
        return with_interpolation(fit, sample, options, task, forced=not automatic)


class ParallelGVPClassifier(NetworkClassifier):
    """The mean of several fits under the logistic or softmax loss, with no interpolating terms.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows. "balanced" gives the classes equal totals.
    monotone : dict, optional
        For two classes only: constrains the probability of the second, as in the regressor.

    The other parameters are those of ``ParallelGVPRegressor``.

    Attributes
    ----------
    classes_ : array
        The labels in order, at most 100.
    network_ : Network
        Gives the log odds of the second of two classes, or a logit for each of more.
    """

    _method = "parallel"

    def __init__(
        self,
        *,
        class_weight: Any = None,
        monotone: Any = None,
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.class_weight = class_weight
        self.monotone = monotone
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample: Sample, options: RunOptions, task: Task) -> Fit:
        return fit_members(sample, options, task)
