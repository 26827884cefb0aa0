import itertools

import numpy as np
import pytest

from gvpnet.errors import FitWarning, InputError
from gvpnet.estimators.gvp import GVPRegressor
from gvpnet.fitting.gvp_leave_out import leave_one_out_error

pytestmark = pytest.mark.filterwarnings("error::gvpnet.errors.FitWarning")

SQUARE, XOR = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), np.array([0, 1, 1, 0])


def one_direction(rows, noise, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    y = np.sin(X @ [1, -1, 0.5, 0]) + noise * random.normal(size=rows)
    return X * [1, 1e3, 1e-3, 1] + [0, 0, 0, 1e6], y


@pytest.mark.filterwarnings("ignore::gvpnet.errors.FitWarning")
def test_xor_merges_its_equal_ties():
    network = GVPRegressor([1, 1]).fit(SQUARE, XOR).network_
    assert network.terms[0].knots.tolist() == [0, 1, 2]
    assert network.relu_weights().output_weights[:, 0].tolist() == [1, -2, 1]
    assert network.predict([[1, 0.5], [5, 5]]).tolist() == [0.5, 0]


def test_leaving_one_out_of_xor():
    model = GVPRegressor([1, 1], leave_out=1).fit(SQUARE, XOR)
    np.testing.assert_allclose(model.network_.terms[0].values, [1 / 3, 2 / 3, 1 / 3])


@pytest.mark.parametrize("direction", ["search", "random"])
def test_passes_through_a_grid_with_several_outputs(direction):
    X = np.array(list(itertools.product(range(5), repeat=3))) / 10
    y = np.column_stack([X.sum(axis=1), -np.random.default_rng(0).random(len(X))])
    np.testing.assert_array_equal(GVPRegressor(direction).fit(X, y).predict(X), y)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_ties_by_rounding_get_their_mean(offset):
    X = np.array([[0, 0], [0.1, 0.2], [0.3, 0], [1, 1]]) + np.array([offset, 0])
    with pytest.warns(FitWarning, match="2 rows tie.*another direction"):
        model = GVPRegressor([1, 1]).fit(X, [0, 1, 5, 0], sample_weight=[1, 3, 1, 1])
    assert model.network_.terms[0].values.tolist() == [0, 2, 0]


def test_close_rows_that_are_exact_stay_apart():
    for x in ([0, 1e-20, 2e-20, 1], 4e15 + np.arange(4)):
        X = np.reshape(x, (4, 1))
        assert GVPRegressor().fit(X, XOR).predict(X).tolist() == XOR.tolist()


def test_repeated_rows_are_reported():
    with pytest.warns(FitWarning, match="4 rows tie.*no direction"):
        model = GVPRegressor().fit(SQUARE[[0, 0, 1, 1, 2]], [0, 2, 3, 5, 7])
    assert model.predict(SQUARE[:3]).tolist() == [1, 4, 7]


@pytest.mark.parametrize("criterion", ["leave-one-out", "hold-out"])
def test_search_finds_the_one_direction(criterion):
    model = GVPRegressor(criterion=criterion).fit(*one_direction(400, 0))
    assert model.score(*one_direction(400, 0, seed=1)) > 0.99


def test_search_reaches_a_known_minimum():
    X, y = SQUARE[:3], np.array([[0.0], [1], [2]])
    projections = GVPRegressor().fit(X, y[:, 0]).network_.project(X)[:, 0]
    assert leave_one_out_error(projections, y, np.ones(3)) == pytest.approx(2 / 3, abs=1e-3)


def test_averaging_removes_most_of_the_noise():
    X, y = one_direction(1000, 0.3)
    new, truth = one_direction(1000, 0, seed=1)
    errors = [
        np.mean((GVPRegressor(leave_out=k).fit(X, y).predict(new) - truth) ** 2)
        for k in (0, "auto")
    ]
    assert errors[1] < errors[0] / 4


def test_weights_row_order_and_threads_change_no_bit():
    X, y = one_direction(80, 0.2)
    random = np.random.default_rng(1)
    weights = random.integers(0, 4, 80)
    rows = random.permutation(np.repeat(np.arange(80), weights))
    weighted = GVPRegressor(leave_out="auto", n_jobs=1).fit(X, y, sample_weight=weights)
    repeated = GVPRegressor(leave_out="auto", n_jobs=3).fit(X[rows], y[rows])
    np.testing.assert_array_equal(weighted.predict(X), repeated.predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"direction": "best"}, "'search', 'random'"),
        ({"direction": [1, 2, 3]}, "3 entries, but X has 2"),
        ({"direction": [0, 0]}, "all zeros"),
        ({"direction": [1, np.nan]}, "finite"),
        ({"direction": [1e308, 1e308]}, "overflows"),
        ({"leave_out": -1}, "whole number"),
        ({"leave_out": 0.5}, "whole number"),
        ({"leave_out": 3, "direction": [1, 1]}, "at most 2"),
        ({"criterion": "aic"}, "criterion"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        GVPRegressor(**settings).fit(SQUARE, XOR)
