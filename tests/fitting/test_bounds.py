"""The nearest allowed step, against a dense solution of the whole quadratic programme."""

from dataclasses import replace
from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.bounds import Bounds
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.form import Form

SIGNS = np.array([1.0, -1.0, 0.0])
SLOPES = basis.mode_values(basis.FIRST + np.linspace(0, basis.INNER_CELLS, 49))[1]


def rising_lines(rng, outputs):
    """Two terms that read constrained inputs, and one between them that does not."""
    directions = np.array([[1.0, -0.5, 0.3], [0.0, 0.0, 1.0], [0.0, -1.0, 0.2]])
    level = Curves.level(Form(SIGNS, outputs, False, np.empty(0, dtype=np.int64)))
    curves = level.extended(directions, directions != 0, 7, rng.normal(size=(3, 50)))
    curves.heights[:, :, 0] = 1.0
    return curves.resized(np.array([7, 6, 5]))


def margins(curves, parameters):
    moved = curves.with_parameters(parameters)
    slopes = moved.heights[:, [0, 2]] @ SLOPES * basis.INNER_CELLS
    return np.append(slopes, (moved.directions * SIGNS)[curves.free & (SIGNS != 0)])


def slow_nearest(curves, step, root):
    matrix = np.array([margins(curves, unit) for unit in np.eye(len(step))]).T @ root
    # The least z with matrix @ z >= needed, by Lawson and Hanson's reduction.
    needed = -margins(curves, curves.parameters + step)
    system, last = np.vstack([matrix.T, needed]), np.eye(len(step) + 1)[-1]
    residual = system @ nnls(system, last, maxiter=10_000)[0] - last
    return step - root @ residual[:-1] / residual[-1]


@given(st.integers(0, 2**32), st.integers(1, 2))
def test_each_step_in_turn_is_the_nearest_that_is_allowed(seed, outputs):
    rng = np.random.default_rng(seed)
    curves = rising_lines(rng, outputs)
    size, bounds = len(curves.parameters), Bounds(curves)
    for _ in range(2):
        root = np.eye(size) + 0.05 * rng.normal(size=(size, size))
        inverse = partial(np.matmul, root @ root.T)
        for step in 0.4 * rng.normal(size=(2, size)):
            found = bounds.nearest(curves.parameters, step, inverse)
            assert margins(curves, curves.parameters + found).min() > -2e-4
            np.testing.assert_allclose(found, slow_nearest(curves, step, root), atol=2e-3)


def test_an_allowed_step_is_unchanged():
    curves = rising_lines(np.random.default_rng(0), 1)
    step = np.full(len(curves.parameters), 1e-3)
    assert np.array_equal(Bounds(curves).nearest(curves.parameters, step, np.copy), step)


def test_a_wrong_loading_that_is_held_still_does_not_disturb_the_heights():
    curves = rising_lines(np.random.default_rng(0), 1)
    curves = replace(curves, directions=curves.directions * [[1, -0.01, 1]])
    heights = np.arange(len(curves.parameters)) < curves.n_coefficients
    step = Bounds(curves).nearest(curves.parameters, 1e-3 * heights, lambda pull: pull * heights)
    np.testing.assert_allclose(step, 1e-3 * heights)
