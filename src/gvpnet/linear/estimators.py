"""The perceptron and LMS as scikit-learn estimators."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.estimators.validation import as_input_error, run_options
from gvpnet.linear import engine
from gvpnet.linear.losses import PERCEPTRON_LOSS, SQUARED_LOSS, Loss
from gvpnet.linear.recording import Step
from gvpnet.linear.rows import Rows
from gvpnet.linear.settings import Schedule, Settings, record_bytes, require_number

_WORST_FIRST = (engine.DIVERGED, engine.OUT_OF_EPOCHS, engine.STALLED, engine.CONVERGED)


class _Learner(BaseEstimator):
    """One descent for each column of targets, and what they leave behind."""

    _loss: Loss
    _step_per_eta = 1.0
    _descents: list[engine.Descent]

    def __init__(
        self,
        *,
        eta0: float | str = "auto",
        learning_rate: Schedule = "auto",
        power_t: float = 0.25,
        batch_size: int | None = 1,
        max_iter: int = 1000,
        tol: float | None = 1e-4,
        n_iter_no_change: int | None = None,
        fit_intercept: bool = True,
        shuffle: bool = True,
        random_state: Any = None,
        record: bool | int = True,
    ) -> None:
        self.eta0 = eta0
        self.learning_rate = learning_rate
        self.power_t = power_t
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.fit_intercept = fit_intercept
        self.shuffle = shuffle
        self.random_state = random_state
        self.record = record

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    @property
    def path_(self) -> Floats:
        """The weights step by step, from the start to the fitted ones, the intercept first.

        Shape (points, weights), or (points, classes, weights) for more than two classes.
        """
        check_is_fitted(self)
        paths = [descent.path for descent in self._descents]
        if len(paths) == 1:
            return paths[0]
        longest = max(map(len, paths))
        return np.stack([np.pad(p, ((0, longest - len(p)), (0, 0)), "edge") for p in paths], 1)

    @property
    def steps_(self) -> Sequence[Step] | list[Sequence[Step]]:
        """The recorded steps with their planes; one sequence for each class if more than two."""
        check_is_fitted(self)
        steps = [descent.steps for descent in self._descents]
        return steps[0] if len(steps) == 1 else steps

    def _read(self, X: Any, y: Any, fresh: bool) -> tuple[Floats, Any]:
        if fresh:
            self.__dict__.pop("coef_", None)
        # The engine meets every input anyway, and names one that is not finite.
        options = {"dtype": np.float64, "order": "C", "ensure_all_finite": not fresh}
        with as_input_error():
            return validate_data(self, X, y, reset=fresh, **options)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        with as_input_error():
            X = validate_data(self, X, reset=False, dtype=np.float64)
        return X @ self.coef_.T + self.intercept_

    def _settings(self, inputs: int, partial: bool) -> Settings:
        automatic, classifies = self.eta0 == "auto", self._loss.classifies
        if not automatic:
            require_number("eta0, unless it is 'auto',", self.eta0)
        schedule = self.learning_rate
        if schedule == "auto":
            schedule = "constant"
            if automatic and not classifies and not partial:
                schedule = "adaptive"
            elif automatic and not classifies and self.batch_size is not None:
                # A stream has no epochs to compare: learn at full speed first, then settle.
                schedule = lambda steps: (1 + steps / (50 * (inputs + 1))) ** -0.5  # noqa: E731
        patience = self.n_iter_no_change
        settings = Settings(
            learning_rate=schedule,
            power_t=self.power_t,
            batch_size=self.batch_size,
            max_iter=self.max_iter,
            tol=self.tol,
            n_iter_no_change=(100 if classifies else 5) if patience is None else patience,
            shuffle=self.shuffle,
            seed=run_options(self.random_state, None, None).seed,
            keep_best=automatic and classifies,
        )
        return replace(settings, max_iter=1, tol=None) if partial else settings

    def _rows(self, X: Floats) -> Rows:
        """Standardise for the automatic step, by every row seen so far."""
        rows = Rows(X, bool(self.fit_intercept))
        if self.eta0 != "auto":
            return rows
        rows.require_finite()
        with np.errstate(over="ignore", invalid="ignore"):
            scaler = self._scaler.partial_fit(X)
        if not np.isfinite(scaler.var_).all():
            raise InputError("The squares of X overflow. Divide its largest columns by a constant.")
        if rows.intercept:
            return replace(rows, standard=(scaler.mean_, scaler.scale_))
        size = np.hypot(scaler.mean_, np.sqrt(scaler.var_))
        return replace(rows, standard=(np.zeros(len(size)), np.where(size > 0, size, 1.0)))

    def _learn(self, X: Floats, targets: list[Floats], start: Any, partial: bool) -> Floats:
        """Advance each descent, and return their weights with a column for the intercept."""
        settings = self._settings(X.shape[1], partial)
        fresh = not self.__sklearn_is_fitted__()
        if fresh:
            self._scaler = StandardScaler()
        elif start is not None:
            raise InputError("start sets the first weights, so pass it only in the first call.")
        rows = self._rows(X)
        if fresh:
            self._descents = self._begin(rows, targets, start)
        if self.eta0 == "auto":
            step = engine.safe_step(self._loss, rows, settings) or 1.0
        else:
            step = float(self.eta0) * self._step_per_eta
        for descent, y in zip(self._descents, targets, strict=True):
            engine.advance(descent, rows, y, step, settings)
        self._report(settings)
        weights = np.array([descent.weights for descent in self._descents])
        return weights if rows.intercept else np.pad(weights, ((0, 0), (1, 0)))

    def _begin(self, rows: Rows, targets: list[Floats], start: Any) -> list[engine.Descent]:
        starts: Any = [None] * len(targets) if start is None else np.atleast_2d(start)
        if len(starts) != len(targets):
            raise InputError(
                f"start must have {len(targets)} row(s) of weights, not {len(starts)}."
            )
        weights = [engine.starting_weights(row, rows) for row in starts]
        if start is None and self.eta0 == "auto" and rows.intercept and not self._loss.classifies:
            weights[0][0] = targets[0].mean()
        budget = record_bytes(self.record) // len(targets)
        return [engine.Descent(self._loss, row, budget) for row in weights]

    def _report(self, settings: Settings) -> None:
        worst = min(self._descents, key=lambda descent: _WORST_FIRST.index(descent.reason))
        self.stop_reason_ = worst.reason
        self.n_iter_ = max(len(descent.losses) for descent in self._descents)
        self.safe_step_ = worst.safe_step / self._step_per_eta if worst.safe_step else None
        if worst.reason == engine.DIVERGED:
            remedy = (
                f"eta0={self.safe_step_:.3g} is safe" if self.safe_step_ else "Rescale the data"
            )
            message = f"diverged with eta0={self.eta0!r}. {remedy}."
        elif worst.reason == engine.OUT_OF_EPOCHS and settings.tol is not None:
            message = f"ran out of epochs at max_iter={self.max_iter}. Raise max_iter or tol."
        else:
            return
        warnings.warn(f"{type(self).__name__} {message}", ConvergenceWarning, stacklevel=4)


class LMS(RegressorMixin, _Learner):
    """Least mean squares: ``w -= eta * (w.x - y) * x`` (eq 48), averaged over each batch.

    Parameters
    ----------
    eta0 : float or "auto"
        The first step size. A number applies the rule to the inputs as they are. "auto" applies
        it to standardised inputs with a safe step, and reports weights in the original units.
    learning_rate : "auto", "constant", "invscaling", "adaptive" or callable
        "invscaling" divides eta0 by ``t ** power_t`` at step t, from 1. "adaptive" divides it by 4
        in place of stopping, five times. A callable maps an array of t to factors of eta0.
        "auto" is constant for a given eta0, and otherwise falls.
    batch_size : int or None
        Rows in a step, or None for all.
    max_iter, tol, n_iter_no_change
        Stop after ``max_iter`` epochs, or when ``n_iter_no_change`` (by default 5) in succession
        fail to lower the loss by the share ``tol``. ``tol=None`` turns that test off.
    fit_intercept, shuffle, random_state
        As in scikit-learn, but the default seed is fixed.
    record : bool or int
        Whether to keep the steps, or the most bytes to spend on them. True means 4 MiB.

    Attributes
    ----------
    coef_, intercept_, n_iter_, path_, steps_
    stop_reason_ : "converged", "out of epochs" or "diverged"
    safe_step_ : after divergence, an eta0 that is safe; otherwise None
    """

    _loss = SQUARED_LOSS
    _step_per_eta = 0.5  # Eq 48 absorbs the gradient's factor of 2.

    def fit(self, X: Any, y: Any, start: ArrayLike | None = None) -> Self:
        """Learn afresh, from the weights ``start`` (the intercept first) if given."""
        return self._fit(*self._read(X, y, fresh=True), start, partial=False)

    def partial_fit(self, X: Any, y: Any, start: ArrayLike | None = None) -> Self:
        """Take one more epoch, over these rows."""
        return self._fit(*self._read(X, y, not self.__sklearn_is_fitted__()), start, partial=True)

    def predict(self, X: Any) -> Floats:
        """Return w.x for each row."""
        return self._scores(X)

    def _fit(self, X: Floats, y: Any, start: Any, partial: bool) -> Self:
        with as_input_error():
            y = np.asarray_chkfinite(y, dtype=np.float64)
        (weights,) = self._learn(X, [y], start, partial)
        self.intercept_, self.coef_ = float(weights[0]), weights[1:]
        return self


class Perceptron(ClassifierMixin, _Learner):
    """The perceptron: ``w += eta * z * x`` for a row that is not on its own side (eq 44).

    z is 1 for ``classes_[1]`` and -1 for the other. With more classes, each learns against the
    rest. Parameters and attributes are those of ``LMS``, with these differences. The step is
    constant by default. It has "converged" after an epoch without a mistake, and has "stalled"
    when ``n_iter_no_change`` epochs (by default 100) bring no fewer mistakes. ``eta0="auto"``
    keeps the weights of the epoch that ended with the fewest.
    """

    _loss = PERCEPTRON_LOSS

    def fit(self, X: Any, y: Any, start: ArrayLike | None = None) -> Self:
        """Learn afresh, from the weights ``start`` (the intercept first) if given."""
        X, y = self._read(X, y, fresh=True)
        self.classes_ = _classes(y)
        return self._fit(X, y, start, partial=False)

    def partial_fit(
        self, X: Any, y: Any, classes: ArrayLike | None = None, start: ArrayLike | None = None
    ) -> Self:
        """Take one more epoch. The first call needs ``classes``, unless its y has them all."""
        fresh = not self.__sklearn_is_fitted__()
        X, y = self._read(X, y, fresh)
        if fresh:
            self.classes_ = _classes(y if classes is None else classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(
                f"classes must stay {self.classes_.tolist()}. Call fit to start again."
            )
        if len(unknown := y[~np.isin(y, self.classes_)]):
            raise InputError(
                f"y holds {unknown.tolist()[0]!r}, which is not among the classes. "
                "Pass them all as classes in the first call to partial_fit."
            )
        return self._fit(X, y, start, partial=True)

    def decision_function(self, X: Any) -> Floats:
        """Return w.x: shape (rows,) for two classes, and (rows, classes) for more."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Any:
        """Return the class of each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _fit(self, X: Floats, y: Any, start: Any, partial: bool) -> Self:
        positive = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        weights = self._learn(X, [2.0 * (y == label) - 1 for label in positive], start, partial)
        self.intercept_, self.coef_ = weights[:, 0], weights[:, 1:]
        return self


def _classes(y: Any) -> Any:
    with as_input_error():
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) < 2:
        raise InputError(
            "y holds only one class. Give rows of two or more, or pass classes to partial_fit."
        )
    return classes
