"""The peers, set up as their users would. Each is imported only when it is asked for."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.data import Split
from benchmarks.records import Skipped
from benchmarks.trials import Trial, try_ppr


def _encoder() -> Any:
    """Fill gaps with medians and standardise the numbers, and turn text into indicators."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return by_column(
        (numbers, make_column_selector(dtype_include="number")),
        (indicators, make_column_selector(dtype_exclude="number")),
    )


def linear(split: Split) -> Any:
    model = LogisticRegression(max_iter=1000) if split.classify else LinearRegression()
    return make_pipeline(_encoder(), model)


def ppr(split: Split, terms: int, max_terms: int) -> Trial:
    encoder = _encoder().fit(split.X)
    y = np.eye(split.y.max() + 1)[split.y] if split.classify else split.y
    X, X_test = encoder.transform(split.X), encoder.transform(split.X_test)
    trial = try_ppr(X, y, X_test, terms, max_terms)
    if not split.classify:
        return trial
    # Least squares on indicators strays outside 0 to 1.
    shares = trial.on_test.clip(1e-3, 1)
    return replace(trial, on_test=shares / shares.sum(axis=1, keepdims=True))


def lgbm(split: Split, **settings: Any) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMClassifier if split.classify else LGBMRegressor
    return kind(n_jobs=1, verbose=-1, random_state=0, **settings)


class _EarlyStopped(BaseEstimator):
    """LightGBM that stops when 50 more trees do not help on rows held back from it."""

    def __init__(self, model: Any, classify: bool) -> None:
        self.model = model
        self.classify = classify

    def fit(self, X: Any, y: np.ndarray) -> "_EarlyStopped":
        X, X_held, y, y_held = train_test_split(
            X, y, test_size=0.15, random_state=0, stratify=y if self.classify else None
        )
        self.model.fit(X, y, eval_X=X_held, eval_y=y_held)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(X)


def lgbm_es(split: Split) -> Any:
    model = lgbm(split, n_estimators=2000, learning_rate=0.05, early_stopping_round=50)
    return _EarlyStopped(model, split.classify)


def ebm(split: Split) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if split.classify else ExplainableBoostingRegressor
    return kind(outer_bags=2, n_jobs=1)


def mlp(split: Split, early_stopping: bool = True) -> Any:
    kind = MLPClassifier if split.classify else MLPRegressor
    model = kind(early_stopping=early_stopping, max_iter=500, random_state=0)
    if not split.classify:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    return make_pipeline(_encoder(), model)


def gp(split: Split) -> Any:
    inputs = _encoder().fit_transform(split.X).shape[1]
    kernel = ConstantKernel() * RBF(np.full(inputs, np.sqrt(inputs)))
    if split.classify:
        return make_pipeline(_encoder(), GaussianProcessClassifier(kernel, random_state=0))
    model = GaussianProcessRegressor(kernel + WhiteKernel(0.1), normalize_y=True, random_state=0)
    return make_pipeline(_encoder(), model)


def skpp(split: Split) -> Any:
    from skpp import ProjectionPursuitRegressor

    if split.classify:
        raise Skipped("gives no class probabilities")
    return make_pipeline(_encoder(), ProjectionPursuitRegressor(random_state=0))


def aplr(split: Split) -> Any:
    from aplr import APLRClassifier, APLRRegressor

    if split.classify and split.y.max() >= 10:
        raise Skipped("orders its classes as text, so more than ten would be mismatched here")
    return (APLRClassifier if split.classify else APLRRegressor)(n_jobs=1, random_state=0)
