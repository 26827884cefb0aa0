from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gvpnet import InputError
from gvpnet.model.columns import Columns

COLUMNS = Columns(("water", "age"))
either_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


@either_frame
def test_matches_by_name_and_ignores_the_rest(frame):
    table = frame({"age": [3, 4], "note": ["x", None], "water": [True, False]})
    assert_array_equal(COLUMNS.encode(table), [[1, 3], [0, 4]])


@either_frame
def test_names_are_never_patterns(frame):
    table = frame({"^a.*$": [1.0], "*": [2.0], "ab": [3.0]})
    assert_array_equal(Columns(("*", "^a.*$")).encode(table), [[2, 1]])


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
def test_names_the_place_of_a_gap(table):
    with pytest.raises(InputError, match=r"'age' has a missing value \(NaN\) in row 1"):
        COLUMNS.encode(table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1, 2], "Reshape"),
        ([[1, 2, 3]], "has 3 columns, but the model reads 2: 'water', 'age'"),
        ([[1, 2], [3]], "equally long"),
        ([[np.inf, -np.inf]], "'water' has an infinite value in row 0"),
        (pd.DataFrame({"water": [1], "age": pd.to_datetime(["2020-01-01"])}), "'age' holds Date"),
        (pd.DataFrame({"water": [1, 2], "age": [1, "old"]}), "'age' holds"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(InputError, match=message):
        COLUMNS.encode(table)


def test_a_matrix_is_not_copied_even_if_its_sum_overflows():
    matrix = np.full((3, 2), 1e308)
    assert COLUMNS.encode(matrix) is matrix


def test_without_names_frames_go_by_position():
    columns = Columns.of(np.zeros((1, 2)))
    assert_array_equal(columns.encode(pl.DataFrame({"x1": [1], "x0": [2]})), [[1, 2]])


@pytest.mark.parametrize("method", ["predict", "gradient", "contributions", "outside"])
def test_a_model_names_the_column_that_its_network_refuses(make_model, method):
    with pytest.raises(InputError, match="'b' has an infinite value in row 1"):
        getattr(make_model(), method)([[0, 0], [0, np.inf]])
