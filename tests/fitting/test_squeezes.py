"""Curves along projections with long tails."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import ParallelGVPRegressor, ProjectionPursuitRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.solver import State, improve
from gvpnet.fitting.smooth.squeezes import best_squeezes, released, squeezed


def squeeze_of(line):
    return best_squeezes(line[None], np.array([[line.min(), line.max()]]))


def one_curve(function, rounds):
    X = np.random.default_rng(0).lognormal(0, 1.5, (1000, 2))
    table = DistinctRows.of(Sample(X, function(X.sum(axis=1))[:, None], np.ones(len(X))), 0)
    problem = Problem.of(table, [], REGRESSION, warp=False)
    rows, start = problem.everything(), np.array([[0.7, 0.7]])
    state = State.empty(problem.frame.form, rows).extended(start, start > 0, rows)
    return improve(state, rows, rounds), rows


@given(st.floats(-5, 5), st.floats(1e-3, 1e3))
def test_releasing_undoes_squeezing_and_a_rate_of_zero_does_nothing(centre, rate):
    values, squeezes = np.tile(np.linspace(-50, 50, 11), (2, 1)), np.array([[centre, rate], [1, 0]])
    drawn_in = squeezed(values, squeezes)
    np.testing.assert_allclose(released(drawn_in, squeezes), values, atol=1e-9)
    np.testing.assert_array_equal(drawn_in[1], values[1])
    assert np.ptp(drawn_in[0]) < 100


def test_only_long_tails_of_many_values_are_squeezed():
    rng = np.random.default_rng(0)
    for line in rng.normal(size=3000), rng.random(3000), (rng.random(3000) < 0.01) * 1.0:
        assert not squeeze_of(line).any()
    assert not squeeze_of(np.append(rng.random(3000), 1e8)).any()
    logs = rng.normal(0, 1.5, 3000)
    for sign in 1, -1:
        drawn_in = squeezed((line := sign * np.exp(logs))[None], squeeze_of(line))[0]
        assert sign * np.corrcoef(drawn_in, logs)[0, 1] > 0.99


def test_the_gradient_of_a_squeezed_curve_matches_differences():
    state, rows = one_curve(np.log, 1)
    curves, noise = state.curves, np.ones(1)
    assert curves.squeezes[0, 1] > 0
    curves = replace(curves, directions=curves.directions * [1.01, 0.99])
    pulls = passes.gradient(curves, curves.parameters, rows, noise).fields.take(curves.slots)
    for pull, step in zip(pulls, 1e-7 * np.eye(len(pulls)), strict=True):
        up, down = (
            passes.errors(curves.with_parameters(curves.parameters + move), rows)[0]
            for move in (step, -step)
        )
        assert pull == pytest.approx((down - up) / 4e-7, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(("function", "stays"), [(np.log, True), (np.negative, False)])
def test_a_straight_curve_gives_up_its_squeeze(function, stays):
    assert one_curve(function, 8)[0].curves.squeezes.any() == stays


@pytest.mark.parametrize(
    "estimator", [ProjectionPursuitRegressor(2), ParallelGVPRegressor(interpolate=False)]
)
def test_ridges_are_found_among_heavy_tails(estimator):
    rng = np.random.default_rng(0)
    X = rng.standard_t(1.5, (6000, 4))
    truth = np.tanh(2 * (X[:, 0] - X[:, 1])) + np.exp(-((X[:, 1] + X[:, 2]) ** 2))
    estimator.fit(X[:3000], truth[:3000] + 0.1 * rng.normal(size=3000))
    assert np.quantile(np.abs(estimator.predict(X[3000:]) - truth[3000:]), 0.9) < 0.05


def test_pursuit_follows_the_log_of_a_skewed_sum():
    X = np.random.default_rng(0).lognormal(0, 1.5, (2000, 3))
    y = np.log(X[:, 0] + X[:, 1])
    model = ProjectionPursuitRegressor(1).fit(X[:1000], y[:1000])
    assert np.quantile(np.abs(model.predict(X[1000:]) - y[1000:]), 0.99) < 0.01
