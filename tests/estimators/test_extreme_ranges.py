import numpy as np
import pytest

import gvpnet

LARGEST = np.finfo(float).max
SMOOTH = [gvpnet.ParallelGVPRegressor, gvpnet.ProjectionPursuitRegressor]
CLASSIFIERS = [gvpnet.ParallelGVPClassifier, gvpnet.ProjectionPursuitClassifier]


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(80, 3))


@pytest.mark.parametrize("kind", SMOOTH + CLASSIFIERS)
def test_an_input_whose_range_overflows_is_refused_by_name(kind, X):
    X[:2, 1] = -LARGEST, LARGEST
    with pytest.raises(gvpnet.InputError, match=r"'x1' runs from -1.8e\+308 to 1.8e\+308"):
        kind().fit(X, (X[:, 0] > 0).astype(int))


@pytest.mark.parametrize("kind", [*SMOOTH, gvpnet.GVPRegressor])
def test_the_largest_float_as_a_target_is_refused_unless_its_row_is_left_out(kind, X):
    y = np.append(LARGEST, X[1:, 0])
    with pytest.raises(gvpnet.InputError, match=r"'y' runs from .* stands for a gap"):
        kind().fit(X, y)
    fitted = kind().fit(X, y, sample_weight=np.arange(80) > 0)
    assert fitted.score(X[1:], y[1:]) > 0.99


@pytest.mark.parametrize("kind", SMOOTH)
def test_an_input_that_has_underflowed_does_no_harm(kind, X):
    X[:, 2] *= 1e-320
    y = np.sin(X[:, 0] + X[:, 1])
    assert kind().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9
