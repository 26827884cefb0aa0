from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import Sample, Task
from gvpnet.fitting.smooth.descent import descend
from gvpnet.fitting.smooth.loss import Logistic
from gvpnet.fitting.smooth.members import Member
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.solver import _model, improve


def additive_member(classes, seed):
    """Separable classes, of which the last is rare and lies far out along one input."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6000, 3))
    y = np.digitize(X[:, 0], [1.0, 2.0][: classes - 2])
    X[:12, 1], y[:12] = rng.uniform(50, 500, 12), classes - 1
    sample = Sample(X, np.eye(classes)[y][:, int(classes == 2) :], np.ones(len(y)))
    table = DistinctRows.of(sample, 0)
    problem = Problem.of(table, table.folds(1, 0.1), Task(classify=True), warp=True)
    (member,) = Member.for_folds(problem, len(y), 0)
    member.start_additive()
    return member


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_confidently_wrong_fit_recovers(classes, seed):
    member = additive_member(classes, seed)
    state = member.by_size[0]
    flips = np.where(np.arange(3) == np.abs(state.curves.heights).sum(axis=(0, 2)).argmax(), -3, 3)
    wrong = replace(state.curves, heights=state.curves.heights * flips[:, None])
    mended = improve(replace(state, curves=wrong, error=np.inf), member.rows, 24)
    assert mended.error < 0.1  # It starts above 20.


def test_only_a_confidently_wrong_row_gets_more_curvature():
    logits, targets = np.array([[-30.0, -2.0, 0.0, 30.0]]), np.ones((1, 4))
    plain, raised = Logistic().curvatures(logits), Logistic().curvatures(logits, targets)
    assert_allclose(raised[0, 0], 0.1, rtol=1e-5)
    assert_allclose(raised[0, 1:], plain[0, 1:])


@pytest.mark.parametrize("excess", [1e2, 1e6])
def test_a_step_is_mended_when_the_sample_has_missed_some_curvature(excess):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = np.sin(2 * X[:, :1]) + 0.1 * rng.normal(size=(2000, 1))
    table = DistinctRows.of(Sample(X, y, np.ones(2000)), 0)
    problem = Problem.of(table, table.folds(1, 0.1), Task(), warp=False)
    (member,) = Member.for_folds(problem, 2000, 0)
    state = member.by_size[0].extended(np.eye(2), np.zeros((2, 2), dtype=bool), member.rows)
    quadratic, objective = _model(state.curves, state.priors, member.rows, 2000)
    exact, start = quadratic.inverse_of_heights, objective.start
    best = objective.newton(start, exact).value

    def overshooting(pull):
        step = exact(pull)
        step[3] += excess * pull[3] / np.abs(start.pull[3])
        return step

    sampled = SimpleNamespace(inverse=lambda _: overshooting, inverse_of_heights=overshooting)
    assert objective.newton(start, overshooting).value > start.value
    assert descend(objective, sampled, 1e-6, 3)[0].value < best + 0.05 * (start.value - best)
