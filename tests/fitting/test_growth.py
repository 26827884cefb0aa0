import numpy as np

from gvpnet import ParallelGVPClassifier


def sizes_tried(estimator):
    return list(estimator.model_.training.error_by_terms)


def test_classes_that_are_told_apart_take_no_more_terms():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = rng.normal(size=(300, 3)) + 3.0 * y[:, None]
    fitted = ParallelGVPClassifier().fit(X, y)
    # Above the error that is negligible on a table of any length.
    assert fitted.model_.training.error_by_terms[2] > 3e-3
    assert sizes_tried(fitted) == [0, 2]


def test_growth_goes_on_though_the_first_sizes_find_nothing():
    X = np.random.default_rng(3).uniform(-1, 1, (5000, 14))
    parity = X[:, :4].prod(axis=1) > 0
    fitted = ParallelGVPClassifier().fit(X[:4000], parity[:4000])
    assert fitted.score(X[4000:], parity[4000:]) > 0.9
