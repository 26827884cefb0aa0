import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import gvpnet
from gvpnet.cli import app, options
from gvpnet.errors import InputError
from gvpnet.tables import chunks
from gvpnet.tables.options import ReadOptions
from gvpnet.tables.reading import read_table

QUICK = ["--target", "y", "--model", "pursuit", "--terms", "2"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def stream(monkeypatch, small_sample):
    def start():
        monkeypatch.setattr(options, "STREAM_BYTES", 0)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 150_000)
        monkeypatch.setattr(chunks, "CHUNK_CELLS", 10_000)

    return start


@pytest.fixture(scope="module")
def model(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.gvp"
    gvpnet.save(gvpnet.ProjectionPursuitRegressor(2).fit(rows.drop("y"), rows["y"]), path)
    return path


def written(rows, path):
    rows.write_csv(path) if path.suffix == ".csv" else rows.write_parquet(path)
    return path


def tables(text, folder, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 300)
    (folder / "t.csv").write_text(text, encoding="utf-8", newline="")
    found = chunks.open_chunks(folder / "t.csv", ReadOptions())
    assert len(found.parts.pieces) > 2
    return found.head, list(found.parts.each(lambda table: table))


@pytest.mark.parametrize(
    "text",
    [
        "A title\r\n\r\na;b\r\n" + "1,5;2 kg\r\n" * 90 + "1.234;3 kg\r\n" * 90 + "Total;9 kg\r\n",
        "a,b\n" + '1.5,"two\nlines"\n2,5" pipe\n# remark\n' * 60,
        "a,b,c\n" + "1,x,\n" * 150 + "2,007,late\n" * 150,
        "a,b\n" + "1,31/01/2024\n" * 50 + "2,01/02/2024\n" * 50,
        "a b\n" + "  1.0   yes\n" * 80 + " 2.0  NO\n" * 80,
    ],
    ids=["dialect", "quotes", "text", "dates", "aligned"],
)
def test_chunks_read_as_the_whole_file_does(text, tmp_path, monkeypatch):
    head, parts = tables(text, tmp_path, monkeypatch)
    whole = read_table(tmp_path / "t.csv")
    assert pl.concat(part.frame for part in parts).cast(whole.frame.schema).equals(whole.frame)
    assert set(head.notes) == set(whole.notes)
    assert not any(part.faults for part in parts)
    assert parts[-1].locate(parts[-1].frame.height - 1) == whole.locate(whole.frame.height - 1)


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("1.5", "broken"),
        ("1.5", '"1,5"'),
        ("1", '"1,234"'),
        ("$3", "€3"),
        ("$3", "3"),
        ("yes", "maybe"),
        ("31/01/2024", "01/31/2024"),
    ],
)
def test_a_late_cell_of_another_type_is_named(early, late, tmp_path, monkeypatch):
    _, parts = tables("a,b\n" + f"1,{early}\n" * 200 + f"1,{late}\n" * 200, tmp_path, monkeypatch)
    with pytest.raises(InputError, match="line 202, column 'b'"):
        [part.typed("b") for part in parts]
    assert "b" in parts[-1].faults  # Also where a whole chunk agrees with itself.


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_streamed_commands_agree_with_whole_ones(name, rows, model, stream, tmp_path):
    new = rows.with_columns(pl.col("a") * 1.01, pl.col("site").replace("west", "east"))
    data, new = written(rows, tmp_path / name), written(new, tmp_path / f"new-{name}")
    commands = [
        ["predict", model, new, "--with-inputs", "--interval", 0.9, "--flag-outside"],
        ["drift", model, new, "--json"],
        ["drift", data, new, "--json"],
    ]
    whole = [run(*command) for command in commands]
    stream()
    for command, expected in zip(commands, whole, strict=True):
        result = run(*command)
        assert (result.exit_code, result.stdout) == (expected.exit_code, expected.stdout)
        assert result.stderr.startswith("Note: Streaming")
        assert result.stderr.endswith(expected.stderr)

    result = run("fit", data, *QUICK, "--out", tmp_path / "m.gvp")
    assert "on 12,000 rows by 3 columns" in result.stderr
    models = map(gvpnet.load, (model, tmp_path / "m.gvp"))
    expected, error = (np.std(m.predict(rows) - rows["y"].to_numpy()) for m in models)
    assert error == pytest.approx(expected, rel=0.01)


def test_classes_are_found_in_a_sorted_file(rows, stream, tmp_path):
    data = written(rows.with_columns((pl.col("y") > 0.5).cast(int)), tmp_path / "t.csv")
    stream()
    result = run("fit", data, *QUICK, "--out", tmp_path / "m.gvp", "--report", tmp_path / "r.html")
    assert result.exit_code == 0, result.stderr
    assert gvpnet.load(tmp_path / "m.gvp").classes == (0, 1)


def test_a_late_error_leaves_the_old_output(rows, model, stream, tmp_path):
    data, out = written(rows, tmp_path / "t.csv"), tmp_path / "out.csv"
    data.write_text(data.read_text() + "oops,1,west,1\n")
    out.write_text("old")
    stream()
    for command in ["predict", model, data], ["fit", data, *QUICK]:
        result = run(*command, "--out", out)
        assert result.exit_code == 2
        assert "line 12002, column 'a': 'oops' is not a number" in result.stderr
    assert out.read_text() == "old"
    assert set(tmp_path.iterdir()) == {data, out}


def test_a_scheduler_gives_the_same_results(rows, model, stream, cluster, tmp_path):
    data = written(rows, tmp_path / "t.csv")
    stream()
    try:
        for command in ["predict", model, data], ["drift", model, data], ["fit", data, *QUICK]:
            result = run(*command, "--scheduler", cluster.scheduler_address)
            assert "on the workers of" in result.stderr
            assert result.exit_code < 2, result.stderr
            assert command[0] == "fit" or result.stdout == run(*command).stdout
    finally:
        options._connect(cluster.scheduler_address).close()


def test_an_interrupt_while_predictions_are_written_leaves_no_file(
    rows, model, stream, tmp_path, monkeypatch
):
    data, read = written(rows, tmp_path / "t.parquet"), chunks._Parquet.read

    def interrupted(self, span):
        if span.start > 5000:
            assert len(list(tmp_path.iterdir())) == 2  # The draft is under way.
            signal.raise_signal(signal.SIGINT)
        return read(self, span)

    stream()
    monkeypatch.setattr(chunks._Parquet, "read", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = run("predict", model, data, "--jobs", 1, "--out", tmp_path / "out.csv")
    finally:
        signal.signal(signal.SIGINT, before)
    assert result.exit_code == 130
    assert list(tmp_path.iterdir()) == [data]


def test_an_interrupt_ends_a_fit_on_a_cluster_and_leaves_no_file(rows, cluster, tmp_path):
    data = written(rows, tmp_path / "t.parquet")
    command = [sys.executable, "-m", "gvpnet", "fit", data, "--target", "y"]
    with subprocess.Popen(
        [*command, "--out", tmp_path / "m.gvp", "--scheduler", cluster.scheduler_address],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith(b"Fitting") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [data]
