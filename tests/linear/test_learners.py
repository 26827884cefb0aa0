import numpy as np
import pytest
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from gvpnet.errors import InputError
from gvpnet.linear import LMS, Perceptron

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
Y = X @ [1, -2, 0.5, 3] + 1 + rng.normal(size=200)
IN_ORDER = {"max_iter": 5, "tol": None, "shuffle": False}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([Perceptron(), LMS()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def assert_same(ours, theirs):
    assert ours.coef_ == pytest.approx(theirs.coef_, rel=1e-11)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, rel=1e-11, abs=1e-13)


@pytest.mark.parametrize("cuts", [[0], [-2, 2]])
@pytest.mark.parametrize("intercept", [True, False])
def test_perceptron_agrees_with_scikit_learn(cuts, intercept):
    y, options = np.digitize(Y, cuts), {"eta0": 0.5, "fit_intercept": intercept, **IN_ORDER}
    ours = Perceptron(**options).fit(X, y)
    assert_same(ours, linear_model.Perceptron(**options).fit(X, y))
    assert np.array_equal(ours.path_[-1][..., -4:], ours.coef_.squeeze())


@pytest.mark.parametrize("schedule", ["constant", "invscaling"])
def test_lms_agrees_with_scikit_learn_whole_or_in_parts(schedule):
    options = {"eta0": 0.02, "learning_rate": schedule, **IN_ORDER}
    whole, parts = LMS(**options).fit(X, Y), LMS(**options)
    assert_same(whole, linear_model.SGDRegressor(penalty=None, **options).fit(X, Y))
    for rows in 5 * np.array_split(np.arange(200), 3):
        parts.partial_fit(X[rows], Y[rows])
    assert np.array_equal(parts.path_, whole.path_)
    assert whole.stop_reason_ == "out of epochs"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [
        datasets.load_diabetes(return_X_y=True, scaled=False),
        (X * [1e-4, 1, 1e3, 1e6] + [5, 1e4, 0, 1e7], Y + 1e6),
        (X, X @ [1, 2, 3, 4]),
    ],
)
def test_default_lms_reaches_least_squares(table):
    model = LMS().fit(*table)
    inputs = (table[0] - table[0].mean(0)) / table[0].std(0)
    best = linear_model.LinearRegression().fit(inputs, table[1]).score(inputs, table[1])
    assert model.stop_reason_ == "converged"
    assert model.score(*table) > best - 0.005
    assert np.array_equal(model.path_[-1], [model.intercept_, *model.coef_])


def test_default_lms_learns_from_a_stream_of_single_rows():
    model, inputs = LMS(), X * [1, 10, 100, 1000] + 50
    for row, target in zip(inputs, Y, strict=True):
        model.partial_fit([row], [target])
    assert model.score(inputs, Y) > 0.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("load", "reason", "accuracy"),
    [(datasets.load_wine, "converged", 1), (datasets.load_breast_cancer, "stalled", 0.98)],
)
def test_default_perceptron_on_unscaled_tables(load, reason, accuracy):
    table = load(return_X_y=True)
    model = Perceptron().fit(*table)
    assert (model.stop_reason_, model.score(*table) >= accuracy) == (reason, True)


@pytest.mark.parametrize("batch", [1, 10, None])
@pytest.mark.parametrize("eta0", [3, 1e100])
def test_divergence_names_a_step_that_converges(batch, eta0):
    with pytest.warns(ConvergenceWarning, match="diverged.*is safe"):
        model = LMS(eta0=eta0, batch_size=batch).fit(X, Y)
    assert model.stop_reason_ == "diverged"
    assert np.isfinite(model.path_).all()
    assert model.set_params(eta0=model.safe_step_).fit(X, Y).stop_reason_ == "converged"


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert Perceptron(max_iter=2).fit(X, Y > 0).stop_reason_ == "out of epochs"


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("learner", [Perceptron, LMS])
def test_a_value_that_is_not_finite_is_named(learner, value):
    inputs = X.copy()
    inputs[17, 2] = value
    with pytest.raises(InputError, match="row 17"):
        learner(eta0=0.01).fit(inputs, Y > 0)


def test_a_new_class_in_a_stream_is_refused():
    model = Perceptron().partial_fit(X[:2], ["a", "b"])
    with pytest.raises(InputError, match="'c'"):
        model.partial_fit(X[:1], ["c"])


def test_levelling_off_above_the_first_loss_is_not_convergence():
    with pytest.warns(ConvergenceWarning, match="diverged"):
        LMS(eta0=1.2, fit_intercept=False, shuffle=False).fit([[1], [1], [2]], [1, -1, 0.1])


def test_targets_whose_squares_overflow_are_refused():
    with pytest.raises(InputError, match="Scale down"):
        LMS().fit(X, Y * 1e200)
