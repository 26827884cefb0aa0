"""What projection pursuit finds in a long, noisy table that its first sample hides."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from gvpnet import ProjectionPursuitClassifier, ProjectionPursuitRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Sample, Task
from gvpnet.fitting.smooth import focus
from gvpnet.fitting.smooth.members import Member
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.proposals import shows_a_curve
from gvpnet.fitting.smooth.second_look import _widened

ROWS, MEDIUM = 120_000, 45_000


def weak_loadings(X):
    """Under noise of 2, 8,000 rows put each of the last three about two standard errors from 0."""
    return 2 * np.tanh(X[:, 0]) + X[:, 0] + 0.04 * X[:, 1:4].sum(axis=1)


def weak_term(X):
    return np.sin(X[:, 0] + X[:, 1]) + 0.4 * np.abs(X[:, 2] - X[:, 3])


def noisy(truth, noise, rows=ROWS, inputs=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, inputs))
    return X, truth(X) + noise * rng.normal(size=rows)


def miss(predicted, expected):
    return np.sqrt(np.mean((predicted - expected) ** 2))


def one_term(X, y, task=REGRESSION, ignored=()):
    table = DistinctRows.of(Sample(X, y[:, None], np.ones(len(y))), 0, task)
    whole = Problem.of(table, table.folds(1, 0.2), task, warp=False)
    (member,) = Member.for_folds(whole.ignoring(set(ignored)), len(y), 0)
    member.grow(1, 10)
    return whole, member, member.by_size[1]


@pytest.mark.parametrize("rows", [40_000, ROWS])
def test_weak_inputs_come_back_and_idle_ones_stay_out(rows):
    X, y = noisy(weak_loadings, 2.0, rows)
    model = ProjectionPursuitRegressor().fit(X, y)
    assert_array_equal(np.flatnonzero(model.feature_importances_), [0, 1, 2, 3])


@pytest.mark.parametrize("n_terms", ["auto", 2, 4])
def test_a_weak_term_is_found(n_terms):
    X, y = noisy(weak_term, 3.0)
    model = ProjectionPursuitRegressor(n_terms).fit(X, y)
    assert miss(model.predict(X), weak_term(X)) < 0.1  # Without the term, 0.34.


@pytest.mark.parametrize("n_terms", ["auto", 2])
def test_five_members_find_a_weak_term_and_their_held_out_error_shows_it(n_terms):
    X, y = noisy(weak_term, 5.0, MEDIUM, inputs=20)
    model = ProjectionPursuitRegressor(n_terms).fit(X, y)
    assert miss(model.predict(X), weak_term(X)) < 0.15
    assert len(model.network_.terms) == 2
    assert model.error_by_terms_[2] < model.error_by_terms_[1]


def test_a_classifier_finds_the_weak_term_too():
    X, _ = noisy(weak_term, 0.0)
    chance = expit(weak_term(X))
    model = ProjectionPursuitClassifier().fit(X, np.random.default_rng(1).random(ROWS) < chance)
    assert miss(model.predict_proba(X)[:, 1], chance) < 0.02


def test_a_rare_class_gets_the_terms_that_it_needs():
    X, _ = noisy(weak_term, 0.0)
    logits = 3 * weak_term(X) - 10
    y = np.random.default_rng(1).random(ROWS) < expit(logits)
    assert y.mean() < 0.01
    fitted, likely = ProjectionPursuitClassifier().fit(X, y).decision_function(X), logits > -7
    assert miss(fitted[likely], logits[likely]) < 0.8  # Without the weak term, 1.17.


@pytest.mark.parametrize("rows", [MEDIUM, ROWS])
def test_pure_noise_gives_a_level_model(rows):
    X, y = noisy(lambda X: 0 * X[:, 0], 1.0, rows)
    assert ProjectionPursuitRegressor().fit(X, y).predict(X).std() < 0.02


@pytest.mark.parametrize("rows", [MEDIUM, ROWS])
def test_an_input_that_comes_back_keeps_to_its_monotone_sign(rows):
    X, y = noisy(weak_loadings, 2.0, rows)
    model = ProjectionPursuitRegressor(monotone={1: 1, 2: -1}).fit(X, y)
    some, step = X[:2000], np.eye(X.shape[1])
    assert (model.predict(some + step[1]) - model.predict(some)).min() >= -1e-12
    assert (model.predict(some + step[2]) - model.predict(some)).max() <= 1e-12


@pytest.mark.parametrize(("noise", "rows", "inputs"), [(5.0, MEDIUM, 20), (3.0, ROWS, 10)])
def test_the_result_ignores_the_threads_and_the_rows_order(noise, rows, inputs):
    X, y = noisy(weak_term, noise, rows, inputs)
    one = ProjectionPursuitRegressor(n_jobs=1).fit(X, y)
    two = ProjectionPursuitRegressor(n_jobs=2).fit(X[::-1], y[::-1])
    assert_array_equal(one.predict(X[:100]), two.predict(X[:100]))


@pytest.mark.parametrize("ignored", [(), (0,), (2, 4)])
def test_a_widened_fit_predicts_as_it_did(ignored):
    X, y = noisy(lambda X: np.sin(X[:, 1] + X[:, 3]), 0.1, rows=2000, inputs=6)
    X[:, 5] = np.arange(len(X)) % 30
    whole, member, state = one_term(X, y + X[:, 5] % 3, Task(codes=(5,)), ignored)
    widened = _widened(state, member.problem.frame, whole.frame)
    assert_allclose(
        widened.curves.predict(whole.everything().glimpse.features),
        state.curves.predict(member.problem.everything().glimpse.features),
        atol=1e-12,
    )
    assert not widened.curves.free[:, list(ignored)].any()


def test_only_a_loading_that_the_rows_call_for_is_admitted():
    X, y = noisy(lambda X: np.sin(X[:, 0] + 0.3 * X[:, 1]), 0.3, rows=3000, inputs=6)
    whole, member, state = one_term(X, y, ignored=range(1, 6))
    state, rows = _widened(state, member.problem.frame, whole.frame), whole.everything()
    freed = focus.admit(state, rows, 6, most=6, least=12.0)
    assert_array_equal(np.flatnonzero(freed.curves.free[0]), [0, 1])
    assert_array_equal(freed.curves.directions, state.curves.directions)
    assert focus.admit(freed, rows, 6, most=6, least=12.0) is None


@pytest.mark.parametrize("height", [0.0, 0.2])
def test_the_residuals_show_a_curve_only_if_one_is_left(height):
    def truth(X):
        return np.sin(X[:, 0] + X[:, 1]) + height * np.abs(X[:, 2] - X[:, 3])

    _, member, state = one_term(*noisy(truth, 1.0, rows=20_000))
    assert shows_a_curve(state, member.rows, np.arange(10), member.rng) == (height > 0)
