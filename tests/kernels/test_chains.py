import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet.kernels.binning import add_hat_sums
from gvpnet.kernels.chains import add_evidence, chain_priors, solve_chains


@given(st.integers(0, 10_000), st.integers(1, 20), st.integers(2, 4), st.floats(0.01, 3))
def test_chains_match_a_gaussian_process(seed, length, count, variance):
    rng, size = np.random.default_rng(seed), length * count
    positions = rng.uniform(0, length - 1, 30) + length * rng.integers(count, size=30)
    residuals, bands, moments = rng.normal(size=30), np.zeros((1, 2, size)), np.zeros((1, 1, size))
    add_hat_sums(positions[None], np.ones(30), residuals[None], bands, moments)
    priors = chain_priors(np.array([variance, 0.1])) * [[1], [length > 1]]
    evidence, values = np.zeros(priors.shape[1]), np.empty(size)
    add_evidence(bands[0], moments[0, 0], length, priors, evidence)

    hats = np.maximum(1 - np.abs(positions[:, None] - np.arange(size)), 0)
    lags = np.abs(np.subtract.outer(np.arange(length), np.arange(length)))
    for (scale, correlation), found in zip(priors.T, evidence, strict=True):
        prior = np.kron(np.eye(count), scale * correlation**lags)
        covariance = hats @ prior @ hats.T + np.eye(30)
        pulls = np.linalg.solve(covariance, residuals)
        solve_chains(bands[0], moments[0, 0], length, np.array([scale, correlation]), values)
        np.testing.assert_allclose(values, prior @ hats.T @ pulls, atol=1e-9)
        gain = residuals @ (residuals - pulls) - np.linalg.slogdet(covariance)[1]
        assert found == pytest.approx(gain / 2, abs=1e-8)
