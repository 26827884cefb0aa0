import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gvpnet import GVPRegressor, Network, Term
from gvpnet.errors import InputError
from gvpnet.geometry import local_linear_model, nearest_unit, unit_hyperplanes

TENT = Network([1], [Term([3, 4], [0, 10, 50], [0, 20, 0])], [0, 0], [9, 9], [0, 0])


def test_known_answers():
    found, local = nearest_unit(TENT, [7, 1]), local_linear_model(TENT, [7, 1])
    assert (found.distance, found.unit, found.term) == (3, 1, 0)
    assert [plane.c for plane in unit_hyperplanes(TENT)] == [0, 10, 50]
    assert (local.weights.tolist(), local.bias, local.radius) == ([-1.5, -2], 26, 3)


@pytest.mark.parametrize("row", [(0, 0), (2, 1), (6, 8)])
def test_on_a_hyperplane_the_slope_is_the_gradients(row):
    local = local_linear_model(TENT, row)
    assert local.radius == 0
    assert_allclose(local.weights, TENT.gradient([row])[0])


@settings(deadline=None)
@given(st.integers(0, 2**32), st.sampled_from(["flat", "linear"]), st.integers(1, 2))
def test_against_the_relu_weights(seed, extrapolation, outputs):
    rng = np.random.default_rng(seed)
    terms = [
        Term(rng.normal(size=3), np.sort(rng.normal(size=n)), rng.normal(size=(n, outputs)), kind)
        for kind, n in zip(["smooth", "gvp", "interpolating"], rng.integers(1, 6, 3), strict=True)
    ]
    network = Network(np.ones(outputs), terms, [-1] * 3, [1] * 3, rng.normal(size=3), extrapolation)
    X, relu = rng.normal(size=(8, 3)), network.relu_weights()
    expected = (X @ relu.hidden_weights + relu.hidden_biases) / np.hypot.reduce(relu.hidden_weights)
    measured = [plane.signed_difference(X) for plane in unit_hyperplanes(network)]
    assert_allclose(np.transpose(measured), expected, atol=1e-12)

    found = nearest_unit(network, X)
    assert_allclose(found.distance, np.abs(expected).min(axis=1), atol=1e-12)
    assert_allclose(np.abs(expected[range(8), found.unit]), found.distance, atol=1e-12)
    assert found.term.tolist() == relu.term_of_unit[found.unit].tolist()

    local, moves = local_linear_model(network, X[0]), rng.normal(size=(8, 3))
    rim = X[0] + local.radius * moves / np.linalg.norm(moves, axis=1, keepdims=True)
    assert_allclose(local.predict(rim), network.predict(rim), atol=1e-8)
    assert_allclose(rim @ local.weights + local.bias, network.predict(rim), atol=1e-8)


def test_a_fitted_network_far_from_the_origin():
    X = np.random.default_rng(0).normal(size=(30, 2)) + 1e8
    model = GVPRegressor(direction=[1, 2]).fit(X, np.arange(30))
    row = X.mean(axis=0)
    local = local_linear_model(model.network_, row)
    near = [row + local.radius / 2]
    assert local.predict(near) == pytest.approx(model.predict(near), rel=1e-10)
    with pytest.raises(InputError, match="network_"):
        nearest_unit(model, row)


@pytest.mark.parametrize("terms", [[], [Term([0], [0], [0])]])
def test_a_constant_network_is_linear_everywhere(terms):
    network = Network([3.5], terms, [0], [1], [0])
    assert nearest_unit(network, [[0.5]]).unit.tolist() == [-1]
    local = local_linear_model(network, [0.5])
    assert (local.radius, local.predict([100])) == (np.inf, 3.5)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="dimension 2"):
        nearest_unit(TENT, [1, 2, 3])
    with pytest.raises(InputError, match="one row"):
        local_linear_model(TENT, [[1, 2], [3, 4]])
