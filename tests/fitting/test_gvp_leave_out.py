import itertools

import numpy as np
import pytest

from gvpnet.fitting import gvp_leave_out as leave_out

KNOTS, VALUES = np.array([0.0, 1, 3, 4]), np.array([[0.0], [2], [1], [5]])


def test_leave_one_out_known_answer():
    errors = VALUES - leave_out.leave_one_out_predictions(KNOTS, VALUES)
    np.testing.assert_allclose(errors[:, 0], [-2, 5 / 3, -3, 4])
    mixed = [2, 0, 3, 1]
    error = leave_out.leave_one_out_error(KNOTS[mixed], VALUES[mixed], np.ones(4))
    assert error == pytest.approx(143 / 18)


def test_tied_rows_leave_together():
    t, y = np.array([0.0, 1, 1]), np.array([[0.0], [1], [5]])
    assert leave_out.leave_one_out_error(t, y, np.array([1.0, 3, 1])) == (4 + 3 + 25) / 5
    assert leave_out.leave_one_out_error(t[1:], y[1:], np.ones(2)) == np.inf


def test_hold_out_known_answer():
    t, y = np.array([0.0, 1, 2, 1.5]), np.array([[0.0], [1], [0], [1]])
    assert leave_out.hold_out_error(t, y, np.ones(4), 3) == 0.25


@pytest.mark.parametrize(("count", "k"), [(m, k) for m in (2, 3, 8) for k in range(m)])
def test_average_equals_enumeration(count, k):
    random = np.random.default_rng(count)
    knots, values = np.sort(random.random(count)), random.normal(size=(count, 2))
    subsets = map(list, itertools.combinations(range(count), count - k))
    curves = [[np.interp(knots, knots[kept], v[kept]) for v in values.T] for kept in subsets]
    found = leave_out.leave_out_average(knots, values, k)
    np.testing.assert_allclose(found, np.mean(curves, axis=0).T, atol=1e-13)


def test_long_average_keeps_a_line_and_ends_in_the_mean():
    knots = np.sort(np.random.default_rng(0).random(3000))
    line = 3 * knots[:, None] + 1
    average = leave_out.leave_out_average(knots, line, 2000)
    np.testing.assert_allclose(average[150:-150], line[150:-150], atol=1e-12)
    np.testing.assert_allclose(leave_out.leave_out_average(knots, line, 2999), line.mean())


def test_chosen_k_follows_the_noise():
    random = np.random.default_rng(0)
    knots = np.sort(random.random(500))
    clean = np.sin(6 * knots)[:, None]
    assert leave_out.choose_leave_out(knots, clean, np.ones(500)) == 0
    noisy = clean + 0.3 * random.normal(size=clean.shape)
    assert 400 < leave_out.choose_leave_out(knots, noisy, np.ones(500)) < 495
