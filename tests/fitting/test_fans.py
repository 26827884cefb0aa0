"""The process as thousands of curves, and on tables too long for a process of all the rows."""

from dataclasses import replace

import numpy as np
import pytest

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting.directions import even_directions
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kriging import by_fans, by_waves, forms, stage
from gvpnet.fitting.kriging.covariance import Covariance, Scale, solve
from gvpnet.fitting.kriging.fan import Fan
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.selection import telling_rows
from gvpnet.fitting.local.nearness import Nearness
from gvpnet.fitting.result import REGRESSION, RunOptions, Sample
from gvpnet.fitting.smooth.problem import Problem


def peak(X):
    return np.exp(-(((X - 0.4) * [3, 2, 2, 1.5, 1]) ** 2).sum(axis=1))


def problem_of(X, y, folds=4, share=1 / 4):
    table = DistinctRows.of(Sample(X, y.reshape(len(X), -1), np.ones(len(X))), 0)
    return Problem.of(table, table.folds(folds, share), REGRESSION, warp=False)


def fan_of(scale, rows, count, knots):
    directions = even_directions(count, rows.shape[1], np.random.default_rng(0)) * scale.rates
    reaches = np.outer(np.abs(directions) @ np.abs(rows).max(axis=0), [-1, 1])
    return Fan(scale, directions, reaches, rows, knots)


@pytest.mark.parametrize("inputs", [4, 9])
@pytest.mark.parametrize("shape", [1.0, 100.0])
def test_a_fan_has_the_covariance(inputs, shape):
    rng = np.random.default_rng(1)
    rows, scale = (
        rng.uniform(-1.7, 1.7, (20, inputs)),
        Scale(rng.uniform(0.2, 0.8, inputs), 2, shape),
    )
    matrix = fan_of(scale, rows, 2000, 128).times(np.eye(20), 1)
    np.testing.assert_allclose(matrix, scale.between(rows, rows)[0], atol=0.08)


def test_waves_too_quick_for_the_knots_are_missing_from_the_variance():
    rows = np.random.default_rng(1).uniform(-1, 1, (20, 4))
    assert fan_of(Scale(np.full(4, 0.5), 1.0, 5.0), rows, 8, 48).variance == pytest.approx(1)
    assert fan_of(Scale(np.full(4, 200.0), 1.0, 5.0), rows, 8, 48).variance < 0.01


@pytest.mark.parametrize("outputs", [1, 11])
def test_a_fans_curves_add_up_to_its_products(outputs):
    rng = np.random.default_rng(2)
    rows, forces = rng.uniform(-1, 1, (40, 4)), rng.normal(size=(40, outputs))
    fan = fan_of(Scale(np.ones(4), 1.0, 2.0), rows, 150, 64)
    total = sum(
        np.column_stack([np.interp(rows @ unit, knots, own) for own in values.T])
        for unit, knots, values in fan.unit_curves(forces)
    )
    np.testing.assert_allclose(total, fan.times(forces, 2), atol=1e-3)


@pytest.mark.parametrize("most_rows", [120, 100, 80])
def test_the_guided_steps_match_a_dense_solve_without_each_fold(most_rows):
    rng = np.random.default_rng(3)
    X = rng.random((120, 5))
    part = Part.of(problem_of(X, np.c_[peak(X), X[:, 0] ** 2], 2, 1 / 8), most_rows)
    inputs, targets, noises = part.rows.inputs, part.rows.targets, np.full(most_rows, 1e-3)
    matrix, guide = (Scale(np.full(5, r), 1.0, 3.0).between(inputs, inputs)[0] for r in (0.4, 0.5))
    root = solve(guide, noises, targets)[1]
    solved, held_out = by_fans._solve_with_folds(matrix.dot, noises, root, part, np.full(2, 1e-10))

    noisy = matrix + np.diag(noises)
    np.testing.assert_allclose(noisy @ solved, targets, atol=1e-8)
    assert len(held_out) == max(30 - (120 - most_rows), 0)
    for fold in part.folds:
        rest = np.delete(np.arange(most_rows), fold)
        expected = matrix[fold, rest] @ np.linalg.solve(noisy[np.ix_(rest, rest)], targets[rest])
        np.testing.assert_allclose(held_out[fold], expected, atol=1e-7)


@pytest.mark.parametrize("rows", [50, 9000])
@pytest.mark.parametrize("most_rows", [1, 49, 4000, 10_000])
def test_a_part_is_the_end_of_the_table(rows, most_rows):
    X = np.random.default_rng(4).random((rows, 2))
    problem = problem_of(X, X[:, 0])
    held = problem.frame.targets(Part.of(problem, most_rows).rows.targets.T)
    np.testing.assert_allclose(held[:, 0], X[problem.table.originals[-most_rows:], 0], atol=1e-12)


def even_covariance(inputs):
    scale = Scale(np.full(inputs, 2.0), 1.0, 1.0)
    return Covariance(scale, replace(scale, variance=1e-9), np.full(inputs, 1e-9), 1e-8)


def spike(X, centre):
    return np.exp(-100 * ((X - centre) ** 2).sum(axis=1))


def test_chosen_rows_gather_at_a_spike_and_avoid_the_folds():
    X = np.random.default_rng(9).random((4000, 2))
    problem = problem_of(X, np.c_[spike(X, 0.25), 1e-3 * spike(X, 0.75) + X[:, 0]], 2, 1 / 8)
    part = telling_rows(replace(Part.of(problem, 100), room=0.5), even_covariance(2), 160)
    assert (len(part), part.typical, part.folds, part.room) == (160, 60, [], 0.5)
    outside = Part.of(problem, 3000).rows
    assert len({*map(tuple, part.rows.inputs)} & {*map(tuple, outside.inputs)}) == 160
    hard = part.rows.inputs[60:] * X.std(axis=0) + X.mean(axis=0)
    assert np.mean(spike(hard, 0.25) > 0.01) > 1.5 * np.mean(spike(X, 0.25) > 0.01)
    # The other output is far easier, yet has its say.
    alone = telling_rows(part.of_outputs(np.array([0])), even_covariance(2), 160)
    assert len({*map(tuple, part.rows.inputs)} - {*map(tuple, alone.rows.inputs)}) > 20


def test_chosen_rows_predict_better_than_random_ones_and_their_error_is_that_of_typical_rows():
    X = np.random.default_rng(10).random((4000, 2))
    problem, covariance = problem_of(X, spike(X, 0.4), 2, 1 / 8), even_covariance(2)
    random, new = Part.of(problem, 200), Part.of(problem, 4000).rows.take(slice(1000))
    chosen, errors = telling_rows(random, covariance, 200), []
    for rows in random.rows, chosen.rows:
        solved, root = rows.solve(covariance, covariance.noise, 1)
        predicted = covariance.smooth_part(new.inputs, rows.inputs) @ solved
        errors.append(np.sqrt(np.mean((predicted - new.targets) ** 2)))
    assert errors[1] < errors[0] / 2
    misses = []
    for row in range(chosen.typical):
        rest = rows.take(np.delete(np.arange(200), row))
        between = covariance.smooth_part(rows.inputs[[row]], rest.inputs)
        between += covariance.rough_part(rows.ranks[[row]], rest.ranks)
        misses.append(between @ rest.solve(covariance, covariance.noise, 1)[0] - rows.targets[row])
    assert chosen.errors(solved, root) == pytest.approx(np.sqrt(np.mean(np.square(misses))), 1e-3)


@pytest.mark.parametrize("count", [300, 350, 400, 500])
def test_with_no_rows_to_spare_a_process_takes_the_end_of_the_table(count):
    X = np.random.default_rng(11).random((400, 2))
    problem = problem_of(X, X[:, 0], 2, 1 / 8)
    part = telling_rows(Part.of(problem, 100), even_covariance(2), count)
    end = Part.of(problem, count)
    assert (part.typical, part.folds) == (None, end.folds)
    np.testing.assert_array_equal(part.rows.inputs, end.rows.inputs)


def test_a_peak_in_five_inputs_gets_the_directions_that_it_needs():
    rng = np.random.default_rng(5)
    X, new = rng.random((900, 5)), rng.uniform(0.02, 0.98, (2000, 5))
    model = ParallelGVPRegressor(n_jobs=2).fit(X, peak(X))
    # A few hundred directions leave about 0.01.
    assert np.std(model.predict(new) - peak(new)) < 0.004 * peak(new).std()
    alone = ParallelGVPRegressor(n_jobs=1).fit(X[::-1], peak(X)[::-1])
    np.testing.assert_array_equal(alone.predict(new), model.predict(new))


@pytest.fixture
def short_limits(monkeypatch):
    """So that a quick table counts as long."""
    monkeypatch.setattr(by_waves, "MOST_ROWS", 500)
    monkeypatch.setattr(by_fans, "MOST_ROWS", 800)
    monkeypatch.setattr(forms, "_FORECAST_ROWS", 400)


def long_process(problem, rival_error, alike=0.5):
    targets, nearness = problem.all_judges().targets, Nearness(np.ones(1), alike) if alike else None
    return stage.process_of_long_table(problem, targets + rival_error, nearness, RunOptions())


@pytest.mark.parametrize(
    ("rows", "folds", "share"), [(700, 4, 1 / 4), (900, 2, 1 / 8), (2000, 2, 1 / 8)]
)
@pytest.mark.usefixtures("short_limits")
def test_a_long_tables_held_out_error_is_about_that_of_new_rows(rows, folds, share):
    rng = np.random.default_rng(6)
    X, new = rng.random((rows, 5)), rng.random((1000, 5))
    problem = problem_of(X, peak(X), folds, share)
    process, frame = long_process(problem, 0.1), problem.frame
    intercept, terms = process.terms(np.ones(1))
    predicted = sum(np.interp(new @ t.direction, t.knots, t.values) for t in terms)
    misses = (predicted + intercept + frame.target_means - peak(new)) / frame.target_scales
    error = np.sqrt(np.mean(misses**2))
    assert error < 0.01
    assert 0.6 < problem.errors_of(process.held_out)[0] / error < 2.5


@pytest.mark.usefixtures("short_limits")
def test_a_long_table_gets_no_process_that_would_not_win():
    rng = np.random.default_rng(7)
    X = rng.random((1500, 5))
    assert long_process(problem_of(X, peak(X)), 0.1, alike=None) is None
    assert long_process(problem_of(X, peak(X)), 0.1, alike=0.05) is None
    assert long_process(problem_of(X, peak(X)), 1e-4) is None
    assert long_process(problem_of(X, peak(X) + 0.1 * rng.normal(size=1500)), 0.3) is None


@pytest.mark.usefixtures("short_limits")
def test_a_noisy_long_table_gets_a_process_only_for_a_clear_gain():
    rng = np.random.default_rng(12)
    X = rng.random((750, 5))
    problem = problem_of(X, peak(X) + 0.1 * peak(X).std() * rng.normal(size=750), 2, 1 / 8)
    assert problem.errors_of(long_process(problem, 0.2, None).held_out) < 0.14
    assert long_process(problem, 0.11, None) is None
    assert long_process(problem, 0.5, None) is None


def test_a_few_more_runs_than_a_whole_process_takes_do_not_spoil_the_fit():
    def valley(X):
        return (X[:, 1] - X[:, 0] ** 2) ** 2 + np.cos(6 * X[:, 0])

    rng = np.random.default_rng(8)
    X, new = rng.random((by_waves.MOST_ROWS + 100, 2)), rng.uniform(0.01, 0.99, (2000, 2))
    model = ParallelGVPRegressor().fit(X, valley(X))
    # The members alone leave about 1.6e-5.
    assert np.std(model.predict(new) - valley(new)) < 5e-6 * valley(new).std()
