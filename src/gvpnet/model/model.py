"""The fitted model: a network, with the names and the evidence that belong to it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from inspect import signature
from typing import Any, TypeVar, cast

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.drift.reference import Reference
from gvpnet.errors import FitWarning, InputError
from gvpnet.kernels.parts import is_dask, lazily
from gvpnet.model.cells import spelled
from gvpnet.model.classes import indicators, log_probabilities, output_names, output_probabilities
from gvpnet.model.columns import Columns
from gvpnet.model.intervals import Intervals, unseen_level_reach
from gvpnet.model.lens import ModelLens
from gvpnet.model.records import Calibration, Training
from gvpnet.model.summary import summarise
from gvpnet.network import Network

_Result = TypeVar("_Result")
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _lazy_on_dask(method: _Method) -> _Method:
    """Answer a Dask collection with a Dask array."""

    @wraps(method)
    def answer(self: "Model", X: Any, *arguments: Any, **settings: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *arguments, **settings)
        parameters = list(signature(method).parameters)
        settings |= dict(zip(parameters[2:], arguments, strict=False))
        settings |= {"n_jobs": 1} if "n_jobs" in parameters else {}  # Dask has the threads.
        return lazily(partial(getattr(self, method.__name__), **settings), X)

    return cast(_Method, answer)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What ``load`` returns, and what a fitted estimator holds as ``model_``.

    Methods take a pandas or polars frame, whose columns are matched by name, or an array or a
    list of rows in the order of ``columns.names``. Results have an axis of outputs only if there
    are several targets, or more than two classes.
    """

    network: Network
    columns: Columns
    targets: tuple[str, ...]
    method: str
    """How it was fitted: "gvp", "pursuit" or "parallel"."""
    training: Training
    calibration: Calibration
    notes: tuple[str, ...] = ()
    """What the fit decided or warned of."""
    reference: Reference | None = None
    """The training rows, as ``DriftMonitor`` compares new rows with them."""
    classes: tuple[Any, ...] = ()
    """A classifier's labels, in order. Its network gives logits. Empty for a regression."""
    intervals: Intervals | None = None

    @property
    def outputs(self) -> tuple[str, ...]:
        """A name for each of the network's outputs."""
        return output_names(self.targets[0], self.classes) if self.classes else self.targets

    @property
    def classes_(self) -> np.ndarray:
        """The labels as an array, in the order of ``predict_proba``'s columns."""
        if not self.classes:
            raise AttributeError("A regression has no classes_.")
        return np.array(self.classes)

    @property
    def feature_importances_(self) -> Floats:
        """For each column of the training table, its share of the prediction's variation."""
        return self._with_left_out(self.training.importances)

    @property
    def term_importances(self) -> Floats:
        """The variance of each term of ``network.smooth()``, as a share of their sum."""
        scales = 1.0 if self.classes else self.training.target_spread
        variances = ((self.training.term_spreads / np.where(scales, scales, np.inf)) ** 2).sum(1)
        return variances / (variances.sum() or 1.0)

    @property
    def lens(self) -> ModelLens:
        """How ``DriftMonitor`` reads directions and predictions."""
        return ModelLens(self)

    @property
    def network_(self) -> Network:
        """The network, under the name that it has on an estimator."""
        return self.network

    @_lazy_on_dask
    def predict(self, X: Any, *, n_jobs: int | None = None) -> np.ndarray:
        """Return the predictions, of shape (rows[, outputs]), or the most probable labels."""
        outputs = self._ask(partial(self.network.predict, n_jobs=n_jobs), X, n_jobs)
        if not self.classes:
            return outputs
        return self.classes_[outputs.argmax(1) if outputs.ndim == 2 else (outputs > 0).astype(int)]

    @_lazy_on_dask
    def decision_function(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the second class's log odds (rows,), or of more classes the logits of each."""
        self._require_classes()
        return self._ask(partial(self.network.predict, n_jobs=n_jobs), X, n_jobs)

    @_lazy_on_dask
    def predict_log_proba(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the log of each class's probability: (rows, classes)."""
        logits = self.decision_function(X, n_jobs=n_jobs)
        return log_probabilities(logits.reshape(-1, self.network.n_outputs))

    @_lazy_on_dask
    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return each class's probability: (rows, classes)."""
        return np.exp(self.predict_log_proba(X, n_jobs=n_jobs))

    @_lazy_on_dask
    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, n_jobs: int | None = None
    ) -> Floats:
        """Return ends that hold this share of new rows' targets: (rows[, outputs], 2).

        Raises ``InputError`` if too few rows were held out to support that coverage.
        """
        if (intervals := self.intervals) is None:
            raise InputError("Only a regression has intervals. For classes, use the probabilities.")
        multiples = intervals.multiples(self.calibration.weights, coverage)

        def ends(rows: Floats) -> Floats:
            predictions = self.network.predict(rows, n_jobs)
            extra = intervals.reach_between(rows, coverage, n_jobs)
            if intervals.widens:
                unseen = unseen_level_reach(self.network, self.columns, rows, coverage, n_jobs)
                extra = np.hypot(extra, unseen)
            return intervals.around(predictions, rows, multiples, extra, n_jobs)

        return self._ask(ends, X, n_jobs)

    @_lazy_on_dask
    def gradient(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the smooth network's slopes in original units: (rows[, outputs], inputs).

        There is one for each column of the training table: per day for a date, and NaN for a
        category, which has no slope. A classifier's are those of its logits.
        """
        slopes = self._ask(partial(self.network.gradient, n_jobs=n_jobs), X, n_jobs)
        if not self.columns.plain:
            sources = [feature.column for feature in self.columns.features]
            slopes = slopes[..., np.unique(sources, return_index=True)[1]]
            slopes[..., [entry.kind == "category" for entry in self.columns.entries]] = np.nan
        return self._with_left_out(slopes)

    @_lazy_on_dask
    def contributions(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return what each term adds to the intercept: (rows, terms[, outputs])."""
        return self._ask(partial(self.network.contributions, n_jobs=n_jobs), X, n_jobs)

    @_lazy_on_dask
    def outside(self, X: Any) -> Bools:
        """Flag the rows with a number or date beyond its training range."""
        return self._ask(self.network.outside, X)

    def summary(self) -> str:
        """Describe the fit: its errors beside a baseline's, and its inputs and directions."""
        return summarise(self)

    def probabilities(self, logits: Floats) -> Floats:
        """Turn a classifier's outputs into their classes' probabilities, both (rows, outputs)."""
        return output_probabilities(logits)

    def indicators(self, labels: Any) -> Floats:
        """Return 0 or 1 for each row and output, or NaN for a missing or unknown label."""
        places = {spelled(label): place for place, label in enumerate(self.classes)}
        cells = np.asarray(labels, dtype=object).ravel()
        numbers = np.array([places.get(spelled(cell), -1) for cell in cells], dtype=np.int64)
        return np.where(numbers[:, None] < 0, np.nan, indicators(numbers, len(self.classes)))

    def __repr__(self) -> str:
        return (
            f"<gvpnet.Model {self.method}: inputs={len(self.columns)}, "
            f"targets={list(self.targets)}, terms={len(self.network.terms)}>"
        )

    def _repr_html_(self) -> str:
        return summarise(self)._repr_html_()

    def _require_classes(self) -> None:
        if not self.classes:
            raise InputError("This model is a regression, so it has no classes. Use predict.")

    def _with_left_out(self, values: Floats) -> Floats:
        """Put a 0 along the last axis for each column that the model does not read."""
        places = [position - before for before, (position, _) in enumerate(self.columns.left_out)]
        return np.insert(values, places, 0.0, axis=-1) if places else values

    def _ask(self, method: Callable[[Floats], _Result], X: Any, n_jobs: int | None = 1) -> _Result:
        """Let the network check the values as it goes, and search for gaps only if it refuses."""
        rows, notes = self.columns.read(X, check_finite=False, n_jobs=n_jobs)
        try:
            result = method(rows)
        except InputError:
            rows, notes = self.columns.read(X, n_jobs=n_jobs)
            if self.network.extrapolation == "error" and method != self.network.outside:
                self._require_inside(rows)
            result = method(rows)
        for note in notes:
            warnings.warn(note, FitWarning, stacklevel=3)
        return result

    def _require_inside(self, rows: Floats) -> None:
        lower, upper = self.network.lower, self.network.upper
        if (outside := self.network.outside(rows)).any():
            row = outside.argmax()
            index = ((rows[row] < lower) | (rows[row] > upper)).argmax()
            feature = self.columns.features[index]
            value, least, most = (feature.show(a[index]) for a in (rows[row], lower, upper))
            raise InputError(
                f"Column {feature.label!r} is {value} in row {row} (counting from 0), outside the "
                f"training range {least} to {most}. Drop the row, or fit with extrapolation "
                "'flat' or 'linear'."
            ) from None


def fitted_model(source: Any, verb: str) -> Model:
    """The model of a fitted estimator, or a model itself. ``verb`` is what the caller will do."""
    model = getattr(source, "model_", source)
    if isinstance(model, Model):
        return model
    name = type(source).__name__
    if hasattr(type(source), "network_"):
        raise InputError(f"This {name} is not fitted yet. Call fit before you {verb} it.")
    raise InputError(
        f"Cannot {verb} a {name}. Pass a fitted gvpnet estimator or a loaded model first; "
        "of a grid search, pass best_estimator_."
    )
