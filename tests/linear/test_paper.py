"""Chugg and Jenkins's sections 4.2 and 4.3, worked by hand, with their corrections."""

import numpy as np
import pytest

from gvpnet.geometry import Hyperplane
from gvpnet.linear import LMS, PERCEPTRON_LOSS, SQUARED_LOSS, Perceptron, descend

W, X = [0, 1], [1, 2]


def test_perceptron_step_is_parallel_to_the_row_and_its_loss_is_positive():
    assert PERCEPTRON_LOSS.mean(X, -1, W) == 2
    assert PERCEPTRON_LOSS.gradient(X, -1, W) == pytest.approx(X)
    model = Perceptron(eta0=1).partial_fit([[2]], [-1], classes=[-1, 1], start=W)
    assert model.path_.tolist() == [W, [-1, -1]]
    (step,) = model.steps_
    (plane,) = step.planes
    assert (step.after - step.before) @ X == -5
    assert plane.basis() @ (step.after - step.before) == pytest.approx(0)
    assert (plane.c, plane.side(step.before), plane.side(step.after)) == (0, -1, 1)


def test_lms_step_goes_to_the_plane_of_plus_y():
    assert SQUARED_LOSS.mean(X, 7, W) == 25
    assert SQUARED_LOSS.gradient(X, 7, W) == pytest.approx([-10, -20])
    (step,) = LMS(eta0=1 / 5).partial_fit([[2]], [7], start=W).steps_
    (plane,) = step.planes
    assert step.after == pytest.approx([1, 3])
    assert plane.signed_difference(W) == pytest.approx(-np.sqrt(5))
    assert Hyperplane(X, -7).signed_difference(W) == pytest.approx(
        9 / np.sqrt(5)
    )  # Eq 50 as printed.
    assert np.linalg.norm(plane.offset) == pytest.approx(7 / np.sqrt(5))
    assert plane.project(W) == pytest.approx(step.after)


def test_a_batch_steps_by_its_mean_gradient():
    assert SQUARED_LOSS.gradient([X, [1, 0]], [7, 1], W) == pytest.approx([-6, -10])
    descent = descend([[2], [0]], [7, 1], eta0=0.1, start=W, batch_size=None, max_iter=1)
    assert descent.weights == pytest.approx([0.6, 2])
    assert [plane.c for plane in descent.steps[0].planes] == [7, 1]
