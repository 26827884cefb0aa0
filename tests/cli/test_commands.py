import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import gvpnet
from gvpnet.cli import app

PROGRAM = [sys.executable, "-m", "gvpnet"]
QUICK = ["--target", "y", "--model", "pursuit", "--terms", "1"]


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def predictions(result):
    assert result.exit_code == 0, result.stderr
    return pl.read_csv(result.stdout_bytes)["prediction"].to_numpy()


@pytest.fixture(scope="module")
def frame():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 80))
    return pl.DataFrame({"a": a, "[b]": b, "y": np.sin(a + 2 * b)})


@pytest.fixture(scope="module")
def data(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "data.csv"
    frame.write_csv(path)
    return path


@pytest.fixture(scope="module")
def model(data):
    assert run("fit", data, *QUICK, "--out", data.with_suffix(".gvp")).exit_code == 0
    return data.with_suffix(".gvp")


@pytest.mark.parametrize(
    "flags", [["--interpolate", "yes"], ["--model", "gvp"]], ids=["parallel", "gvp"]
)
def test_the_model_passes_through_its_rows(flags, data, frame, tmp_path):
    fitted = run("fit", data, "--target", "Y", *flags, "--out", tmp_path / "m.gvp")
    assert fitted.stdout == gvpnet.load(tmp_path / "m.gvp").summary() + "\n"
    assert "[b]" in fitted.stdout
    found = predictions(run("predict", tmp_path / "m.gvp", data))
    np.testing.assert_allclose(found, frame["y"], atol=1e-9)


def test_predict_matches_columns_by_name_and_keeps_every_bit(model, frame):
    other = frame.select(pl.lit("text").alias("note"), pl.nth(1).alias("[B]"), "a")
    text = other.write_csv(separator=";").replace(".", ",")
    found = predictions(run("predict", model, "-", stdin=text))
    np.testing.assert_array_equal(found, gvpnet.load(model).predict(frame))


def test_a_file_without_names_is_matched_by_position(model):
    found = predictions(run("predict", model, "-", "--header-line", 0, stdin="0.1,0.2\n"))
    np.testing.assert_array_equal(found, gvpnet.load(model).predict([[0.1, 0.2]]))


def test_rows_outside_the_box_are_counted_and_flagged(model):
    result = run("predict", model, "-", "--flag-outside", stdin="a,[b]\n0,0\n0,7\n")
    assert pl.read_csv(result.stdout_bytes)["outside"].to_list() == [False, True]
    assert "1 of 2 rows lies outside the training box, first at line 3" in result.stderr


def test_a_strict_model_refuses_rows_outside_the_box(data, tmp_path):
    run("fit", data, *QUICK, "--extrapolation", "error", "--out", tmp_path / "m.gvp")
    result = run("predict", tmp_path / "m.gvp", "-", stdin="a,[b]\n0,0\n0,7\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "line 3, where '[b]' is 7" in result.stderr


def test_weights_and_ignored_columns_are_not_inputs(model, frame, tmp_path):
    wild = pl.DataFrame({"a": [9.0], "[b]": [9.0], "y": [99.0], "w": [0]})
    table = pl.concat([frame.with_columns(w=pl.lit(1, pl.Int64)), wild])
    text = table.with_columns(site=pl.lit("north")).write_csv()
    run(
        "fit",
        "-",
        *QUICK,
        "--weights",
        "w",
        "--ignore",
        "site",
        "--out",
        tmp_path / "m",
        stdin=text,
    )
    expected = gvpnet.load(model).predict(frame)
    np.testing.assert_allclose(gvpnet.load(tmp_path / "m").predict(frame), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (None, [], "Cannot read"),
        ("", [], "is empty"),
        ("a,y\n", [], "no rows"),
        ("a,yy\n1,2\n", [], "Did you mean 'yy'?"),
        ("y\n1\n2\n", [], "no column left"),
        ("a,y\n1,2\ninf,3\n", [], "line 3, column 'a': the value is infinite"),
        ("a,y\n1,1\n\x1b[2J,2\n4,3\n", [], "--categorical or --ignore"),
        ("a,w,y\n1,1,2\n2,-1,3\n", ["--weights", "w"], "line 3, column 'w'"),
        ("a,y\n1,2\n", ["--terms", "2"], "--model pursuit"),
        ("a,b,y\n1,u,2\n", ["--target", "b"], "several targets must all be numbers"),
        ("a,y\n1,2\n", ["--ignore", "Y"], "both --target and --ignore"),
        ("a,y\n1,2\n", ["--monotone", "a"], "COLUMN=1"),
        ("a,y\n1,u\n2,v\n", ["--model", "gvp"], "--model gvp is for numbers"),
        ("a,y\n1,u\n2,v\n", ["--task", "regression"], "line 2, column 'y'"),
        ("a,y\n1,2024-01-31\n", [], "is not a number"),
        ("a,y\n2024-01-31,1\nsoon,2\n2024-02-01,3\n", [], "line 3, column 'a'"),
        ("a,y\n1,2\n", ["--encoding", "klingon"], "--encoding"),
    ],
)
def test_bad_input_gives_one_message_and_keeps_the_output(text, flags, message, tmp_path):
    data, out = tmp_path / "data.csv", tmp_path / "old.gvp"
    out.write_text("precious")
    if text is not None:
        data.write_text(text)
    result = run("fit", data, "--target", "y", "--out", out, *flags)
    assert (result.exit_code, result.stdout, out.read_text()) == (2, "", "precious")
    (line,) = result.stderr.splitlines()
    assert message in line
    assert line.isprintable()


def test_an_unusable_output_is_refused_before_the_fit(data, model, tmp_path):
    (tmp_path / "link").symlink_to(data)
    for out in [data, tmp_path / "link", tmp_path, tmp_path / "absent" / "m.gvp"]:
        result = run("fit", data, *QUICK, "--out", out)
        assert result.exit_code == 2
        assert result.stderr.startswith("Error:")
    assert "overwrite the input" in run("predict", model, data, "--out", model).stderr


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in report.splitlines()}


def test_commands_import_only_what_they_need(model, data):
    assert imported_by("--help") & {"typer", "numpy", "polars", "numba", "sklearn"} == {"typer"}
    assert imported_by("predict", model, data) & {"polars", "sklearn", "clevercsv"} == {"polars"}


def test_a_closed_pipe_ends_quietly(model, data):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "predict", model, data], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_interrupt_leaves_no_file(data, tmp_path):
    with subprocess.Popen(
        [*PROGRAM, "fit", data, "--target", "y", "--out", tmp_path / "m.gvp"],
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline().startswith(b"Fitting")
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGINT
    assert list(tmp_path.iterdir()) == []


def test_an_install_with_nowhere_to_write_and_no_home(data, tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    package = tmp_path / "gvpnet"
    shutil.copytree(
        Path(gvpnet.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(tmp_path), "HOME": str(data / "home")}
    done = subprocess.run(
        [*PROGRAM, "fit", data, *QUICK], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "held out" in done.stdout
    assert list(tmp_path.rglob("*.nbi")) == []
