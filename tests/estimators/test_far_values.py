"""Typos, codes for missing values and failed runs: what the fit does, and what it says."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import (
    ParallelGVPClassifier,
    ParallelGVPRegressor,
    ProjectionPursuitClassifier,
    ProjectionPursuitRegressor,
    plots,
)
from gvpnet.fitting.far_values import far_values
from gvpnet.network.box import Box
from gvpnet.plots.model_rows import ModelRows

Pursuit = partial(ProjectionPursuitRegressor, n_terms=1)
SET_ASIDE = "leave out those few rows"


def ridge(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (rows, 3))
    return X, np.sin(4 * (X[:, 0] + X[:, 1])) + 0.05 * rng.normal(size=rows)


def found(values):
    column = np.array(values, dtype=float)[:, None]
    return far_values(column, np.ones(len(column)), column[:50], Box.around(column))


def notes(model):
    return " ".join(model.model_.notes)


@pytest.mark.parametrize(
    ("values", "near", "farthest"),
    [
        ([*range(100), 5555], (0, 99), 5555),
        ([*range(100), *[-999] * 60], (0, 99), -999),
        ([*range(100), 1e3, 1e6, -1e4], (0, 99), 1e6),
        ([0, 1, 0, 1, 99], (0, 1), 99),
        ([-999, 1, 2, 3], (1, 3), -999),
        ([*range(11), 98, 99], (0, 10), 99),
        ([*range(100), -1.7e308], (0, 99), -1.7e308),
    ],
)
def test_far_values_are_found(values, near, farthest):
    (far,) = found(values)
    assert (far.near, far.farthest) == (near, farthest)


@pytest.mark.parametrize(
    "values",
    [
        10.0 ** np.arange(-4, 5),
        [0, 1, 10],
        [0, 1000],
        [*range(50), *range(10_000, 10_050)],
        [*range(10), *[999] * 11],
        [*range(100), 400],
        np.random.default_rng(0).lognormal(0, 2, 5000),
    ],
)
def test_doses_clusters_and_long_tails_are_not_far(values):
    assert not found(values)


@given(st.integers(0, 1000), st.floats(1e-6, 1e6), st.floats(-1e3, 1e3), st.sampled_from([-1, 1]))
def test_the_units_and_the_order_of_the_rows_do_not_matter(seed, scale, shift, sign):
    rng = np.random.default_rng(seed)
    values = rng.permutation(np.append(rng.random(300), 100))
    (far,) = found(converted := sign * scale * (values + shift))
    np.testing.assert_array_equal(far.in_rows(converted[:, None]), values == 100)


@pytest.mark.parametrize(
    "estimator",
    [
        Pursuit,
        partial(ParallelGVPRegressor, interpolate=False),
        partial(ProjectionPursuitClassifier, n_terms=1),
        ParallelGVPClassifier,
    ],
)
def test_a_mistyped_row_changes_nothing_but_the_box(estimator):
    X, y = ridge(200)
    y = y > 0 if hasattr(estimator(), "predict_proba") else y
    X[3, 1] = 5555
    whole, rest = estimator().fit(X, y), estimator().fit(np.delete(X, 3, 0), np.delete(y, 3))
    new = ridge(50, seed=1)[0]
    np.testing.assert_array_equal(whole.network_.predict(new), rest.network_.predict(new))
    np.testing.assert_array_equal(whole.feature_importances_, rest.feature_importances_)
    for record in "rmse", "input_spreads":
        np.testing.assert_array_equal(*(getattr(m.model_.training, record) for m in (whole, rest)))
    assert not whole.outside(X).any()
    assert "'x1' holds 5555, far from its other values (0.0" in notes(whole)
    assert SET_ASIDE in notes(whole)


def test_a_long_table_survives_one_typo():
    X, y = ridge(60_000)
    X[41_234, 0] = 1e6
    new, truth = ridge(1000, seed=1)
    assert np.std(Pursuit().fit(X, y).predict(new) - truth) < 0.055


@pytest.mark.parametrize("extrapolation", ["flat", "linear", "error"])
def test_the_network_still_meets_those_rows_at_no_cost_to_others(extrapolation):
    X, new = ridge(150)[0], 0.1 + 0.8 * ridge(200, seed=1)[0]
    y, truth = (np.sin(2 * rows[:, 0] * rows[:, 1]) for rows in (X, new))
    X[3, :2], X[9, 1] = 1e4, -1e5
    model = ParallelGVPRegressor(True, extrapolation=extrapolation).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-8)
    assert np.std(model.predict(new) - truth) < 1e-3


@pytest.mark.filterwarnings("error")
def test_a_typo_near_the_largest_float_overflows_nothing():
    X = ridge(100)[0]
    y, X[3, 1] = X.sum(axis=1), 1e307
    np.testing.assert_allclose(ParallelGVPRegressor(True).fit(X, y).predict(X), y, atol=1e-8)


def test_weights_on_a_mistyped_row_equal_copies_of_it():
    X, y = ridge(100)
    X[3, 1], counts = 5555, np.where(np.arange(100) == 3, 5, 1)
    weighted, copied = (
        Pursuit().fit(X, y, counts),
        Pursuit().fit(X.repeat(counts, 0), y.repeat(counts)),
    )
    np.testing.assert_array_equal(weighted.predict(X), copied.predict(X))
    assert SET_ASIDE in notes(copied)


def test_a_far_input_with_a_far_effect_is_fitted():
    X = ridge(100)[0]
    X[3, 1] = 500
    model = Pursuit().fit(X, X[:, 0] + X[:, 1])
    assert model.predict([[0.5, 250, 0.5]])[0] == pytest.approx(250.5, rel=0.01)
    assert SET_ASIDE not in notes(model)


def test_the_only_row_of_a_class_is_fitted():
    X, y = ridge(100)
    X[3, 1], labels = 5555, np.where(np.arange(100) == 3, 2, y > 0)
    assert SET_ASIDE not in notes(ProjectionPursuitClassifier(1).fit(X, labels))


def test_far_rows_that_hold_most_of_a_rare_class_are_fitted():
    X = ridge(3000)[0]
    X[:4, 1] = 5555
    model = ProjectionPursuitClassifier(1).fit(X, np.arange(3000) < 5)
    assert model.predict_proba(X[:4])[:, 1].min() > 0.5


def test_a_wrong_target_within_the_range_is_quoted():
    X = ridge(200)[0]
    y = np.sin(4 * (X[:, 0] + X[:, 1]))
    assert "squared error" not in notes(Pursuit().fit(X, y))
    assert "squared error" not in notes(Pursuit().fit(*ridge(200)))
    y[y.argmax()] = -0.625
    told = notes(Pursuit().fit(X, np.column_stack([X[:, 0] + X[:, 1], y])))
    assert "comes from 1 of 200 rows. The worst holds -0.625, where the other rows suggest" in told


def test_codes_placeholder_dates_and_failed_runs_are_named():
    X, y = ridge(200)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    table["day"] = pd.date_range("2024-01-01", periods=200)
    table.loc[:19, "c"], table.loc[30, "day"], y[40] = -999, pd.Timestamp("1900-01-01"), -9999
    dates, code, target = Pursuit().fit(table, pd.Series(y, name="flow")).model_.notes[:3]
    assert "'day' holds 1900-01-01, far from its other values (2024-01-01 to 2024-07-18)" in dates
    assert "'c' holds -999" in code
    assert "Empty the cells" in code
    assert "'flow' holds -9999" in target


def test_a_note_names_only_a_few_columns():
    X = np.random.default_rng(0).random((60, 8))
    y, X[0] = X[:, 0].copy(), 999
    assert "and so on in 5 more" in notes(Pursuit().fit(X, y))


def test_pictures_span_the_near_values_but_not_just_a_crowd_of_new_rows():
    X, y = ridge(200)
    X[3, 1] = 5555
    model = Pursuit().fit(X, y)
    for rows in X, X[4:]:
        assert plots.input_effect(model, rows, "x1").get_xlim()[1] < 1.1
    assert np.abs(plots.term_curve(model, X, y).get_xlim()).max() < 4
    low, high = ModelRows.of(model, 0.5 + X[4:] / 100).ranges[0]
    assert (low, high) == (X[:, 0].min(), X[:, 0].max())


def test_an_effect_is_drawn_finely_where_a_skewed_input_is_dense():
    X = np.random.default_rng(0).lognormal(0, 1.5, (300, 2))
    model = ParallelGVPRegressor().fit(X, np.log(X).sum(axis=1))
    assert ModelRows.of(model, X).additive_share([0, 1]) > 0.98
