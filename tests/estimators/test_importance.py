import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import Network, Term
from gvpnet.estimators.importance import column_importances


@given(st.integers(0, 10_000), st.sampled_from([0, 1, 6, 400]))
def test_importances_match_predicting_with_each_column_swapped(seed, count):
    rng = np.random.default_rng(seed)
    sources, scales = np.array([0, 1, 1, 1, 3]), np.array([1.0, 3.0])
    directions = rng.normal(size=(count, 5)) * (rng.random((count, 5)) < 0.7)
    terms = [Term(d, np.sort(rng.normal(size=6)), rng.normal(size=(6, 2))) for d in directions]
    network = Network(np.zeros(2), terms, np.full(5, -9.0), np.full(5, 9.0), np.zeros(5))
    rows, weights = rng.normal(size=(150, 5)), rng.random(150)
    expected = np.zeros(4)
    for column in range(4):
        swapped = np.where(sources == column, np.roll(rows, 1, axis=0), rows)
        changes = (network.predict(swapped) - network.predict(rows)) / scales
        expected[column] = (changes**2).sum(axis=1) @ (weights * np.roll(weights, 1))
    found = column_importances(network, rows, weights, sources, scales)
    np.testing.assert_allclose(found, expected / (expected.sum() or 1), atol=1e-12)
