import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_validate

from gvpnet import (
    GVPRegressor,
    InputError,
    ParallelGVPClassifier,
    ParallelGVPRegressor,
    ProjectionPursuitRegressor,
)
from gvpnet.estimators.cases import read_cases
from gvpnet.estimators.error_scale import _fit_curves


def doses(count, steps, seed):
    """A drug's concentration over time, in subjects who take it up and clear it at their rates."""
    labels = np.arange(count).repeat(steps)
    subjects = np.random.default_rng(seed).uniform([1, 0.8, 0.1], [3, 2.5, 0.4], (count, 3))
    X = np.column_stack([subjects[labels], np.tile(np.linspace(0, 12, steps), count)])
    dose, up, down, time = X.T
    return X, dose * up / (up - down) * (np.exp(-down * time) - np.exp(-up * time)), labels


def visits(count, each, seed):
    """Each patient has a level of their own, which three traits identify but do not explain."""
    rng, labels = np.random.default_rng(seed), np.arange(count).repeat(each)
    X = np.column_stack([rng.normal(size=(count, 3))[labels], rng.normal(size=len(labels))])
    return X, X[:, 3] + rng.normal(size=count)[labels] + 0.2 * rng.normal(size=len(X)), labels


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def coverage(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("steps", [25, 150], ids=["short", "long"])
def test_a_sweep_is_predicted_for_new_cases_at_least_as_well_as_it_says(steps):
    (X, y, labels), (new, truth, _) = doses(30, steps, 0), doses(200, steps, 1)
    model = ParallelGVPRegressor().fit(X, y, cases=labels)
    assert rmse(model, new, truth) < 0.05 * truth.std()
    assert 0.6 < model.model_.calibration.rmse[0] / rmse(model, new, truth) < 5
    assert 0.8 < coverage(model, new, truth) < 0.99
    assert_allclose(model.predict(X), y, atol=1e-9)
    assert "30 cases, and the held-out error is that of a new case" in model.summary()
    assert "within which only" not in model.summary()


@pytest.mark.parametrize("kind", [ParallelGVPRegressor, ProjectionPursuitRegressor])
def test_patients_own_levels_count_as_error(kind):
    (X, y, labels), (new, truth, _) = visits(80, 6, 0), visits(1000, 2, 1)
    model = kind().fit(X, y, cases=labels)
    assert 0.8 < model.model_.calibration.rmse[0] < rmse(model, new, truth) * 1.15 < 1.4
    assert 0.82 < coverage(model, new, truth) < 0.96


def test_a_classifier_does_not_learn_patients_by_heart():
    rng, labels = np.random.default_rng(0), np.arange(2060).repeat(8)
    X = rng.normal(size=(2060, 10))[labels] + 0.05 * rng.normal(size=(len(labels), 10))
    y, old = (rng.random(2060) < 0.5)[labels], labels < 60
    model = ParallelGVPClassifier().fit(X[old], y[old], cases=labels[old])
    assert log_loss(y[~old], model.predict_proba(X[~old])) < 0.85


def test_labels_of_any_kind_and_columns_that_tell_the_cases_apart_give_one_model():
    X, y, labels = visits(12, 5, 0)
    names = [f"patient {99 - label}" for label in labels]
    forms = labels, names, pl.Series(names), pd.Categorical(names), pd.DataFrame(X[:, :3]), X[:, :2]
    fits = [ProjectionPursuitRegressor(n_terms=1).fit(X, y, cases=form) for form in forms]
    for fit in fits[1:]:
        assert_array_equal(fit.predict_interval(X + 0.1), fits[0].predict_interval(X + 0.1))


def test_threads_and_the_rows_order_change_nothing():
    X, y, labels = doses(20, 10, 0)
    order = np.random.default_rng(0).permutation(len(y))
    one = ParallelGVPRegressor(n_jobs=1).fit(X, y, cases=labels)
    two = ParallelGVPRegressor(n_jobs=2).fit(X[order], y[order], cases=labels[order])
    assert_allclose(one.predict(0.9 * X), two.predict(0.9 * X), atol=1e-9)


def test_cases_of_one_row_each_are_no_cases():
    assert read_cases(np.arange(9), np.ones(9))[0] is None


def test_rows_without_weight_need_no_case_and_a_gap_in_a_table_is_a_value():
    weights = np.array([1, 0, 1, 1, 1.0])
    assert read_cases(["b", None, "a", "c", "a"], weights)[0].tolist() == [1, 0, 2, 0]
    table = pl.DataFrame({"a": [None, 1, None, 2, None], "b": ["x", "x", "y", "x", "x"]})
    assert read_cases(table, weights)[0].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([1, 2, 3], "X has 6 rows but cases has 3"),
        ([1, 1, 2, np.nan, 3, 3], "missing in row 3"),
        ([1, 1, 1, 2, 2, 2], "form 2 cases, and .* at least 3"),
        (pd.DataFrame(index=range(6)), "form 1 case,"),
        ("run", r"a label for each row, as in cases=table\['run'\]"),
        (np.zeros((6, 1, 1)), "Expected rows by columns"),
        ([1, 1, "a", "a", 2, 2], "Give them all one type"),
    ],
)
def test_unusable_cases_are_refused_with_the_cause(cases, message):
    with pytest.raises(InputError, match=message):
        ParallelGVPRegressor().fit(np.arange(6.0)[:, None], np.arange(6.0), cases=cases)


def test_the_gvp_model_and_dask_refuse_cases():
    X, y, labels = visits(5, 4, 0)
    with pytest.raises(InputError, match="Use ParallelGVPRegressor"):
        GVPRegressor().fit(X, y, cases=labels)
    array = pytest.importorskip("dask.array", reason="missing: dask")
    with pytest.raises(InputError, match="a table in memory"):
        ParallelGVPRegressor().fit(array.from_array(X), array.from_array(y), cases=labels)


def test_scikit_learn_can_route_its_groups_to_cases_and_need_not():
    X, y, labels = visits(12, 5, 0)
    settings = {"cv": GroupKFold(2), "params": {"groups": labels}, "return_estimator": True}
    with sklearn.config_context(enable_metadata_routing=True):
        model = ProjectionPursuitRegressor(n_terms=1)
        plain = cross_validate(model, X, y, **settings)["estimator"][0]
        routed = cross_validate(model.set_fit_request(cases="groups"), X, y, **settings)
    assert "form 6 cases" in routed["estimator"][0].summary()
    assert "form 6 cases" not in plain.summary()


def test_no_row_is_scored_by_a_scale_that_its_case_helped_to_fit():
    rng, labels = np.random.default_rng(0), np.arange(8).repeat(20)
    along, level = labels[:, None] + 0.0, labels == 7
    sizes = labels - 3.5 + 0.1 * rng.normal(size=160)
    found, moved = (_fit_curves(along, s, np.ones(160), labels)[1] for s in (sizes, sizes + level))
    assert_allclose(found[level], moved[level])
    assert np.corrcoef(found, sizes)[0, 1] > 0.9


def test_many_steps_do_not_persuade_pursuit_to_bend_through_every_case():
    rng, labels = np.random.default_rng(0), np.arange(1040).repeat(60)
    X = np.column_stack([rng.random((1040, 4))[labels], rng.random(len(labels))])
    y, old = np.sin(3 * X[:, 0] * X[:, 1]) + 2 * (X[:, 2] - 0.5) ** 2 + X[:, 3:].sum(1), labels < 40
    noisy, shares = y[old] + 0.05 * rng.normal(size=old.sum()), []
    model = ProjectionPursuitRegressor(n_jobs=1)
    model.fit(X[old], noisy, cases=labels[old], progress=lambda _, share: shares.append(share))
    assert rmse(model, X[~old], y[~old]) < 0.1 * y.std()
    assert shares == sorted(shares)


@pytest.mark.parametrize(
    ("name", "values", "is_label"),
    [
        ("who", lambda labels: pd.Categorical(labels), True),
        ("who", lambda labels: [f"p{label}" for label in labels], True),
        ("Run no", lambda labels: 100 + labels, True),
        ("patient_id", lambda labels: labels, True),
        ("blades", lambda labels: labels, False),
        ("batch", lambda labels: labels // 2, False),
        ("ward", lambda labels: [f"w{label % 3}" for label in labels], False),
    ],
)
def test_a_column_that_names_the_cases_is_left_out(name, values, is_label):
    X, y, labels = visits(12, 5, 0)
    table = pd.DataFrame(X).add_prefix("x").assign(**{name: values(labels)})
    model = ProjectionPursuitRegressor(n_terms=1).fit(table, y, cases=labels).model_
    assert (f"Left out column {name!r}, which identifies the cases." in model.notes) == is_label
    assert len(model.columns.entries) == 5 - is_label


def test_a_label_that_is_spelled_in_two_ways_gets_a_note():
    X, y, labels = visits(12, 5, 0)
    names = ["P0", *(f"p{label}" for label in labels[1:])]
    notes = ProjectionPursuitRegressor(n_terms=1).fit(X, y, cases=names).model_.notes
    assert any("labels 'P0'" in note and "spell them alike" in note for note in notes)
