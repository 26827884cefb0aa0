"""What the estimators share: validation before a fitting method runs, and a model after it."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from gvpnet._types import Bools, Floats
from gvpnet.errors import FitWarning, InputError
from gvpnet.estimators import scoring, validation
from gvpnet.estimators.advice import far_value_notes, gross_miss_notes, level_end_notes
from gvpnet.estimators.cases import read_cases, require_cases_suit
from gvpnet.estimators.designs import with_design
from gvpnet.estimators.evidence import describe_columns, documented_model
from gvpnet.estimators.labels import Targets, class_targets
from gvpnet.fitting.result import Fit, Progress, RunOptions, Sample, Task
from gvpnet.fitting.smooth.frame import RangeOverflowError
from gvpnet.kernels.parts import Parts, computed, is_dask
from gvpnet.kernels.team import ahead, teamwork
from gvpnet.kernels.threads import thread_count
from gvpnet.model import Model
from gvpnet.model.columns import Columns
from gvpnet.model.encoding import learn_columns
from gvpnet.network import Network
from gvpnet.network.network import EXTRAPOLATIONS

_GROUPINGS_NAMED = 3


class NetworkEstimator(BaseEstimator):
    """An estimator whose fitted state is one ``Model``, whatever it predicts.

    Subclasses supply ``__init__``, ``_method`` and ``_fit_sample``.
    """

    _method: ClassVar[str]
    monotone: Any = None
    extrapolation: Any
    n_jobs: int | None
    random_state: Any
    model_: Model

    @property
    def network_(self) -> Network:
        """The fitted network."""
        return self._fitted().network

    @property
    def feature_importances_(self) -> Floats:
        """For each column of ``X``, its share of the prediction's variation. They sum to 1."""
        return self._fitted().feature_importances_

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        cases: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit the network.

        Parameters
        ----------
        X : frame or array of shape (rows, inputs)
            Numbers, text, categories, booleans or dates, with or without gaps. A frame's column
            names are kept, and matched when predicting. A Dask frame or array is read in passes,
            and ``y`` and ``sample_weight`` must then have the same partitions.
        y : series, frame or array of shape (rows,), or (rows, outputs) for a regressor
            Rows with a missing target are dropped, and counted in a note.
        sample_weight : array of shape (rows,), optional
            Frequencies: 3 means the row three times, and 0 leaves it out.
        cases : series or array of shape (rows,), or a frame, optional
            For rows that come in groups, such as one simulation's time steps or one patient's
            visits: each row's label, or columns that together make one. Whole cases are then left
            out, as by ``GroupKFold``, so the fit, its held-out error and its intervals are for
            new cases. Not for ``GVPRegressor`` or Dask.
        progress : callable, optional
            Called from any thread with a stage's name and the finished share of the fit.
        """
        options = self._run_options(progress)
        parts = Parts.of(X, y, sample_weight)
        if cases is not None:
            require_cases_suit(self._method, streamed=parts is not None)
        if parts is None:
            table = validation.training_table(self, X)
            targets = self._targets(y, validation.sample_weights(sample_weight, table.shape[0]))
            numbers, of_cases = read_cases(cases, targets.weights)
            targets = replace(targets, cases=numbers)
            columns, notes = learn_columns(
                table, targets.weights, targets.values, options.n_jobs, targets.cases
            )
            fit = self._fit_table(table, targets, columns, notes + of_cases, options)
        else:
            fit = self._fit_parts(parts, options)
        for message in fit.warnings:
            warnings.warn(message, FitWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return labels or numbers of shape (rows,), or (rows, outputs) with several targets."""
        return self._ask(self._fitted().predict, X, n_jobs=self.n_jobs)

    def gradient(self, X: Any) -> Floats:
        """Return the smooth network's slopes in original units: (rows[, outputs], inputs).

        A date's slope is per day, and a category's is NaN.
        """
        return self._ask(self._fitted().gradient, X, n_jobs=self.n_jobs)

    def contributions(self, X: Any) -> Floats:
        """Return what each term adds to the intercept: (rows, terms[, outputs])."""
        return self._ask(self._fitted().contributions, X, n_jobs=self.n_jobs)

    def outside(self, X: Any) -> Bools:
        """Flag the rows with a number or date beyond its training range."""
        return self._ask(self._fitted().outside, X)

    def summary(self) -> str:
        """Describe the fit: its errors beside a baseline's, and its inputs and directions."""
        return self._fitted().summary()

    def _fit_parts(self, parts: Parts, options: RunOptions) -> Fit:
        from gvpnet.estimators import streaming

        options.progress("Drawing a sample", 0.0)
        stores_rows = self._method == "gvp" or getattr(self, "interpolate", None) is True
        draw, is_whole = streaming.rows_to_hold(parts, is_classifier(self), stores_rows)
        table = validation.training_table(self, draw.table())
        weights = draw.weights if is_whole else draw.fair_weights()
        targets = streaming.described(self._targets(draw.targets, weights), draw)
        columns, notes = learn_columns(table, targets.weights, targets.values, options.n_jobs)
        if is_whole:
            return self._fit_table(table, targets, columns, notes, options)
        options.progress("Measuring the table", 0.0)
        source = streaming.source_of(parts, columns, targets, weights)
        notes += (*source.notes, streaming.sample_note(len(weights), source.rows))
        try:
            return self._fit_table(table, targets, columns, notes, replace(options, source=source))
        finally:
            source.abandoned.set()

    def _fit_table(
        self,
        table: Any,
        targets: Targets,
        columns: Columns,
        notes: tuple[str, ...],
        options: RunOptions,
    ) -> Fit:
        signs = _signs(self.monotone, columns, targets)
        task = Task(
            bool(targets.classes), columns.codes, categories=columns.categories, monotone=signs
        )
        # Learning the columns has already found the gaps in every row that has weight.
        inputs = columns.encode(table, check_finite=False, n_jobs=options.n_jobs)
        sample = _sample(inputs, targets)
        del inputs  # Rows of no weight may have left it a second copy.
        validation.require_narrow_targets(targets.names, sample.targets)
        with _one_blas_thread(), teamwork(thread_count(options.n_jobs)):
            described = ahead(lambda: describe_columns(columns, table, targets, options.n_jobs))
            try:
                fit = self._fit_sample(sample, options, task)
            except RangeOverflowError as error:
                feature, *ends = error.args
                raise validation.too_wide(columns.labels[feature], *ends) from None
            lower = fit.network.lower.copy()
            lower[list(columns.codes)] = -1  # The code of an unseen level, which is no refusal.
            network = replace(fit.network, lower=lower, extrapolation=self.extrapolation)
            notes = (*targets.notes, *notes, *_monotone_notes(signs, columns))
            notes += far_value_notes(fit.far, columns, targets.names)
            notes += (*_group_notes(network, columns), *fit.notes)
            fit = replace(fit, network=network, notes=notes)
            model = documented_model(fit, sample, columns, targets, self._method, options.n_jobs)
            if options.source:
                model = replace(model, training=replace(model.training, rows=options.source.rows))
            reference = described()(model)
        notes = (*model.notes, *gross_miss_notes(model, fit.far))
        notes += level_end_notes(model, sample, fit.far)
        model = replace(model, notes=notes, reference=reference)
        self.model_ = with_design(model, sample.inputs, in_cases=sample.cases is not None)
        return fit

    def _targets(self, y: Any, weights: Floats) -> Targets:
        raise NotImplementedError

    def _fit_sample(self, sample: Sample, options: RunOptions, task: Task) -> Fit:
        """Check the method's own parameters and run it. Must not write to ``sample``."""
        raise NotImplementedError

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _ask(self, method: Callable[..., Any], X: Any, **settings: Any) -> Any:
        """Check ``X`` as scikit-learn would, and call a method of the model."""
        checked = X if is_dask(X) else validation.new_inputs(self, self._fitted().columns, X)
        return method(checked, **settings)

    def _run_options(self, progress: Progress | None) -> RunOptions:
        if not isinstance(self.extrapolation, str) or self.extrapolation not in EXTRAPOLATIONS:
            raise InputError(
                f"extrapolation must be 'flat', 'linear' or 'error'; got {self.extrapolation!r}."
            )
        return validation.run_options(self.random_state, self.n_jobs, progress)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, follow scikit-learn's diagram with the summary."""
        shown: dict[str, str] = super()._repr_mimebundle_(**options)
        if self.__sklearn_is_fitted__() and "text/html" in shown:
            shown["text/html"] += self.model_._repr_html_()
        return shown

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """An estimator of one or several numbers."""

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return ends that hold this share of new rows' targets: (rows[, outputs], 2).

        Raises ``InputError`` if too few rows were held out to support that coverage.
        """
        return self._ask(self._fitted().predict_interval, X, coverage=coverage, n_jobs=self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R squared, over the rows that have a target. Dask collections are gathered."""
        return scoring.r_squared(*computed(y, self.predict(X), sample_weight))

    def _targets(self, y: Any, weights: Floats) -> Targets:
        names, values = validation.numeric_targets(y, len(weights))
        unlabelled = np.logical_or.reduce(np.isnan(values), axis=1)
        return Targets(names, values, *validation.drop_unlabelled(unlabelled, weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """An estimator of classes, whose network gives logits."""

    class_weight: Any

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of ``predict_proba``'s columns."""
        return self._fitted().classes_

    def decision_function(self, X: Any) -> Floats:
        """Return the second class's log odds (rows,), or of more classes the logits of each."""
        return self._ask(self._fitted().decision_function, X, n_jobs=self.n_jobs)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability: (rows, classes)."""
        return self._ask(self._fitted().predict_proba, X, n_jobs=self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the log of each class's probability: (rows, classes)."""
        return self._ask(self._fitted().predict_log_proba, X, n_jobs=self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, over the rows that have a label. Dask collections are gathered."""
        return scoring.accuracy(*computed(y, self.predict(X), sample_weight))

    def _targets(self, y: Any, weights: Floats) -> Targets:
        return class_targets(y, weights, self.class_weight)


def _signs(monotone: Any, columns: Columns, targets: Targets) -> dict[int, int]:
    """Check ``monotone``, and key it by feature."""
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        raise InputError(f"monotone must be a dict such as {{'age': 1}}; got {monotone!r}.")
    if monotone and len(targets.classes) > 2:
        raise InputError(
            f"monotone needs numbers or two classes, but {targets.names[0]!r} has "
            f"{len(targets.classes)} classes. Drop it, or fit one class against the rest."
        )
    signs: dict[int, int] = {}
    for column, sign in monotone.items():
        if not isinstance(sign, Real) or sign not in (1, -1):
            raise InputError(
                f"monotone[{column!r}] must be 1 (rising) or -1 (falling); got {sign!r}."
            )
        try:
            feature = columns.value_feature(column)
        except InputError as error:
            raise InputError(f"Cannot apply monotone. {error}") from None
        if signs.setdefault(feature, 1 if sign == 1 else -1) != sign:
            raise InputError(f"monotone gives {columns.labels[feature]!r} both signs. Keep one.")
    return signs


def _monotone_notes(signs: dict[int, int], columns: Columns) -> list[str]:
    return [
        f"The prediction never {'falls' if sign > 0 else 'rises'} as {columns.labels[feature]!r} "
        "grows."
        for feature, sign in sorted(signs.items())
    ]


def _group_notes(network: Network, columns: Columns) -> list[str]:
    sources = np.array([feature.column for feature in columns.features])
    read = [frozenset(sources[t.direction != 0]) for t in network.terms if t.kind == "group"]
    widest = [some for some in dict.fromkeys(read) if not any(some < other for other in read)]
    names = [" x ".join(repr(columns.names[column]) for column in sorted(some)) for some in widest]
    if not names:
        return []
    shown = ", ".join(names[:_GROUPINGS_NAMED]) + " and others" * (len(names) > _GROUPINGS_NAMED)
    return [
        f"Group terms fit {shown}. They add nothing for a combination of values that training "
        "lacked, so expect more than the held-out error there."
    ]


def _sample(inputs: Floats, targets: Targets) -> Sample:
    kept = slice(None) if targets.weights.all() else targets.weights > 0
    return Sample(inputs[kept], targets.values[kept], targets.weights[kept], targets.cases)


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
