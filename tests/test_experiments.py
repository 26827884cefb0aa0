"""Each experiment runs at its quick size, and its measures give known answers."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from gvpnet import GVPRegressor


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent)
    return lambda name: importlib.import_module(f"experiments.{name}")


@pytest.mark.parametrize("name", ["total_variation", "neighbours", "free_descent", "many_terms"])
def test_quick_run_prints_a_table_and_draws(name, load, tmp_path, capsys):
    load("running").main(name, load(name).run, ["--quick", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "|---|" in printed
    assert "nan" not in printed
    (picture,) = tmp_path.iterdir()
    assert imread(picture).std() > 0.05


def test_criteria_of_a_tent(load):
    knots, values = np.array([[0.0, 1.0, 3.0]]), np.array([[0.0, 2.0, 0.0]])
    scores = [score(knots, values)[0] for score in load("total_variation").CRITERIA.values()]
    assert scores == [2 + 2, 2 + 3 + 1, 2**2]


def test_error_along_a_direction_is_that_of_the_estimator(load):
    split, direction = load("problems").draw("one ridge", 0, rows=40), np.arange(1.0, 6.0)
    predictions = GVPRegressor(direction).fit(split.X, split.y).predict(split.X_test)
    (error,) = load("total_variation").errors_along(split, direction[None])
    assert error == pytest.approx(split.test_error(predictions))


def test_index_finds_every_neighbour_on_a_line(load):
    assert np.all(load("neighbours").recalls((1, 3), seed=0, count=100) == 1)


def test_gvp_weights_score_one_on_both_marks(load):
    X, direction = np.random.default_rng(0).normal(size=(10, 3)), np.array([1.0, -2.0, 0.5])
    first = np.vstack([np.outer(direction, np.ones(10)), -X @ direction])
    network = load("free_descent").FreeNetwork(first, np.linspace(-1, 2, 10))
    assert network.alignment() == pytest.approx(1)
    assert network.bends_at_rows(X) == pytest.approx(1)
    assert network.bends_at_rows(X + 100) == 0


def test_a_descent_step_follows_the_numerical_gradient(load):
    module, random = load("free_descent"), np.random.default_rng(0)
    X, y, weights = random.normal(size=(8, 2)), random.normal(size=8), random.normal(size=(4, 5))

    def loss(w):
        return np.mean((module.FreeNetwork(w[:-1], w[-1]).predict(X) - y) ** 2) / 2

    nudges = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    gradient = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in nudges]
    after = module.descend(module.FreeNetwork(weights[:-1], weights[-1]), X, y, steps=1)
    step = weights - np.vstack([after.first, after.second])
    np.testing.assert_allclose(step.ravel() / module.STEP, gradient, atol=1e-6)
