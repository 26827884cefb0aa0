import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from gvpnet.errors import InputError
from gvpnet.geometry import Criterion, Quadratic, quadratic_example

J = quadratic_example()


@pytest.mark.parametrize("criterion", [J, Criterion(J)], ids=["exact", "differences"])
def test_known_answers_at_zero(criterion):
    zero = [0, 0]
    assert criterion.gradient(zero) == pytest.approx([-1, -2])
    assert criterion.directional_derivative(zero, [3, 4]) == pytest.approx(-11 / 5)
    assert criterion.steepest_descent(zero) == pytest.approx(np.array([1, 2]) / 5**0.5)
    assert criterion.steepest_ascent(zero) == pytest.approx(np.array([-1, -2]) / 5**0.5)
    assert criterion.first_order([1, 1], around=zero) == pytest.approx(7)
    path = criterion.descend(zero, 1 / 2)
    assert path.points[1] == pytest.approx([1 / 2, 1])
    assert path.values[1] == pytest.approx(33 / 4)
    assert path.stopped == "converged"
    assert path.points[-1] == pytest.approx([4 / 3, 5 / 3])


def test_the_minimiser_is_not_the_printed_one():
    assert J.gradient([8 / 3, 3]) == pytest.approx([4 / 3, 4 / 3])
    assert J.minimiser == pytest.approx([4 / 3, 5 / 3])
    assert J.minimum == pytest.approx(23 / 3)


def test_the_tangent_planes_constant_has_the_other_sign():
    assert J.tangent_plane([0, 0]).c == -10
    assert J.tangent_plane([0, 0]).side([[0, 0, 10], [1, 1, 7]]).tolist() == [0, 0]


def test_the_stable_steps():
    assert J.stable_steps == pytest.approx((0, 2 / 3))
    assert (J.best_step, J.rate(J.best_step)) == pytest.approx((1 / 2, 1 / 2))
    endings = [J.descend([0, 0], step).stopped for step in (0.65, 2 / 3, 0.67, 5, 1e308)]
    assert endings == ["converged", "out of steps", "diverged", "diverged", "diverged"]


@given(st.integers(0, 2**32), st.integers(1, 5))
def test_descent_on_a_quadratic_has_a_closed_form(seed, dimension):
    rng = np.random.default_rng(seed)
    A, skew = rng.normal(size=(2, dimension, dimension))
    C = A @ A.T + np.eye(dimension)
    bowl = Quadratic(C + skew - skew.T, rng.normal(size=dimension))
    start, step = rng.normal(size=dimension), 0.9 * bowl.stable_steps[1]
    path = bowl.descend(start, step, max_steps=6, tol=0)
    shrink = np.linalg.matrix_power(np.eye(dimension) - step * C, 6)
    assert_allclose(path.points[-1] - bowl.minimiser, shrink @ (start - bowl.minimiser), atol=1e-9)
    assert np.linalg.norm(shrink, 2) == pytest.approx(bowl.rate(step) ** 6)


def test_tangents_touch_any_smooth_function():
    w, criterion = np.array([0.3, -0.7, 1.2]), Criterion(rosen)
    assert_allclose(criterion.gradient(w), rosen_der(w), rtol=1e-8)
    level = criterion.level_tangent(w)
    assert level.distance(w) < 1e-12
    assert all(abs(rosen(w + 1e-5 * along) - rosen(w)) < 1e-6 for along in level.basis())
    near = w + 1e-5
    assert criterion.tangent_plane(w).distance([*near, rosen(near)]) < 1e-8


def test_a_schedule_on_one_weight():
    path = Criterion(lambda w: w**2, lambda w: 2 * w).descend(8, lambda i: 0.25 * (i + 1))
    assert path.points.ravel().tolist() == [8, 4, 0]
    assert path.step_sizes.tolist() == [0.25, 0.5]
    assert path.gradients.ravel().tolist() == [16, 8, 0]


@pytest.mark.parametrize("cosh", [math.cosh, np.cosh])
def test_an_overflow_ends_the_path_at_its_last_finite_point(cosh):
    path = Criterion(lambda w: cosh(w[0])).descend(10, 1)
    assert (path.stopped, path.points.tolist()) == ("diverged", [[10]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Criterion(3), "functions"),
        (lambda: Criterion(lambda w: w)([1, 2]), "one real number"),
        (lambda: Criterion(sum, lambda w: 1).gradient([1, 2]), "shape"),
        (lambda: Criterion(lambda w: math.nan).gradient(0), "not finite"),
        (lambda: Criterion(lambda w: 1).steepest_descent([0, 0]), "gradient is zero"),
        (lambda: J.directional_derivative([0, 0], [0, 0]), "non-zero"),
        (lambda: J([1, 2, 3]), "2 entries"),
        (lambda: J.descend([0, 0], 0), "positive"),
        (lambda: J.descend([0, 0], 0.1, max_steps=1.5), "whole number"),
        (lambda: Quadratic([[1, 0]], [1, 1]), "square"),
        (lambda: Quadratic([[1, 0], [0, -1]], [0, 0]).minimiser, "positive definite"),
        (lambda: Quadratic([[1, 1], [1, 1]], [0, 0]).stable_steps, "positive definite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
