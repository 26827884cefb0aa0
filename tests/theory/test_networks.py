import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

from gvpnet.errors import InputError
from gvpnet.theory.examples import xor
from gvpnet.theory.layers import ReluNetwork, least_squares_layer
from gvpnet.theory.single_unit import induced_function, unit_can_interpolate, unit_conditions
from gvpnet.theory.spectral import spectral_ordering
from gvpnet.theory.triangle import first_layer, representation

SQUARE, XOR = xor()
LINE = [[0], [1], [2]]
UNIT = ReluNetwork.from_weights([([1, 1], -1)])


def test_a_unit_computes_and():
    assert_array_equal(UNIT.matrices[0], [[1, 1, -1], [0, 0, 1]])
    assert_array_equal(UNIT.predict(SQUARE)[:, 0], [0, 0, 0, 1])
    assert_array_equal(UNIT.hyperplanes()[0].side(SQUARE), [-1, 0, 0, 1])


def test_two_layers_compute_xor():
    network = ReluNetwork([first_layer(SQUARE, [1, 1]), [[1, -2, 0, 0], [0, 0, 0, 1]]])
    assert_array_equal(network.predict(SQUARE)[:, 0], XOR)
    assert_array_equal(network.representation(SQUARE), representation(SQUARE, [1, 1], of=SQUARE))


def test_factors_multiply_only_if_later_biases_scale():
    network = ReluNetwork.from_weights([([1], 0), ([1], 1)])
    assert network.predict([[1]]) == 2
    assert ReluNetwork.from_weights([([2], 0), ([1], 1)]).predict([[1]]) == 3
    assert network.scaled([2, 1]).predict([[1]]) == 4


def test_deep_networks_are_positively_homogeneous():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=s), rng.normal(size=s[0])) for s in [(5, 3), (4, 5), (2, 4)]]
    network, X = ReluNetwork.from_weights(layers, linear_output=True), rng.normal(size=(20, 3))
    assert network.predict(X).min() < 0
    assert_allclose(network.scaled([2, 3, 0.5]).predict(X), 3 * network.predict(X))
    assert_allclose(network.normalised().predict(X), network.predict(X))
    assert_allclose([np.linalg.norm(H[:-1]) for H in network.normalised().matrices[:-1]], 1)


def test_least_squares_on_xor():
    layer = least_squares_layer(SQUARE, XOR)
    assert_allclose(layer.coefficients, [0, 0, 0.5], atol=1e-12)
    assert (layer.rank, layer.independent, layer.interpolates) == (3, False, False)
    assert layer.loss == pytest.approx(1)
    features = representation(SQUARE, [1, 2], of=SQUARE).T
    layer = least_squares_layer(features, np.c_[XOR, -XOR])
    assert (layer.independent, layer.interpolates) == (True, True)
    assert_allclose(layer.predict(features), np.c_[XOR, -XOR], atol=1e-12)
    assert_allclose(layer.coefficients @ np.c_[features, np.ones(4)].T, [XOR, -XOR], atol=1e-12)


def test_induced_function():
    induced = induced_function(SQUARE, XOR, [1, 1])
    assert_array_equal([induced.projections, induced.values], [[0, 1, 2], [0, 1, 0]])
    assert_allclose(induced.points[1], [0.5, 0.5])
    assert induced.well_defined
    assert_array_equal(induced_function(SQUARE, XOR, [1, 0]).conflicts, [[0, 2], [3, 1]])


@pytest.mark.parametrize(
    ("arguments", "failures"),
    [
        ((SQUARE, XOR, [1, 1]), [(3, (1, 3))]),
        ((SQUARE, XOR, [1, -1]), [(3, (2, 0)), (4, (2, 1))]),
        ((SQUARE, XOR, [1, 0]), [(2, (0, 2))]),
        ((LINE, [1, 2, 4], [1]), [(4, (0, 1, 2))]),
        ((SQUARE, [0, 0, 0, 1], [1, 1], -1), []),
        ((SQUARE, [0, 0, 0, 1], [1, 1], -1.5), [(1, (3,))]),
    ],
)
def test_lemma_1_says_what_fails_and_where(arguments, failures):
    assert [(f.condition, f.rows) for f in unit_conditions(*arguments).failures] == failures


def test_lemma_1_is_not_sufficient():
    assert unit_conditions(LINE, [0, 2, 3], [1])
    assert not unit_can_interpolate(LINE, [0, 2, 3])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_one_unit_fits_and_but_not_xor_or_or(scale, shift):
    X = SQUARE * scale + shift
    assert_allclose(unit_can_interpolate(X, [0, 0, 0, 1]).unit.predict(X)[:, 0], [0, 0, 0, 1])
    assert not unit_can_interpolate(X, XOR * 1e-30)
    assert not unit_can_interpolate(X, [0, 1, 1, 1])
    assert unit_can_interpolate(X, [0, 0, 0, 0])
    assert unit_can_interpolate(X, [0, 0, -1, 0]).rows == (2,)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=7))
def test_the_verdict_matches_the_plain_program_and_proves_itself(table):
    X, y = np.array(table)[:, :2], np.array(table)[:, 2]
    A = np.c_[X, np.ones(len(X))]
    plain = linprog([0, 0, 0], A[y == 0], y[y == 0], A[y > 0], y[y > 0], bounds=(None, None))
    verdict = unit_can_interpolate(X, y)
    assert bool(verdict) == plain.success
    if verdict:
        assert_allclose(verdict.unit.predict(X)[:, 0], y, atol=1e-9)
    else:
        assert len(verdict.rows) <= 4
        assert not unit_can_interpolate(X[list(verdict.rows)], y[list(verdict.rows)])


def test_a_far_row_does_not_blur_the_near_ones():
    assert unit_can_interpolate([[-1e13], [0], [1]], [0, 0, 1])
    X = [[0], [1e12], [1e12 + 1], [1e12 + 2]]
    assert unit_can_interpolate(X, [0, 1, 2, 3])
    assert not unit_can_interpolate(X, [0, 1, 2, 4])


def test_one_wrong_row_among_many_is_found():
    X = np.random.default_rng(0).normal(size=(20_000, 4))
    y = np.maximum(X @ [1, -2, 3, 0.5] + 0.3, 0)
    assert_allclose(unit_can_interpolate(X, y).weights, [1, -2, 3, 0.5])
    y[12_345] += 1e-5
    assert 12_345 in unit_can_interpolate(X, y).rows


def test_spectral_ordering_is_the_walks_second_eigenvector():
    y = np.random.default_rng(0).normal(size=30).round(1)
    ordering = spectral_ordering(y, sigma=1.5)
    walk = np.exp(-(np.subtract.outer(y, y) ** 2) / 1.5)
    walk /= walk.sum(axis=1, keepdims=True)
    assert ordering.eigenvalue == pytest.approx(np.sort(np.linalg.eigvals(walk).real)[-2])
    assert_allclose(walk @ ordering.coordinates, ordering.eigenvalue * ordering.coordinates)
    assert_array_equal(ordering.order, np.argsort(y, kind="stable"))
    assert_allclose(ordering.extend(y), ordering.coordinates)
    assert np.all(np.diff(ordering.extend([-1e3, -1, 0.05, 1e3])) > 0)


def test_spectral_ordering_separates_xor_even_if_the_graph_falls_apart():
    assert_allclose(spectral_ordering(XOR, sigma=1e-6).coordinates, [-1, 1, 1, -1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ReluNetwork([]), "needs a layer"),
        (lambda: ReluNetwork([[[1, 1, -1]]]), "from_weights"),
        (lambda: ReluNetwork(UNIT.matrices * 2), "takes 2 inputs"),
        (lambda: UNIT.scaled([-1]), "positive"),
        (lambda: UNIT.representation(SQUARE, 2), "depth"),
        (lambda: unit_conditions(LINE, [0, -1, 0], [1]), "row 1"),
        (lambda: unit_can_interpolate(np.ones((1, 201)), [1]), "unit_conditions"),
        (lambda: spectral_ordering([1, 1]), "equal"),
        (lambda: spectral_ordering(XOR, sigma=0), "sigma"),
        (lambda: spectral_ordering(np.arange(3001)), "extend"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
