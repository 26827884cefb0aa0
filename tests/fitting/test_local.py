import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.metrics import log_loss

from gvpnet import ParallelGVPClassifier, ParallelGVPRegressor
from gvpnet.fitting.local import nearness, stage
from gvpnet.fitting.local.bands import Bands
from gvpnet.fitting.local.nearness import Residuals, find_nearness
from gvpnet.fitting.local.posterior import Posterior

seeds = st.integers(0, 10_000)


def patchy(rows, seed=0):
    """A trend, and a field in the first two of three inputs with hundreds of hills."""
    waves = np.random.default_rng(1).normal(size=(3, 300)) * [[14], [14], [3]]
    X = np.random.default_rng(seed).uniform(-1, 1, size=(rows, 3))
    return X, X[:, 2] + np.cos(X[:, :2] @ waves[:2] + waves[2]).sum(axis=1) / np.sqrt(150)


def residuals_of(values):
    pulls = (values / values.std())[None]
    return Residuals(pulls, np.ones(pulls.shape), pulls**2)


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_bands_approximate_a_rational_quadratic(width):
    rng = np.random.default_rng(width)
    inputs, rates = rng.normal(size=(60, width)), rng.uniform(1, 3, width)
    bands = Bands(inputs, rates, 512, 0, 1)
    matrix = np.vstack(
        [bands.times(units) for units in np.split(np.eye(60), [8, 9, *range(12, 60, 8)])]
    )
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-5)
    assert np.linalg.eigvalsh(matrix).min() > -1e-5
    if width == 5:  # Directions of one length stand for Gaussian ones only in several inputs.
        expected = 1 / (1 + cdist(inputs * rates, inputs * rates, "sqeuclidean") / 2)
        assert np.abs(matrix - expected).mean() < 0.05


@given(seeds, st.sampled_from([0.01, 3, 1e4]))
def test_the_curves_add_up_to_the_product_and_end_at_zero(seed, rate):
    rng = np.random.default_rng(seed)
    inputs, forces = rng.standard_t(2, size=(40, 3)), rng.normal(size=(2, 40))
    bands, total = Bands(inputs, np.full(3, rate), 16, seed, 1), np.zeros((2, 40))
    for loadings, knots, values in bands.curves(forces):
        total += [np.interp(inputs @ loadings, knots, column) for column in values.T]
        assert not values[[0, -1]].any()
    np.testing.assert_allclose(total, bands.times(forces), atol=0.08)


@given(seeds, st.sampled_from([0.01, 3, 1e4]))
def test_the_matrix_gives_the_same_products(seed, rate):
    rng = np.random.default_rng(seed)
    inputs, forces = rng.standard_t(2, size=(40, 3)), rng.normal(size=(3, 40))
    bands = Bands(inputs, np.full(3, rate), 16, seed, 1)
    np.testing.assert_allclose(forces @ bands.matrix(), bands.times(forces), atol=1e-4)


@given(seeds, st.integers(1, 12))
def test_the_posterior_matches_a_direct_solution_without_the_unweighted_rows(seed, rank):
    rng = np.random.default_rng(seed)
    factor, targets, weights = rng.normal(size=(15, rank)), rng.normal(size=15), rng.random(15)
    weights[:3], covariance = 0.0, factor @ factor.T
    lines = np.array([0 * targets, targets * weights]), np.array([weights, weights])
    idle, posterior = Posterior.side_by_side(lambda vectors: vectors @ covariance, *lines, 14)
    assert not idle.solution(1.0).any()
    for variance in 0.1, 5.0:
        known = variance * covariance[:, 3:]
        expected = known @ np.linalg.solve(known[3:] + np.diag(1 / weights[3:]), targets[3:])
        found = posterior.means(np.array([variance]), slice(None))[0]
        np.testing.assert_allclose(found, expected, atol=1e-4)
        np.testing.assert_allclose(covariance @ posterior.solution(variance), expected, atol=1e-4)


def test_the_neighbours_cost_has_the_right_gradient():
    rng = np.random.default_rng(0)
    residuals = Residuals(rng.normal(size=(2, 50)), *rng.random((2, 2, 50)))
    neighbours = rng.integers(50, size=(30, 4))
    guess = nearness._Guess(rng.normal(size=(50, 3)), residuals, neighbours, np.zeros(3))
    logs = rng.normal(size=4)
    expected = approx_fprime(logs, lambda at: guess.cost(at)[0])
    np.testing.assert_allclose(guess.cost(logs)[1], expected, atol=1e-4)


def test_nearness_is_found_in_the_inputs_that_matter():
    X, y = patchy(3000)
    found = find_nearness(X, np.ones(3), residuals_of(y - X[:, 2]))
    assert found.share > 0.7
    assert found.rates[:2].min() > 5 * found.rates[2]


@pytest.mark.parametrize("seed", range(3))
def test_no_input_that_matters_is_lost_among_very_near_neighbours(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1.7, 1.7, size=(50_000, 10))
    values = np.sin(3 * X[:, :3]).prod(axis=1) + 0.2 * rng.normal(size=len(X))
    rates = find_nearness(X, np.ones(10), residuals_of(values)).rates
    assert rates[:3].min() > 0.6 * rates[:3].max() > 3 * rates[3:].max()


@pytest.mark.parametrize("levels", [2, 1000])
def test_noise_has_no_nearness_even_among_equal_rows(levels):
    rng = np.random.default_rng(levels)
    X = rng.integers(levels, size=(2000, 4)) / levels
    assert find_nearness(X, np.zeros(4), residuals_of(rng.normal(size=2000))) is None


def test_a_large_table_is_followed_into_its_patches_with_honest_intervals():
    (X, y), (new, truth) = patchy(4500), patchy(2000, seed=1)
    noise = 0.1 * np.random.default_rng(2).normal(size=6500)
    targets = np.column_stack([y + noise[:4500], np.full(4500, 7.0)])
    one, two = (ParallelGVPRegressor(False, n_jobs=n).fit(X, targets) for n in (1, 2))
    predicted = one.predict(new)
    np.testing.assert_array_equal(predicted, two.predict(new))
    np.testing.assert_array_equal(predicted[:, 1], 7.0)
    assert np.std(predicted[:, 0] - truth) < 0.2
    low, high = one.predict_interval(new)[:, 0].T
    assert 0.87 < np.mean((low < truth + noise[4500:]) & (truth + noise[4500:] < high)) < 0.96


def test_classes_are_followed_into_their_patches():
    (X, y), (new, truth) = patchy(3000), patchy(2000, seed=1)
    model = ParallelGVPClassifier().fit(X, y > 0)
    assert log_loss(truth > 0, model.predict_proba(new)) < 0.27


def test_a_map_of_many_classes_is_followed_too():
    rng = np.random.default_rng(0)
    X, centres = rng.uniform(size=(1500, 2)), rng.uniform(size=(120, 2))
    y = cdist(X, centres).argmin(axis=1) % 14
    model = ParallelGVPClassifier().fit(X[:1000], y[:1000])
    assert log_loss(y[1000:], model.predict_proba(X[1000:])) < 0.48  # 0.56 without local terms.


def test_a_constraint_leaves_the_other_inputs_their_local_terms():
    (X, y), (new, truth) = patchy(3000), patchy(1000, seed=1)
    model = ParallelGVPRegressor(monotone={2: 1}).fit(X, y)
    assert np.std(model.predict(new) - truth) < 0.13  # 0.23 without local terms.
    sweeps = np.repeat(new[:20], 200, axis=0)
    sweeps[:, 2] = np.tile(np.linspace(-2, 2, 200), 20)
    assert np.diff(model.predict(sweeps).reshape(20, 200)).min() > -1e-12


@pytest.mark.parametrize(("rows", "noise", "tried"), [(700, 0.3, 1), (400, 0.3, 0), (700, 0, 0)])
def test_local_terms_join_a_process_unless_rows_are_few_or_it_is_far_ahead(
    monkeypatch, rows, noise, tried
):
    calls = []
    monkeypatch.setattr(stage, "find_nearness", lambda *arguments: calls.append(arguments))
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(rows, 3))
    y = np.exp(-4 * (X**2).sum(axis=1)) / (X[:, 0] + 0.5) + noise * rng.normal(size=rows)
    ParallelGVPRegressor(interpolate=False).fit(X, y)
    assert len(calls) == tried
