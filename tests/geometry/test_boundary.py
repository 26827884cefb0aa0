import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from gvpnet.errors import InputError
from gvpnet.geometry import DecisionBoundary, decision_boundaries

CLASSIFIERS = [
    LogisticRegression(),
    Perceptron(),
    RidgeClassifier(),
    LinearDiscriminantAnalysis(),
    LinearSVC(fit_intercept=False),
    SVC(kernel="linear", decision_function_shape="ovo"),
]


def table(classes):
    rng = np.random.default_rng(0)
    codes = np.arange(60) % classes
    X = rng.normal(size=(60, 3)) + 2 * rng.normal(size=(classes, 3))[codes]
    return X, np.array(list("abcd"))[codes]


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_known_answers_in_both_spaces(scale):
    boundary, x = DecisionBoundary.from_augmented(np.multiply([-10, 3, 4], scale)), (7, 1)
    assert boundary.discriminant(x) / scale == pytest.approx(15)
    assert boundary.signed_difference(x) == pytest.approx(3)
    assert boundary.signed_difference(x, augmented=True) == pytest.approx(15 / 125**0.5)
    assert boundary.cosine([x, x]) == pytest.approx(15 / (125 * 51) ** 0.5)
    assert boundary.plane.offset == pytest.approx([6 / 5, 8 / 5])
    assert boundary.augmented_plane.c == 0
    assert boundary.predict([x, (0, 0)]).tolist() == [1, -1]


def test_with_a_positive_bias_the_origins_side_is_the_positive_class():
    boundary = DecisionBoundary([3, 4], 10, classes=("no", "yes"))
    assert boundary.plane.on_origin_side([7, 1])
    assert boundary.predict([7, 1]) == "yes"
    assert boundary.predict([-2, -1]) == "no"  # On the boundary.


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda c: type(c).__name__)
def test_two_classes_agree_with_the_classifier(classifier):
    X, y = table(2)
    fitted = clone(classifier).fit(X, y)
    boundary = DecisionBoundary.from_classifier(fitted)
    assert boundary.discriminant(X) == pytest.approx(fitted.decision_function(X))
    assert boundary.predict(X).tolist() == fitted.predict(X).tolist()
    reverse = DecisionBoundary.from_classifier(fitted, ("b", "a"))
    assert reverse.discriminant(X) == pytest.approx(-boundary.discriminant(X))


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda c: type(c).__name__)
def test_each_pair_of_several_classes(classifier, classes):
    X, y = table(classes)
    fitted = clone(classifier).fit(X, y)
    scores, boundaries = fitted.decision_function(X), decision_boundaries(fitted)
    assert len(boundaries) == classes * (classes - 1) // 2
    for row, (pair, boundary) in enumerate(boundaries.items()):
        first, second = map("abcd".index, pair)
        lead = -scores[:, row] if isinstance(fitted, SVC) else scores[:, second] - scores[:, first]
        assert boundary.discriminant(X) == pytest.approx(lead)
        reverse = DecisionBoundary.from_classifier(fitted, pair[::-1])
        assert reverse.discriminant(X) == pytest.approx(-lead)


def test_sparse_weights():
    X, y = table(2)
    on_sparse_rows = SVC(kernel="linear").fit(sparse.csr_matrix(X), y)
    for fitted in (LogisticRegression().fit(X, y).sparsify(), on_sparse_rows):
        boundary = DecisionBoundary.from_classifier(fitted)
        assert boundary.discriminant(X) == pytest.approx(fitted.decision_function(X))


def test_a_pair_with_equal_weights_is_left_out():
    fitted = LogisticRegression().fit(*table(3))
    fitted.coef_[1] = fitted.coef_[0]
    assert list(decision_boundaries(fitted)) == [("a", "c"), ("b", "c")]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (LogisticRegression, "not a fitted linear"),
        (lambda: SVC().fit(*table(2)), "no coef_"),
        (lambda: LinearRegression().fit([[0], [1]], [0, 1]), "no classes_"),
        (lambda: make_pipeline(Perceptron()).fit(*table(2)), r"pipeline\[-1\]"),
        (lambda: Perceptron().fit(*table(3)), "decision_boundaries"),
    ],
)
def test_other_models_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        DecisionBoundary.from_classifier(make())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DecisionBoundary([0, 0], 1), "all zero"),
        (lambda: DecisionBoundary([1], classes="aa"), "different labels"),
        (lambda: DecisionBoundary.from_augmented([1]), "one weight per input"),
        (lambda: DecisionBoundary([3, 4]).cosine([1, 7, 1]), "dimension 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
