import tracemalloc

import numpy as np
import pytest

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
