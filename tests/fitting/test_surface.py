import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting import parallel
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.surface import stage
from gvpnet.fitting.surface.metric import stretching
from gvpnet.fitting.surface.polynomial import Polynomial


def interacting(rows, width=45):
    """Inputs of fading importance, every pair of which interacts, in awkward units."""
    rng = np.random.default_rng(0)
    sizes, pairs = 0.88 ** np.arange(width), rng.normal(size=(width, width))
    X = rng.uniform(-1, 1, (rows, width))
    y = X @ sizes + np.vecdot((X * sizes) @ pairs, X * sizes) / 2
    return X * np.geomspace(0.01, 100, width) + 1e4, 50 * y + 1e3


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0))


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.integers(1, 3))
def test_the_plane_and_the_curves_add_up_to_the_kernels_fit(seed, outputs):
    rng = np.random.default_rng(seed)
    inputs, solved = rng.normal(size=(60, 7)), rng.normal(size=(60, outputs))
    surface = Polynomial(0.1 * rng.normal(size=(7, 7)), even_directions(40, 7, rng))
    slopes, level = surface.plane(inputs, solved)
    total = level + inputs @ slopes.T
    for direction, knots, values in surface.unit_curves(inputs, solved, np.full(outputs, 0.01)):
        total += np.column_stack([np.interp(inputs @ direction, knots, own) for own in values.T])
    assert np.sqrt(np.mean((total - surface.at(inputs, inputs, solved)) ** 2)) < 0.03


def test_the_matrix_built_in_strips_is_the_kernel():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 7))
    surface = Polynomial(0.1 * rng.normal(size=(7, 7)), even_directions(40, 7, rng))
    whole = surface.at(inputs, inputs, np.eye(300))
    np.testing.assert_allclose(np.triu(surface.among(inputs)), np.triu(whole))


@pytest.mark.parametrize("products", [np.zeros((3, 3)), np.diag([4.0, 1.0, 0.0])])
def test_the_stretch_follows_the_slopes_and_survives_a_level_fit(products):
    inputs = np.random.default_rng(0).normal(size=(200, 3))
    stretch = stretching(products, inputs)
    assert (inputs @ stretch).var(axis=0).sum() == pytest.approx(1)
    assert stretch[0, 0] / stretch[1, 1] == pytest.approx(2 if products.any() else 1, rel=0.01)
    assert stretch[2, 2] > 0


def test_a_wide_table_of_interactions_gains_much_and_its_intervals_hold(monkeypatch):
    X, y = interacting(1400)
    mixed = ParallelGVPRegressor().fit(X[:400], y[:400])
    monkeypatch.setattr(stage, "_MOST_ROWS", 0)
    bare = ParallelGVPRegressor().fit(X[:400], y[:400])
    assert rmse(mixed, X[400:], y[400:]) < 0.75 * rmse(bare, X[400:], y[400:])
    low, high = mixed.predict_interval(X[400:]).T
    assert np.mean((low <= y[400:]) & (y[400:] <= high)) > 0.87


def test_each_output_has_its_own_share_whatever_the_threads_and_the_rows_order(monkeypatch):
    X, y = interacting(250)
    Y, shares = np.column_stack([y, X[:, 0], np.full(250, 7.0)]), []

    def recorded(*arguments, **settings):
        shares.append((result := stage.with_surface(*arguments, **settings))[2])
        return result

    monkeypatch.setattr(parallel, "with_surface", recorded)
    one = ParallelGVPRegressor(n_jobs=1, interpolate=False).fit(X, Y)
    two = ParallelGVPRegressor(n_jobs=2, interpolate=False).fit(X[::-1], Y[::-1])
    np.testing.assert_array_equal(one.predict(X), two.predict(X))
    assert shares[0][0] > 0.4
    assert not shares[0][1:].any()
    np.testing.assert_array_equal(one.predict(X)[:, 2], 7.0)


def test_a_constraint_rules_it_out(monkeypatch):
    monkeypatch.setattr(stage, "_tuned", lambda *_: pytest.fail("It was fitted."))
    X, y = interacting(100)
    model = ParallelGVPRegressor(monotone={0: 1}).fit(X, y)
    assert (model.gradient(X)[:, 0] >= 0).all()
