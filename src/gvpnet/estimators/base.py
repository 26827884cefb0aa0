"""What the estimators share: validation before a fitting method runs, and a model after it."""

import dataclasses
import functools
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from gvpnet._types import Bools, Floats
from gvpnet.errors import FitWarning, InputError
from gvpnet.estimators import validation
from gvpnet.estimators.evidence import drift_reference, measure
from gvpnet.fitting.result import Fit, Progress, RunOptions, Sample
from gvpnet.model import Model
from gvpnet.model.columns import is_frame
from gvpnet.network import Network
from gvpnet.network.network import EXTRAPOLATIONS


class NetworkEstimator(BaseEstimator):
    """An estimator whose fitted state is one ``Model``, whatever it predicts."""

    _method: ClassVar[str]
    extrapolation: Any
    n_jobs: int | None
    random_state: Any
    model_: Model

    @property
    def network_(self) -> Network:
        """The fitted network."""
        return self._fitted().network

    def gradient(self, X: Any) -> Floats:
        """Return the smooth network's slopes in original units: (rows[, outputs], inputs)."""
        return self._fitted().gradient(self._inputs(X), n_jobs=self.n_jobs)

    def contributions(self, X: Any) -> Floats:
        """Return what each term adds to the intercept: (rows, terms[, outputs])."""
        return self._fitted().contributions(self._inputs(X), n_jobs=self.n_jobs)

    def outside(self, X: Any) -> Bools:
        """Flag the rows with an input beyond its training range."""
        return self._fitted().outside(self._inputs(X))

    def summary(self) -> str:
        """Describe the fit: its errors beside a linear model's, and its directions by name."""
        return self._fitted().summary()

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _inputs(self, X: Any) -> Any:
        return validation.new_inputs(self, self._fitted().columns, X)

    def _run_options(self, progress: Progress | None) -> RunOptions:
        if not isinstance(self.extrapolation, str) or self.extrapolation not in EXTRAPOLATIONS:
            raise InputError(
                f"extrapolation must be 'flat', 'linear' or 'error'; got {self.extrapolation!r}."
            )
        return validation.run_options(self.random_state, self.n_jobs, progress)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """A regressor. Subclasses supply ``__init__``, ``_method`` and ``_fit_sample``."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Progress | None = None
    ) -> Self:
        """Fit the network.

        Parameters
        ----------
        X : frame or array of shape (rows, inputs)
            Finite numbers. A frame's column names are kept, and matched when predicting.
        y : series, frame or array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
            Frequencies: 3 means the row three times, and 0 leaves it out.
        progress : callable, optional
            Called from any thread with a stage's name and the finished share of the fit.
        """
        options = self._run_options(progress)
        columns, inputs = validation.training_inputs(self, X)
        targets, values = validation.numeric_targets(y, len(inputs))
        weights = np.ones(len(inputs))
        if sample_weight is not None:
            weights = validation.sample_weights(sample_weight, len(inputs))
        sample = _sample(inputs, values, weights)
        with _one_blas_thread():
            fit = self._fit_sample(sample, options)
            if fit.network.extrapolation != self.extrapolation:
                network = dataclasses.replace(fit.network, extrapolation=self.extrapolation)
                fit = dataclasses.replace(fit, network=network)
            training, calibration = measure(
                sample, fit, options.n_jobs, leading_directions=self._method == "parallel"
            )
            notes = tuple(dict.fromkeys(fit.warnings + fit.notes))
            model = Model(fit.network, columns, targets, self._method, training, calibration, notes)
            reference = drift_reference(model, X if is_frame(X) else inputs, values, weights)
        self.model_ = dataclasses.replace(model, reference=reference)
        for message in fit.warnings:
            warnings.warn(message, FitWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Floats:
        """Return predictions of shape (rows,), or (rows, outputs) with several targets."""
        return self._fitted().predict(self._inputs(X), n_jobs=self.n_jobs)

    def _fit_sample(self, sample: Sample, options: RunOptions) -> Fit:
        """Check the method's own parameters and run it. Must not write to ``sample``."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _sample(inputs: Floats, targets: Floats, weights: Floats) -> Sample:
    if weights.all():
        return Sample(inputs, targets, weights)
    kept = weights > 0
    return Sample(inputs[kept], targets[kept], weights[kept])


_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_holders = 0
_thread_pools = functools.cache(ThreadpoolController)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Keep BLAS serial, because its sums change with its thread count.

    The limit is one for the process, so of several fits at once the last to end lifts it.
    """
    global _blas_holders
    with _blas_lock:
        if not _blas_holders:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if not _blas_holders:
                _blas_limit.close()
