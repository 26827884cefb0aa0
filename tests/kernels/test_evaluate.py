import numpy as np
import pytest

from gvpnet.kernels.evaluate import column_range, project


def test_projection_adds_columns_in_order_without_fusing():
    random = np.random.default_rng(0)
    X, origin = random.normal(size=(700, 9)), random.normal(size=9)
    directions = random.normal(size=(5, 9)) * (random.random((5, 9)) < 0.7)
    expected = np.zeros((700, 5))
    for column in range(9):
        expected += (X[:, column, None] - origin[column]) * directions[:, column]
    np.testing.assert_array_equal(project(X, directions, origin), expected)


def test_projection_refuses_mismatched_shapes():
    with pytest.raises(ValueError, match="Cannot project"):
        project(np.ones((2, 3)), np.ones((1, 4)), np.zeros(3))


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (129, 1), (1000, 7), (4, 300)])
def test_column_range(shape):
    X = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_array_equal(column_range(X), [X.min(axis=0), X.max(axis=0)])
