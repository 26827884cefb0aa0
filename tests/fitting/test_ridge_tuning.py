import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet.fitting.ridge_tuning import PenaltyWalk, valley_floor


@given(st.integers(1, 12), st.floats(-3, 15), st.data())
def test_a_walk_from_anywhere_finds_the_floor_of_one_valley(count, floor, data):
    errors = np.abs(np.arange(count) - floor)
    start = data.draw(st.none() | st.integers(0, count - 1))
    tried = []

    def trial(rung):
        tried.append(rung)
        return errors[rung], rung

    error, rung = valley_floor(trial, count, start)
    assert error == errors[rung] == errors.min()
    assert len(tried) == len(set(tried))


@pytest.mark.parametrize("cases", [None, np.arange(30) % 7], ids=["rows", "cases"])
def test_the_penalty_is_the_one_that_refitting_without_each_would_choose(cases):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(30, 12)), rng.uniform(0.5, 2, 30)
    targets = features @ rng.normal(size=(12, 2)) + 2 * rng.normal(size=(30, 2))
    matrix, ladder = features @ features.T, np.geomspace(1e-3, 1e3, 13)

    def refitted(penalty):
        total, labels = 0.0, np.arange(30) if cases is None else cases
        for row, rest in enumerate(labels != labels[:, None]):
            system = (matrix + np.diag(penalty / weights))[rest][:, rest]
            predicted = matrix[row, rest] @ np.linalg.solve(system, targets[rest])
            total += weights[row] * ((targets[row] - predicted) ** 2).sum()
        return total, penalty

    walk = PenaltyWalk(targets, weights, ladder, np.sum, cases)
    for unit in 1.0, 40.0, 0.05:
        assert walk.best(np.triu(matrix), unit) == pytest.approx(min(map(refitted, unit * ladder)))
