import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gvpnet
from gvpnet import Network, Term
from gvpnet.estimators.between_levels import doubt_between_levels

FINE = np.linspace(0, 1, 4001)


def doubt(values, levels, at, knots=FINE):
    """Of a network that has these values along its first input."""
    ends = [knots[0], 0], [knots[-1], 1]
    network = Network(np.zeros(1), [Term(np.array([1.0, 0]), knots, values)], *ends, np.zeros(2))
    rows = np.array([[levels[0], 0.0], [levels[1], 1.0]])
    found = doubt_between_levels(network, rows, {0: np.array(levels)}, np.ones(1))
    return found.predict(np.column_stack([at, np.zeros(len(at))]))


def test_a_parabola_through_three_levels_is_doubted_by_its_distance_from_the_chords():
    assert_allclose(doubt(FINE**2, [0, 0.5, 1], [0, 0.25, 0.5, 0.75, 1]), [0, 1 / 16] * 2 + [0])


def test_a_wave_that_no_level_shows_is_doubted_in_full():
    found = doubt(FINE + 3 * np.sin(4 * np.pi * FINE), np.arange(5) / 4, [1 / 8, 1 / 4, 2])
    assert_allclose(found, [3, 0, 0], atol=1e-9)


@given(st.lists(st.integers(0, 1000), min_size=3, max_size=10, unique=True))
def test_a_line_is_never_doubted(levels):
    levels = np.sort(levels) / 1000
    assert_allclose(doubt(2 * FINE, levels, levels[:-1] + np.diff(levels) / 2), 0, atol=1e-6)


def test_a_logarithm_over_decades_is_hardly_doubted():
    knots = np.geomspace(1, 1e4, 2000)
    assert doubt(np.log10(knots), 10.0 ** np.arange(5), [5, 50, 500, 5000], knots).max() < 0.3


def test_levels_that_differ_by_rounding_are_one():
    assert_allclose(doubt(FINE**2, [0, 0.5, 0.5 + 1e-16, 1], [0.25]), 1 / 16)


def surface(X):
    return np.column_stack([np.exp(X[:, 0] * X[:, 1]) / (1 + X[:, 2]), 1e6 * np.sin(X.sum(axis=1))])


@pytest.mark.parametrize("kind", [gvpnet.ParallelGVPRegressor, gvpnet.ProjectionPursuitRegressor])
def test_intervals_widen_between_a_grids_levels_and_not_at_them(kind, tmp_path):
    X = np.array(list(itertools.product(*(np.linspace(0, 2, count) for count in (4, 5, 4)))))
    gvpnet.save(fitted := kind(extrapolation="error").fit(X, surface(X)), tmp_path / "m.gvp")
    model, new = gvpnet.load(tmp_path / "m.gvp"), np.random.default_rng(0).uniform(0, 2, (500, 3))
    plain = replace(model, intervals=replace(model.intervals, between=None))
    assert_array_equal(model.predict_interval(X), plain.predict_interval(X))
    assert_array_equal(ends := model.predict_interval(new), fitted.predict_interval(new))
    misses, reach = np.abs(model.predict(new) - surface(new)), np.ptp(ends, axis=2) / 2
    assert (np.mean(misses <= reach, axis=0) > 0.8).all()
    assert (np.median(reach, axis=0) < 0.3 * surface(new).std(axis=0)).all()


def test_scattered_runs_need_no_widening():
    X = np.random.default_rng(0).uniform(0, 2, (40, 3))
    estimator = gvpnet.ProjectionPursuitRegressor(n_terms=1).fit(X, X.sum(axis=1))
    assert estimator.model_.intervals.between is None
