import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import rankdata

from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kriging.blend import _shares
from gvpnet.fitting.kriging.covariance import Covariance, Scale
from gvpnet.fitting.kriging.likelihood import Block, Likelihood
from gvpnet.fitting.kriging.process import Kriging
from gvpnet.fitting.kriging.stage import begin_process
from gvpnet.fitting.kriging.tuning import Race, tune
from gvpnet.fitting.kriging.waves import Plan, Waves
from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.result import REGRESSION, RunOptions, Sample
from gvpnet.fitting.smooth.problem import Problem

PLAN = Plan(256, 2560)


def random_block(rng, rows, outputs=2):
    inputs, targets = rng.normal(size=(rows, 3)), rng.normal(size=(rows, outputs))
    return Block(inputs, rng.random((rows, 3)), targets, rng.uniform(0.5, 2, rows))


def dense_covariance(logs, block):
    guess = Covariance.of_logs(logs)
    matrix = guess.rough_part(block.ranks, block.ranks) + np.diag(guess.noise / block.weights)
    return matrix + guess.smooth_part(block.inputs, block.inputs)


def test_the_likelihoods_gradient_matches_differences():
    rng = np.random.default_rng(0)
    blocks, logs = [random_block(rng, 20), random_block(rng, 15)], rng.normal(size=12) - 1
    expected = approx_fprime(logs, lambda logs: Likelihood(logs, blocks).value, 1e-3)
    np.testing.assert_allclose(Likelihood(logs, blocks).slopes()[0], expected, atol=0.01)


def test_the_average_information_matches_its_definition():
    rng = np.random.default_rng(1)
    block, logs = random_block(rng, 20, outputs=1), rng.normal(size=12) - 1
    inverse, targets = np.linalg.inv(dense_covariance(logs, block)), block.targets[:, 0]
    solved = inverse @ targets
    changes = approx_fprime(logs, lambda logs: dense_covariance(logs, block) @ solved, 1e-7)
    profiled = inverse - np.outer(solved, solved) / (solved @ targets)
    expected = changes.T @ profiled @ changes * 20 / (solved @ targets)
    np.testing.assert_allclose(Likelihood(logs, [block]).slopes()[1], expected, atol=1e-4)


@given(seed=st.integers(0, 2**32), rows=st.integers(1, 150), levels=st.integers(1, 200))
def test_strips_and_running_sums_give_the_whole_covariance(seed, rows, levels):
    rng = np.random.default_rng(seed)
    inputs, forces = rng.integers(levels, size=(rows, 3)) / levels, rng.normal(size=(rows, 2))
    guess, ranks = Covariance.of_logs(rng.normal(size=12)), rankdata(inputs, axis=0) / rows
    rough = guess.rough_part(ranks, ranks)
    whole = guess.smooth_part(inputs, inputs) + rough
    np.testing.assert_allclose(np.triu(guess.matrix(inputs, ranks, 2)), np.triu(whole))
    np.testing.assert_allclose(guess.rough_times(ranks, forces), rough @ forces, atol=1e-8)


def test_blocks_keep_neighbours_together():
    rng = np.random.default_rng(2)
    ranks = np.repeat(rng.random((225, 3)), 4, axis=0) + 1e-6 * rng.random((900, 3))
    groups = np.repeat(np.arange(225.0), 4)[:, None]
    blocks = Block(ranks, ranks, groups, np.ones(900)).split()
    assert [len(np.unique(block.targets)) for block in blocks] == [75, 75, 75]


@pytest.mark.parametrize("inputs", [1, 2, 7])
@pytest.mark.parametrize("shape", [1.0, 2.5, 100.0])
@pytest.mark.parametrize("noise", [1e-10, 0.1])
def test_waves_have_the_covariance(inputs, shape, noise):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(30, inputs))
    scale = Scale(rng.uniform(0.2, 0.8, inputs), 2.0, shape)
    features = Waves.draw(scale, noise, PLAN, rows, rng).features(rows)
    assert np.abs(features @ features.T - scale.between(rows, rows)[0]).mean() < 0.06


def test_less_noise_moves_the_waves_to_higher_frequencies():
    def top_decile(noise):
        rng = np.random.default_rng(0)
        waves = Waves.draw(Scale(np.ones(3), 1.0, 10.0), noise, PLAN, rng.normal(size=(9, 3)), rng)
        return np.quantile(waves.frequencies, 0.9)

    assert top_decile(1e-10) > 1.3 * top_decile(0.1)


def test_waves_too_quick_to_trace_are_left_out():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(50, 3))
    waves = Waves.draw(Scale(np.full(3, 500.0), 1.0, 1.0), 0.1, PLAN, rows, rng)
    assert 0 < waves.variance < 0.05
    assert (waves.frequencies.T * (rows @ waves.directions.T).std(axis=0)).max() < 41


def test_nearly_parallel_curves_are_traced_within_the_tolerance():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1, 1, (200, 3))
    waves = Waves.draw(Scale(np.array([1, 1e-3, 1e-3]), 1.0, 10.0), 0.01, PLAN, rows, rng)
    features = waves.features(rows)
    solved = np.linalg.solve(features @ features.T + 0.01 * np.eye(200), np.sin(2 * rows[:, :1]))
    coefficients = features.T @ solved
    reaches = np.outer(np.abs(waves.directions).sum(axis=1), [-1, 1])
    curves = waves.curves(coefficients, reaches, np.array([0.005]))
    along = waves.directions @ rows.T
    traced = sum(np.interp(t, k, v[:, 0]) for t, (k, v) in zip(along, curves, strict=True))
    assert np.std(traced - features @ coefficients[:, 0]) < 0.01


def test_runs_of_one_recipe_inform_each_other():
    rng = np.random.default_rng(4)
    recipes, own = rng.normal(size=(100, 4)), rng.normal(size=100)
    recipe, age = rng.integers(100, size=700), rng.random(700)
    X = np.column_stack([recipes[recipe], age])
    y = (X[:, 0] + own[recipe] * np.sin(3 * age) + 0.05 * rng.normal(size=700))[:, None]
    network = fit_members(Sample(X[:500], y[:500], np.ones(500)), RunOptions()).network
    # Knowing each recipe's mean, but not how it ages, would leave about 0.3.
    assert np.std(network.predict(X[500:]) - y[500:, 0]) < 0.2


@pytest.mark.parametrize("rival_comes_late", [False, True])
def test_a_hopeless_process_is_given_up(monkeypatch, rival_comes_late):
    if rival_comes_late:  # As if another thread had finished the whole fit by then.
        monkeypatch.setattr("gvpnet.fitting.kriging.stage.ahead", lambda job: [job()].pop)
    X = np.random.default_rng(5).normal(size=(60, 3))
    table = DistinctRows.of(Sample(X[:, :2], X[:, 2:], np.ones(60)), 0)
    problem = Problem.of(table, table.folds(6, 1 / 6), REGRESSION, warp=False)
    assert begin_process(problem, 0)(np.array([0.1])) is None
    assert begin_process(problem, 0)(np.array([1.0])).errors == pytest.approx(1, abs=0.15)


def exact_and_traced(X, y, new):
    """At new rows: the mean of the tuned process, by a dense solve, and the sum of its terms."""
    table = DistinctRows.of(Sample(X, y[:, None], np.ones(len(y))), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)
    intercept, terms = begin_process(problem, 0)(np.array([9.0])).terms(np.ones(1))
    traced = intercept + sum(np.interp(new @ t.direction, t.knots, t.values) for t in terms)
    rows = problem.everything().glimpse
    inputs, frame = rows.features.T, problem.frame
    block = Block(inputs, rankdata(inputs, axis=0) / len(y), rows.targets.T, rows.weights)
    guess = tune(block, Race(), 1).covariance
    matrix = guess.smooth_part(inputs, inputs) + guess.rough_part(block.ranks, block.ranks)
    solved = np.linalg.solve(matrix + guess.noise * np.eye(len(y)), block.targets[:, 0])
    exact = guess.smooth_part((new - frame.means) / frame.scales, inputs) @ solved
    return exact * frame.target_scales + frame.target_means, traced + frame.target_means


@pytest.mark.parametrize(
    ("function", "inputs", "rows"),
    [
        (lambda X: np.exp(-60 * ((X - 0.5) ** 2).sum(axis=1)) + X[:, 0], 2, 250),
        (lambda X: ((X[:, 1:] - 0.5) * (X[:, :-1] - 0.5)).sum(axis=1), 20, 250),
    ],
)
def test_the_terms_follow_the_exact_process_between_few_rows(function, inputs, rows):
    rng = np.random.default_rng(0)
    X, new = rng.random((rows, inputs)), rng.uniform(0.05, 0.95, (500, inputs))
    exact, traced = exact_and_traced(X, function(X), new)
    assert np.std(traced - function(new)) < 1.25 * np.std(exact - function(new))


def test_a_lone_peak_is_tuned_as_the_broad_scale():
    inputs = np.random.default_rng(0).uniform(-1.7, 1.7, (250, 2))
    peak = np.exp(-7 * (inputs**2).sum(axis=1, keepdims=True))
    block = Block(
        inputs, rankdata(inputs, axis=0) / 250, (peak - peak.mean()) / peak.std(), np.ones(250)
    )
    found = tune(block, Race(), 1).covariance
    assert found.fine.variance < 0.1
    assert found.broad.rates == pytest.approx(np.sqrt(14), rel=0.5)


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


def test_one_wild_prediction_of_a_mistyped_row_does_not_decide_the_blend():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    X[0, 0] = 300.0
    table = DistinctRows.of(Sample(X, X[:, 1:], np.ones(400)), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)
    ours, theirs = (problem.all_judges().targets + s * rng.normal(size=400) for s in (0.1, 0.3))
    ours[0, table.originals == 0] = 1000.0
    kriging = Kriging(problem, [], theirs, np.ones(1), np.zeros(1), np.ones(1))
    assert _shares(ours, kriging) < 0.1
