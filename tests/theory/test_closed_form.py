"""The representation and its second layer, against Ness's §3.3 to §3.5."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet import FitWarning, GVPRegressor, InputError
from gvpnet.theory.closed_form import interpolant, second_layer
from gvpnet.theory.examples import xor
from gvpnet.theory.triangle import first_layer, representation, separation_biases


def line(*positions):
    return np.array(positions, dtype=float)[:, None]


def table(seed, outputs=()):
    random = np.random.default_rng(seed)
    rows, inputs = random.integers(1, 12), random.integers(1, 4)
    X = random.normal(size=(rows, inputs))
    return X, random.normal(size=(rows, *outputs)), random.normal(size=inputs)


def test_xor_reproduces_equations_19_to_23():
    X, y = xor()
    H = first_layer(X, [1, 1])
    assert_array_equal(H, [[1, 1, 0], [1, 1, -1], [1, 1, -2], [0, 0, 1]])
    D = [[0, 1, 1], [0, 0, 1], [1, 1, 1]]
    assert_array_equal(H @ D, [[0, 1, 2], [-1, 0, 1], [-2, -1, 0], [1, 1, 1]])
    R = representation(X, [1, 1])
    assert_array_equal(R, [[0, 1, 2], [0, 0, 1], [0, 0, 0], [1, 1, 1]])
    assert_array_equal(representation(X[[3, 0, 1]], [1, 1]), R)
    assert_array_equal(second_layer(X, y, [1, 1]), [1, -2, 1, 0])
    for free in (0, 7):
        c = second_layer(X, y, [1, 1], free=free)
        assert_array_equal(c, [1, -2, free, 0])
        assert_array_equal(c @ R, [0, 1, 0])


@given(st.integers(0, 10_000))
def test_lemma_2(seed):
    X, y, w = table(seed)
    order = np.argsort(X @ w)
    R = representation(X, w)
    affine = np.column_stack([X, np.ones(len(X))])[order].T
    assert_allclose(R, np.maximum(first_layer(X, w) @ affine, 0), atol=1e-12)
    assert_array_equal(R[:-1] > 0, np.triu(np.ones((len(X), len(X))), 1))
    assert np.linalg.matrix_rank(R) == len(X)
    square = np.column_stack([R, np.eye(len(X) + 1)[-2]])
    solved = np.linalg.solve(square.T, [*y[order], 0.5])
    assert_allclose(second_layer(X, y, w, free=0.5), solved, rtol=1e-7, atol=1e-7)


@given(st.integers(0, 10_000), st.sampled_from([None, 0.0, [1.0, -2.0]]))
def test_several_outputs_predict_as_the_two_matrices_do(seed, free):
    X, y, w = table(seed, (2,))
    new = 3 * np.random.default_rng(seed).normal(size=(20, X.shape[1]))
    model = interpolant(X, y, w, free=free)
    assert_array_equal(model.predict(X), y)
    by_layers = model.coefficients @ representation(X, w, of=new)
    assert_allclose(model.predict(new), by_layers.T, atol=1e-7)
    assert_allclose(model.along(new @ w), model.predict(new), atol=1e-7)


def test_the_default_is_the_estimators_curve():
    X, new = np.random.default_rng(0).normal(size=(2, 50, 2))
    y, w = X[:, 0] ** 2, [1.0, 0.3]
    expected = GVPRegressor(direction=w).fit(X, y).predict(3 * new)
    assert_allclose(interpolant(X, y, w).predict(3 * new), expected, atol=1e-10)


def test_weights_scale_inversely_with_the_direction_and_the_function_does_not():
    X, y = xor()
    assert_array_equal(second_layer(X, y, [2, 2])[:2], [0.5, -1])
    assert_array_equal(representation(X, [2, 2])[:-1], 2 * representation(X, [1, 1])[:-1])
    beyond = [[2, 2]]
    original = interpolant(X, y, [1, 1], free=4).predict(beyond)
    assert interpolant(X, y, [2, 2], free=2).predict(beyond) == original
    assert interpolant(X, y, [2, 2], free=4).predict(beyond) != original


def test_ties_merge_only_when_their_targets_agree():
    X, y = xor()
    assert_array_equal(interpolant(X, y, [1, 1]).projections, [0, 1, 2])
    assert representation([[0.1, 0.2], [0.3, 0.0], [1, 1]], [1, 1]).shape == (3, 2)
    with pytest.raises(InputError, match=r"Rows 0 and 2 tie.*generic direction"):
        second_layer(X, y, [1, 0])
    with pytest.raises(InputError, match=r"Rows 0 and 2 are equal.*Average"):
        second_layer(line(1, 0, 1), [1, 2, 3], [1])


def test_rows_far_from_zero_keep_their_gaps():
    X = 1e12 + line(0, 1, 3)
    assert_allclose(representation(X, [0.1])[0], [0, 0.1, 0.3], rtol=1e-14)
    assert_array_equal(first_layer(X, [1])[:-1, 1], -X[:, 0])
    assert_allclose(interpolant(X, [0, 1, 0], [1]).along([1e12 + 2]), 0.5)


def test_weak_separation_loses_independence():
    X = line(0, 1, 2)
    assert np.linalg.matrix_rank(representation(X, [1], biases=[0, 0, 2])) == 2
    with pytest.raises(InputError, match="strictly between"):
        second_layer(X, [0, 1, 0], [1], biases=[0, 0, 2])


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10_000), st.floats(0.01, 0.49))
def test_separation_biases_interpolate(seed, theta):
    X, y, w = table(seed)
    biases = separation_biases(X, w, theta)
    R = representation(X, w, biases=biases)
    assert np.all(np.diag(R) > 0)
    model = interpolant(X, y, w, biases=biases)
    assert_allclose(model.coefficients @ R, model.targets, atol=1e-7)
    assert_allclose(model.predict(X), y, atol=1e-7)


def test_midpoint_biases_oscillate_undamped():
    X = line(0, 1, 2, 3, 4)
    biases = separation_biases(X, [1], 0.5)
    with pytest.warns(FitWarning, match="by -1,"):
        model = interpolant(X, [0, 1, 0, 0, 0], [1], biases=biases)
    assert_array_equal(model.along(biases), [0, 0, 2, -2, 2])


@pytest.mark.filterwarnings("ignore::gvpnet.FitWarning")
@pytest.mark.parametrize(("theta", "factor"), [(0.25, -1 / 3), (0.75, -3)])
def test_a_disturbance_is_multiplied_at_each_bias(theta, factor):
    X = line(*range(7))
    c = second_layer(X, [0, 1, 0, 0, 0, 0, 0], [1], biases=separation_biases(X, [1], theta))
    slopes = np.cumsum(c[:-1])
    assert_allclose(slopes[3:] / slopes[2:-1], factor)


def test_only_the_matrix_has_a_size_limit():
    X = line(*range(5001))
    with pytest.raises(InputError, match="second_layer"):
        representation(X, [1])
    assert second_layer(X, X[:, 0], [1]).shape == (5002,)


@pytest.mark.filterwarnings("ignore::gvpnet.FitWarning")
def test_bad_settings_are_named():
    X, y = line(*range(1000)), np.arange(1000) % 2
    with pytest.raises(InputError, match="overflow"):
        second_layer(X, y, [1], biases=separation_biases(X, [1], 0.9))
    with pytest.raises(InputError, match="no weight is free"):
        second_layer(X, y, [1], biases=separation_biases(X, [1]), free=0)
    with pytest.raises(InputError, match="one entry for each"):
        representation(X, [1], biases=[0])
    with pytest.raises(InputError, match="one per output"):
        second_layer(X, y, [1], free=[1, 2])
    for theta in (0, 1, [0.1, 0.2]):
        with pytest.raises(InputError, match="theta"):
            separation_biases(X, [1], theta)
