import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet import FitWarning, InputError, load, save

VERSION_1 = Path(__file__).with_name("version1.gvp")
EXPECTED = json.loads(VERSION_1.with_suffix(".json").read_text())
KINDS = st.sampled_from(["smooth", "detail", "group", "gvp", "interpolating"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.gvp"


def write_with_header(path, **changes):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        new.writestr("model.json", json.dumps(json.loads(old.read("model.json")) | changes))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))


@given(
    names=st.lists(st.text(), min_size=1, max_size=4, unique=True).map(tuple),
    targets=st.sampled_from([("y",), ("lift", "drag")]),
    kinds=st.lists(KINDS, max_size=5),
)
def test_round_trip_keeps_every_bit(make_model, path, names, targets, kinds):
    model = make_model(names, targets, kinds)
    save(model, path)
    written, loaded = path.read_bytes(), load(path)
    rows = np.random.default_rng(0).normal(size=(50, len(names)))
    assert loaded.predict(rows).tobytes() == model.predict(rows).tobytes()
    assert (loaded.columns, loaded.summary()) == (model.columns, model.summary())
    save(loaded, path)
    assert path.read_bytes() == written


def test_version_1_predicts_as_it_always_did():
    assert_array_equal(load(VERSION_1).predict(EXPECTED["rows"]), EXPECTED["predictions"])


def test_version_1_reads_categories_gaps_and_dates_as_it_always_did():
    expected = json.loads(VERSION_1.with_name("version1-mixed.json").read_text())
    rows = pl.DataFrame(expected["columns"]).with_columns(pl.col("day").str.to_date())
    numbers = load(VERSION_1.with_name("version1-intervals.gvp"))
    classes = load(VERSION_1.with_name("version1-classes.gvp"))
    with pytest.warns(FitWarning):  # noqa: PT031
        assert_array_equal(numbers.predict(rows), expected["predictions"])
        assert_allclose(numbers.predict_interval(rows), expected["intervals"], rtol=1e-12)
        assert_array_equal(classes.decision_function(rows), expected["logits"])
        assert classes.predict(rows).tolist() == expected["labels"]


def test_version_1_widens_intervals_between_levels_as_it_always_did():
    expected = json.loads(VERSION_1.with_name("version1-grid.json").read_text())
    model = load(VERSION_1.with_name("version1-grid.gvp"))
    assert_allclose(model.predict_interval(expected["rows"]), expected["intervals"], rtol=1e-12)


def test_version_2_predicts_as_it_always_did():
    expected = json.loads(VERSION_1.with_name("version2.json").read_text())
    model = load(VERSION_1.with_name("version2.gvp"))
    assert_array_equal(model.predict(expected["rows"]), expected["predictions"])
    assert expected["smooth"] != expected["predictions"]
    assert_array_equal(model.network.smooth().predict(expected["rows"]), expected["smooth"])


@pytest.mark.parametrize(("kind", "version"), [("detail", 1), ("group", 2)])
def test_a_file_has_the_lowest_version_that_holds_it(make_model, path, kind, version):
    save(make_model(kinds=("smooth", kind)), path)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("model.json"))["version"] == version


def test_the_documented_arithmetic_gives_the_same_bits():
    page = (Path(__file__).parents[2] / "docs" / "file-format.md").read_text(encoding="utf-8")
    reader = {}
    exec(page.split("```python")[1].split("```")[0], reader)
    predictions = [reader["predict"](VERSION_1, row) for row in EXPECTED["rows"]]
    assert_array_equal(predictions, EXPECTED["predictions"])


def test_truncation_is_named(path):
    whole = VERSION_1.read_bytes()
    for length in [*range(2, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            load(path)


def test_a_changed_byte_is_refused_or_harmless(path):
    whole, summary = VERSION_1.read_bytes(), load(VERSION_1).summary()
    for position in range(0, len(whole), 11):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0xFF]) + whole[position + 1 :])
        try:
            model = load(path)
        except InputError:
            continue
        assert_array_equal(model.predict(EXPECTED["rows"]), EXPECTED["predictions"])
        assert model.summary() == summary


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, r"format version 3.*Upgrade gvpnet"),
        ({"format": "other"}, "not a gvpnet model"),
        ({"targets": ["one"]}, "damaged"),
        ({"terms": []}, "damaged"),
        ({"extrapolation": "up"}, "damaged"),
    ],
)
def test_other_headers(path, changes, message):
    write_with_header(path, **changes)
    with pytest.raises(InputError, match=message):
        load(path)


def test_other_files(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({"a": 1}))
    np.savez(tmp_path / "arrays.npz", a=np.zeros(3))
    (tmp_path / "empty").touch()
    for name, message in {
        "table.csv": "not a gvpnet model",
        "model.pkl": "not a gvpnet model",
        "arrays.npz": "not a gvpnet model",
        "empty": "is empty",
        "absent": "absent: no such file",
        ".": "directory",
    }.items():
        with pytest.raises(InputError, match=message):
            load(tmp_path / name)


def test_swapped_arguments_are_explained(make_model, path):
    with pytest.raises(InputError, match="loaded model first"):
        save(path, make_model())
