from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import gvpnet
from gvpnet.cli import app

QUICK = ["--model", "pursuit", "--terms", "2"]


def run(*arguments, stdin=None, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr + result.stdout
    return result


def shop(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    size, days = rng.uniform(0, 2, rows), rng.integers(0, 300, rows)
    area, store = rng.choice(["007", "7", "yes", "N1"], rows), rng.integers(0, 40, rows)
    sales = size**2 + 2 * (area == "007") + days / 300 + store % 2 + rng.normal(0, 0.1, rows)
    return pl.DataFrame(
        {
            "id": [f"{row:05}" for row in range(rows)],
            "size": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, size)).fill_nan(None),
            "area": area,
            "store": [f"s{number}" for number in store],
            "day": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
            "sales": sales,
        }
    )


def fit(frame, path, *flags):
    return run("fit", "-", "--categorical", "area", "--out", path, *flags, stdin=frame.write_csv())


def predict(path, frame, *flags):
    return pl.read_csv(run("predict", path, "-", *flags, stdin=frame.write_csv()).stdout_bytes)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "model.gvp"
    frame = shop().with_columns(sales=pl.when(pl.int_range(300) >= 3).then("sales"))
    result = fit(frame, path, "--target", "sales", *QUICK, "--monotone", "Size=1")
    assert "The task is regression" in result.stderr
    assert "Left out column 'id'" in result.stdout
    assert "Dropped 3 " in result.stdout
    return path


def test_every_kind_of_column_is_learnt_and_saved(model):
    fresh = shop(seed=1).drop_nulls()
    found = predict(model, fresh, "--interval", 0.9)
    assert_array_equal(found["prediction"], gvpnet.load(model).predict(fresh))
    assert (found["prediction"] - fresh["sales"]).std() < 0.3
    assert fresh["sales"].is_between(found["lower"], found["upper"]).mean() > 0.8


@pytest.mark.parametrize("area", ["007", "7", "yes"])
def test_a_level_that_looks_like_a_number_or_boolean_is_still_that_level(model, area):
    row = shop(1).with_columns(area=pl.lit(area))
    assert_array_equal(predict(model, row)["prediction"], gvpnet.load(model).predict(row))


def test_a_monotone_column_never_lowers_the_prediction(model):
    sweep = shop(1).drop("size").join(pl.DataFrame({"size": np.linspace(-1, 3, 99)}), how="cross")
    assert predict(model, sweep)["prediction"].diff().min() >= -1e-12


def test_new_levels_and_gaps_are_counted_and_inputs_are_carried(model):
    text = "id;prediction;size;area;store;day\n007;a,b;1,25;N9;s1;\n008;;0,5;N9;new;2024-03-01\n"
    result = run("predict", model, "-", "--with-inputs", stdin=text)
    assert "'area' has a level that training did not see in 2 rows" in result.stderr
    assert "'day' has a gap in 1 row" in result.stderr
    assert "outside" not in result.stderr
    header, first, _ = result.stdout.splitlines()
    assert header == "id,input_prediction,size,area,store,day,prediction"
    assert first.startswith('007,"a,b",1.25,N9,s1,,')


def test_a_word_among_numbers_is_located(model):
    text = "size,area,store,day\n1,7,s1,\nbig,7,s1,\nhuge,7,s1,\n"
    assert "line 3, column 'size'" in run("predict", model, "-", stdin=text, status=2).stderr


def test_drift_watches_categories_and_dates(model):
    fresh = shop(seed=1)
    run("drift", model, "-", stdin=fresh.write_csv())
    for name, change in ("area", pl.lit("007")), ("day", pl.col("day") + timedelta(200)):
        moved = fresh.with_columns(change.alias(name)).write_csv()
        assert f"'{name}'" in run("drift", model, "-", stdin=moved, status=1).stdout


def test_gvp_passes_through_rows_with_categories_and_gaps(tmp_path):
    frame = shop(80)
    fit(frame, tmp_path / "m", "--target", "sales", "--model", "gvp")
    assert_allclose(predict(tmp_path / "m", frame)["prediction"], frame["sales"], atol=1e-6)


@pytest.mark.parametrize(
    ("labels", "flags"),
    [(["no", "yes"], []), ([0, 1], []), ([2, 9, 10], ["--task", "classification"])],
)
def test_classes_come_back_as_written_with_probabilities(labels, flags, tmp_path):
    def labelled(seed, labels):
        frame = shop(seed=seed)
        cuts = [2.5, 4][: len(labels) - 1]
        return frame.with_columns(sales=np.array(labels)[np.digitize(frame["sales"], cuts)])

    path, fresh = tmp_path / "m", labelled(1, labels)
    result = fit(labelled(0, labels), path, "--target", "sales", *QUICK, *flags)
    assert "The task is classification" in result.stderr
    found = predict(path, fresh)
    assert found.columns == ["prediction", *(f"probability_{label}" for label in labels)]
    assert (found["prediction"] == fresh["sales"]).mean() > 0.7
    assert_allclose(found.drop("prediction").sum_horizontal(), 1)
    run("predict", path, "-", "--interval", 0.9, status=2)
    run("drift", path, "-", stdin=fresh.write_csv())
    run("drift", path, "-", stdin=labelled(1, labels[::-1]).write_csv(), status=1)


def test_several_targets(tmp_path):
    frame = shop().with_columns(cost=pl.col("sales") * -1000)
    fit(frame, tmp_path / "m", "--target", "sales", "--target", "cost", *QUICK)
    found = predict(tmp_path / "m", frame, "--interval", 0.8)
    assert found.columns[:4] == [
        "prediction_sales",
        "lower_sales",
        "upper_sales",
        "prediction_cost",
    ]
    assert_allclose(found["prediction_cost"], found["prediction_sales"] * -1000, atol=10)


def test_a_monitor_without_a_model_cannot_predict(tmp_path):
    gvpnet.save(gvpnet.DriftMonitor().fit(shop()), tmp_path / "m")
    assert "drift monitor without a model" in run("predict", tmp_path / "m", "-", status=2).stderr
