"""Empirical and expected error, the final models, and stability."""

from itertools import combinations

import numpy as np
import pytest

from gvpnet.errors import InputError
from gvpnet.theory.closed_form import interpolant
from gvpnet.theory.direction_error import hold_out_error, leave_one_out_error
from gvpnet.theory.examples import xor
from gvpnet.theory.expectation import expected_error, learning_curve, leave_one_out_stability
from gvpnet.theory.generalisation import (
    best_model,
    empirical_error,
    generalisation_error,
    leave_out_model,
)


def line(noise):
    def sample(rows, random):
        X = random.uniform(size=(rows, 1))
        return X, X[:, 0] + noise * random.normal(size=rows)

    return sample


def test_xor_model_on_a_new_row():
    model = interpolant(*xor(), [1, 1])
    X, y = np.vstack([xor()[0], [1, 0.5]]), [*xor()[1], 1]
    assert empirical_error(model, *xor()) == 0
    assert generalisation_error(model, X, y, [4]) == 1 / 4
    assert hold_out_error(X, y, [1, 1], [4]) == 1 / 4
    assert empirical_error(model, X[4:], [1], "absolute") == 1 / 2
    assert empirical_error(model, X[4:], [1], lambda y, p: (y - p) ** 4) == 1 / 16


def test_any_model_and_several_outputs():
    X, y = xor()
    assert empirical_error(lambda X: 0.9 * X[:, :1], X, y, "zero-one") == 1 / 2
    assert empirical_error(lambda X: X, X, X + 1) == 2
    assert generalisation_error(lambda X: np.zeros(4), X, y, [1]) == pytest.approx(1 - 1 / 3)


def test_the_average_smooths():
    model = leave_out_model([[0], [1], [2]], [0, 1, 0], [1])
    assert model.values == pytest.approx([1 / 3, 2 / 3, 1 / 3])


@pytest.mark.parametrize("k", range(6))
def test_the_average_matches_enumeration(k):
    t, y, new = np.sort(np.random.default_rng(k).normal(size=(3, 6)))
    curves = [np.interp(2 * new, t[[*kept]], y[[*kept]]) for kept in combinations(range(6), 6 - k)]
    model = leave_out_model(t[:, None], y, [3], k)
    assert model.predict(2 * new[:, None]) == pytest.approx(np.mean(curves, axis=0))


def test_best_model_across_splits():
    random = np.random.default_rng(0)
    X, splits = random.normal(size=(30, 2)), np.arange(30).reshape(3, 10)
    y, directions = X @ [1, 2], [[1, 0], [1, 2], [0, 1]]
    best = best_model(X, y, splits, directions)
    assert best.direction.tolist() == [1, 2]
    test = splits[best.split]
    assert empirical_error(best.model, X[test], y[test]) == pytest.approx(best.error)
    slow = best_model(X, y, splits, directions, loss=lambda y, p: (y - p) ** 2)
    assert slow.errors == pytest.approx(best.errors)


def test_expected_error_and_its_standard_error():
    found = expected_error(lambda X: X[:, 0], line(2), draws=150_000)
    assert found.standard_error == pytest.approx(4 * (2 / 150_000) ** 0.5, rel=0.05)
    assert abs(found.mean - 4) < 4 * found.standard_error


def test_stability():
    found = leave_one_out_stability([[4], [1], [3], [0]], [5, 2, 1, 0], [1], loss="absolute")
    assert found.changes == pytest.approx([4, 5 / 3, 3, 2])
    assert found.largest == 4
    X, y = [[0], [1], [1], [1], [2]], [0, 1, 2, 6, 0]
    training = empirical_error(leave_out_model(X, y, [1], 0), X, y)
    gap = leave_one_out_error(X, y, [1]) - training
    assert leave_one_out_stability(X, y, [1]).mean == pytest.approx(gap)


def test_interpolation_is_stable_only_without_noise():
    clean = learning_curve(line(0), lambda X, y: [1], [10, 1000])
    assert clean.stability.mean[1] < 1e-4 * clean.stability.mean[0]
    noisy = learning_curve(line(1), [1], [2000])
    assert noisy.training.mean == 0
    for estimate in (noisy.expected, noisy.leave_one_out, noisy.stability):
        assert abs(estimate.mean - 5 / 3) < 4 * estimate.standard_error < 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: empirical_error(3, *xor()), "predict"),
        (lambda: empirical_error(lambda X: X, *xor()), "shape"),
        (lambda: empirical_error(lambda X: X[:, 0], *xor(), "huber"), "squared"),
        (lambda: empirical_error(lambda X: X[:, 0], *xor(), lambda y, p: 0.0), "per row"),
        (lambda: best_model(*xor(), [], [1, 2]), "at least one"),
        (lambda: leave_out_model(*xor(), [1, 1], 3), "from 0 to 2"),
        (lambda: expected_error(np.sum, lambda rows, random: xor()), "that many rows"),
        (lambda: learning_curve(line(1), [1], [1]), "size"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
