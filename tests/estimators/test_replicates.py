"""Designs whose points were each run several times, as with a stochastic simulator."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet import ParallelGVPRegressor, ProjectionPursuitRegressor, plots
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import Sample, Task

both = pytest.mark.parametrize("estimator", [ProjectionPursuitRegressor, ParallelGVPRegressor])


def truth(X):
    return np.sin(2 * (X[:, 0] + X[:, 1] - X[:, 2])) + X[:, 3] ** 2


def design(copies, noise=0.02, points=50):
    rng = np.random.default_rng(0)
    X = rng.random((points, 4)).repeat(copies, axis=0)
    return X, truth(X) + noise * rng.normal(size=len(X))


def grid(levels, inputs):
    return np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=inputs)))


def table_of(X, classify=False):
    y = np.random.default_rng(0).normal(size=(len(X), 1))
    sample = Sample(X, 1.0 * (y > 0) if classify else y, np.ones(len(X)))
    return DistinctRows.of(sample, 0, task=Task(classify))


@both
def test_the_fit_is_that_of_the_means_and_the_record_that_of_single_runs(estimator):
    X, y = design(32, noise=0.2)
    y = np.round(y * 2**30) / 2**30  # The means are then exact.
    runs, means = estimator().fit(X, y), estimator().fit(X[::32], y.reshape(-1, 32).mean(axis=1))
    new = np.random.default_rng(1).random((500, 4))
    assert_array_equal(*(fit.network_.smooth().predict(new) for fit in (runs, means)))
    scatter = np.sqrt(y.reshape(-1, 32).var(axis=1).mean())
    record, of_means = runs.model_.calibration, means.model_.calibration
    assert len(record) == len(y)
    assert record.rmse == pytest.approx(np.hypot(of_means.rmse, scatter))
    errors = [list(fit.model_.training.error_by_terms.values()) for fit in (runs, means)]
    assert_allclose(errors[0], np.hypot(errors[1], scatter))
    assert "repeated runs at 50 points" in runs.summary()


@both
def test_uneven_runs_of_several_outputs_ignore_order_and_count_weights_as_copies(estimator):
    rng = np.random.default_rng(0)
    X, y = design(rng.integers(2, 9, 50))
    Y, counts = np.column_stack([y, 1e150 * y, np.full(len(y), 0.1)]), rng.integers(1, 4, len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(counts))
    weighted, listed = estimator().fit(X, Y, counts), estimator().fit(X[rows], Y[rows])
    new = rng.random((200, 4))
    assert_allclose(weighted.predict_interval(new), listed.predict_interval(new), rtol=1e-12)
    assert_array_equal(weighted.predict(new)[:, 2], 0.1)
    assert np.median(np.abs(weighted.predict(new)[:, 0] - truth(new))) < 0.05


def test_a_leading_directions_curve_is_no_finer_for_more_runs_at_the_same_points():
    (X, y), (many, _) = design(1, points=120), design(10, points=120)
    model = ParallelGVPRegressor().fit(X, y)
    once, often = (plots.term_curve(model, rows, ax=Figure().subplots()) for rows in (X, many))
    assert len(often.lines[-1].get_xdata()) == len(once.lines[-1].get_xdata()) == 11


def test_a_failed_run_is_reported_by_its_own_value():
    X, y = design(10)
    y[7] = -999
    assert "holds -999," in ProjectionPursuitRegressor(n_terms=1).fit(X, y).summary()


@pytest.mark.parametrize(
    ("points", "even", "averaged"),
    [
        (np.random.default_rng(0).random((20, 2)), True, True),
        (np.random.default_rng(0).random((20, 2)), False, True),
        (grid(5, 2), True, True),
        (grid(5, 2), False, False),
        (grid(2, 5), True, False),
        (grid(3, 2), True, False),
    ],
    ids=["scattered", "uneven", "factorial", "chance", "two levels", "few points"],
)
def test_runs_are_averaged_only_where_new_rows_will_fall_between_the_points(points, even, averaged):
    copies = 4 if even else 2 + np.arange(len(points)) % 7
    assert bool(table_of(points.repeat(copies, axis=0)).replicates) == averaged


@pytest.mark.parametrize("copies", [[200] + [2] * 49, [30] * 10 + [1] * 40])
def test_a_few_crowded_points_are_no_design(copies):
    assert table_of(design(copies)[0]).replicates is None


def test_trials_at_scattered_points_are_left_out_by_point_and_count_in_full():
    table = table_of(design(40)[0], classify=True)
    assert (len(table.group_starts), table.weights.sum()) == (50, 2000)
    assert table.replicates is None
