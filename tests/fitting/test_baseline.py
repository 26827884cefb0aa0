import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from gvpnet.fitting.baseline import linear_baseline
from gvpnet.fitting.result import Sample


@pytest.mark.parametrize("scale", [1.0, 1e-200, 1e200])
def test_matches_least_squares_refitted_for_each_fold(scale):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(60, 3)), np.full(60, 0.1)])
    y, weights, folds = rng.normal(size=(60, 2)), rng.uniform(1, 3, 60), np.arange(60) % 5 - 1
    for fold in range(4):
        out = folds == fold
        expected = LinearRegression().fit(X[~out], y[~out], weights[~out]).predict(X[out])
        actual = linear_baseline(Sample(X * scale, y, weights), folds, X[out] * scale, folds[out])
        assert_allclose(actual, expected, atol=1e-6)


def test_a_wide_table_agrees_with_its_rows_repeated_until_it_is_tall():
    rng = np.random.default_rng(1)
    X, y, folds = rng.normal(size=(15, 30)), rng.normal(size=(15, 1)), np.arange(15) % 3
    rows = np.tile(np.arange(15), 3)
    wide = linear_baseline(Sample(X, y, np.ones(15)), folds, X, folds)
    tall = linear_baseline(Sample(X[rows], y[rows], np.ones(45)), folds[rows], X, folds)
    assert_allclose(wide, tall, atol=1e-5)


def test_leave_one_out_folds_never_see_their_row():
    rng = np.random.default_rng(2)
    X, y, folds = rng.normal(size=(100, 2)), np.zeros((100, 1)), np.arange(100)
    y[42] = 1.0
    predictions = linear_baseline(Sample(X, y, np.ones(100)), folds, X, folds)
    assert abs(predictions[42, 0]) < 1e-12 < abs(predictions[41, 0])


def test_a_column_that_varies_only_in_the_left_out_fold_gets_no_slope():
    rng = np.random.default_rng(3)
    X, y, folds = np.eye(500)[:, :1], rng.normal(size=(500, 1)), np.arange(500) % 5
    prediction = linear_baseline(Sample(X, y, np.ones(500)), folds, X[:1], folds[:1])
    assert_allclose(prediction, y[folds != 0].mean(), atol=1e-4)
