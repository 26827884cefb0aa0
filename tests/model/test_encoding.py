import json
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gvpnet import InputError
from gvpnet.drift.batch import Batch, Schema
from gvpnet.model import encoding
from gvpnet.model.cells import spelled
from gvpnet.model.columns import Columns
from gvpnet.model.encoding import learn_columns
from gvpnet.model.frames import split

MIXED = {
    "size": [1.0, None, 9.0, 2.0],
    "town": ["b", "a", None, "a"],
    "side": ["l", "r", "r", "r"],
    "day": [date(1970, 1, 2), date(1970, 1, 3), None, date(1970, 1, 9)],
    "new": [True, False, True, True],
}
ROWS = list(zip(*MIXED.values(), strict=True))


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame(MIXED),
        pl.DataFrame(MIXED).cast({"town": pl.Categorical, "day": pl.String}),
        pl.DataFrame(MIXED).to_arrow(),
        pl.DataFrame(MIXED).to_pandas(),
        pl.DataFrame(MIXED).to_pandas().convert_dtypes().to_numpy(),
        pd.DataFrame(MIXED).astype({"town": "category"}),
        pd.DataFrame(MIXED).convert_dtypes(),
        ROWS,
    ],
)
def test_every_kind_of_table_gives_the_same_features(table):
    columns, _ = learn_columns(table)
    assert_array_equal(
        columns.encode(table),
        [
            [1, 0, 0, 1, 0, 0, 1, 0, 1],
            [2, 1, 1, 0, 0, 1, 2, 0, 0],
            [9, 0, 0, 0, 1, 1, 2, 1, 1],
            [2, 0, 1, 0, 0, 1, 8, 0, 1],
        ],
    )
    assert Columns.from_data(json.loads(json.dumps(columns.to_data()))) == columns


def test_an_unseen_level_takes_the_shares_and_is_counted():
    columns, _ = learn_columns(pl.DataFrame({"n": [0, 1, 2, 4], "c": ["a", "b", "c", "c"]}))
    matrix, (note,) = columns.read(pl.DataFrame({"n": [5, 5], "c": ["z", None]}))
    assert matrix.tolist() == [[5, 0.25, 0.25, 0.5]] * 2
    assert "2 rows, such as 'z'" in note
    assert columns.labels == ("n", "c = a", "c = b", "c = c")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b", "b", "b", None, None], [0.25, 0.75, 0]),
        (["a", "a", "a", None], [0.25]),
        (["usual"] * 50 + [f"w{i}" for i in range(30)] + [None] * 9, [0] * 12 + [-1]),
    ],
)
def test_an_unseen_word_is_neither_a_gap_nor_one_of_the_commonest_of_many(cells, expected):
    columns, _ = learn_columns(pl.DataFrame({"c": cells}, schema={"c": pl.Categorical}))
    np.testing.assert_allclose(columns.read(pl.DataFrame({"c": ["new"]}))[0], [expected])


def test_many_levels_get_a_number_and_a_dozen_indicators():
    words = [f"w{i:04}" for i in [*range(3000), *range(100, 112)]]
    columns, _ = learn_columns(pl.DataFrame({"w": words, "x": range(len(words))}))
    assert columns.labels[:12] == tuple(f"w = w{i:04}" for i in range(100, 112))
    codes = columns.encode([["w2999", 0], ["other", 0]])[:, columns.codes]
    assert codes.tolist() == [[2999], [-1]]


def test_one_is_one_level_however_it_is_stored():
    columns, _ = learn_columns(pd.DataFrame({"c": pd.Categorical([1, 2, 3])}))
    assert columns.encode([[1], [1.0], ["1"], ["1.0"]]).tolist() == [[1, 0, 0]] * 4


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(5, 90), st.integers(1, 40))
def test_order_weights_and_repeats_change_nothing(seed, rows, levels):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    words = [f"w{level}" for level in rng.integers(levels, size=rows)]
    table = pl.DataFrame({"x": x, "c": words, "key": [f"k{row}" for row in range(rows)]})
    weights, y = np.append(1, rng.integers(0, 4, rows - 1)), rng.normal(size=(rows, 1))
    repeats = rng.permutation(np.repeat(np.arange(rows), weights))
    assert learn_columns(table, weights * 1.0, y) == learn_columns(table[repeats], None, y[repeats])


def test_identifiers_and_empty_columns_are_left_out_unless_asked_for():
    rows = np.arange(30)
    table = pl.DataFrame(
        {
            "OrderID": rows,
            "year": rows + 1990,
            "code": [f"k{row}" for row in rows],
            "grid": rows * 2,
            "shop_id": rows % 3,
            "blank": [None] * 30,
        }
    )
    columns, notes = learn_columns(table)
    assert (columns.names, len(notes)) == (("year", "grid", "shop_id"), 3)
    assert_array_equal(columns.encode(table.rows()), columns.encode(table[list(columns.names)]))
    assert columns.value_feature(3) == columns.value_feature("grid") == 1
    chosen, _ = learn_columns(table.cast({"code": pl.Categorical}))
    assert chosen.names == ("year", "code", "grid", "shop_id")


def test_numbers_with_a_stray_word_never_become_a_category_silently():
    numbers = [str(value) for value in range(40)]
    assert learn_columns(pl.DataFrame({"a": [*numbers, "?"]}))[0].entries[0].kind == "number"
    with pytest.raises(InputError, match="'a' holds 'broken' among numbers"):
        learn_columns(pl.DataFrame({"a": [*numbers, "broken"]}))
    assert "as a category" in learn_columns(pl.DataFrame({"a": ["0", "1", "3+"]}))[1][0]


def test_limits_are_refused_at_once(monkeypatch):
    for shape in (encoding.MAX_ROWS + 1, 1), (1, encoding.MAX_FEATURES + 1), (10**6, 10**4):
        with pytest.raises(InputError, match="the limit is"):
            learn_columns(np.broadcast_to(0.0, shape))
    monkeypatch.setattr(encoding, "MAX_LEVELS", 2)
    with pytest.raises(InputError, match="'x0' has 3 levels"):
        learn_columns([["a"], ["b"], ["c"]])


@pytest.mark.parametrize("twin", ["Red", "red.", "\uff52ed"])
def test_levels_that_look_alike_are_named(twin):
    columns, notes = learn_columns(pl.DataFrame({"colour": ["red", twin, "blue"] * 2}))
    assert len(columns.entries[0].levels) == 3
    assert "'red'" in notes[0]
    assert "spell them alike" in notes[0]


def text_columns(words):
    arrow = pa.chunked_array([pa.array(words[:100], pa.string()), words[100:]], pa.string())
    return [
        pd.DataFrame({"a": pd.Series(words, dtype="string")}),
        pd.DataFrame({"a": pd.Categorical(words, ["unused", *{*words} - {None}])}),
        pl.DataFrame({"a": words}, {"a": pl.String}),
        pl.DataFrame({"a": words}, {"a": pl.Categorical}),
        pa.table({"a": arrow}),
        pa.table({"a": arrow.dictionary_encode()}),
        pd.DataFrame({"a": pd.cut(np.arange(len(words)) % 7, [0, 2, 9])}),
        pd.DataFrame({"a": pd.Series([1, True, 1.0] * (len(words) // 3), dtype=object)}),
    ]


@pytest.mark.parametrize("levels", [["b", "1.0", "", "1"], [None, "b", "a"], [None]])
def test_a_long_text_column_has_the_words_of_its_cells(levels):
    words = [levels[i] for i in np.random.default_rng(0).integers(len(levels), size=6000)]
    for table in text_columns(words):
        (cells,) = split(table, ["a"], [0])
        found, places = cells.words
        expected = list(map(spelled, cells.column.to_list()))
        assert [found[place] for place in places] == expected
        assert len(found) == len(set(expected))


@pytest.mark.parametrize("rows", [20_000, 20_001])
def test_threads_learn_and_encode_a_frame_alike(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["x", "y"])
    table["word"], table.loc[::7, "y"] = rng.choice(["a", "b", "c"], rows), np.nan
    columns, notes = learn_columns(table, n_jobs=3)
    assert (columns, notes) == learn_columns(table)
    assert [e.fill for e in columns.entries[:2]] == [
        table[name].quantile(0.5, interpolation="lower") for name in "xy"
    ]
    features = columns.encode(table, n_jobs=3)
    assert_array_equal(features, columns.encode(table))
    assert_array_equal(features[:, 0], table["x"])


@pytest.mark.parametrize("rows", [40, 6000])
def test_bins_keep_their_levels_whether_or_not_the_column_has_gaps(rows):
    gappy = pd.DataFrame({"age": pd.cut(np.arange(rows) % 20, [0, 5, 10, 20])})
    full = gappy.dropna()
    for trained, new in (gappy, full), (full, gappy):
        columns = learn_columns(trained)[0]
        features = columns.encode(new)[new["age"].notna()]
        assert_array_equal(features, columns.encode(trained)[trained["age"].notna()])


@pytest.mark.parametrize(
    "convert",
    [lambda t: t, pl.from_arrow, lambda t: t.to_pandas(types_mapper=pd.ArrowDtype)],
    ids=["arrow", "polars", "pandas"],
)
def test_huge_whole_numbers_and_far_dates_are_read_from_any_frame(convert):
    days = [datetime(9999, 12, 31), None, datetime(1970, 1, 2)]
    table = convert(pa.table({"ticks": [2**60 + 1, None, 1], "until": days}))
    features = learn_columns(table)[0].encode(table)
    assert_array_equal(features[:, ::2], [[2.0**60, 2_932_896], [1, 1], [1, 1]])
    assert_array_equal(Batch.read(table, Schema.of(table)).columns["ticks"], [2.0**60, np.nan, 1])


def test_the_widest_whole_numbers_are_numbers():
    table = pl.DataFrame({"a": [1, 2**70]}, {"a": pl.Int128})
    assert_array_equal(learn_columns(table)[0].encode(table), [[1], [2.0**70]])
