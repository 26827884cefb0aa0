"""The benchmark command's bookkeeping, with least squares as the only model."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent


def test_tables_merges_runs_and_rewrites_only_its_section(tmp_path):
    x = np.arange(50.0)
    y = 2 * x + 3 * (x % 5 == 1)  # A line, but for the rows that fold 1 tests on.
    np.savetxt(tmp_path / "line.csv", np.c_[x, y], delimiter=",", header="x,y", comments="")
    page = tmp_path / "page.md"
    page.write_text("Before.\n<!-- begin tables -->\nStale.\n<!-- end tables -->\nAfter.\n")

    for fold in "10":
        command = [sys.executable, "-m", "benchmarks", "tables", tmp_path, "--models", "linear"]
        command += ["--folds", fold, "--page", page, "--results", tmp_path]
        subprocess.run(command, cwd=ROOT, check=True)

    run = json.loads((tmp_path / "tables" / "line--linear--1.json").read_text())
    assert run["error"] == pytest.approx(3)
    assert run["train_error"] < 1e-12
    text = page.read_text()
    assert "| line | 50 | 1 | 2 |" in text  # Rows, inputs, and both folds.
    assert text.startswith("Before.\n")
    assert text.endswith("After.\n")
    assert "Stale." not in text
    assert str(tmp_path) not in text


def test_numpy_loads_only_after_the_command_has_limited_its_threads():
    code = "import sys, benchmarks.__main__; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
