import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import ParallelGVPRegressor, ProjectionPursuitRegressor
from gvpnet.fitting.smooth.polyline import Polyline, fit_polyline

SHAPES = {
    "peak": lambda t: 0.25 / np.sqrt((t - 0.5) ** 2 + 0.003),
    "switch": lambda t: np.tanh(20 * t),
}


def sharp_table(shape, rows=3000):
    """The inputs, the truth, and the truth with noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 2000, 6))
    y = SHAPES[shape](X @ [0.6, -0.6, 0.4, 0.3, 0, 0]) + np.tanh(X[:, 3] + X[:, 4])
    return 100 + X * [1, 10, 0.1, 1, 1, 1], y, y + 0.03 * rng.normal(size=len(y))


def test_a_polyline_keeps_only_the_corners_that_some_output_has():
    places = np.arange(-50.0, 51).repeat(4)
    truth = np.array([np.abs(places - 10), 0.01 * np.maximum(places + 20, 0)])
    noise = [[0.01], [0.0001]] * np.random.default_rng(0).normal(size=truth.shape)
    line = fit_polyline(places, truth + noise, np.ones(len(places)))
    np.testing.assert_array_equal(line.knots, [-50, -20, 10, 50])
    np.testing.assert_allclose(line(places), truth, atol=0.005)


def test_beyond_its_ends_a_polyline_keeps_the_slope_of_its_last_eighth():
    line = Polyline(np.array([0, 1, 7.5, 8]), np.array([[2.0, 0, 0, 1]]))
    np.testing.assert_allclose(line(np.array([-1, 0.5, 4, 10])), [[4, 1, 0, 3]])


@given(st.integers(4, 60), st.integers(2, 40))
def test_a_straight_line_is_fitted_by_its_ends_whatever_the_ties_and_weights(rows, levels):
    rng = np.random.default_rng(rows)
    places = rng.permutation(rows) % levels * 1.0
    line = fit_polyline(places, 3 - 2 * places[None], 10 ** rng.uniform(-2, 0, rows))
    np.testing.assert_allclose(line.values, [[3, 3 - 2 * places.max()]], atol=1e-4)


def test_rows_of_almost_no_weight_place_no_knots():
    places, rng = np.linspace(0, 1, 200), np.random.default_rng(0)
    targets, weights = rng.normal(size=(1, 200)), np.tile([1e-12, 1, 1, 1e-12], 50)
    line = fit_polyline(places, np.where(weights < 1, 1e6, targets), weights)
    np.testing.assert_array_equal(line.knots, places[[1, -2]])


def test_a_long_thin_tail_has_knots_too():
    places = np.random.default_rng(0).lognormal(size=20_000)
    targets = np.sin(places / 2)[None]
    assert np.abs(fit_polyline(places, targets, np.ones(20_000))(places) - targets).max() < 0.02


def test_rows_in_one_place_give_no_polyline():
    assert fit_polyline(np.zeros(50), np.ones((1, 50)), np.ones(50)) is None


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("estimator", [ProjectionPursuitRegressor, ParallelGVPRegressor])
def test_a_sharp_curve_is_followed_along_any_direction(estimator, shape):
    X, y, noisy = sharp_table(shape)
    model = estimator().fit(X[:3000], noisy[:3000])
    assert np.sqrt(np.mean((model.predict(X[3000:]) - y[3000:]) ** 2)) < 0.05
    low, high = model.predict_interval(X[3000:]).T
    assert 0.85 < np.mean((low <= noisy[3000:]) & (noisy[3000:] <= high)) < 0.97


def test_pursuits_switch_does_not_ring_and_its_terms_stay_centred():
    X, _, noisy = sharp_table("switch")
    model = ProjectionPursuitRegressor().fit(X[:3000], noisy[:3000])
    switch, _ = model.network_.terms
    assert len(switch.knots) < 25
    assert np.abs(np.diff(switch.values)).sum() < 2.5
    np.testing.assert_allclose(model.contributions(X[:3000]).mean(axis=0), 0, atol=1e-3)


def test_terms_along_one_input_each_keep_their_own_part():
    x = np.random.default_rng(0).uniform(-1, 1, (1000, 1))
    y = np.floor(4 * x[:, 0]) + x[:, 0] ** 2
    model = ProjectionPursuitRegressor(n_terms=3).fit(x, y)
    assert np.median(np.abs(model.predict(x) - y)) < 0.01
