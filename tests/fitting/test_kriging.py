import numpy as np
import pytest
from scipy.optimize import approx_fprime

from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kriging.covariance import Covariance, _cost
from gvpnet.fitting.kriging.waves import Waves
from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.result import REGRESSION, RunOptions, Sample
from gvpnet.fitting.smooth.problem import Problem


def test_the_likelihoods_gradient_matches_differences():
    rng = np.random.default_rng(0)
    inputs, ranks = rng.normal(size=(20, 3)), rng.random((3, 20))
    nearness = (1 - np.abs(ranks[:, :, None] - ranks[:, None])).reshape(3, -1)
    arguments = (inputs, nearness, rng.normal(size=(20, 2)), rng.uniform(0.5, 2, 20))
    logs = rng.normal(size=8) - 1
    expected = approx_fprime(logs, lambda logs: _cost(logs, *arguments)[0], 1e-3)
    np.testing.assert_allclose(_cost(logs, *arguments)[1], expected, atol=1e-3)


@pytest.mark.parametrize("inputs", [1, 2, 7])
@pytest.mark.parametrize("shape", [0.5, 100.0])
@pytest.mark.parametrize("noise", [1e-10, 0.1])
def test_waves_have_the_covariance(inputs, shape, noise):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(30, inputs))
    covariance = Covariance(rng.uniform(0.2, 0.8, inputs), np.zeros(inputs), noise, shape)
    features = Waves.draw(covariance, rng).features(rows)
    assert np.abs(features @ features.T - covariance.smooth_part(rows)[0]).mean() < 0.03


def test_less_noise_moves_the_waves_to_higher_frequencies():
    def top_decile(noise):
        covariance = Covariance(np.ones(3), np.zeros(3), noise, 10.0)
        return np.quantile(Waves.draw(covariance, np.random.default_rng(0)).frequencies, 0.9)

    assert top_decile(1e-10) > 1.3 * top_decile(0.1)


def test_a_few_runs_of_a_smooth_function_are_enough():
    X = np.random.default_rng(2).random((1080, 2))
    y = np.exp(X[:, :1] * X[:, 1:]) * np.sin(3 * X[:, :1]) / (1 + X[:, 1:])
    network = fit_members(Sample(X[:80], y[:80], np.ones(80)), RunOptions()).network
    assert np.std(network.predict(X[80:]) - y[80:, 0]) < 1e-3 * y.std()


def test_an_input_with_a_few_exceptions_is_not_mixed():
    X = np.random.default_rng(3).random((600, 3))
    X[3:, 1] = 0.0
    table = DistinctRows.of(Sample(X, X[:, :1], np.ones(600)), 0)
    assert Problem.of(table, [], REGRESSION, warp=False).frame.columns.tolist() == [0, 2]
