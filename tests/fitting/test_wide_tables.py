import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.result import RunOptions, Sample
from gvpnet.fitting.smooth.rows import Chunk, Rows


@pytest.mark.parametrize("width", [20, 2000])
def test_the_covariance_of_some_features_is_their_second_moments(width):
    features, some = np.random.default_rng(0).normal(size=(width, 50)), np.array([17, 2, 5])
    rows = Rows((Chunk(features, features[:1], np.ones(50)),))
    expected = np.einsum("in,jn->ij", features[some], features[some]) / 50
    np.testing.assert_allclose(rows.covariance(some), expected, atol=1e-8)
    np.testing.assert_allclose(rows.mean_squares[some], expected.diagonal())


def test_thousands_of_inputs_need_no_matrix_of_inputs_by_inputs():
    X = np.random.default_rng(0).normal(size=(50, 6000))
    tracemalloc.start()
    try:
        fit = fit_members(Sample(X[:40], X[:40, 7:8].copy(), np.ones(40)), RunOptions(n_jobs=1))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 6000**2
    assert np.corrcoef(fit.network.predict(X[40:]).ravel(), X[40:, 7])[0, 1] > 0.95


def error_on_new_rows(truth, rows, inputs, noise):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(rows, inputs)), rng.normal(size=(2000, inputs))
    y = truth(X) + noise * rng.normal(size=rows)
    fit = fit_members(Sample(X, y[:, None], np.ones(rows)), RunOptions())
    return np.sqrt(np.mean((fit.network.predict(new).ravel() - truth(new)) ** 2))


def test_a_few_inputs_that_interact_are_found_among_many():
    def truth(X):
        return 2 * np.sin(X[:, :3].sum(axis=1)) + np.tanh(X[:, 0] - X[:, 3]) ** 2

    assert error_on_new_rows(truth, 500, 150, noise=0.2) < 0.15


def test_growth_goes_on_through_many_dense_directions():
    directions = np.random.default_rng(1).normal(size=(40, 8)) / 6

    def truth(X):
        return np.maximum(X @ directions, 0) @ np.resize([1.0, -1.0], 8)

    assert error_on_new_rows(truth, 4200, 40, noise=0.1) < 0.12


def test_sparse_terms_do_not_depend_on_the_threads():
    X = np.random.default_rng(0).normal(size=(900, 40))
    sample = Sample(X, np.sin(X[:, :1] + X[:, 1:2]), np.ones(900))
    with threadpool_limits(1):
        fits = [fit_members(sample, RunOptions(n_jobs=n_jobs)) for n_jobs in (1, 3)]
    np.testing.assert_array_equal(*(fit.network.predict(X) for fit in fits))
