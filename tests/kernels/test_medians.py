import numpy as np
import pytest

from gvpnet.kernels.medians import bracketed_medians
from gvpnet.model.encoding import learn_columns


def awkward_columns(rows):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(rows, 6))
    X[:, 1].sort()
    X[:, 2] = rng.integers(0, 1000, rows)
    X[:, 3] = rng.integers(0, 3, rows)
    X[7, 4] = np.nan
    X[:, 5] = 2.0
    return X


@pytest.mark.parametrize(("rows", "n_jobs"), [(100_000, 1), (100_001, 4), (100_000, 9)])
def test_a_median_is_exact_or_declined(rows, n_jobs):
    X = awkward_columns(rows)
    found = bracketed_medians(X, n_jobs)
    np.testing.assert_array_equal(found[:3], np.sort(X[:, :3], axis=0)[(rows - 1) // 2])
    assert np.isnan(found[3:]).all()


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_one_infinite_value_is_noticed(value):
    X = awkward_columns(100_000)
    X[-1, 0] = value
    assert np.isnan(bracketed_medians(X)[0])


def test_the_shortcut_learns_the_same_columns():
    X = awkward_columns(100_000)
    assert learn_columns(X)[0].entries == learn_columns(np.asfortranarray(X))[0].entries
