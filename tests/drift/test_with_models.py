import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gvpnet
from gvpnet import DriftMonitor, load, save
from gvpnet.cli import app

FIXTURE = Path(__file__).with_name("monitor1.gvp")


def rows(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
    return X, (np.sin(X.a + X.b) + rng.normal(0, 0.3, count)).rename("y")


@pytest.fixture(scope="module", params=["GVP", "ProjectionPursuit", "ParallelGVP"])
def model(request):
    return getattr(gvpnet, f"{request.param}Regressor")(extrapolation="error").fit(*rows(600, 0))


def test_training_rows_serve_as_a_reference(model):
    for monitor in DriftMonitor(model), DriftMonitor(model).fit(*rows(600, 0)):
        assert not monitor.check(*rows(600, 0)).drifted
        assert sum(monitor.check(*rows(1000, seed)).drifted for seed in range(1, 11)) <= 1


def test_it_says_whether_predictions_moved(model):
    X, y = rows(500, 1)
    monitor = DriftMonitor(model)
    assert monitor.check(X.assign(a=X.a + 1)).predictions_moved
    harmless = monitor.check(X.assign(d=X.d + 0.5))
    assert (harmless.findings[0].name, harmless.predictions_moved) == ("d", False)
    for watcher in monitor, DriftMonitor(model).fit(rows(900, 2)[0]):
        assert [f.role for f in watcher.check(X, (y + 0.3).mask(X.c > 1)).findings] == ["residual"]


def test_weights_shape_the_reference():
    X, y = rows(900, 0)
    weights = np.where(X.c > 0, 3, 1) * (X.d < 1)
    monitor = DriftMonitor(gvpnet.GVPRegressor().fit(X, y, sample_weight=weights))
    assert not monitor.check(X.loc[X.index.repeat(weights)]).drifted
    assert {"c", "d"} <= {f.name for f in monitor.check(X).findings}


def test_a_monitor_survives_its_file(model, tmp_path):
    X, y = rows(300, 1)
    for monitor, labels in (DriftMonitor(model, 0.01), y), (DriftMonitor().fit(X[:99]), None):
        save(monitor, tmp_path / "monitor.gvp")
        assert load(tmp_path / "monitor.gvp").check(X * 2, labels) == monitor.check(X * 2, labels)


def test_version_1_counts_as_it_always_did():
    expected = json.loads(FIXTURE.with_suffix(".json").read_text())
    monitor = load(FIXTURE)
    counts = monitor.count(expected["rows"], expected["labels"])
    assert np.repeat(np.arange(len(counts.leaves)), counts.leaves).tolist() == expected["leaves"]
    assert monitor.check(counts).p_value == pytest.approx(expected["p_value"])


def test_the_command(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(model, "model.gvp")
    save(DriftMonitor(model), "monitor.gvp")
    X, y = rows(400, 1)
    rows(600, 0)[0].to_csv("old.csv", index=False)
    X.assign(y=y).to_csv("same.csv", index=False)
    X.assign(b=X.b * 2.54).to_csv("moved.csv", index=False)
    X.assign(y=y + 1).to_csv("labels.csv", index=False)

    def run(*arguments):
        return CliRunner().invoke(app, ["drift", *arguments])

    for reference in "model.gvp", "monitor.gvp", "old.csv":
        steady, moved = run(reference, "same.csv"), run(reference, "moved.csv", "--json")
        assert (steady.exit_code, moved.exit_code) == (0, 1)
        assert steady.stdout.startswith("No drift")
        assert json.loads(moved.stdout)["findings"][0]["name"] == "b"
    assert "The error in 'y'" in run("model.gvp", "labels.csv").stdout
    assert run("model.gvp", "labels.csv", "--ignore", "y").exit_code == 0
    assert run("old.csv", "moved.csv", "--ignore", "b").exit_code == 0
    assert run("absent.gvp", "same.csv").exit_code == 2
    assert run("model.gvp", "same.csv", "--alpha", "2").exit_code == 2
