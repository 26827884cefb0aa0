import numpy as np
import pytest

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth.catching_up import catch_up
from gvpnet.fitting.smooth.members import Member, held_out_errors
from gvpnet.fitting.smooth.problem import Problem

INPUTS = 15
RIDGE = np.full((1, INPUTS), INPUTS**-0.5)


def members_of(rows, finders):
    """Four members of one term each, of which these start along the ridge."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, INPUTS))
    y = np.sin(3 * X @ RIDGE.T) + 0.1 * rng.normal(size=(rows, 1))
    table = DistinctRows.of(Sample(X, y, np.ones(rows)), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)
    members = Member.for_folds(problem, rows, 0)
    for number, member in enumerate(members):
        start = RIDGE if number in finders else np.eye(1, INPUTS)
        member.by_size[1] = member.refit(member.extended(start, INPUTS), 8)
    return members


def test_one_members_find_brings_them_all_near_the_noise():
    members = members_of(600, finders=[2])
    assert held_out_errors(members, 1) > 0.5
    catch_up(members, 1)
    noise = 0.1**2 / (0.5 + 0.1**2)
    assert held_out_errors(members, 1) < 2 * noise


@pytest.mark.parametrize("finders", [[], [0, 1, 2, 3]])
def test_members_that_are_level_stay_as_they_are(finders):
    members = members_of(600, finders)
    before = [member.by_size[1] for member in members]
    catch_up(members, 1)
    assert all(member.by_size[1] is state for member, state in zip(members, before, strict=True))


def test_four_oscillating_ridges_in_few_rows_are_fitted_whatever_the_threads():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3350, INPUTS))
    directions = np.linalg.qr(np.random.default_rng(1).normal(size=(INPUTS, 4)))[0]
    y = np.sin(3.46 * X @ directions + np.arange(4)).sum(axis=1)
    y = y / y.std() + 0.1 * rng.normal(size=len(y))
    one, two = (ParallelGVPRegressor(n_jobs=n).fit(X[:350], y[:350]) for n in (1, 2))
    assert one.score(X[350:], y[350:]) > 0.95
    np.testing.assert_array_equal(one.predict(X), two.predict(X))
