import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet.fitting.ridge_tuning import PenaltyWalk, valley_floor


@given(st.integers(1, 12), st.floats(-3, 15), st.data())
def test_a_walk_from_anywhere_finds_the_floor_of_one_valley(count, floor, data):
    errors = np.abs(np.arange(count) - floor)
    start = data.draw(st.none() | st.integers(0, count - 1))
    assert errors[valley_floor(errors.tolist().__getitem__, count, start)] == errors.min()


def test_the_penalty_is_the_one_that_refitting_without_each_row_would_choose():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(30, 12)), rng.uniform(0.5, 2, 30)
    targets = features @ rng.normal(size=(12, 2)) + 2 * rng.normal(size=(30, 2))
    matrix, ladder = features @ features.T, np.geomspace(1e-3, 1e3, 13)

    def refitted(penalty):
        total = 0.0
        for row, rest in enumerate(~np.eye(30, dtype=bool)):
            system = (matrix + np.diag(penalty / weights))[rest][:, rest]
            predicted = matrix[row, rest] @ np.linalg.solve(system, targets[rest])
            total += weights[row] * ((targets[row] - predicted) ** 2).sum()
        return total, penalty

    walk = PenaltyWalk(targets, weights, ladder, np.sum)
    for unit in 1.0, 40.0, 0.05:
        assert walk.best(np.triu(matrix), unit) == pytest.approx(min(map(refitted, unit * ladder)))
