from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, root_mean_squared_error

import gvpnet
from gvpnet import Network, ParallelGVPClassifier, ParallelGVPRegressor
from gvpnet.fitting import parallel
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, RunOptions, Sample, Task
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.wide import stage
from gvpnet.fitting.wide.layer import Layer
from gvpnet.fitting.wide.learner import Learner
from gvpnet.fitting.wide.lessons import lessons_of, reading_of

ROWS = 6000
UNITS = np.geomspace(1e-3, 1e3, 6)


def height(Z):
    """The greatest of five planes. It is no sum of a few ridges."""
    return 50 + 7 * (Z @ np.random.default_rng(0).normal(size=(6, 5))).max(axis=1)


def envelope(rows, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.uniform(-1, 1, (rows, 6))
    return Z * UNITS + 1e4, rng.normal(height(Z), 0.05)


def problem_of(X, Y, task=REGRESSION):
    table = DistinctRows.of(Sample(X, Y.reshape(len(X), -1), np.ones(len(X))), 0, task=task)
    return Problem.of(table, table.folds(2, 1 / 8), task, warp=True)


def beside_a_constant(problem, errors=None):
    """The stage's result, and the network that it began with."""
    frame, box = problem.frame, problem.frame.box
    level = Network(frame.target_means, [], box.lower, box.upper, box.origin)
    held_out = np.zeros((frame.form.outputs, problem.folds[-1].stop))
    arguments = errors or {0: 1.0, 2: 0.5}, np.ones(frame.n_mixed), RunOptions()
    return *stage.with_wide_layer(problem, level, held_out, *arguments), level


def without_layer(monkeypatch):
    monkeypatch.setattr(parallel, "with_wide_layer", lambda _, net, held, *__: (net, held, 0.0))


@pytest.fixture(scope="module")
def fitted():
    return ParallelGVPRegressor(n_jobs=1).fit(*envelope(ROWS))


@pytest.fixture(scope="module")
def bare():
    with pytest.MonkeyPatch.context() as monkeypatch:
        without_layer(monkeypatch)
        return ParallelGVPRegressor().fit(*envelope(ROWS))


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([1e-1, 1e-2, 1e-3]), st.integers(1, 3))
def test_the_terms_keep_within_the_tolerance_and_idle_units_get_none(seed, tolerance, outputs):
    rng, (X, y) = np.random.default_rng(seed), envelope(300)
    problem = problem_of(X, np.outer(y, np.arange(1, outputs + 1)))
    frame, reading = problem.frame, reading_of(problem, rng.random(6))
    loadings, heights = np.float32(rng.normal(0, 0.3, (40, 7))), rng.normal(0, 0.3, (40, outputs))
    loadings[:5, :-1], heights[5:10] = 0.0, 1e-9
    layer = Layer(rng.random(40) < 0.3, loadings, heights, rng.normal(size=outputs))
    level, terms = layer.terms(frame, reading, np.full(outputs, tolerance))
    assert len(terms) <= 30
    traced = Network(level + frame.target_means, terms, X.min(0), X.max(0), frame.box.origin)
    ours = frame.standardised(
        traced.predict(problem.table.take(slice(None)).inputs).reshape(300, -1)
    )
    exact = layer.predict(lessons_of(problem, reading, np.ones(outputs)).inputs)
    assert np.sqrt(np.mean((ours - exact) ** 2)) < 1.5 * tolerance


@pytest.mark.parametrize("extrapolation", ["flat", "linear"])
def test_a_ramp_runs_on_to_the_edge_of_the_box_and_then_as_asked(extrapolation):
    X, y = envelope(300)
    frame = problem_of(X, y).frame
    layer = Layer(np.array([True]), np.eye(1, 7, dtype="f"), np.ones((1, 1)), np.zeros(1))
    level, terms = layer.terms(frame, np.eye(6), np.full(1, 1e-3))
    traced = Network(level, terms, X.min(0), X.max(0), frame.box.origin, extrapolation)
    edge = frame.corners[1, 0]
    rows = frame.means + np.outer([-50, 0, edge, 50], frame.scales)
    expected = [0, 0.75, 4 * edge, 4 * (50 if extrapolation == "linear" else edge)]
    np.testing.assert_allclose(traced.predict(rows) / frame.target_scales, expected, 0.01, 0.01)


def test_a_learner_never_reads_its_fold():
    problem = problem_of(*envelope(600))
    lessons, fold = lessons_of(problem, np.eye(6), np.ones(1)), problem.folds[1]
    lessons.targets[fold] = np.nan
    learner = Learner(lessons, fold, 16, 0)
    for job in learner.course(250):
        job()
    assert np.isfinite(heights := learner.layer().heights).all()
    assert heights.any()


def test_each_output_gets_its_own_share_and_a_constant_one_stays_exact():
    X, y = envelope(2 * ROWS)
    noise = np.random.default_rng(1).normal(size=len(y))
    Y = np.column_stack([y, np.full(len(y), 3.0), noise])
    network, _, shares, _ = beside_a_constant(problem_of(X[:ROWS], Y[:ROWS]))
    errors = root_mean_squared_error(Y[ROWS:], network.predict(X[ROWS:]), multioutput="raw_values")
    assert shares[0] == 1
    assert errors[0] < 0.3 * y.std()
    assert errors[1] == 0
    assert errors[2] < 1.02


def test_noise_a_constraint_or_an_additive_target_gets_no_layer():
    X, y = envelope(ROWS)
    for problem, errors in [
        (problem_of(X, np.random.default_rng(1).normal(size=ROWS)), None),
        (problem_of(X, y, Task(monotone={0: 1})), None),
        (problem_of(X, y), {0: 1.0, 2: 0.99}),
    ]:
        network, _, shares, level = beside_a_constant(problem, errors)
        assert network is level
        assert not shares.any()


def test_it_cuts_the_error_on_an_envelope_of_planes(fitted, bare):
    X, y = envelope(3000, seed=1)
    assert np.std(fitted.predict(X) - y) < 0.85 * np.std(bare.predict(X) - y)


def test_it_is_no_worse_at_the_corners_of_the_box(fitted, bare):
    corners = np.array(list(product([-1, 1], repeat=6)))
    X, y = corners * UNITS + 1e4, height(corners)
    assert np.std(fitted.predict(X) - y) < np.std(bare.predict(X) - y)


def test_the_held_out_error_and_the_intervals_hold_for_new_rows(fitted):
    X, y = envelope(3000, seed=1)
    assert 0.65 < np.std(fitted.predict(X) - y) / fitted.model_.calibration.rmse[0] < 1.1
    low, high = fitted.predict_interval(X).T
    assert 0.86 < np.mean((low < y) & (y < high)) < 0.96


def test_threads_row_order_and_saving_change_nothing(fitted, tmp_path):
    X, y = envelope(ROWS)
    gvpnet.save(ParallelGVPRegressor(n_jobs=2).fit(X[::-1], y[::-1]), tmp_path / "model.gvp")
    new = envelope(200, seed=1)[0]
    smooth = gvpnet.load(tmp_path / "model.gvp").network.smooth()
    np.testing.assert_array_equal(smooth.predict(new), fitted.network_.smooth().predict(new))


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_that_lie_in_many_clusters_gain_by_it(monkeypatch, classes):
    rng = np.random.default_rng(0)
    cluster = rng.integers(60, size=ROWS + 2000)
    X = rng.normal(size=(60, 20))[cluster] + 0.8 * rng.normal(size=(len(cluster), 20))

    def loss():
        model = ParallelGVPClassifier().fit(X[:ROWS], cluster[:ROWS] % classes)
        return log_loss(cluster[ROWS:] % classes, model.predict_proba(X[ROWS:]))

    mixed = loss()
    without_layer(monkeypatch)
    assert mixed < 0.8 * loss()
