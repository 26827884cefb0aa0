import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import ParallelGVPClassifier, ParallelGVPRegressor, ProjectionPursuitRegressor
from gvpnet.fitting.smooth.periodogram import strong_frequencies, wave_gains
from gvpnet.kernels.periodogram import fill_powers

REGRESSORS = [ProjectionPursuitRegressor, ParallelGVPRegressor]


def ripple(rows, inputs, frequency, seed=0):
    """Inputs of unit variance, and the angle of a wave along a direction of them all."""
    rng = np.random.default_rng(seed)
    X, direction = rng.uniform(-1, 1, (rows, inputs)) * 3**0.5, rng.normal(size=inputs)
    direction *= frequency / np.linalg.norm(direction)
    return X, X @ direction + 1, direction


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0))


@given(st.integers(1, 70), st.integers(1, 5), st.integers(1, 3))
def test_powers_and_their_slopes_match_complex_sums(count, inputs, outputs):
    rng = np.random.default_rng(count)
    shapes = (count, inputs), (inputs, 50), (outputs, 50)
    frequencies, features, pulls = (3 * rng.normal(size=s).astype(np.float32) for s in shapes)
    powers, slopes = np.empty(count, np.float32), np.empty_like(frequencies)
    fill_powers(frequencies, features, pulls, powers, slopes)
    terms = np.exp(1j * frequencies @ features)[:, None] * pulls
    sums, tolerance = terms.sum(axis=2), 0.02 * (pulls**2).sum()
    np.testing.assert_allclose(powers, (np.abs(sums) ** 2).sum(axis=1), atol=tolerance)
    exact = (sums.conj()[:, :, None] * 1j * terms @ features.T).real.sum(axis=1)
    np.testing.assert_allclose(slopes, exact, atol=3 * tolerance)


def test_a_waves_gain_is_its_sum_of_squares():
    X, angle, direction = ripple(4000, 3, 6)
    pulls = 2 * np.sin(angle)[None]
    assert wave_gains(direction[None], X.T, pulls) == pytest.approx((pulls**2).sum(), rel=0.03)


@pytest.mark.parametrize(("inputs", "frequency"), [(2, 12), (5, 6), (12, 3.5)])
def test_one_peak_is_found_once_among_correlated_inputs(inputs, frequency):
    X, angle, _ = ripple(1000, inputs, frequency)
    features, rng = X.cumsum(axis=1).T, np.random.default_rng(1)
    pulls = np.sin(angle) + rng.normal(size=(1, 1000))
    (found,) = strong_frequencies(features, pulls, pulls, 0.08, rng, 1)
    assert min(np.std(angle - sign * found @ features) for sign in (1, -1)) < 0.4


@pytest.mark.parametrize(("rows", "inputs"), [(50, 2), (100, 30), (300, 20), (500, 5)])
def test_noise_shows_no_peak(rows, inputs):
    rng = np.random.default_rng(0)
    for pulls in rng.normal(size=(1, rows)), rng.standard_t(2, (3, rows)), np.zeros((1, rows)):
        features = rng.normal(size=(inputs, rows))
        assert not len(strong_frequencies(features, pulls, features[:2], 0.0, rng, 1))


@pytest.mark.parametrize("estimator", REGRESSORS)
@pytest.mark.parametrize(("rows", "inputs", "frequency"), [(500, 3, 8), (3000, 5, 8), (600, 10, 4)])
def test_an_oscillating_ridge_is_fitted(estimator, rows, inputs, frequency):
    X, angle, _ = ripple(rows + 1000, inputs, frequency)
    y = np.sin(angle) + 0.3 * X[:, 0]
    noisy = y + 0.05 * np.random.default_rng(1).normal(size=len(y))
    assert rmse(estimator().fit(X[:rows], noisy[:rows]), X[rows:], y[rows:]) < 0.1


@pytest.mark.parametrize("estimator", REGRESSORS)
def test_the_threads_change_nothing_and_progress_never_turns_back(estimator):
    X, angle, _ = ripple(500, 3, 8)
    y, shares = np.sin(angle), []
    one = estimator(n_jobs=1).fit(X, y, progress=lambda _, share: shares.append(share))
    np.testing.assert_array_equal(one.predict(X / 2), estimator(n_jobs=2).fit(X, y).predict(X / 2))
    assert shares == sorted(shares)


def test_each_output_gets_its_own_ripple_beside_a_constant_input():
    X, angle, _ = ripple(2000, 6, 6)
    y = np.column_stack([np.sin(angle), np.sin(X @ np.full(6, 2.0))])
    X = np.column_stack([np.ones(2000), X])
    model = ProjectionPursuitRegressor().fit(X[:1000], y[:1000])
    assert rmse(model, X[1000:], y[1000:]).max() < 0.1


@pytest.mark.parametrize("estimator", REGRESSORS)
def test_a_quick_ripple_is_found_along_its_trend(estimator):
    X, angle, _ = ripple(4000, 10, 11)
    y = angle / 11 + 0.3 * np.sin(angle)
    noisy = y + 0.05 * np.random.default_rng(1).normal(size=len(y))
    assert rmse(estimator().fit(X[:3000], noisy[:3000]), X[3000:], y[3000:]) < 0.05


def test_stripes_of_two_classes_are_told_apart():
    X, angle, _ = ripple(3000, 5, 7)
    y = np.sin(angle) > 0
    assert ParallelGVPClassifier().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.95


def test_a_ripple_is_found_beside_a_monotone_input_and_does_not_read_it():
    X, angle, _ = ripple(1500, 4, 8)
    X = np.column_stack([np.random.default_rng(1).normal(size=1500), X])
    y = np.sin(angle) + 0.5 * X[:, 0]
    model = ProjectionPursuitRegressor(monotone={0: 1}).fit(X[:600], y[:600])
    assert rmse(model, X[600:], y[600:]) < 0.1
    assert model.gradient(X)[:, 0].min() >= 0


def test_pursuit_drops_the_terms_that_a_late_find_leaves_idle():
    X, angle, _ = ripple(5000, 10, 5)
    rng = np.random.default_rng(3)
    y = np.sin(angle) * np.exp(-0.08 * angle) + np.tanh(X[:, :3].sum(axis=1))
    model = ProjectionPursuitRegressor().fit(X, y + 0.1 * rng.normal(size=5000))
    assert len(model.network_.terms) == 2
    assert model.error_by_terms_[2] < 0.13
