from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gvpnet import InputError
from gvpnet.model.columns import Columns
from gvpnet.model.encoding import learn_columns

COLUMNS = Columns.of_numbers(("water", "age"))
either_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


@either_frame
def test_matches_by_name_and_ignores_the_rest(frame):
    table = frame({"age": [3, 4], "note": ["x", None], "water": [True, False]})
    assert_array_equal(COLUMNS.encode(table), [[1, 3], [0, 4]])


@either_frame
def test_names_are_never_patterns(frame):
    table = frame({"^a.*$": [1.0], "*": [2.0], "ab": [3.0]})
    assert_array_equal(Columns.of_numbers(("*", "^a.*$")).encode(table), [[2, 1]])


@either_frame
def test_decimals_are_numbers(frame):
    assert_array_equal(COLUMNS.encode(frame({"water": [Decimal("1.5")], "age": [2]})), [[1.5, 2]])


@either_frame
def test_suggests_the_nearest_name(frame):
    with pytest.raises(InputError, match=r"'water' \(did you mean 'WATER '\?\)"):
        COLUMNS.encode(frame({"WATER ": [1], "age": [2]}))


@pytest.mark.parametrize(
    "table",
    [
        [[1, 2], [1, None]],
        pl.DataFrame({"water": [1, 1], "age": [2, None]}),
        pl.DataFrame({"water": [1, 1], "age": [True, None]}),
        pd.DataFrame({"water": [1, 1], "age": pd.array([2, None], dtype="Int64")}),
        pd.DataFrame({"water": [1, 1], "age": pd.array([True, None], dtype="boolean")}),
        pd.DataFrame({"water": [1, 1], "age": pd.array([2, None], dtype="int64[pyarrow]")}),
    ],
)
def test_an_unexpected_gap_takes_the_median_with_a_note(table):
    columns, _ = learn_columns(pl.DataFrame({"water": [1, 1, 1], "age": [90, 5, 7]}))
    matrix, (note,) = columns.read(table)
    assert matrix[1].tolist() == [1, 7]
    assert "'age' has a gap in 1 row" in note


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1, 2], "Reshape"),
        ([[1, 2, 3]], "has 3 columns, but the model reads 2: 'water', 'age'"),
        ([[1, 2], [3]], "equally long"),
        ([[np.inf, -np.inf]], "'water' has an infinite value in row 0"),
        (
            pd.DataFrame({"water": [1], "age": pd.to_datetime(["2020-01-01"])}),
            "'age' holds '2020.* not a number",
        ),
        (pd.DataFrame({"water": [1, 2], "age": [1, "old"]}), "'age' holds 'old' in row 1"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(InputError, match=message):
        COLUMNS.encode(table)


def test_a_matrix_is_not_copied_even_if_its_sum_overflows():
    matrix = np.full((3, 2), 1e308)
    assert COLUMNS.encode(matrix) is matrix


def test_without_names_frames_go_by_position():
    columns = learn_columns(np.zeros((1, 2)))[0]
    assert_array_equal(columns.encode(pl.DataFrame({"x1": [1], "x0": [2]})), [[1, 2]])


@pytest.mark.parametrize("method", ["predict", "gradient", "contributions", "outside"])
def test_a_model_names_the_column_that_its_network_refuses(make_model, method):
    with pytest.raises(InputError, match="'b' has an infinite value in row 1"):
        getattr(make_model(), method)([[0, 0], [0, np.inf]])
