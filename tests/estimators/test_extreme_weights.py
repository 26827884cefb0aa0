import numpy as np
import pytest
from sklearn.base import is_classifier

import gvpnet


@pytest.mark.parametrize("weight", [1e-320, 1e-300, 1e50, 1e200])
@pytest.mark.parametrize(
    "name",
    [
        "GVPRegressor",
        "ParallelGVPClassifier",
        "ParallelGVPRegressor",
        "ProjectionPursuitClassifier",
        "ProjectionPursuitRegressor",
    ],
)
def test_a_weight_far_from_the_rest_leaves_the_model_finite(name, weight):
    X, model = np.random.default_rng(0).normal(size=(60, 10)), getattr(gvpnet, name)()
    y = X[:, 0] > 0 if is_classifier(model) else X[:, 0]
    model.fit(X, y, sample_weight=np.append(weight, np.ones(59)))
    assert np.isfinite(model.network_.predict(X)).all()
    assert np.isfinite(model.feature_importances_).all()
