import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kriging.output_groups import _choices, _most_unlike, tuned_groups
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth.problem import Problem


def left(X):
    return np.sin(4 * X[:, 0] * X[:, 1]) / (1 + X[:, 0])


def right(X):
    return np.exp(-4 * (X[:, 2] - X[:, 3] ** 2) ** 2) * X[:, 4]


def groups_of(X, Y, rival_errors):
    table = DistinctRows.of(Sample(X, Y, np.ones(len(X))), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)
    groups = tuned_groups(Part.of(problem, len(X)), np.array(rival_errors))
    return sorted(part.outputs.tolist() for part, _ in groups)


def test_like_outputs_share_and_hopeless_or_constant_ones_are_left_out():
    rng = np.random.default_rng(0)
    X = rng.random((120, 5))
    Y = np.c_[left(X), right(X), 3 - 2 * left(X), np.ones(120), rng.normal(size=120)]
    assert groups_of(X, Y, [1, 1, 1, 0, 0.1]) == [[0, 2], [1]]


def test_outputs_of_pure_noise_share_one_covariance():
    rng = np.random.default_rng(1)
    assert groups_of(rng.random((150, 5)), rng.normal(size=(150, 3)), [1, 1, 1]) == [[0, 1, 2]]


def test_very_many_outputs_share_one_covariance():
    X = np.random.default_rng(2).random((40, 5))
    Y = np.tile(np.c_[left(X), right(X)], 17)
    assert groups_of(X, Y, np.ones(34)) == [list(range(34))]


def test_the_outputs_tuned_alone_are_unlike_each_other():
    rng = np.random.default_rng(3)
    targets = np.repeat(rng.normal(size=(200, 3)), 4, axis=1) + 0.1 * rng.normal(size=(200, 12))
    assert sorted(_most_unlike(targets, 3) // 4) == [0, 1, 2]
    assert sorted(_most_unlike(np.tile(targets[:, :1], 4), 4)) == [0, 1, 2, 3]


@given(seed=st.integers(0, 2**32), outputs=st.integers(0, 6), most=st.integers(1, 7))
def test_choices_keep_to_the_limit_and_below_it_serve_every_output(seed, outputs, most):
    errors = np.random.default_rng(seed).uniform(0.02, 1, (7, outputs))
    choices = _choices(errors, most)
    assert len(set(choices)) <= most
    if len(set(choices)) < most:
        assert (errors[choices, np.arange(outputs)] <= 1.05 * errors.min(axis=0)).all()


def test_the_shared_covariance_does_not_crowd_out_an_outputs_own():
    assert _choices(np.array([[0.2, 0.2], [0.1, 0.9], [0.9, 0.1]]), 2).tolist() == [1, 2]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_outputs_fitted_together_are_about_as_good_as_apart(n_jobs):
    rng = np.random.default_rng(4)
    X, new = rng.random((130, 5)), rng.uniform(0.03, 0.97, (1000, 5))
    Y, truth = (np.c_[left(rows), right(rows), rows[:, 0], rows[:, 0] * 0] for rows in (X, new))
    together = ParallelGVPRegressor(n_jobs=n_jobs).fit(X, Y).predict(new)
    for output in 0, 1:
        apart = ParallelGVPRegressor().fit(X, Y[:, output]).predict(new)
        misses = together[:, output] - truth[:, output]
        assert np.std(misses) < 1.5 * np.std(apart - truth[:, output])
    np.testing.assert_allclose(together[:, 2:], truth[:, 2:], atol=1e-6)
