"""A long table's leading rows, and the rest that idle threads ready during a search."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gvpnet import ProjectionPursuitRegressor
from gvpnet.fitting.result import REGRESSION, RunOptions, Sample, Task
from gvpnet.fitting.smooth import head_start
from gvpnet.fitting.smooth.head_start import Shuffled, readying
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.rows import Chunk

ROWS = 70_000


def shuffled(X, task=REGRESSION):
    return Shuffled(Sample(X, X[:, :1] ** 2, np.ones(len(X))), RunOptions(n_jobs=1), task)


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(ROWS, 5))


def test_the_leading_rows_begin_the_whole_table_and_are_recorded_alike(X):
    table = shuffled(X)
    leading, whole = table.leading, table.whole()
    assert table.is_long
    assert len(leading) < len(whole) == ROWS
    assert_array_equal(leading.originals, whole.originals[: len(leading)])
    folds = leading.folds(1, 0.2)
    assert folds == whole.folds(1, 0.2)
    labels, predictions, _ = leading.record(folds, leading.take(folds[0]).targets)
    assert_array_equal(predictions, X[labels == 0, :1] ** 2)


@pytest.mark.parametrize("distinct", [2000, 60_000])
@pytest.mark.parametrize("copies", ["of one row", "of many"])
def test_repeated_rows_are_merged_before_the_search(X, distinct, copies):
    X[distinct:] = X[0] if copies == "of one row" else X[np.arange(ROWS - distinct) % distinct]
    table = shuffled(X)
    assert len(table.leading) == distinct
    assert table.is_long == (distinct > head_start.LONG_TABLE)


@pytest.mark.parametrize("begun", [False, True])
def test_readied_rows_have_the_same_bits_whenever_they_were_begun(X, monkeypatch, begun):
    if begun:
        monkeypatch.setattr(head_start, "ahead", lambda job: [job()].pop)
    X[:, 1], X[:, 2] = 1.0, np.arange(ROWS) % 30
    task = Task(codes=(2,))
    table = shuffled(X, task)
    problem = Problem.of(table.leading, table.leading.folds(1, 0.2), task, warp=False)
    rows = Chunk.join(readying(replace(problem, abridged=True), table)().everything())
    expected = problem.frame.chunk(table.whole().take(slice(None)))
    assert len(rows.features) == 4
    assert_array_equal(rows.features, expected.features)
    assert_array_equal(rows.targets, expected.targets)


def test_a_fit_that_drops_inputs_ignores_the_threads_and_the_rows_order(X):
    y = np.sin(X[:, 1] + X[:, 3]) + 0.1 * np.random.default_rng(1).normal(size=ROWS)
    one = ProjectionPursuitRegressor(n_terms=1, n_jobs=1).fit(X, y)
    two = ProjectionPursuitRegressor(n_terms=1, n_jobs=2).fit(X[::-1], y[::-1])
    assert_array_equal(np.flatnonzero(one.feature_importances_), [1, 3])
    assert_array_equal(one.predict(X[:100]), two.predict(X[:100]))
