import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.metrics import log_loss

from gvpnet import Network, ParallelGVPClassifier, ParallelGVPRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.plane import _best_plane, with_plane
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk


@given(st.integers(0, 10_000))
def test_the_plane_takes_over_only_the_output_that_it_predicts_better(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 3)) * [1, 100, 0.01] + [0, 1e8, 5]
    straight = (X - X[0]) @ [2.0, -0.01, 30.0] + 7
    Y = np.column_stack([straight, np.sin(5 * X[:, 0]), np.full(200, 3.0)])
    table = DistinctRows.of(Sample(X, Y, rng.uniform(0.5, 2, 200)), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=True)
    box, actual = problem.frame.box, problem.all_judges().targets
    level = Network([1.0, 2.0, 3.0], [], box.lower, box.upper, box.origin)
    network, held_out, shares = with_plane(problem, level, actual * [[0], [1], [1]])
    np.testing.assert_allclose(shares, [1, 0, 0], atol=1e-6)
    np.testing.assert_allclose(held_out, actual, atol=1e-5)
    np.testing.assert_allclose(network.predict(X) - [0, 2, 3], Y * [1, 0, 0], atol=1e-5)


@pytest.mark.parametrize("seed", [0, 1, 6])
def test_a_sum_of_very_skewed_inputs_is_predicted_as_well_as_by_least_squares(seed):
    rng = np.random.default_rng(seed)
    X = np.exp(2 * rng.normal(size=(900, 1)) + 0.3 * rng.normal(size=(900, 45)))
    y = X[:, :6].sum(axis=1) + 0.1 * rng.normal(size=900)
    new = 300 + np.flatnonzero((X[300:] < X[:300].max(axis=0)).all(axis=1))
    ours, theirs = (
        np.std(model.fit(X[:300], y[:300]).predict(X[new]) - y[new])
        for model in (ParallelGVPRegressor(), LinearRegression())
    )
    assert ours < 1.2 * theirs


@given(st.integers(0, 10_000), st.sampled_from([29, 30, 31, 3000]))
def test_held_out_rows_learn_nothing_of_pure_noise_from_more_inputs_than_rows(seed, width):
    rng = np.random.default_rng(seed)
    table = DistinctRows.of(
        Sample(rng.normal(size=(30, width)), rng.normal(size=(30, 20)), np.ones(30)), 0
    )
    problem = Problem.of(table, table.folds(30, 1 / 30), REGRESSION, warp=False)
    rows = Chunk.join(problem.everything())
    held_out = _best_plane(rows.features, rows, problem)[1]
    assert 0.95 < np.sqrt(np.mean((held_out - rows.targets) ** 2)) < 1.15


def test_a_few_spectra_are_predicted_nearly_as_well_as_by_ridge_regression():
    rng = np.random.default_rng(0)
    amounts = rng.random((340, 8))
    peaks = np.exp(-(((np.linspace(0, 1, 400) - np.linspace(0, 1, 8)[:, None]) / 0.2) ** 2))
    X, y = amounts @ peaks + 0.02 * rng.normal(size=(340, 400)), amounts[:, 3]
    ours, theirs = (
        np.std(model.fit(X[:40], y[:40]).predict(X[40:]) - y[40:])
        for model in (ParallelGVPRegressor(), RidgeCV(np.geomspace(1e-4, 100, 13)))
    )
    assert ours < 1.25 * theirs


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_of_many_weak_inputs_does_as_well_as_logistic_regression(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8600, 120))
    y = (X @ rng.normal(0, 0.15, (120, classes)) + rng.gumbel(size=(8600, classes))).argmax(axis=1)
    ours, theirs = (
        log_loss(y[2600:], model.fit(X[:2600], y[:2600]).predict_proba(X[2600:]))
        for model in (ParallelGVPClassifier(), LogisticRegression())
    )
    assert ours < 1.01 * theirs
