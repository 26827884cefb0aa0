"""Tables of a few levels, such as surveys, in which equal rows arise by chance."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

import gvpnet
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.result import RunOptions, Sample, Task

classifiers = pytest.mark.parametrize(
    "estimator", [gvpnet.ProjectionPursuitClassifier, gvpnet.ParallelGVPClassifier]
)
regressors = pytest.mark.parametrize(
    "estimator", [gvpnet.ProjectionPursuitRegressor, gvpnet.ParallelGVPRegressor]
)


def survey(rows, levels, inputs, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, inputs)).astype(float)
    chances = expit(2 * (X[:, 0] > 0) - 3 * (X[:, 1] == 1) * (X[:, 0] > 0) - 0.5)
    return X, 1.0 * (rng.random(rows) < chances), chances


def table_of(X, y, weights=None, classify=True, codes=()):
    weights = np.ones(len(X)) if weights is None else weights
    return DistinctRows.of(Sample(X, y[:, None], weights), 0, task=Task(classify, codes))


@classifiers
@pytest.mark.parametrize(("levels", "inputs"), [(2, 2), (3, 3), (4, 4)])
def test_a_survey_gives_its_cells_chances_and_an_honest_held_out_loss(estimator, levels, inputs):
    X, y, chances = survey(3000, levels, inputs)
    model = estimator().fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.045
    record = model.model_.calibration
    assert record.class_scores[0] == pytest.approx(log_loss(y, chances), abs=0.03)
    shares = np.full(len(y), y.mean())
    assert record.baseline_class_scores[0] == pytest.approx(log_loss(y, shares), abs=0.02)
    assert "distinct rows" in model.summary()


@classifiers
def test_a_truth_table_seen_often_is_learnt_with_confidence(estimator):
    X = np.tile(list(itertools.product([0.0, 1.0], repeat=2)), (100, 1))
    y = X[:, 0] != X[:, 1]
    assert log_loss(y, estimator().fit(X, y).predict_proba(X)) < 0.02


@classifiers
@pytest.mark.parametrize("noisy", [False, True])
def test_a_table_of_counts_equals_its_rows_in_any_order(estimator, noisy):
    X, y, chances = survey(600, 2, 3)
    y = y if noisy else 1.0 * (chances > 0.5)
    distinct, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    counted = estimator().fit(distinct[:, :-1], distinct[:, -1], sample_weight=counts)
    listed = estimator().fit(X, y)
    assert_array_equal(counted.predict_proba(X), listed.predict_proba(X))
    assert_array_equal(counted.model_.calibration.weights, listed.model_.calibration.weights)


@regressors
def test_ratings_are_fitted_at_their_groups_means(estimator):
    groups = np.repeat([0, 1, 2, 3, 3, 3], 200)
    X, y = np.eye(4)[groups, :3], np.repeat([1.0, 3.0, 4.0, 2.0, 5.0, 6.0], 200)
    model = estimator().fit(X, y)
    assert_allclose(model.predict(np.eye(4)[:, :3]), [1, 3, 4, 13 / 3], atol=0.1)
    assert model.model_.calibration.rmse[0] == pytest.approx(np.sqrt(13 / 9), rel=0.05)


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
def test_the_noise_in_well_filled_cells_is_not_copied(unit):
    rng = np.random.default_rng(0)
    X = rng.integers(9, size=(500, 2)).astype(float)
    model = gvpnet.ParallelGVPRegressor().fit(X, unit * (X[:, 0] / 4 + rng.normal(size=500)))
    assert np.std(model.predict(X) / unit - X[:, 0] / 4) < 0.2


@given(st.integers(0, 10_000), st.integers(30, 2000), st.sampled_from([2, 5]))
def test_dealt_rows_keep_their_weight_and_are_recorded_by_their_share(seed, rows, count):
    X, y, _ = survey(rows, 2, 2, seed)
    table = table_of(X, y)
    assert table.dealt
    dealt = np.bincount(table.places[table.originals], table.weights)
    assert_allclose(dealt[table.places], np.bincount(table.places)[table.places])
    folds = table.folds(count, 1 / 5)
    some = table.take(slice(folds[-1].stop))
    labels, predictions, shares = table.record(folds, some.targets)
    assert_allclose(predictions[:, 0], y[labels >= 0])
    assert shares.sum() == pytest.approx(some.weights.sum())


def test_a_fit_to_dealt_rows_lacks_one_folds_share_of_them():
    X, y, _ = survey(3000, 2, 2)
    fit = fit_members(Sample(X, y[:, None], np.ones(len(y))), RunOptions())
    assert fit.held_shares is not None
    assert 1 / 6 <= fit.unseen_share < 0.3


def test_chance_repeats_of_many_levels_are_not_interpolated():
    rng = np.random.default_rng(0)
    levels = pd.DataFrame({"site": [f"s{level}" for level in rng.integers(150, size=450)]})
    model = gvpnet.ParallelGVPRegressor().fit(
        levels.assign(rare=np.arange(450) < 15), rng.random(450)
    )
    assert "often repeat their inputs" in model.model_.notes[-1]


@pytest.mark.parametrize("rarity", [0.5, 0.01])
@pytest.mark.parametrize(("levels", "inputs", "codes"), [(12, 2, ()), (144, 1, (0,))])
def test_well_filled_cells_count_in_full(rarity, levels, inputs, codes):
    rng = np.random.default_rng(0)
    X = rng.integers(levels, size=(15_000, inputs)).astype(float)
    table = table_of(X, 1.0 * (rng.random(len(X)) < rarity), codes=codes)
    assert table.dealt
    assert table.weights.sum() == pytest.approx(len(X))


@classifiers
@pytest.mark.parametrize("weight", [1e3, 1e17])
def test_large_counts_give_the_cells_shares(estimator, weight):
    X, y = np.repeat([[0.0], [1.0], [2.0]], 2, axis=0), np.tile([0, 1], 3)
    model = estimator().fit(X, y, sample_weight=weight * np.array([9, 1, 5, 5, 2, 8]))
    assert_allclose(model.predict_proba(X[::2])[:, 1], [0.1, 0.5, 0.8], atol=0.01)


@classifiers
def test_constant_inputs_give_the_classes_shares(estimator):
    model = estimator().fit(np.ones((400, 2)), np.repeat(list("abc"), [200, 120, 80]))
    assert_allclose(model.predict_proba([[1, 1]]), [[0.5, 0.3, 0.2]], atol=0.01)
    assert "constant" in model.summary()


def test_class_weights_are_not_taken_for_repeats():
    X, y, _ = survey(3000, 4, 4)
    plain, weighted = table_of(X, y), table_of(X, y, np.where(y, 10.0, 0.7))
    assert plain.dealt
    assert_array_equal(plain.originals, weighted.originals)
    assert weighted.weights.sum() == pytest.approx(3000)


@pytest.mark.parametrize("kind", ["scaled", "survey", "bootstrap", "continuous"])
def test_weights_that_are_not_counts_keep_a_row_in_one_fold(kind):
    X, y, _ = survey(400, 4, 12)
    rng = np.random.default_rng(0)
    weights = {
        "survey": rng.uniform(100, 5000, 400).round(),
        "bootstrap": np.maximum(rng.poisson(1, 400), 1.0),
    }.get(kind, np.full(400, 10.0))
    rows = slice(60 if kind == "continuous" else None)
    X = rng.normal(size=X.shape) if kind == "continuous" else X
    table = table_of(X[rows], y[rows], weights[rows])
    assert not table.dealt
    assert table.weights.mean() == pytest.approx(1)


def test_replicates_are_left_out_together_unless_they_would_fill_a_sample():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 2))
    for runs, groups in (3, 150), (101, 150 * 101):
        X = np.repeat(points, runs, axis=0)
        assert len(table_of(X, rng.normal(size=len(X)), classify=False).group_starts) == groups


def test_a_few_weighted_means_are_not_taken_for_counts():
    doses = np.arange(8.0)
    table = table_of(doses[:, None], np.sqrt(doses), np.full(8, 20.0), classify=False)
    assert_array_equal(table.weights, np.ones(8))
