import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from gvpnet import FitWarning, InputError, Network, Term, load, save
from gvpnet.estimators import evidence
from gvpnet.estimators.base import NetworkClassifier, NetworkRegressor
from gvpnet.fitting.result import Fit, Sample
from gvpnet.kernels.hashing import row_hashes


class Plane(NetworkRegressor):
    """Least squares, with one straight term per input. Its held-out errors are all 0.5."""

    _method = "parallel"

    def __init__(self, extrapolation="flat", n_jobs=None, random_state=0):
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample, options, task):
        X, y, roots = sample.inputs, sample.targets, np.sqrt(sample.weights)[:, None]
        design = np.column_stack([np.ones(len(X)), X])
        intercept, *slopes = np.linalg.lstsq(roots * design, roots * y)[0]
        lower, upper = X.min(axis=0), X.max(axis=0)
        terms = [
            Term(axis, [low, high], np.outer([low, high], slope))
            for axis, low, high, slope in zip(np.eye(len(lower)), lower, upper, slopes, strict=True)
            if low < high
        ]
        network = Network(intercept, terms, lower, upper, np.zeros(len(lower)))
        folds = (row_hashes(X, options.seed) % 6).astype(int) - 1
        return Fit(network, folds, y[folds >= 0] + 0.5)


class PlaneClassifier(NetworkClassifier):
    """Takes the same plane's values, less a half, as logits."""

    _method = "parallel"

    def __init__(self, class_weight=None, extrapolation="flat", n_jobs=None, random_state=0):
        self.class_weight = class_weight
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample, options, task):
        return Plane._fit_sample(self, replace(sample, targets=sample.targets - 0.5), options, task)


@pytest.fixture
def table():
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 10, 100]
    return pd.DataFrame(X, columns=["a", "b", "c"]), pd.Series(X @ [3, -0.4, 0] + 7, name="load")


@parametrize_with_checks([Plane(), PlaneClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_records_have_the_known_values(table):
    X, y = table
    model = Plane().fit(X, y).model_
    training, loadings = model.training, np.array([-3, 0.4, 0]) * X.std(ddof=0).to_numpy()
    assert (model.columns.names, model.targets, training.rows) == (("a", "b", "c"), ("load",), 200)
    assert_allclose(training.rmse, 0, atol=1e-12)
    assert_allclose(training.target_spread, y.std(ddof=0))
    assert_allclose(training.input_means, X.mean())
    assert_allclose(training.term_spreads[:, 0], abs(loadings), atol=1e-12)
    assert_allclose(training.leading_directions, [loadings / np.linalg.norm(loadings)], atol=1e-12)
    assert_allclose(training.leading_shares, [1])
    assert_allclose(model.calibration.rmse, 0.5)
    assert_allclose(model.calibration.baseline_rmse, 0, atol=1e-6)


def test_a_spike_between_the_values_of_a_flag_does_not_lead():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=200), rng.random(200)]).astype(float)
    terms = [Term([1, 0], [0, 0.3, 1], [0, 50, 0]), Term([0, 1], [0, 1], [0, 1])]
    network, rows = Network([0.0], terms, [0, 0], [1, 1], [0, 0]), Sample(X, X[:, 1:], np.ones(200))
    directions, _ = evidence._leading_directions(network, rows, X.std(axis=0), np.ones(1))
    assert_allclose(directions, [[0, 1]], atol=1e-9)


def test_every_kind_of_table_gives_the_same_model(table):
    X, y = table
    expected = Plane().fit(X.to_numpy(), y.to_numpy()).predict(X.to_numpy())
    for inputs, targets, name in [
        (X, y, "load"),
        (X, y.to_frame(), "load"),
        (pl.from_pandas(X), pl.from_pandas(y), "load"),
        (pd.DataFrame(X.to_numpy()), pd.Series(y.to_numpy()), "y"),
        (X.to_numpy().tolist(), y.tolist(), "y"),
    ]:
        fitted = Plane().fit(inputs, targets)
        assert_array_equal(fitted.predict(inputs), expected)
        assert fitted.model_.targets == (name,)


def test_frames_are_matched_by_name(table):
    X, y = table
    fitted = Plane().fit(X, y)
    assert list(fitted.feature_names_in_) == ["a", "b", "c"]
    assert_allclose(fitted.predict(X.assign(note="text")[["c", "note", "b", "a"]]), y)
    assert fitted.fit(X.set_axis(["a", "b", 2020], axis=1), y).feature_names_in_[2] == "2020"
    assert not hasattr(fitted.fit(X.to_numpy(), y), "feature_names_in_")


def test_several_outputs_one_of_them_constant(table):
    X, y = table
    fitted = Plane().fit(X, pd.DataFrame({"load": y, "level": 3.5}))
    assert fitted.model_.targets == ("load", "level")
    assert fitted.model_.training.target_spread[1] == 0
    assert_allclose(fitted.gradient(X[:2])[0], [[3, -0.4, 0], [0, 0, 0]], atol=1e-9)
    assert_allclose(fitted.contributions(X).sum(1) + fitted.network_.intercept, fitted.predict(X))
    assert "level" in fitted.summary()


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (15, 30)])
def test_tiny_tables_with_a_constant_target(shape, tmp_path):
    fitted = Plane().fit(np.random.default_rng(1).normal(size=shape), np.full(shape[0], 3.5))
    save(fitted, tmp_path / "model")
    assert "nan" not in fitted.summary()
    assert load(tmp_path / "model").summary() == fitted.summary()


def test_weights_equal_repeated_rows_in_any_order(table):
    X, y = table[0].to_numpy(), np.sin(table[1].to_numpy())
    rng = np.random.default_rng(2)
    weights = rng.integers(0, 4, len(X))
    X = np.where(weights[:, None] == 0, 1e6, X)
    rows = rng.permutation(np.repeat(np.arange(len(X)), weights))
    weighted, repeated = Plane().fit(X, y, weights).model_, Plane().fit(X[rows], y[rows]).model_
    assert_array_equal(weighted.network.upper, repeated.network.upper)
    for name in "actual", "predicted", "baseline", "weights":
        assert_allclose(getattr(weighted.calibration, name), getattr(repeated.calibration, name))
    for name in "rmse", "input_spreads", "term_spreads", "leading_directions":
        assert_allclose(getattr(weighted.training, name), getattr(repeated.training, name))


@pytest.mark.parametrize("copies", [1, 30])
def test_large_tables_keep_a_bounded_record(table, monkeypatch, copies):
    monkeypatch.setattr(evidence, "_MOST_ROWS", 50)
    X, y = (np.repeat(part.to_numpy(), copies, axis=0) for part in table)
    forward, backward = Plane().fit(X, y).model_, Plane().fit(X[::-1], y[::-1]).model_
    assert_array_equal(forward.calibration.weights, np.full(50, copies))
    assert_array_equal(forward.calibration.actual, backward.calibration.actual)
    assert "a sample of 50 rows" in " ".join(forward.summary().split())


def test_extrapolation(table):
    X, y = table
    far = pd.DataFrame({"a": [0.0, 100.0], "b": 0.0, "c": 0.0})
    assert_allclose(Plane("linear").fit(X, y).predict(far), [7, 307])
    assert_allclose(Plane("flat").fit(X, y).predict(far), [7, 7 + 3 * X["a"].max()])
    strict = Plane("error").fit(X, y)
    assert list(strict.outside(far)) == [False, True]
    with pytest.raises(InputError, match=r"'a' is 100 in row 1"):
        strict.predict(far)


def test_what_the_solver_receives_and_reports(table):
    seen = []

    class Watched(Plane):
        def _fit_sample(self, sample, options, task):
            options.progress("solving", 0.5)
            seen.extend([np.shares_memory(sample.inputs, X), options.seed, blas_threads()])
            return replace(
                super()._fit_sample(sample, options, task), notes=("N.",), warnings=("W.",)
            )

    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    X = np.ascontiguousarray(table[0])
    with threadpool_limits(2), pytest.warns(FitWarning, match="W.") as caught:  # noqa: PT031
        fitted = Watched(random_state=None).fit(X, table[1], progress=lambda *at: seen.append(at))
        assert blas_threads() == {2}
    assert seen == [("solving", 0.5), True, 0, {1}]
    assert caught[0].filename == __file__
    assert fitted.model_.notes == ("W.", "N.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X[:0], y[:0]), "0 rows"),
        (lambda X, y: (X, y[:5]), "200 rows but y has 5"),
        (lambda X, y: (X, y * np.nan), "missing .* in every row"),
        (lambda X, y: (X.assign(b=np.inf), y), "'b' has an infinite value in row 0"),
        (lambda X, y: (X, pd.Series(["oak"] * 200, name="ok")), "'ok'"),
        (lambda X, y: (X.set_axis(["a", "b", "a"], axis=1), y), "called 'a'"),
        (lambda X, y: (X, y, -np.arange(200)), r"negative \(-1\) in row 1"),
        (lambda X, y: (X, y, np.zeros(200)), "zero"),
    ],
)
def test_bad_tables(table, change, message):
    with pytest.raises(InputError, match=message):
        Plane().fit(*change(*table))


@pytest.mark.parametrize("setting", [{"extrapolation": "up"}, {"n_jobs": 0}, {"random_state": -1}])
def test_bad_settings(table, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Plane(**setting).fit(*table)


def test_before_fitting(tmp_path):
    assert not hasattr(Plane(), "network_")
    with pytest.raises(NotFittedError):
        Plane().summary()
    with pytest.raises(InputError, match="not fitted"):
        save(Plane(), tmp_path / "model")


def test_pipeline_grid_search_and_pickle(table):
    pipeline = make_pipeline(StandardScaler(), Plane(random_state=np.random.RandomState(0)))
    search = GridSearchCV(pipeline, {"plane__extrapolation": ["flat", "linear"]}, cv=2).fit(*table)
    assert search.best_params_ == {"plane__extrapolation": "linear"}
    model = search.best_estimator_[-1].model_
    assert pickle.loads(pickle.dumps(model)).summary() == model.summary()


def test_a_saved_estimator_predicts_without_scikit_learn(table, tmp_path):
    fitted = Plane().fit(*table)
    save(fitted, tmp_path / "model")
    script = (
        "import sys, gvpnet; assert 'numpy' not in sys.modules;"
        "print(gvpnet.load(sys.argv[1]).predict([[1, 2, 3]])[0]);"
        "assert not {'sklearn', 'pandas', 'polars'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"])
    assert float(printed) == fitted.predict([[1, 2, 3]])[0]
