"""Grids, which are fitted for the points between their levels."""

import numpy as np
import pandas as pd
import pytest

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.logs import teaching
from gvpnet.fitting.logs.grids import grid_fullness
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth.problem import Problem


def grid(*levels):
    axes = [np.linspace(1, 2, count) for count in levels]
    return np.reshape(np.meshgrid(*axes), (len(levels), -1)).T


def between(inputs):
    return np.random.default_rng(0).uniform(1, 2, (500, inputs))


def smooth(X):
    return (X[:, 0] - 1) * (X[:, 1] - 1) + (X[:, 2] - 1) ** 2


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()


@pytest.fixture(autouse=True)
def one_round(monkeypatch):
    monkeypatch.setattr(teaching, "_ROUNDS", teaching._ROUNDS[:1])


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (grid(5, 5, 4), 1),
        (grid(30, 3), 1),
        (grid(5, 5).repeat(3, axis=0), 1),
        (grid(5, 5, 4)[10:], 0.9),
        (grid(11, 11), 0),
        (grid(2, 2, 2, 2, 2), 0),
        (between(3), 0),
    ],
)
def test_fullness_counts_the_combinations_held_if_an_input_has_few_levels(X, expected):
    table = DistinctRows.of(Sample(X, X.sum(axis=1, keepdims=True), np.ones(len(X))), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)
    assert grid_fullness(Part.of(problem, len(X))) == pytest.approx(expected)


def test_a_grid_is_smooth_between_its_levels_and_exact_at_them():
    X, new = grid(4, 4, 4), between(3)
    model = ParallelGVPRegressor().fit(X, smooth(X))
    assert error(model.predict(new), smooth(new)) < 0.002  # The network alone errs by 0.01.
    assert error(model.predict(X), smooth(X)) < 1e-9


def test_each_output_of_a_grid_with_a_category_and_a_constant_is_smooth():
    def table(X):
        both = pd.DataFrame(np.tile(X, (3, 1)), columns=list("abc"))
        kinds = np.repeat([0, 1, 2], len(X))
        targets = smooth(both.to_numpy()) * (1 + kinds / 4), both.a * both.b * both.c + kinds
        return both.assign(kind=np.array(list("xyz"))[kinds], fixed=7), np.column_stack(targets)

    model, (new, truth) = ParallelGVPRegressor().fit(*table(grid(3, 3, 3))), table(between(3))
    assert max(map(error, np.asarray(model.predict(new)).T, truth.T)) < 0.002


def test_the_network_stays_where_the_student_cannot_follow_its_teacher():
    def waves(X):
        return np.sin(6 * X[:, 0]) + 7 * np.sin(2 * np.pi * X[:, 1]) ** 2 + X[:, 2] * X[:, 0]

    X, new = grid(7, 10, 4), between(3)
    assert error(ParallelGVPRegressor().fit(X, waves(X)).predict(new), waves(new)) < 0.2


@pytest.mark.parametrize("levels", [(5, 5, 5), (3, 7, 7)])
def test_a_network_that_found_the_ridge_stays(levels):
    def ridge(X):
        return np.tanh(X @ [1, 1, -2])

    X, new = grid(*levels), between(3)
    predicted = ParallelGVPRegressor().fit(X, ridge(X)).predict(new)
    assert error(predicted, ridge(new)) < 1e-3  # A student errs by 0.005 or more.
