"""Classes, levels, monotone constraints and sparsity, on plain arrays."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss

from gvpnet import ParallelGVPClassifier, ProjectionPursuitClassifier
from gvpnet.fitting.parallel import fit_members
from gvpnet.fitting.pursuit import fit_pursuit
from gvpnet.fitting.result import RunOptions, Sample, Task
from gvpnet.fitting.smooth.loss import Logistic
from gvpnet.network.box import Box

METHODS = {
    "parallel": lambda sample, task: fit_members(sample, RunOptions(), task),
    "pursuit": lambda sample, task: fit_pursuit(sample, RunOptions(), None, task),
}
each_method = pytest.mark.parametrize("method", METHODS)


def network(method, X, y, **task):
    sample = Sample(X, np.reshape(y, (len(X), -1)).astype(float), np.ones(len(X)))
    return METHODS[method](sample, Task(**task)).network


@pytest.mark.parametrize("classes", [2, 4])
def test_the_logistic_loss_is_twice_the_log_loss(classes):
    rng = np.random.default_rng(0)
    logits, weights = rng.normal(size=(classes, 30)) * 5, rng.random(30)
    targets = np.eye(classes)[:, rng.integers(classes, size=30)]
    expected = -2 * (targets * log_softmax(logits, axis=0)).sum(axis=0) @ weights
    residuals = targets - softmax(logits, axis=0)
    if classes == 2:
        logits, targets, residuals = logits[1:] - logits[:1], targets[1:], residuals[1:]
    errors, found = Logistic().errors(targets, logits, weights)
    assert errors.sum() == pytest.approx(expected)
    np.testing.assert_allclose(found, residuals, atol=1e-12)


@each_method
def test_known_probabilities_are_recovered(method):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2500, 4))
    chances = expit(3 * np.sin(X[:, 0] + X[:, 1]) - 1)
    fitted = network(method, X[:1500], rng.random(1500) < chances[:1500], classify=True)
    assert np.abs(expit(fitted.predict(X[1500:])) - chances[1500:]).mean() < 0.05


@each_method
def test_three_classes_get_their_softmax(method):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(1800, 3))
    chances = softmax(np.column_stack([2 * X[:, 0], X[:, 1] ** 2 - 1, 0 * X[:, 0]]), axis=1)
    fitted = network(method, X[:1000], rng.multinomial(1, chances[:1000]), classify=True)
    assert np.abs(softmax(fitted.predict(X[1000:]), axis=1) - chances[1000:]).mean() < 0.04


@each_method
def test_separable_classes_stay_finite(method):
    X = np.random.default_rng(3).normal(size=(120, 2))
    X[:, 0] += np.sign(X[:, 0])
    logits = network(method, X, X[:, 0] > 0, classify=True).predict(X)
    assert 2 < (logits * np.sign(X[:, 0])).min() <= np.abs(logits).max() < 100


@each_method
def test_each_of_many_levels_gets_its_effect(method):
    rng = np.random.default_rng(4)
    codes, effects = rng.integers(300, size=3000), rng.normal(size=300)
    X = np.column_stack([rng.normal(size=3000), codes, codes == 0])
    truth = np.sin(2 * X[:, 0]) + effects[codes]
    fitted = network(method, X, truth + 0.2 * rng.normal(size=3000), codes=(1,))
    assert np.std(fitted.predict(X) - truth) < 0.09
    unseen = fitted.predict([[0.0, -1.0, 0.0]])
    assert unseen == pytest.approx(effects.mean(), abs=0.2)


@each_method
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_fit_never_turns_back(method, sign):
    rng = np.random.default_rng(5)
    X = rng.random((400, 3))
    X[:, 1] = 0.7 * X[:, 0] + 0.3 * X[:, 1]
    truth = sign * np.sqrt(X[:, 0]) + np.sin(9 * X[:, 1]) + (X[:, 2] - 0.5) ** 2
    fitted = network(method, X, truth + 0.1 * rng.normal(size=400), monotone={0: sign})
    assert np.std(fitted.predict(X) - truth) < 0.05
    for row in rng.uniform(-1, 2, (20, 3)):
        sweep = np.tile(row, (2000, 1))
        sweep[:, 0] = np.linspace(-2, 3, 2000)
        assert (sign * np.diff(fitted.predict(sweep))).min() > -1e-12


def test_many_terms_cannot_slip_past_constraints_that_the_target_breaks():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    y = np.sin(X.sum(axis=1)) + X[:, 0] + 0.1 * rng.normal(size=5000)
    fitted = network("parallel", X, y, monotone=dict.fromkeys(range(4), 1))
    # A curve along the first input alone errs by 0.65.
    assert np.std(fitted.predict(X) - y) < 0.5


@each_method
def test_a_constraint_against_the_data_leaves_the_fit_level(method):
    rng = np.random.default_rng(6)
    X = rng.random((300, 2))
    fitted = network(method, X, X[:, 1] - X[:, 0] + 0.05 * rng.normal(size=300), monotone={0: 1})
    slopes = fitted.gradient(X)
    assert slopes[:, 0].min() >= 0
    np.testing.assert_allclose(slopes.mean(axis=0), [0, 1], atol=0.15)


def test_pursuit_keeps_only_the_inputs_that_matter():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(500, 25))
    y = np.sin(X[:, 0] + X[:, 1]) + 0.3 * (X[:, 2] - X[:, 3]) ** 2 + 0.2 * rng.normal(size=500)
    used = [set(np.flatnonzero(term.direction)) for term in network("pursuit", X, y).terms]
    assert sorted(used, key=min) == [{0, 1}, {2, 3}]


def test_pursuit_keeps_the_loadings_that_separate_the_classes():
    X, y = load_wine(return_X_y=True)
    held = np.arange(len(y)) % 4 == 2
    model = ProjectionPursuitClassifier(random_state=0).fit(X[~held], y[~held])
    assert log_loss(y[held], model.predict_proba(X[held])) < 0.12


@pytest.mark.parametrize("fit", [fit_members, partial(fit_pursuit, n_terms=1)])
def test_the_last_steps_learn_from_the_whole_source(fit):
    rng = np.random.default_rng(8)
    X = rng.uniform(-1, 1, (40_000, 3))
    truth = np.sin(2 * X[:, :1] + X[:, 1:2])
    y = truth + 0.5 * rng.normal(size=truth.shape)
    parts = [Sample(X[i::10].copy(), y[i::10].copy(), np.full(4000, 3.0)) for i in range(10)]
    source = SimpleNamespace(
        rows=40_000,
        weight=120_000.0,
        box=Box.around(X),
        total=lambda work: sum(map(pickle.loads(pickle.dumps(work)), parts)),
    )
    sample = Sample(X[:1600], y[:1600], np.full(1600, 3.0))
    alone, streamed = (
        np.std(fit(sample, RunOptions(source=given)).network.predict(X) - truth[:, 0])
        for given in (None, source)
    )
    assert streamed < 0.7 * alone


def test_a_fit_to_classes_in_scattered_clusters_does_not_diverge():
    rng = np.random.default_rng(6)
    centres, cluster = rng.normal(size=(60, 5)) ** 3 / 2, rng.integers(60, size=5000)
    X = centres[cluster] + 0.25 * rng.normal(size=(5000, 5))
    y = (cluster % 2 == 0) ^ (rng.random(5000) < 0.05)
    chances = ParallelGVPClassifier().fit(X[:4200], y[:4200]).predict_proba(X[4200:])
    assert -np.log(chances[np.arange(800), y[4200:] * 1]).mean() < 0.45
