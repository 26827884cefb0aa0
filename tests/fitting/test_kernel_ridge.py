from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from gvpnet import Network, ParallelGVPClassifier
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kernel_ridge import scores
from gvpnet.fitting.kernel_ridge.kernel import Kernel
from gvpnet.fitting.kernel_ridge.scores import KernelRidge
from gvpnet.fitting.kernel_ridge.stage import begin_ridge, with_kernel_ridge
from gvpnet.fitting.kernel_ridge.units import Units
from gvpnet.fitting.kriging.covariance import held_out_means, solve
from gvpnet.fitting.result import Sample, Task
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk

CLASSES = Task(classify=True)


def clusters(seed, width, classes, task=CLASSES):
    """Weighted rows in awkward units, and the network that gives each class the same chance."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(120) % classes)
    X = rng.normal(size=(120, width)) + rng.normal(size=(classes, width))[labels]
    X = X * np.geomspace(0.01, 100, width) + 1e6
    targets = np.eye(classes)[labels][:, int(classes == 2) :].copy()
    table = DistinctRows.of(Sample(X, targets, rng.uniform(0.5, 2, 120)), 0, task=task)
    problem = Problem.of(table, table.folds(4, 1 / 4), task, warp=True)
    box = problem.frame.box
    return problem, Network(np.zeros(targets.shape[1]), [], box.lower, box.upper, box.origin)


def test_the_waves_tend_to_the_inverse_multiquadric():
    inputs = np.random.default_rng(0).normal(size=(300, 30))
    kernel = replace(Kernel.draw(inputs, 256, np.random.default_rng(1)), slope_variance=0.0)
    squares = ((inputs[:, None] - inputs) ** 2).mean(axis=2)
    for factor in (0.5, 2.0):
        features = kernel.quickened(factor).features(inputs, 1)
        misses = features @ features.T - 1 - (1 + factor**2 * squares) ** -0.5
        assert np.sqrt(np.mean(misses**2)) < 0.03


def test_held_out_means_match_fitting_without_each_fold():
    rng = np.random.default_rng(0)
    features, targets, noises = rng.normal(size=(30, 9)), rng.normal(size=(30, 2)), rng.random(30)
    matrix, folds = features @ features.T, [slice(0, 7), slice(7, 20)]
    means = held_out_means(targets, *solve(matrix, noises, targets), folds)
    for fold in folds:
        rest = np.delete(np.arange(30), fold)
        solved = np.linalg.solve((matrix + np.diag(noises))[np.ix_(rest, rest)], targets[rest])
        np.testing.assert_allclose(means[fold], matrix[fold, rest] @ solved, atol=1e-9)


def test_units_fire_for_few_rows_and_those_that_never_would_are_dropped():
    inputs = np.random.default_rng(0).normal(size=(400, 12))
    features = Units.facing(inputs, 50).features(inputs)
    np.testing.assert_allclose(
        (features > 1e-9).mean(axis=0), np.geomspace(0.3, 0.02, 50), atol=0.005
    )
    assert (features**2).mean(axis=0).sum() == pytest.approx(1)
    two_points = np.tile([[1.0, 0.0], [-1.0, 0.0]], (20, 1))
    assert Units.facing(two_points, 50).features(two_points).shape == (40, 0)


@pytest.mark.parametrize("worth_units", [0, np.inf])
@settings(max_examples=4)
@given(st.integers(0, 10_000), st.sampled_from([9, 60, 300]), st.sampled_from([2, 4]))
def test_the_terms_give_the_kernels_logits(worth_units, seed, width, classes):
    problem, level = clusters(seed, width, classes)
    with patch.object(scores, "_WORTH_UNITS", worth_units):
        ridge = KernelRidge.fit(problem, seed)
    assert bool(len(ridge.kernel.units.slopes)) == bool(worth_units)
    intercept, terms = ridge.terms(0.5)
    traced = replace(level, intercept=intercept, terms=terms)
    logits = traced.predict(problem.table.take(slice(None)).inputs).reshape(120, -1)
    exact = ridge.kernel.features(ridge.inputs, 1) @ ridge.coefficients
    assert np.sqrt(np.mean((logits - 0.5 * exact) ** 2)) < 0.06


@pytest.mark.parametrize("classes", [2, 3])
def test_it_takes_over_from_a_useless_network_and_leaves_a_perfect_one(classes):
    problem, level = clusters(0, 20, classes)
    ridge, targets = KernelRidge.fit(problem, 0), Chunk.join(problem.everything()).targets
    _, held_out = with_kernel_ridge(level, 0 * targets, ridge)
    assert 0.8 < held_out.std() / ridge.held_out.std() <= 1
    assert with_kernel_ridge(level, 40 * targets - 20, ridge)[0] is level


def test_a_constraint_or_a_regression_rules_it_out():
    assert begin_ridge(clusters(0, 12, 2)[0], 0)
    for task in (Task(), Task(classify=True, monotone={0: 1})):
        assert not begin_ridge(clusters(0, 12, 2, task)[0], 0)


def test_many_weak_inputs_are_used_nearly_as_well_as_by_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 100))
    y = rng.random(2300) < expit(X @ rng.normal(0, 0.4, 100))
    peer = LogisticRegression(C=0.4**2)  # With the true prior.
    ours, theirs = (
        log_loss(y[300:], model.fit(X[:300], y[:300]).predict_proba(X[300:]))
        for model in (ParallelGVPClassifier(), peer)
    )
    assert ours < 1.15 * theirs


def test_the_threads_and_the_rows_order_do_not_change_a_mixed_model():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 45)) + 0.3 * y[:, None]
    one = ParallelGVPClassifier(n_jobs=1).fit(X, y)
    two = ParallelGVPClassifier(n_jobs=2).fit(X[::-1], y[::-1])
    assert len(one.network_.terms) > 250
    np.testing.assert_array_equal(one.decision_function(X), two.decision_function(X))
