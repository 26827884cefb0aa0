"""The loss of one unit and descent on it, against Ness's §4."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime

from gvpnet import InputError
from gvpnet.theory.closed_form import interpolant
from gvpnet.theory.examples import xor
from gvpnet.theory.landscape import (
    descent_kernel,
    in_positive_cone,
    kernel_spectrum,
    unit_gradient,
    unit_loss,
    unit_loss_bound,
)
from gvpnet.theory.trajectory import descend

PAIR = [[0], [1]], [0, 1]


def hidden(positions):
    return interpolant(np.reshape(positions, (-1, 1)), positions, [1]).hidden()


def test_known_loss_gradient_kernel_and_bound():
    X, y = PAIR
    assert in_positive_cone(X, [1, 1])
    assert unit_loss(X, y, [1, 1]) == 2
    assert_array_equal(unit_gradient(X, y, [1, 1]), [2, 4])
    assert_array_equal(descent_kernel(X, [1, 1]), [[1, 1], [1, 2]])
    assert (unit_loss(X, y, [-2, 1]), unit_loss_bound(X, y, [-2, 1])) == (2, 1)


def test_zero_loss_outside_the_cone():
    X, y = PAIR
    assert unit_loss(X, y, [2, -1]) == 0
    assert not in_positive_cone(X, [2, -1])
    assert kernel_spectrum(X, [2, -1]).rank == 1
    run = descend(X, y, [2, -1], steps=3)
    assert not run.stuck
    assert "never inside" in str(run)


def test_a_unit_orthogonal_to_every_row_does_not_move():
    X, y, h = hidden([0, 1, 2]), [1, 2, 1], [0, 0, 1, 0]
    assert not unit_gradient(X, y, h).any()
    run = descend(X, y, h, steps=2)
    assert run.stuck
    assert_array_equal(run.dead_rows, [0, 1, 2])
    assert np.isnan(run.observed_rate)
    with pytest.raises(InputError, match="off at every row"):
        kernel_spectrum(X, h).rate(0.1)


@given(st.integers(0, 10_000))
def test_gradient_bound_and_kernel_agree_with_the_loss(seed):
    random = np.random.default_rng(seed)
    X, h, c = random.random((8, 3)), random.normal(size=4), random.random(4)
    y = X @ c[:-1] + c[-1]
    gradient = unit_gradient(X, y, h)
    assert_allclose(gradient, approx_fprime(h, lambda v: unit_loss(X, y, v)), atol=1e-4)
    assert_allclose(gradient, 2 * descent_kernel(X, h) @ (h - c), atol=1e-12)
    assert unit_loss_bound(X, y, h) <= unit_loss(X, y, h) + 1e-12
    expected = np.linalg.eigvalsh(descent_kernel(X, h))
    assert_allclose(kernel_spectrum(X, h).eigenvalues, expected, atol=1e-12)


def test_xor_spectrum_and_step_range():
    spectrum = kernel_spectrum(interpolant(*xor(), [1, 1]).hidden())
    largest = 4 + 15**0.5
    assert_allclose(spectrum.eigenvalues, [0, 4 - 15**0.5, 1, largest])
    assert spectrum.rank == 3
    assert_allclose(2 * largest * np.array(spectrum.step_range), [1 / 4, 1 / 2])


@pytest.mark.parametrize(("rows", "condition"), [(10, 2.2e4), (100, 1.4e8)])
def test_the_condition_number_grows_like_the_fourth_power(rows, condition):
    spectrum = kernel_spectrum(hidden(np.linspace(0, 1, rows)))
    assert spectrum.condition == pytest.approx(condition, rel=0.04)
    steps_per_e = -1 / np.log(spectrum.rate(spectrum.step_range[1]))
    assert steps_per_e == pytest.approx(2 * spectrum.condition, rel=1e-3)


def test_descent_leaves_the_cone_and_sticks():
    X = hidden([0, 1])
    low, high = kernel_spectrum(X).step_range
    assert low < 1 / 16 < high
    run = descend(X, [1, 1], [16, 0, 1], step=1 / 16, steps=200)
    assert_array_equal(run.path[1], [14, 0, -1])
    assert_allclose([run.path[-1], run.limit], [[8, 0, -7]] * 2)
    assert run.losses[-1] == pytest.approx(1)
    assert (run.left_cone_at, run.stuck, run.stays_inside) == (1, True, False)
    assert_array_equal(run.dead_rows, [0])
    assert_allclose([run.predicted_rate, run.observed_rate], 0.75)
    assert "left the positive cone at step 1" in str(run)
    assert "stuck with no gradient from row 0" in str(run)


def test_the_free_weight_never_moves():
    X, start = hidden([0, 1, 2]), np.array([1, -2, 5, 1.5])
    run = descend(X, [1, 2, 1], start, step=1 / 40, steps=4000)
    assert_allclose(run.path[-1], [1, -2, 5, 1], atol=1e-9)
    assert np.all(run.path[:, 2] == 5)
    assert run.stays_inside
    assert run.predicted_rate == pytest.approx(1 - (4 - 15**0.5) / 20)
    assert run.observed_rate == pytest.approx(run.predicted_rate, abs=1e-7)
    contraction = np.linalg.matrix_power(np.eye(4) - descent_kernel(X) / 20, 50)
    assert_allclose(run.path[50] - run.limit, contraction @ (start - run.limit), atol=1e-12)


@given(st.integers(0, 10_000))
def test_a_small_first_residual_keeps_descent_inside(seed):
    random = np.random.default_rng(seed)
    model = interpolant(random.random((4, 1)), random.uniform(1, 2, 4), [1])
    X, nudge = model.hidden(), random.normal(size=5)
    nudge *= 0.99 * model.targets.min() / np.linalg.norm(X @ nudge[:-1] + nudge[-1])
    run = descend(X, model.targets, model.coefficients + nudge, steps=100)
    assert run.stays_inside
    assert run.in_cone.all()
    assert run.observed_rate <= run.predicted_rate + 1e-9


def test_a_row_that_will_switch_on_is_not_stuck():
    early, late = (descend([[0], [1]], [1, 2], [1, -0.2], steps=steps) for steps in (1, 500))
    assert len(early.dead_rows) == 1
    assert not early.stuck
    assert late.losses[-1] < 1e-12
    assert "entered the positive cone" in str(late)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"y": [-1, 1]}, "negative"),
        ({"start": [1]}, "then the bias"),
        ({"step": 0}, "positive"),
        ({"step": 1e308}, "overflows"),
        ({"steps": 1.5}, "whole number"),
        ({"steps": 10**7}, "second_layer"),
        ({"X": np.ones((2, 2001)), "start": np.ones(2002)}, "second_layer"),
    ],
)
def test_bad_input_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        descend(**{"X": PAIR[0], "y": PAIR[1], "start": [1, 1]} | changes)
