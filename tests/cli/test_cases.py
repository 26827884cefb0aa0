import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import gvpnet
from gvpnet.cli import app, options


def fit(data, *flags):
    arguments = ["fit", str(data), "--target", "y", "--model", "pursuit", "--terms", "1"]
    return CliRunner().invoke(app, [*arguments, *map(str, flags)], catch_exceptions=False)


@pytest.fixture(scope="module")
def frame():
    runs = np.arange(10).repeat(6)
    (a, b), time = np.random.default_rng(0).random((2, 10))[:, runs], np.tile(np.arange(6.0), 10)
    return pl.DataFrame({"run": runs, "a": a, "b": b, "time": time, "y": np.sin(a + b + time / 3)})


@pytest.fixture
def data(frame, tmp_path):
    frame.write_csv(tmp_path / "runs.csv")
    return tmp_path / "runs.csv"


@pytest.mark.parametrize("flags", [["--cases", "Run"], ["--sweep", "Time", "--ignore", "run"]])
def test_either_flag_gives_the_librarys_model_also_from_a_large_file(
    flags, frame, data, monkeypatch
):
    monkeypatch.setattr(options, "STREAM_BYTES", 0)
    assert "10 cases" in fit(data, *flags, "--out", data.with_suffix(".gvp")).stdout
    X = frame.drop("run", "y")
    model = gvpnet.ProjectionPursuitRegressor(n_terms=1).fit(X, frame["y"], cases=frame["run"])
    saved = gvpnet.load(data.with_suffix(".gvp"))
    np.testing.assert_array_equal(saved.predict_interval(X), model.predict_interval(X))


def test_a_sweep_without_the_flag_is_told_of_it(data):
    assert "(--sweep 'time')" in " ".join(fit(data, "--ignore", "run").stdout.split())


def test_a_label_only_on_a_cases_first_row_is_refused(frame, data):
    frame.with_columns(run=pl.when(time=0).then("run")).write_csv(data)
    assert "line 3, column 'run': the case is missing" in fit(data, "--cases", "run").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cases run --sweep time", "Drop one of them"),
        ("--cases y", "both --target and --cases"),
        ("--sweep run --ignore run", "both --ignore and --sweep"),
        ("--sweep time --ignore run --ignore a --ignore b", "none is left"),
        ("--sweep tim", "did you mean"),
        ("--cases run --scheduler nowhere", "Drop --scheduler"),
    ],
)
def test_flags_at_odds_are_refused(flags, message, data):
    result = fit(data, *flags.split())
    assert result.exit_code != 0
    assert message in result.stderr.replace("Did", "did")
