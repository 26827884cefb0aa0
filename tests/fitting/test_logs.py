"""The process on logarithmic scales, and the terms that learn it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet import ParallelGVPRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.logs import stage, teaching
from gvpnet.fitting.logs.lessons import Lessons
from gvpnet.fitting.logs.scales import Scaled, from_zero, possible_logs
from gvpnet.fitting.logs.screening import Choice, choose_scales
from gvpnet.fitting.logs.student import Student
from gvpnet.fitting.logs.teacher import Teacher
from gvpnet.fitting.result import REGRESSION, RunOptions, Sample, Task
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network import Network


def decades(rows, seed, inputs=3):
    return 10 ** np.random.default_rng(seed).uniform(-1.5, 1.5, (rows, inputs))


def law(X):
    return X[:, 0] ** 0.3 * X[:, 1] / (X[:, 1] + X[:, 2])


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()


def problem_of(X, y, task=REGRESSION, cases=None):
    table = DistinctRows.of(Sample(X, y.reshape(len(X), -1), np.ones(len(X)), cases), 0)
    return Problem.of(table, table.folds(4, 1 / 4), task, warp=False)


def scales_of(X):
    return possible_logs(X, X.min(axis=0), X.max(axis=0), np.zeros(X.shape[1]))


def rows_and_scales(X, y):
    part = Part.of(problem_of(X, y), len(X))
    frame, targets = part.problem.frame, part.rows.targets
    inputs, skewed = possible_logs(part.rows.inputs, *frame.corners, -frame.means / frame.scales)
    zero = frame.standardised(np.zeros((1, 1)))[0]
    return part, Choice(inputs, from_zero(targets.min(axis=0), targets.max(axis=0), zero)), skewed


def teacher_of(X, y):
    part, every, _ = rows_and_scales(X, y)
    return Teacher.fit(part, every, np.random.default_rng(0))


def against_the_mean(problem):
    frame = problem.frame
    held_out = np.zeros((frame.form.outputs, problem.folds[-1].stop))
    mean = Network(frame.target_means, [], frame.box.lower, frame.box.upper, frame.box.origin)
    return stage.process_in_logs(problem, mean, held_out, np.ones(frame.n_mixed), RunOptions())


@pytest.fixture
def one_round(monkeypatch):
    monkeypatch.setattr(teaching, "_ROUNDS", teaching._ROUNDS[:1])


def test_a_column_on_one_side_of_zero_takes_its_true_logarithm():
    values = np.geomspace(0.01, 100, 30)
    logs, skewed = scales_of(np.column_stack([values, -values]))
    assert skewed.all()
    assert_allclose(logs(np.array([[np.e, -1.0]])), [[1, 0]], atol=1e-15)


def test_a_skewed_column_with_zeros_is_measured_from_just_beyond_them():
    logs, skewed = scales_of(np.geomspace(1, 1000, 30)[:, None] - 1)
    assert skewed[0]
    assert -2 < logs.poles[0] < 0


@pytest.mark.parametrize(
    "values", [np.linspace(-1, 1, 30), np.linspace(1000, 1001, 30), np.tile([1.0, 100.0], 15)]
)
def test_both_signs_a_narrow_range_and_two_values_have_no_scale(values):
    assert not scales_of(values[:, None])[0].taken.any()


def test_a_few_levels_call_for_logarithms_by_their_spacing():
    levels = np.tile([[1.0, 1.0], [10, 2], [100, 3], [1000, 4]], (5, 1))
    assert_array_equal(scales_of(levels)[1], [True, False])


@given(st.integers(0, 1000), st.floats(0.1, 5), st.floats(-2, 2), st.sampled_from([-1, 1]))
def test_every_scale_is_finite_on_its_rows_and_can_be_undone(seed, skew, shift, sign):
    X = sign * (np.random.default_rng(seed).lognormal(0, skew, (25, 2)) + shift)
    scale = Scaled.over(scales_of(X)[0], X)
    assert_allclose(scale.undone(scale(X)), X, atol=1e-12 * np.abs(X).max())


def test_the_screen_takes_the_logarithms_that_the_target_is_simple_in():
    X = decades(150, 0)
    part, every, skewed = rows_and_scales(X, np.log(X[:, 0]) * np.log(X[:, 1]) + X[:, 2] / 5)
    best, ratio = choose_scales(part.rows, None, every, skewed, np.ones(3))
    assert_array_equal(best.inputs.taken, [True, True, False])
    assert ratio < 0.1


def test_the_screen_takes_none_for_a_sum_of_skewed_inputs():
    X = decades(150, 0)
    part, every, skewed = rows_and_scales(X, X.sum(axis=1))
    best, ratio = choose_scales(part.rows, None, every, skewed, np.ones(3))
    assert (best.count, ratio) == (0, 1)


def test_the_teacher_answers_with_the_mean_and_not_the_median():
    X = decades(600, 0, 2)
    y = (X[:, 0] / X[:, 1]) ** 0.1 * np.random.default_rng(1).lognormal(0, 0.8, 600)
    teacher = teacher_of(X, y)
    answers = teacher.part.problem.frame.targets(teacher.answers(teacher.part.rows.inputs).T[:1])
    assert answers.mean() == pytest.approx(y.mean(), rel=0.03)  # Medians would be 27% low.


def test_the_teachers_slopes_are_a_power_laws_exponents():
    X = decades(60, 0, 2)
    teacher = teacher_of(X, X[:, 0] ** 0.5 / X[:, 1] ** 0.2)
    slopes = teacher.slopes(np.zeros((1, 2))) * teacher.target.spreads / teacher.inputs.spreads
    assert_allclose(slopes, [[0.5, -0.2]], atol=0.01)


def test_lessons_fall_between_a_grids_levels_but_not_between_a_flags():
    levels = np.geomspace(1, 1000, 5)
    X = np.reshape(np.meshgrid(levels, levels, [0.0, 1.0]), (3, -1)).T
    teacher = teacher_of(X, X[:, 0] / (X[:, 0] + X[:, 1]) * (1 + X[:, 2]))
    lessons = Lessons.draw(teacher, 1000, np.random.default_rng(0))
    gaps = np.abs(lessons.points[lessons.guards :, None] - teacher.part.rows.inputs).min(axis=1)
    between = (gaps > 1e-9).mean(axis=0)
    assert between[0] > 0.5
    assert between[2] < 0.05


@pytest.mark.parametrize("tolerance", [2e-3, 1e-4])
def test_a_students_curves_add_up_to_its_waves(tolerance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    student = Student.along(rng.normal(size=(40, 3)), rng.normal(size=(40, 3)), X, rng)
    heights = rng.normal(size=student.features(X).shape[1])
    curves = student.unit_curves(heights, np.array([0.5]), np.array([tolerance]))
    total = sum(np.interp(X @ unit, knots, values[:, 0]) for unit, knots, values in curves)
    stray = np.sqrt(np.mean((total - 0.5 * student.values(X, heights, 1)) ** 2))
    assert tolerance / 3 < stray < 1.5 * tolerance


def test_directions_breed_in_proportion_to_their_squared_heights():
    rng = np.random.default_rng(0)
    student = Student.along(np.diag([1.0, -1, 1]), np.eye(3), rng.normal(size=(9, 3)), rng)
    heights = np.repeat([1.0, -3.0, 0.0], 2 * student.frequencies.shape[1])[:, None]
    loadings, origins = teaching._offspring(teaching.Taught(student, heights, 0.0, 0), 100, rng)
    assert_array_equal(np.sign(loadings).sum(axis=0), [10, -90, 0])
    assert_array_equal(origins, loadings != 0)


def test_a_law_over_decades_is_learnt_with_its_gradient_and_honest_intervals():
    X, new = decades(150, 0), decades(2000, 1)
    model = ParallelGVPRegressor().fit(X, law(X))
    assert error(model.predict(new), law(new)) < 0.01  # Without logarithms, about 0.2.
    assert_allclose(model.predict(X), law(X), atol=1e-9)
    assert error(model.gradient(new)[:, 0] * new[:, 0], 0.3 * law(new)) < 0.1
    low, high = model.predict_interval(new).T
    assert 0.82 < np.mean((low <= law(new)) & (law(new) <= high)) < 0.99


@pytest.mark.usefixtures("one_round")
def test_a_sweep_by_factors_of_ten_is_learnt_between_its_levels():
    X, new = np.reshape(np.meshgrid(*[np.logspace(-2, 2, 5)] * 3), (3, -1)).T, decades(500, 1)
    assert error(ParallelGVPRegressor().fit(X, law(X)).predict(new), law(new)) < 0.1


@pytest.mark.usefixtures("one_round")
def test_units_signs_and_a_constant_column_do_not_matter():
    def changed(X):
        return np.column_stack([X * [1e-20, -1, 1e15], np.ones(len(X))])

    X, new = decades(100, 0), decades(500, 1)
    model = ParallelGVPRegressor().fit(changed(X), -1e12 * law(X))
    assert error(model.predict(changed(new)), -1e12 * law(new)) < 0.04


@pytest.mark.usefixtures("one_round")
def test_threads_do_not_change_the_fit():
    X, new = decades(100, 0), decades(50, 1)
    one, two = (ParallelGVPRegressor(n_jobs=n).fit(X, law(X)).predict(new) for n in (1, 2))
    assert_array_equal(one, two)


@pytest.mark.usefixtures("one_round")
def test_only_the_outputs_that_gain_get_a_process():
    X = decades(100, 0)
    found = against_the_mean(problem_of(X, np.column_stack([X.sum(axis=1), np.ones(100), law(X)])))
    assert_array_equal(np.isfinite(found.errors), [False, False, True])


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize("seen", [400, 250, 150])
def test_each_fold_is_predicted_by_the_teacher_that_lacks_it(seen, monkeypatch):
    monkeypatch.setattr(stage, "MOST_ROWS", seen)  # A long table's teacher lacks the first folds.
    X = decades(400, 0)
    problem = problem_of(X, law(X) + np.random.default_rng(1).normal(0, 0.01, 400))
    fit, rows = Teacher.fit, problem.all_judges()
    honest = against_the_mean(problem).held_out[0]

    def misled(part, choice, rng):
        """Spoil the solution without the first fold that the teacher has rows of."""
        teacher = fit(part, choice, rng)
        return replace(teacher, solved=teacher.solved * (np.arange(len(part.folds) + 1) != 1))

    assert error(honest, rows.targets[0]) < 0.15
    monkeypatch.setattr(Teacher, "fit", misled)
    spoilt = against_the_mean(problem).held_out[0]
    wrong = [error(spoilt[fold], rows.targets[0, fold]) > 0.5 for fold in problem.folds]
    assert_array_equal(np.flatnonzero(wrong), [(400 - seen) // 100])


@pytest.mark.usefixtures("one_round")
def test_the_held_out_error_of_cases_is_that_of_new_cases():
    cases = np.repeat(np.arange(40), 6)
    X = np.column_stack([decades(40, 0, 2)[cases], np.tile(np.geomspace(0.03, 30, 6), 40)])
    offsets = np.random.default_rng(1).normal(0, 0.15, 40)[cases]
    y = law(X) + offsets
    process = against_the_mean(problem_of(X, y, cases=cases)).processes[0]
    assert process.held_out_errors()[0] > 0.8 * offsets.std() / y.std()


@pytest.mark.parametrize(
    ("rows", "inputs", "task"),
    [(19, 3, REGRESSION), (100, 1, REGRESSION), (100, 3, Task(monotone={0: 1}))],
)
def test_few_rows_one_input_and_constraints_rule_it_out(rows, inputs, task):
    X = decades(rows, 0, inputs)
    assert against_the_mean(problem_of(X, np.log(X).sum(axis=1), task)) is None
