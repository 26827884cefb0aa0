import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gvpnet.errors import InputError
from gvpnet.linear import PERCEPTRON_LOSS, SQUARED_LOSS, Loss, descend

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3))
Y = X @ [1, -2, 0.5] + 1 + rng.normal(size=40)
Z = np.sign(Y)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from([PERCEPTRON_LOSS, SQUARED_LOSS]), st.integers(1, 45), st.booleans())
def test_compiled_and_numpy_steps_follow_the_mean_gradient(loss, batch, intercept):
    options = {"eta0": 0.05, "batch_size": batch, "max_iter": 2, "fit_intercept": intercept}
    compiled = descend(X, Z, loss, **options)
    plain = descend(X, Z, replace(loss, value=lambda s, y: loss.value(s, y)), **options)
    assert compiled.path == pytest.approx(plain.path)
    assert compiled.losses == pytest.approx(plain.losses)
    assert len(compiled.steps) == compiled.n_steps == len(compiled.path) - 1
    for step in compiled.steps:
        assert np.array_equal(step.inputs[:, -3:], X[step.rows])
        gradient = loss.gradient(step.inputs, step.targets, step.before)
        assert step.after == pytest.approx(step.before - 0.05 * gradient)


def test_a_users_loss_reaches_its_minimum():
    loss = Loss(lambda s, z: np.logaddexp(0, -z * s), lambda s, z: -z * expit(-z * s), 0.25, True)
    descent = descend(X, Z, loss, batch_size=None, tol=1e-10)
    best = LogisticRegression(C=1e12, tol=1e-10).fit(X, Z)
    assert descent.reason == "converged"
    assert descent.weights == pytest.approx(np.append(best.intercept_, best.coef_), abs=1e-2)


@pytest.mark.parametrize("schedule", ["constant", "invscaling", lambda t: 1 / t])
def test_a_full_batch_descends_under_each_schedule(schedule):
    losses = descend(X, Y, batch_size=None, learning_rate=schedule, max_iter=10).losses
    assert np.all(np.diff(losses) < 0)


@pytest.mark.parametrize(("factor", "reason"), [(0.9, "converged"), (1.02, "diverged")])
def test_a_full_batch_diverges_just_past_the_stable_range(factor, reason):
    limit = 1 / np.linalg.eigvalsh(X.T @ X / 40)[-1]
    options = {"batch_size": None, "learning_rate": "constant", "fit_intercept": False}
    descent = descend(X, Y, eta0=factor * limit, **options)
    assert descent.reason == reason
    assert descent.safe_step == (pytest.approx(limit / 2) if factor > 1 else None)


@pytest.mark.parametrize("batch", [1, 7, None])
def test_the_record_is_the_first_steps_within_its_bound(batch):
    options = {"max_iter": 50, "tol": None, "batch_size": batch, "eta0": 0.01}
    whole, cut = descend(X, Y, **options), descend(X, Y, record=10_000, **options)
    assert 0 < len(cut.steps) < cut.n_steps == len(whole.steps)
    assert np.array_equal(cut.path[:-1], whole.path[: len(cut.steps) + 1])
    assert np.array_equal(cut.path[-1], whole.weights)
    off = descend(X, Y, record=False, **options)
    assert len(pickle.dumps(cut)) - len(pickle.dumps(off)) < 10_000
    assert (len(off.steps), len(off.path)) == (0, 2)


@pytest.mark.parametrize(
    "bad",
    [
        {"eta0": -1},
        {"batch_size": 0},
        {"max_iter": 1.5},
        {"learning_rate": "fast"},
        {"learning_rate": lambda t: -t},
        {"start": [1]},
        {"record": -1},
        {"loss": "squared"},
        {"loss": PERCEPTRON_LOSS},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        descend(X, Y, **bad)
