import datetime
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from gvpnet import InputError, ParallelGVPClassifier, ProjectionPursuitClassifier, load, save

quick = partial(ProjectionPursuitClassifier, n_terms=1)
both = pytest.mark.parametrize(
    "estimator", [partial(ProjectionPursuitClassifier, 2), ParallelGVPClassifier]
)
LINE = np.linspace(-1, 1, 24)[:, None]


def three_classes(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 3))
    chances = softmax(np.column_stack([2 * X[:, 0], X[:, 1] ** 2, np.ones(rows)]), axis=1)
    return X, (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances


@both
def test_probabilities_are_near_the_true_ones_and_the_scores_are_right(estimator):
    X, y, _ = three_classes(800)
    fitted = estimator().fit(X, y)
    new, _, chances = three_classes(1000, seed=1)
    assert np.abs(fitted.predict_proba(new) - chances).mean() < 0.05
    assert_allclose(fitted.predict_proba(new), softmax(fitted.decision_function(new), axis=1))
    model = fitted.model_
    expected = [log_loss(y, fitted.predict_proba(X)), fitted.score(X, y)]
    assert_allclose(model.training.class_scores, expected)
    shares = np.bincount(y) / len(y)
    expected = [-shares @ np.log(shares), shares.max()]
    assert_allclose(model.calibration.baseline_class_scores, expected, atol=0.03)
    assert "held out class shares log loss" in " ".join(fitted.summary().split())


@both
@pytest.mark.parametrize("y", [[0] * 12 + [1] * 12, [0] * 12 + [1] * 11 + [2], [0] * 23 + [1]])
def test_separated_classes_and_a_class_of_one_row_stay_finite(estimator, y):
    fitted = estimator().fit(LINE, y)
    assert np.isfinite(fitted.predict_log_proba(np.vstack([LINE, 1e9 * LINE]))).all()
    assert fitted.score(LINE, y) > 0.9
    assert np.isfinite(fitted.model_.calibration.class_scores).all()
    assert np.isfinite(fitted.model_.calibration.baseline_class_scores).all()


@pytest.mark.parametrize(
    ("pair", "wrap"),
    [
        (("no", "sí"), list),
        (("no", "yes"), partial(pl.Series, "answer", dtype=pl.Categorical)),
        (("no", "yes"), partial(pd.Series, dtype="category")),
        ((False, True), partial(pd.Series, dtype="boolean")),
        ((-3, 2**60 + 1), partial(pd.Series, dtype="Int64")),
        ((-3, 7), lambda labels: pl.DataFrame({"answer": labels})),
        ((0.5, 1.5), partial(np.array, dtype=float)),
    ],
)
def test_labels_keep_their_type_and_rows_without_one_are_counted(pair, wrap, tmp_path):
    fitted = quick().fit(LINE, wrap([None] + [pair[0]] * 11 + [pair[1]] * 11 + [None]))
    save(fitted, tmp_path / "model")
    for model in fitted, load(tmp_path / "model"):
        assert repr(tuple(model.predict([[-1], [1]]).tolist())) == repr(pair)
        assert_allclose(model.predict_proba(LINE)[:, 1], expit(fitted.decision_function(LINE)))
        assert "2 of 24 rows" in model.summary()


def test_dates_as_labels_are_saved_as_text(tmp_path):
    days = [datetime.date(2024, 1, 1), datetime.date(2024, 6, 1)]
    fitted = quick().fit(LINE, np.repeat(days, 12))
    save(fitted, tmp_path / "model")
    assert fitted.predict([[1]])[0] == days[1]
    assert load(tmp_path / "model").predict([[1]])[0] == "2024-06-01"


def test_class_weights_are_row_weights():
    X, y, _ = three_classes(100)
    y = np.where(y == 2, "rare", "usual")
    balanced = {label: 50 / (y == label).sum() for label in ("rare", "usual")}
    for class_weight, by_label in ("balanced", balanced), ({"rare": 4}, {"rare": 4, "usual": 1}):
        expected = quick().fit(X, y, [by_label[label] for label in y]).predict_proba(X)
        assert_array_equal(quick(class_weight=class_weight).fit(X, y).predict_proba(X), expected)


def test_a_saved_classifier_predicts_without_scikit_learn(tmp_path):
    fitted = quick().fit(LINE, ["a"] * 12 + ["b"] * 12)
    save(fitted, tmp_path / "model")
    script = (
        "import sys, gvpnet; model = gvpnet.load(sys.argv[1]);"
        "print(model.predict([[1]])[0], model.predict_proba([[1]])[0, 1]);"
        "assert 'sklearn' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.split() == ["b", str(fitted.predict_proba([[1]])[0, 1])]
    with pytest.raises(InputError, match="Only a regression"):
        fitted.model_.predict_interval(LINE)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (["a"] * 202, {}, "one class, 'a'"),
        (np.arange(202) // 2, {}, "101 classes, and the limit is 100"),
        (np.arange(202) / 7, {}, "continuous"),
        (np.array([1, "a"] * 101, dtype=object), {}, "one type"),
        (np.eye(202)[:, :2], {}, "one label for each row"),
        ([0, 1] * 101, {"class_weight": {"1": 2}}, "names '1', which is not a class"),
        ([0, 1] * 101, {"class_weight": {1: -2}}, "numbers from 0"),
        ([0, 1] * 101, {"class_weight": "even"}, "'balanced'"),
        (np.arange(202) % 3, {"monotone": {0: 1}}, "'y' has 3 classes"),
    ],
)
def test_refusals(y, settings, message):
    with pytest.raises(InputError, match=message):
        quick(**settings).fit(np.linspace(0, 1, 202)[:, None], y)
