import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import gvpnet
from gvpnet import FitWarning, Network, ParallelGVPClassifier, ParallelGVPRegressor, export
from gvpnet.fitting.groups.grouping import Grouping, Groups
from gvpnet.fitting.groups.variables import Axis, Key, Variable

NOISE = 0.3


def shops(rows, seed, names=40):
    """Each shop has its own response to the price, and its own level on each weekday."""
    truth, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    slopes, levels = truth.normal(size=names), truth.normal(size=(names, 7))
    shop, day, price = rng.integers(names, size=rows), rng.integers(7, size=rows), rng.random(rows)
    X = pd.DataFrame({"shop": [f"s{s}" for s in shop], "day": day, "price": price})
    X["other"] = rng.normal(size=rows)
    signal = 3 * slopes[shop] * (price - 0.5) + levels[shop, day] + np.sin(X["other"]).to_numpy()
    return X, signal + NOISE * rng.normal(size=rows)


@cache
def fitted():
    return ParallelGVPRegressor(interpolate=False).fit(*shops(6000, 0))


def group_terms(estimator):
    return [term for term in estimator.network_.terms if term.kind == "group"]


def rmse(estimator, X, y):
    return np.sqrt(np.mean((estimator.predict(X) - y) ** 2))


def laid_out(seed, offset, step, with_axis):
    """Random curves for the groups of two keys, as a network, beside their values at the rows."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(5, size=(200, 2)) * [step, 1] + [offset, 0], rng.random(200)])
    variables = [Variable(np.array([column]), np.ones(1), True) for column in range(3)]
    keys = [Key.of(variables[column], X[:, column]) for column in (0, 1)]
    grouping = Grouping(Groups.by(keys), Axis.of(variables[2], X[:, 2]) if with_axis else None)
    values = rng.normal(size=(1, grouping.size))
    term = grouping.term(values, 3)
    assert len(term.knots) == grouping.n_knots
    network = Network(np.zeros(1), [term], X.min(axis=0), X.max(axis=0), np.zeros(3), "linear")
    return X, network, np.interp(grouping.positions(), np.arange(grouping.size), values[0])


layouts = st.tuples(
    st.integers(0, 10_000),
    st.sampled_from([-3, 0, 2024]),
    st.sampled_from([0.1, 1, 25]),
    st.booleans(),
)


@given(layouts)
def test_a_term_reads_each_groups_own_curve(layout):
    X, network, expected = laid_out(*layout)
    assert_allclose(network.predict(X), expected, atol=1e-4)


@given(layouts, st.sampled_from([0, 1]), st.sampled_from([0.5, 0.25, 5, -5, 8, 1e6]))
def test_a_term_is_zero_between_and_beyond_the_levels(layout, key, steps):
    X, network, _ = laid_out(*layout)
    X[:, key] += steps * (1 if key else layout[2])
    assert not network.predict(X).any()


def test_keys_that_one_direction_cannot_tell_apart_are_refused():
    values = np.tile([0.3, 0.1 + 0.2, 1.0], 10)
    assert Groups.by([Key.of(Variable(np.array([0]), np.ones(1), True), values)]) is None


def test_interactions_of_a_category_are_fitted_to_near_the_noise():
    X, y = shops(4000, 1)
    error = rmse(fitted(), X, y)
    assert error < 1.35 * NOISE
    features = fitted().model_.columns.encode(X)
    assert np.std(fitted().network_.smooth().predict(features) - y) > 2 * NOISE
    held = fitted().model_.calibration
    assert np.std(held.predicted - held.actual) == pytest.approx(error, rel=0.15)
    lower, upper = fitted().predict_interval(X).T
    assert 0.87 < np.mean((lower <= y) & (y <= upper)) < 0.95
    assert "'shop' x 'day'" in " ".join(fitted().summary().split())


def test_slopes_leave_them_out_and_importances_do_not():
    X, _ = shops(50, 1)
    assert np.nanmax(np.abs(fitted().gradient(X))) < 50
    importances = dict(zip(X, fitted().feature_importances_, strict=True))
    assert importances["day"] > importances["other"] > 0.02


@pytest.mark.parametrize(("names", "hours"), [(12, 48), (40, 24)])
def test_an_unseen_level_gets_the_smooth_network(names, hours):
    rng = np.random.default_rng(0)
    shop, hour = np.arange(3000) % names, rng.integers(hours, size=3000)
    X = pd.DataFrame({"shop": [f"s{s}" for s in shop], "hour": hour})
    X["x"] = rng.normal(size=3000)
    y = rng.normal(size=(names, hours))[shop, hour] + NOISE * rng.normal(size=3000)
    model = ParallelGVPRegressor(interpolate=False).fit(X, y)
    assert group_terms(model)
    with pytest.warns(FitWarning, match="did not see"):
        parts = model.contributions(X.assign(shop="new"))
    assert not parts[:, [term.kind == "group" for term in model.network_.terms]].any()


def test_a_saved_monitor_of_such_a_model_has_version_2(tmp_path):
    gvpnet.save(gvpnet.DriftMonitor(fitted()), path := tmp_path / "monitor.gvp")
    with np.load(path) as file:
        assert json.loads(file["model.json"])["version"] == 2
    assert len(gvpnet.load(path).model.network.terms) == len(fitted().network_.terms)


def test_new_rows_of_the_same_kind_raise_no_drift():
    assert not gvpnet.DriftMonitor(fitted()).check(*shops(3000, 2)).drifted


def test_the_bits_depend_neither_on_threads_nor_on_the_order_of_rows():
    X, y = shops(12_000, 0)
    one = ParallelGVPRegressor(interpolate=False, n_jobs=1).fit(X, y)
    two = ParallelGVPRegressor(interpolate=False, n_jobs=2).fit(X[::-1], y[::-1])
    assert_array_equal(one.predict(X), two.predict(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_classes(classes):
    (X, y), (new, truth) = shops(6000, 0), shops(3000, 1)
    y, truth = (np.digitize(values, [0.5, -0.5][: classes - 1]) for values in (y, truth))
    model = ParallelGVPClassifier().fit(X, y)
    loss = log_loss(truth, model.predict_proba(new))
    smooth = replace(model.model_, network=model.network_.smooth())
    assert loss < 0.8 * log_loss(truth, smooth.predict_proba(new))


def test_heavy_tailed_noise_gets_no_group_terms():
    X, _ = shops(4000, 0)
    y = X["other"] + np.random.default_rng(0).standard_t(2, size=len(X))
    assert not group_terms(ParallelGVPRegressor(interpolate=False).fit(X, y))


def test_a_few_mistyped_rows_do_not_blur_an_axis():
    values = np.append([1e6, 1e6, -1e9], np.random.default_rng(0).random(3000))
    knots = Axis.of(Variable(np.array([0]), np.ones(1), True), values).knots
    assert_allclose(knots, np.linspace(0, 1, 32), atol=0.03)


def test_steps_too_small_to_divide_by_make_no_key_or_axis():
    variable, values = Variable(np.array([0]), np.ones(1), True), np.arange(100) % 5 * 1e-307
    assert (Key.of(variable, values), Axis.of(variable, values)) == (None, None)


def test_a_monotone_input_is_not_read():
    X, y = shops(4000, 0)
    model = ParallelGVPRegressor(monotone={"price": 1}).fit(X, y)
    assert group_terms(model)
    assert (model.predict(X.assign(price=X["price"] + 0.1)) >= model.predict(X)).all()


def test_exports_hold_them_unless_smooth():
    runtime = pytest.importorskip("onnxruntime")
    X, _ = shops(200, 1)
    inputs = {"inputs": export.input_matrix(fitted(), X)}
    session = runtime.InferenceSession(export.to_onnx(fitted()).SerializeToString())
    assert_allclose(session.run(None, inputs)[0][:, 0], fitted().predict(X), atol=1e-9)
    assert "(group)" not in export.to_formula(fitted(), smooth=True)


def test_a_full_workbook_loses_its_interpolating_terms_first(monkeypatch, tmp_path):
    model = fitted().model_
    room = sum(len(term.knots) for term in model.network.terms)
    spike = replace(model.network.terms[0], kind="interpolating")
    model = replace(model, network=replace(model.network, terms=[*model.network.terms, spike]))
    monkeypatch.setattr("gvpnet.export.xlsx._MOST_ROWS", room)
    with pytest.warns(FitWarning) as caught:
        export.to_xlsx(model, tmp_path / "model.xlsx")
    assert str(caught[0].message).startswith("Left out 1 interpolating term, since")
