import re

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from gvpnet import theory
from gvpnet.cli import app

ALWAYS = {"curve", "representation", "descent"}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def explore(*arguments, stdin=None):
    return CliRunner().invoke(app, ["explore", *arguments], input=stdin, catch_exceptions=False)


def csv(X, y, target="y"):
    header = ",".join([*(f"x{index}" for index in range(np.shape(X)[1])), target])
    return "\n".join([header, *(",".join(map(str, row)) for row in np.column_stack([X, y]))])


def prose(result):
    assert result.exit_code == 0, result.stderr
    return " ".join(result.stdout.split())


def pictures(folder):
    assert all(imread(path)[..., :3].std() > 0.02 for path in folder.iterdir())
    return {path.stem for path in folder.iterdir()}


def error(text, label):
    return float(re.search(rf"(\S+) {label}", text.partition("(§5)")[2])[1])


def test_xor_walks_through_the_papers_example(tmp_path):
    text = prose(explore("xor"))
    assert "into 8 cones" in text
    assert "not generic: the 4 rows have 3 distinct" in text
    assert "(eq 15): 1 1 0 1 1 -1 1 1 -2 0 0 1 " in text
    assert "(eq 16): 0 1 2 0 0 1 0 0 0 1 1 1 " in text
    assert "follows it: 1 -2 1 0 " in text
    assert error(text, "the least found") == pytest.approx(0.5, abs=1e-5)
    assert "Certified" in text
    assert pictures(tmp_path / "xor-explore") == {*ALWAYS, "cones", "error"}


def test_a_ridge_in_three_inputs_is_found(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    (tmp_path / "ridge.csv").write_text(csv(X, np.tanh(X @ [2, -1, 0])))
    result = explore("ridge.csv", "--target", "y", "--out", "new/folder")
    w = np.array(re.findall(r"(\S+)  'x\d'", result.stdout), dtype=float)
    assert abs(w @ [2, -1, 0]) / np.sqrt(5) > 0.99
    assert "Greatest error on a training row: 0." in prose(result)
    assert "Certified" not in result.stdout
    assert pictures(tmp_path / "new/folder") == {*ALWAYS, "error"}


def test_a_given_direction_is_scored_and_names_stay_text(tmp_path):
    X, y = np.random.default_rng(1).normal(size=(12, 4)), np.arange(12.0)
    name = r"$\bad{$"
    text = prose(explore("-", "--target", name, "--direction=-1,2,0,1", stdin=csv(X, y, name)))
    expected = theory.leave_one_out_error(X, y, [-1, 2, 0, 1])
    assert error(text, "along w") == pytest.approx(expected, rel=1e-5)
    assert pictures(tmp_path / "table-explore") == ALWAYS


def test_repeated_rows_merge_at_their_mean():
    text = prose(explore("-", "--target", "y", stdin=csv([[0], [1], [1], [2]], [5, 4, 6, 5])))
    assert "3 distinct rows" in text
    assert "order of projection: 5 5 5 " in text


@pytest.mark.parametrize(
    ("arguments", "shape", "words"),
    [
        (["-"], (5, 2), "with --target"),
        (["-", "--target", "y"], (1001, 1), "gvpnet fit --model gvp"),
        (["-", "--target", "y"], (5, 51), "the limit is 50"),
        (["-", "--target", "y"], (2, 2), "needs 3 rows"),
        (["xor", "--direction", "1,nan"], (5, 2), "finite numbers"),
        (["xor", "--direction", "1,2,3"], (5, 2), "has 3 for 2"),
        (["xor", "--direction", "0,0"], (5, 2), "is zero"),
        (["xor", "--out", __file__], (5, 2), "Cannot write in"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, shape, words, tmp_path):
    X = np.random.default_rng(0).normal(size=shape)
    result = explore(*arguments, stdin=csv(X, X[:, 0]))
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr
    assert list(tmp_path.iterdir()) == []
