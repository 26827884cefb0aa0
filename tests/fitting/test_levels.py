from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime

import gvpnet
from gvpnet import FitWarning, ParallelGVPRegressor
from gvpnet.fitting.kriging import levels
from gvpnet.fitting.kriging.covariance import Covariance
from gvpnet.fitting.kriging.likelihood import Block, Likelihood
from gvpnet.optimize import maximize


def alloys(rows, seed, names=30, noise=0.0):
    """Each alloy has a stiffness and a softening of its own, which no column gives."""
    stiffness, softening = np.random.default_rng(0).uniform(1, 2, (2, names))
    rng, alloy = np.random.default_rng(seed + 1), np.arange(rows) % names
    load, heat = rng.random((2, rows))
    X = pd.DataFrame({"load": 1e3 * load, "alloy": [f"a{a}" for a in alloy], "heat": 300 + heat})
    truth = np.sin(2 * load) / stiffness[alloy] * np.exp(softening[alloy] * heat / 2)
    return X, rng.normal(truth, noise)


@cache
def fitted(rows=450, names=30, noise=0.0):
    return ParallelGVPRegressor(interpolate=False).fit(*alloys(rows, 0, names, noise))


def rms(errors):
    return np.sqrt(np.mean(errors**2, axis=0))


def random_block(rng, rows, *counts):
    inputs, ranks, targets = (
        rng.normal(size=(rows, 2)),
        rng.random((rows, 2)),
        rng.random((rows, 1)),
    )
    codes = tuple(rng.integers(count, size=rows) for count in counts)
    return Block(inputs, ranks, targets, rng.uniform(0.5, 2, rows), codes)


def test_the_likelihood_and_its_gradient_match_a_slow_reference():
    rng = np.random.default_rng(0)
    block, logs = random_block(rng, 25, 4, 9), rng.normal(size=2 * 4 + 9) - 1

    def slow(logs):
        guess = Covariance.of_logs(logs[8:])
        matrix = guess.between(block.inputs, block.ranks, block.inputs, block.ranks)
        matrix += np.diag(guess.noise / block.weights)
        for own, codes in zip(np.exp(logs[:8]).reshape(2, 4), block.codes, strict=True):
            squares = (block.inputs[:, None] - block.inputs) ** 2 @ own[:2]
            matrix += (codes[:, None] == codes) * (own[2] / (1 + squares / 2) + own[3])
        fit = block.targets[:, 0] @ np.linalg.solve(matrix, block.targets[:, 0])
        return 25 * np.log(fit) + np.linalg.slogdet(matrix).logabsdet

    likelihood = Likelihood(logs, [block])
    assert likelihood.value == pytest.approx(slow(logs), abs=1e-4)
    assert_allclose(likelihood.slopes()[0], approx_fprime(logs, slow, 1e-6), atol=1e-3)


@given(seed=st.integers(0, 2**32), rows=st.integers(421, 5000), count=st.integers(25, 100))
def test_every_block_holds_several_levels_with_several_rows(seed, rows, count):
    for block in random_block(np.random.default_rng(seed), rows, rows, count).split():
        sizes = np.unique(block.codes[1], return_counts=True)[1]
        assert len(sizes) >= 6
        assert 3 <= sizes.mean() <= sizes.max() <= 40


@pytest.mark.parametrize(("rows", "names"), [(450, 30), (3000, 150), (4500, 200)])
def test_every_level_gets_its_own_response(rows, names):
    estimator, (X, truth) = fitted(rows, names), alloys(3000, 1, names)
    error = rms(estimator.predict(X) - truth)
    assert error < 0.01 * truth.std()
    assert estimator.model_.calibration.rmse[0] > 0.7 * error
    low, high = estimator.predict_interval(X).T
    assert 0.85 < np.mean((low <= truth) & (truth <= high)) < 0.985


def test_noise_is_averaged_within_and_between_levels():
    X, truth = alloys(3000, 1)
    assert rms(fitted(noise=0.05).predict(X) - truth) < 0.04


def test_slopes_are_those_of_each_level():
    X = alloys(300, 1)[0]
    X["load"] = 100 + 0.8 * X["load"]
    below, above = (fitted().predict(X.assign(load=X["load"] + step)) for step in (-5, 5))
    slopes = (above - below) / 10
    assert rms(fitted().gradient(X)[:, 0] - slopes) < 0.05 * slopes.std()


def test_the_optimum_is_sought_in_every_level():
    X = alloys(6000, 1)[0]
    best = maximize(fitted(), time_limit=2)
    assert best.value >= fitted().predict(X).max() - 1e-3


@pytest.mark.parametrize("extrapolation", ["flat", "linear"])
def test_an_unseen_level_is_near_the_mean_of_the_known_ones(extrapolation):
    X = alloys(30, 1)[0]
    X = X.assign(load=700.0, heat=300.6)
    model = fitted().model_
    model = replace(model, network=replace(model.network, extrapolation=extrapolation))
    known = model.predict(X)
    with pytest.warns(FitWarning, match="did not see"):
        unseen = model.predict(X[:1].assign(alloy="new"))
    assert abs(unseen[0] - known.mean()) < 0.4 * known.std()


def test_outputs_in_other_units_and_a_second_category():
    def table(rows, seed):
        X, y = alloys(rows, seed)
        plant = np.random.default_rng(seed).integers(26, size=rows)
        X["plant"] = pd.Categorical(plant)
        return X, np.column_stack([y, np.full(rows, 7.0), 1e6 * np.cos(plant) * X["load"]])

    estimator, (X, truth) = ParallelGVPRegressor(False).fit(*table(500, 0)), table(1000, 1)
    assert (rms(estimator.predict(X) - truth) <= 0.03 * truth.std(axis=0)).all()


def test_few_knots_count_in_the_held_out_error(monkeypatch):
    monkeypatch.setattr(levels, "_MOST_VALUES", 500)
    estimator, (X, truth) = ParallelGVPRegressor(False).fit(*alloys(450, 0)), alloys(3000, 1)
    assert estimator.model_.calibration.rmse[0] > 0.7 * rms(estimator.predict(X) - truth)


@pytest.mark.parametrize(("rows", "names"), [(450, 30), (3000, 150)])
def test_order_threads_and_saving_change_nothing(rows, names, tmp_path):
    (X, y), new = alloys(rows, 0, names), alloys(200, 1, names)[0]
    gvpnet.save(ParallelGVPRegressor(False, n_jobs=1).fit(X[::-1], y[::-1]), tmp_path / "m.gvp")
    assert_array_equal(
        gvpnet.load(tmp_path / "m.gvp").predict(new), fitted(rows, names).predict(new)
    )
