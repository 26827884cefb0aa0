import numpy as np

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth.members import Member, pooled_error
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.pruning import prune

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(-1.7, 1.7, (2300, 10)), RNG.normal(size=2300)
ALONG = X @ np.linalg.qr(RNG.normal(size=(10, 2)))[0]
RIDGES = np.maximum(ALONG[:, 0], 0) - np.abs(ALONG[:, 1] - 0.3)


def grown(y):
    table = DistinctRows.of(Sample(X[:300], y[:300, None], np.ones(300)), 0)
    problem = Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)
    members = Member.for_folds(problem, 300, 0)
    for member in members:
        member.start_additive()
        member.grow(2, 2)
        member.grow(5, 2)
    return members


def test_members_of_two_ridges_shed_their_axis_curves_and_err_less():
    members = grown(RIDGES + 0.02 * NOISE)
    before = pooled_error(members, 5)
    prune(members, 5)
    assert all(member.by_size[5].curves.free.any(axis=1).all() for member in members)
    assert pooled_error(members, 5) < 0.9 * before


def test_members_whose_axis_curves_bend_stay_as_they_are():
    members = grown(RIDGES + np.sin(2 * X[:, 0]) + 0.02 * NOISE)
    before = [member.by_size[5] for member in members]
    prune(members, 5)
    assert all(member.by_size[5] is state for member, state in zip(members, before, strict=True))


def test_a_small_relu_network_is_recovered_from_few_rows():
    model = ParallelGVPRegressor().fit(X[:300], RIDGES[:300])
    error = np.sqrt(np.mean((model.predict(X[300:]) - RIDGES[300:]) ** 2))
    assert error < 0.005
