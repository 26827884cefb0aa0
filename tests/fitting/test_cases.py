from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet.fitting import cases
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.gvp_rows import take_rows
from gvpnet.fitting.kriging import by_cases
from gvpnet.fitting.kriging.covariance import Covariance, Scale
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.tuning import Race, tune
from gvpnet.fitting.plane import _best_plane
from gvpnet.fitting.result import REGRESSION, Sample, Task
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk

SEEDS = st.integers(0, 10_000)


def ragged(rng, count=12, most=9):
    labels = np.arange(count).repeat(rng.integers(1, most, count))
    inputs, targets = rng.integers(3, size=(2, len(labels), 2)).astype(float)
    return Sample(inputs, targets, rng.integers(1, 4, len(labels)).astype(float), labels)


def problem_of(sample):
    table = DistinctRows.of(sample, 0)
    return Problem.of(table, table.folds(4, 1 / 4), REGRESSION, warp=False)


@given(SEEDS, st.integers(2, 7))
def test_no_case_is_split_between_folds(seed, count):
    sample = ragged(np.random.default_rng(seed))
    table = DistinctRows.of(sample, seed)
    folds = table.record(table.folds(count, 1 / count), np.zeros((len(table), 1)))[0]
    assert set(folds) == set(range(count))
    assert len(set(zip(sample.cases, folds, strict=True))) == 12


@given(SEEDS)
def test_the_table_ignores_labels_and_order_and_takes_weights_as_copies(seed):
    rng = np.random.default_rng(seed)
    sample = ragged(rng)
    copies = rng.permutation(np.arange(len(sample.weights)).repeat(sample.weights.astype(int)))
    other = take_rows(sample, copies)
    other = replace(other, weights=np.ones(len(copies)), cases=5 * rng.permutation(12)[other.cases])
    one, two = (DistinctRows.of(own, seed).take(slice(None)) for own in (sample, other))
    assert_array_equal(one.inputs, two.inputs)
    assert_array_equal(one.targets, two.targets)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=12))
def test_thinning_keeps_the_most_that_fit_and_each_cells_weight(sizes):
    cells = np.arange(len(sizes)).repeat(sizes)
    weights = np.random.default_rng(0).uniform(1, 2, len(cells))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cases, "MOST_ROWS", 100)
        patch.setattr(cases, "_FEWEST_KEPT", 10)
        kept, shares = cases._thinned(cells, weights)
    cap = max(10, *(cap for cap in range(61) if np.minimum(sizes, cap).sum() <= 100))
    assert_array_equal(np.bincount(cells[kept]), np.minimum(sizes, cap))
    assert_allclose(np.bincount(cells[kept], shares), np.bincount(cells, weights))


@pytest.mark.parametrize("classes", [2, 3])
def test_thinning_spares_a_rare_class(classes):
    rng, rows = np.random.default_rng(0), 80_000
    labels = np.where(np.arange(rows) % 400 == 0, 0, rng.integers(1, classes, rows))
    targets = np.eye(classes)[labels][:, -1 if classes == 2 else 0 :]
    sample = Sample(rng.random((rows, 2)), targets, np.ones(rows), np.arange(rows) // 10_000)
    table = DistinctRows.of(sample, 0, task=Task(classify=True))
    rare = labels[table.originals] == 0
    assert len(table) <= cases.MOST_ROWS
    assert rare.sum() == 200
    assert np.average(rare, weights=table.weights) == pytest.approx(1 / 400)
    assert f"{len(table):,} of the rows" in table.notes[0]


def test_the_first_rows_of_a_fit_come_from_all_its_cases():
    labels = np.arange(8).repeat(5000)
    inputs = np.column_stack([labels, np.random.default_rng(0).random(len(labels))])
    problem = problem_of(Sample(inputs, inputs[:, 1:], np.ones(len(labels)), labels))
    assert problem.frame.means[0] == pytest.approx(3.5)
    assert len(set(problem.whole().head(1).glimpse.features[0])) == 8
    assert len(set(problem.without(0).head(1).glimpse.features[0])) == 6


@pytest.mark.parametrize("most_rows", [600, 300], ids=["all rows", "half"])
def test_the_process_predicts_a_fold_as_one_fitted_without_it(most_rows):
    labels, rng = np.arange(40).repeat(15), np.random.default_rng(0)
    inputs = np.column_stack([rng.random((40, 2))[labels], np.tile(np.linspace(0, 1, 15), 40)])
    a, b, time = inputs.T
    targets = np.column_stack([np.sin(6 * a * time + b), b * np.cos(4 * time + a)])
    targets += 0.01 * rng.normal(size=targets.shape)
    problem = problem_of(Sample(inputs, targets, np.ones(600), labels))
    part = Part.of(problem, most_rows)
    tuning = tune(part.rows, Race(), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(by_cases, "_TUNING_ROWS", ())
        process = by_cases.fit_cases(part, tuning, 0, np.ones(2))
    covariance, others = tuning.covariance, part.rows.take(slice(part.folds[0].stop, None))
    solved, fold = others.solve(covariance, covariance.noise, 1)[0], Chunk.join(problem.within(0))
    exact = covariance.smooth_mean(fold.features.T, others.inputs, solved).T
    strays = process.held_out[:, : len(fold)] - exact
    assert (strays.std(axis=1) < 0.4 * (fold.targets - exact).std(axis=1)).all()


def test_a_plane_does_not_learn_cases_by_heart_from_their_repeated_scans():
    rng, labels = np.random.default_rng(0), np.arange(40).repeat(5)
    inputs = rng.normal(size=(40, 45))[labels] + 0.01 * rng.normal(size=(200, 45))
    problem = problem_of(Sample(inputs, rng.normal(size=(40, 4))[labels], np.ones(200), labels))
    rows = Chunk.join(problem.everything())
    held_out = _best_plane(rows.features, rows, problem)[1]
    assert np.sqrt(np.mean((held_out - rows.targets) ** 2)) < 1.1


def test_rounding_in_the_root_does_not_reach_the_solution():
    rng = np.random.default_rng(0)
    X = rng.random((80, 2))
    rows = Part.of(problem_of(Sample(X, np.sin(3 * X), rng.uniform(1, 3, 80))), 80).rows
    scales = Scale(np.full(2, 0.5), 1.0, 3.5), Scale(np.full(2, 4.0), 0.01, 1.0)
    covariance = Covariance(*scales, np.array([0.01, 0.02]), 0.01)
    matrix = covariance.between(rows.inputs, rows.ranks, rows.inputs, rows.ranks)
    exact = np.linalg.solve(matrix + np.diag(0.01 / rows.weights), rows.targets)
    rounded = rows.solve(covariance, 0.01, 1)[1].astype(np.float32).astype(float)
    assert np.abs(rounded.T @ rounded @ rows.targets - exact).max() > 1e-7
    assert_allclose(by_cases._refined(rows, covariance, rounded, [rows.targets]), exact, 0, 1e-9)
