import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

from gvpnet import GVPRegressor, InputError, ProjectionPursuitClassifier
from gvpnet.estimators.scoring import accuracy, r_squared

THIRDS = np.arange(60) % 3
X = (THIRDS + 0.05 * np.random.default_rng(0).normal(size=60))[:, None]


@pytest.mark.parametrize(
    "labels",
    [
        pd.cut(pd.Series(THIRDS), [-1, 0, 1, 2]),
        pd.Series(0.5 + THIRDS / 2),
        pd.Series(THIRDS > 0, dtype=object),
        pd.Series(pd.to_datetime(THIRDS, unit="D")),
        pd.Series(THIRDS).astype(str),
    ],
    ids=["bins", "half stars", "objects", "dates", "text"],
)
def test_a_classifier_scores_any_labels_that_it_fits(labels):
    labels = labels.mask(np.arange(60) < 10)
    model = ProjectionPursuitClassifier(n_terms=1).fit(X, labels)
    labels[12] = labels[11]
    assert model.score(X, labels) == pytest.approx(49 / 50)


def test_durations_are_scored_in_the_units_of_the_fit():
    durations = pd.Series(pd.to_timedelta(X[:, 0], "h"), name="wait").mask(np.arange(60) < 10)
    assert GVPRegressor().fit(X, durations).score(X, durations) == pytest.approx(1)


@pytest.mark.parametrize("weights", [None, list(range(60))])
def test_plain_targets_score_as_in_scikit_learn(weights):
    rng = np.random.default_rng(0)
    actual, predicted = rng.normal(size=(2, 60, 2))
    expected = r2_score(actual, predicted, sample_weight=weights)
    assert r_squared(actual, predicted, weights) == expected
    actual, predicted = rng.integers(0, 3, 60), rng.integers(1, 4, 60)
    expected = accuracy_score(actual, predicted, sample_weight=weights)
    assert accuracy(actual, predicted, weights) == expected
    assert accuracy(actual[:, None].astype(float), predicted, weights) == expected


def test_a_row_without_a_target_takes_its_weight_with_it():
    assert accuracy([None, "a", "b"], np.array(["a", "a", "a"]), [5, 1, 3]) == 0.25


@pytest.mark.parametrize(
    ("y", "message"),
    [(["1", "2"], "type that they had"), ([None, None], "No row has"), ([1], "one for each row")],
)
def test_labels_that_cannot_be_scored_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        accuracy(y, np.array([1, 2]), None)
