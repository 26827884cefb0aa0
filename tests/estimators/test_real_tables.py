"""Constraints, importances, and answers in the user's own columns."""

import copy
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import gvpnet
from gvpnet import FitWarning, InputError, ParallelGVPRegressor, ProjectionPursuitRegressor

pursuit = partial(ProjectionPursuitRegressor, n_terms=2)
both = pytest.mark.parametrize("estimator", [pursuit, ParallelGVPRegressor])


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "id": [f"row{row}" for row in range(400)],
            "wood": rng.choice(["oak", "elm", "ash"], 400),
            "grade": rng.integers(0, 5, 400),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 400), "D"),
        }
    )
    y = 3.0 * (X["wood"] == "oak").to_numpy() + X["grade"] + X["day"].dt.day_of_year / 100
    return X, y + 0.01 * rng.normal(size=400)


@pytest.fixture(scope="module")
def fitted(mixed):
    return pursuit(extrapolation="linear").fit(*mixed)


def test_slopes_and_importances_are_by_column(mixed, fitted):
    slopes = np.median(fitted.gradient(mixed[0]), axis=0)
    assert_allclose(slopes, [0, np.nan, 1, 0.01], rtol=0.05)
    variances = np.array([0, 9 * 2 / 9, 2, 3**2 / 12])
    assert_allclose(fitted.feature_importances_, variances / variances.sum(), atol=0.06)
    assert "3 inputs" in fitted.summary()
    assert fitted.term_importances_.sum() == pytest.approx(1)
    assert list(fitted.error_by_terms_) == [1, 2]


def test_a_new_number_stays_a_number_and_a_new_word_is_the_average_level(mixed, fitted):
    rows = mixed[0].iloc[[0, 0, 0]].assign(wood=["elm", "elm", "yew"], grade=[4, 5, 4])
    with pytest.warns(FitWarning, match="'wood' has a level .* 1 row, such as 'yew'"):
        known, larger, unseen = fitted.predict(rows)
    assert larger - known == pytest.approx(1, abs=0.1)
    assert known < unseen < known + 3
    with pytest.warns(FitWarning):
        assert fitted.outside(rows).tolist() == [False, True, False]


def test_refusing_to_extrapolate_names_the_date_and_allows_unseen_levels(mixed):
    X, y = mixed[0].assign(site=[f"s{row % 100}" for row in range(400)]), mixed[1]
    strict = pursuit(extrapolation="error").fit(X, y)
    assert strict.model_.columns.codes
    with pytest.warns(FitWarning, match="'site'"):
        assert np.isfinite(strict.predict_interval(X.assign(site="new"))).all()
    with pytest.raises(InputError, match="'day' is 2030-01-01 in row 0"):
        strict.predict(X.assign(day=pd.Timestamp("2030-01-01")))


def test_rows_without_a_target_are_dropped_and_counted(mixed):
    X, y = mixed
    holed = pursuit().fit(X, y.mask(y.index < 250))
    assert_array_equal(holed.predict(X), pursuit().fit(X[250:], y[250:]).predict(X))
    assert "250 of 400 rows" in holed.summary()


@both
def test_outputs_at_any_scales_are_fitted_equally_well(estimator):
    X = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    along = X[:, 0] + X[:, 1]
    y = np.column_stack([1e-9 * np.sin(2 * along), 1e12 * (along**2 + X[:, 2])])
    errors = estimator().fit(X[:300], y[:300]).predict(X[300:]) - y[300:]
    assert (errors.std(axis=0) < 0.02 * y.std(axis=0)).all()


@pytest.mark.parametrize("extrapolation", ["flat", "linear"])
@pytest.mark.parametrize("task", ["Regressor", "Classifier"])
@pytest.mark.parametrize("family", ["ProjectionPursuit", "ParallelGVP"])
def test_monotone_holds_everywhere_against_the_data(family, task, extrapolation):
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 9, 200)
    X = pd.DataFrame({"a": a, "b": a + rng.normal(size=200), "c": rng.normal(size=200)})
    y = 2 * np.sqrt(a) + 1.5 * np.sin(3 * a) - 0.1 * X["b"] - X["c"]
    model = getattr(gvpnet, family + task)(monotone={"a": 1, 2: -1}, extrapolation=extrapolation)
    model.set_params(**({"n_terms": 3} if family == "ProjectionPursuit" else {}))
    model.fit(X, y if task == "Regressor" else y > y.median())
    for column, sign in (0, 1), (2, -1):
        sweeps = np.repeat(rng.uniform(-10, 20, (30, 1, 3)), 1000, axis=1)
        sweeps[:, :, column] = np.linspace(-20, 30, 1000)
        values = model.network_.predict(sweeps.reshape(-1, 3)).reshape(30, 1000)
        assert (sign * np.diff(values)).min() > -1e-12
        assert np.ptp(values, axis=1).max() > 0.5
    if isinstance(model, ParallelGVPRegressor):
        assert "does not pass through its rows" in model.model_.notes[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"wood": 1}}, "'wood' is a category"),
        ({"monotone": {"grades": 1}}, "no column 'grades'"),
        ({"monotone": {9: 1}}, "no column 9"),
        ({"monotone": {"grade": 2}}, r"monotone\['grade'\] must be 1"),
        ({"monotone": {"grade": 1, 2: -1}}, "'grade' both signs"),
        ({"monotone": ["grade"]}, "must be a dict"),
        ({"monotone": {"grade": 1}, "interpolate": True}, "interpolate=True"),
    ],
)
def test_bad_constraints_are_named(mixed, settings, message):
    with pytest.raises(InputError, match=message):
        ParallelGVPRegressor(**settings).fit(*mixed)


@pytest.mark.parametrize(
    "model",
    [
        gvpnet.GVPRegressor(direction=[1, 2]),
        gvpnet.ProjectionPursuitClassifier(1, monotone={0: 1}, class_weight={0: 2}),
    ],
)
def test_list_and_dict_parameters_stay_as_they_were(model):
    X = np.random.default_rng(0).normal(size=(40, 2))
    y, before = (X[:, 0] > 0).astype(int), copy.deepcopy(model.get_params())
    best = GridSearchCV(model, {"random_state": [0]}, cv=2).fit(X, y).best_estimator_
    assert clone(model.fit(X, y)).get_params() == model.get_params() == best.get_params() == before


@both
@pytest.mark.parametrize("extrapolation", ["flat", "linear", "error"])
def test_gradients_match_differences_at_very_different_scales(estimator, extrapolation):
    rng, scales = np.random.default_rng(0), np.array([1e-7, 1.0, 1e8])
    unit = rng.uniform(-1, 1, (80, 3))
    model = estimator(extrapolation=extrapolation).fit(unit * scales, np.sin(unit @ [1, 2, 1]))
    X = rng.uniform(-0.8, 0.8, (40, 3)) * scales * (1 if extrapolation == "error" else 4)
    f = model.network_.smooth().predict
    differences = [(f(X + step) - f(X - step)) / 2e-8 for step in np.diag(1e-8 * scales)]
    assert_allclose(model.gradient(X) * scales, np.transpose(differences), atol=1e-4)


def test_pursuit_keeps_exactly_the_five_real_inputs_among_fifty():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (500, 50))
    y = np.sin(2 * X[:, 0] + X[:, 1]) + X[:, 2] - X[:, 3] + X[:, 4] + 0.1 * rng.normal(size=500)
    assert np.flatnonzero(pursuit().fit(X, y).feature_importances_).tolist() == [0, 1, 2, 3, 4]


@both
def test_500_rows_by_2000_columns(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2000))
    y = 2 * X[:, 7] - X[:, 1500] + np.tanh(2 * X[:, 99]) + 0.1 * rng.normal(size=1000)
    model = estimator().fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.9
    assert set(np.argsort(-model.feature_importances_)[:3]) == {7, 99, 1500}
    low, high = model.predict_interval(X[500:]).T
    assert np.mean((low <= y[500:]) & (y[500:] <= high)) > 0.82
