"""Outputs that share directions, where one is exact and another noisy."""

import numpy as np
import pytest

from gvpnet import ParallelGVPRegressor, ProjectionPursuitRegressor


def truth(X):
    return np.column_stack([np.sin(X[:, 0] + X[:, 1]) + 0.4 * np.abs(X[:, 2]), X[:, 3] ** 2])


def misses(model, X):
    model.fit(X, truth(X) + np.random.default_rng(1).normal(size=(len(X), 1)) * [1, 0])
    new = np.random.default_rng(2).uniform(-1.5, 1.5, (2000, X.shape[1]))
    return np.sqrt(np.mean((model.predict(new) - truth(new)) ** 2, axis=0))


@pytest.mark.parametrize("rows", [3000, 14_000])
def test_an_exact_output_leaves_terms_for_a_noisy_one(rows):
    X = np.random.default_rng(0).normal(size=(rows, 6))
    noisy, _ = misses(ProjectionPursuitRegressor(), X)
    assert noisy < 0.15  # A constant misses by 0.7.


@pytest.mark.parametrize("estimator", [ProjectionPursuitRegressor, ParallelGVPRegressor])
def test_an_exact_output_is_not_smoothed_like_a_noisy_one(estimator):
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (3000, 6))
    _, exact = misses(estimator(), X)
    assert exact < 4e-5
