from dataclasses import replace

import numpy as np
import pytest

from gvpnet import Network, ParallelGVPRegressor, ProjectionPursuitRegressor, Term
from gvpnet.fitting.level_ends import cost_of_level_ends


def additive(X):
    """Too sharp for the Gaussian process to follow as closely as the curves do."""
    return np.tanh(12 * X[:, 0]) + np.sin(9 * X[:, 1]) + 3 * X[:, 2]


def draws(rows, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, 3))


def advises(estimator):
    return any("extrapolation='linear'" in note for note in estimator.model_.notes)


@pytest.mark.parametrize("steps", [1, 3, 80])
def test_the_cost_of_a_level_line_on_even_rows_or_cases(steps):
    labels = np.arange(101).repeat(steps)
    rows = np.column_stack([labels / 100, np.tile(np.linspace(0, 1, steps), 101)])
    line = Term(np.array([1.0, 0.0]), np.array([0.0, 1.0]), np.array([0.0, 5.0]))
    network = Network(np.zeros(1), [line], np.zeros(2), np.ones(2), np.zeros(2))
    # Two draws in 101 pass an end, by an exponential gap with a mean of 0.01.
    expected = np.sqrt(2 / 101 * 2 * (5 * 0.01) ** 2) / 4
    cases = labels if steps > 1 else None
    cost = cost_of_level_ends(network, rows, np.arange(2), np.array([4.0]), cases)
    assert cost == pytest.approx([expected])


@pytest.mark.parametrize("rows", [40, 250])
def test_the_process_takes_over_where_level_ends_would_spoil_a_smooth_fit(rows):
    X, new = draws(rows), draws(5000, seed=1)
    y, truth = (x[:, 0] ** 2 + np.exp(x[:, 1]) + x[:, 2] for x in (X, new))
    fitted = ParallelGVPRegressor().fit(X, y)
    assert np.std(fitted.predict(new) - truth) < 1e-3
    assert not advises(fitted)


@pytest.mark.parametrize("kind", [ParallelGVPRegressor, ProjectionPursuitRegressor])
def test_the_advice_is_given_where_it_cuts_the_error(kind):
    X, new = draws(200), draws(5000, seed=1)
    fitted = kind().fit(X, additive(X))
    level, linear = (
        np.std(replace(fitted.network_, extrapolation=ends).predict(new) - additive(new))
        for ends in ("flat", "linear")
    )
    assert advises(fitted)
    assert linear < level / 3


@pytest.mark.parametrize("ends", ["linear", "error"])
def test_no_advice_once_the_ends_are_chosen(ends):
    X = draws(200)
    assert not advises(ParallelGVPRegressor(extrapolation=ends).fit(X, additive(X)))


def test_no_advice_where_noise_hides_the_cost():
    X = draws(200)
    y = additive(X) + 0.05 * np.random.default_rng(2).normal(size=200)
    assert not advises(ParallelGVPRegressor().fit(X, y))


def test_no_advice_on_a_grid_whose_levels_new_rows_repeat():
    X = np.round(draws(300) * 4) / 4
    assert not advises(ParallelGVPRegressor().fit(X, additive(X)))
