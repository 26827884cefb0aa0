"""Each format, run by its real consumer, beside predict."""

import ctypes
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import gvpnet
from gvpnet import FitWarning, InputError, Term, export
from gvpnet.cli import app

ROWS = 60
WORDS = ["=A1", "*/ ??/", "a", "A", 'é"\\', "*"]


def numbers(seed):
    return np.random.default_rng(seed).uniform(-1, 1, (ROWS, 3))


def mixed(seed):
    a, b, c = numbers(seed).T
    rows = np.random.default_rng(seed).permutation(ROWS)
    return pd.DataFrame(
        {
            "=1+1": np.where(rows % 7 == 0, np.nan, a),
            "*/": 1e9 + b,
            "word\n/*": [[*WORDS, None][row % 7] for row in np.roll(rows, 1)],
            "<r>&</r>": c > 0,
            "count": pd.array([None if row % 9 == 0 else row % 5 for row in rows], dtype="Int64"),
            "code": pd.Categorical([[1, 1.0, "1", 2][row % 4] for row in rows]),
            "many": pd.Categorical([f"n{row % 30}" for row in rows]),
            "day": [date(2024, 1, 1) + timedelta(int(row)) for row in rows],
        }
    )


def with_terms(model, terms=None, **changes):
    """Swap in random curves that use every feature, as a quick fit to few rows would not."""
    network, random = model.network, np.random.default_rng(0)
    if terms is None:
        terms, ranges = [], network.upper - network.lower
        for count in (1, 2, 9, 16):
            direction = random.normal(size=network.n_inputs) / np.where(ranges, ranges, 1)
            centre = (network.lower + ranges / 2 - network.origin) @ direction
            knots = centre + np.sort(random.normal(size=count))
            terms.append(Term(direction, knots, random.normal(size=(count, network.n_outputs))))
    return replace(model, network=replace(network, terms=terms, **changes))


@cache
def case(name):
    """Return a model, and rows that hold its training rows and others."""
    X, rows = numbers(0), np.vstack([numbers(0), 3 * numbers(1)])
    y = np.sin(X @ [1, 2, 0]) + X[:, 2] ** 2
    noisy = y + 0.1 * numbers(2)[:, 0]
    regressor, classifier = gvpnet.ProjectionPursuitRegressor, gvpnet.ProjectionPursuitClassifier
    if name in ("one term", "two terms"):
        return regressor(1 + (name == "two terms")).fit(X, y).model_, rows
    if name == "far":
        return regressor(2, extrapolation="linear").fit(X + 1e9, y).model_, rows + 1e9
    if name == "strict":
        return with_terms(case("one term")[0], extrapolation="error"), X
    if name == "constant":
        return with_terms(case("one term")[0], []), rows
    if name == "parallel":
        return gvpnet.ParallelGVPRegressor(interpolate=True).fit(X, noisy).model_, rows
    if name == "steep":
        X[1::2] = X[::2] + 1e-13
        return gvpnet.GVPRegressor(direction="random").fit(X, noisy).model_, np.vstack([X, rows])
    new = mixed(1).astype({"many": object})
    new.loc[:4, ["word\n/*", "many"]] = "unseen"
    new.loc[5:8, ["*/", "many", "day"]] = None
    estimator, target = {
        "mixed": (regressor(1), pd.DataFrame({"=y": y, "z*/": 1e3 * X[:, 0]})),
        "two classes": (classifier(1), np.where(y > 0, "=yes", "no")),
        "three classes": (classifier(1), np.digitize(y, [0, 0.8])),
    }[name]
    model = with_terms(estimator.fit(mixed(0), target).model_, extrapolation="linear")
    return model, pd.concat([mixed(0), new], ignore_index=True)


PLAIN = ["one term", "two terms", "far", "strict", "constant", "parallel", "steep"]
CASES = [*PLAIN, "mixed", "two classes", "three classes"]
pytestmark = pytest.mark.filterwarnings("ignore::gvpnet.FitWarning", "ignore:`torch.jit.load`")


def assert_agrees(outputs, model, rows):
    expected = model.predict_proba(rows) if model.classes else model.predict(rows)
    spread = 1.0 if model.classes else model.training.target_spread
    assert np.shape(outputs) == expected.reshape(len(rows), -1).shape
    assert np.abs((outputs - expected.reshape(len(rows), -1)) / spread).max() < 1e-9


def package(name):
    return pytest.importorskip(name, reason=f"missing: the package {name}")


def program(name):
    return shutil.which(name) or pytest.skip(f"missing: the program {name}")


def run_onnx(graph, matrix):
    package("onnx").checker.check_model(graph, full_check=True)
    session = package("onnxruntime").InferenceSession(graph.SerializeToString())
    return session.run(None, {"inputs": matrix})[0]


def compiled(model, folder, **settings):
    export.to_c(model, folder / "model.c", **settings)
    flags = "-std=c99 -pedantic -Wall -Wextra -Werror -O2 -march=native -ffp-contract=fast"
    command = [program("gcc"), *flags.split(), "-shared", "-fPIC", "model.c", "-lm", "-o", "m.so"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "m.so"))


def run_c(function, matrix, width):
    outputs = np.empty((len(matrix), width))
    for row, out in zip(np.ascontiguousarray(matrix), outputs, strict=True):
        function(row.ctypes, out.ctypes)
    return outputs


@pytest.mark.parametrize("form", ["auto", "lookup"])
@pytest.mark.parametrize("name", CASES)
def test_onnxruntime(name, form):
    package("onnx")
    model, rows = case(name)
    graph = export.to_onnx(model, form=form)
    assert_agrees(run_onnx(graph, export.input_matrix(model, rows)), model, rows)
    described = json.loads({entry.key: entry.value for entry in graph.metadata_props}["inputs"])
    assert tuple(column["name"] for column in described) == model.columns.names


@pytest.mark.parametrize("name", ["one term", "two terms", "far"])
def test_omlt_reads_the_default_file(name, tmp_path):
    load = package("omlt.io").load_onnx_neural_network_with_bounds
    model, rows = case(name)
    export.to_onnx(model, tmp_path / "model.onnx")
    layers, outputs = list(load(tmp_path / "model.onnx").layers)[1:], []
    for row in rows:
        for layer in layers:
            row = layer.eval_single_layer(row)
        outputs.append(row)
    assert_agrees(np.array(outputs), model, rows)


def test_relu_layers_say_what_they_cannot_hold():
    package("onnx")
    model, rows = case("parallel")
    with pytest.warns(FitWarning, match=r"Left out \d+ interpolating terms"):
        graph = export.to_onnx(model, form="relu")
    assert_agrees(run_onnx(graph, rows), replace(model, network=model.network.smooth()), rows)
    with pytest.warns(FitWarning, match="differ from predict"):
        export.to_onnx(case("steep")[0], form="relu")
    with pytest.raises(InputError, match=r"categories or gaps of '=1\+1'"):
        export.to_onnx(case("mixed")[0], form="relu")


def test_relu_layers_pass_a_gap_on():
    package("onnx")
    graph = export.to_onnx(case("two terms")[0], form="relu")
    assert np.isnan(run_onnx(graph, np.array([[0, np.nan, 0]] * 5))).all()


@pytest.mark.parametrize("name", CASES)
def test_c(name, tmp_path):
    model, rows = case(name)
    width = len(model.classes or model.targets)
    function = compiled(model, tmp_path).gvpnet_predict
    assert_agrees(run_c(function, export.input_matrix(model, rows), width), model, rows)


def test_c_numbers_the_levels(tmp_path):
    model = case("mixed")[0]
    level = compiled(model, tmp_path, name="price").price_level
    level.restype = ctypes.c_double
    assert [level(2, word.encode()) for word in [*sorted(WORDS), "new"]] == [*range(6), -1]
    assert np.isnan(level(2, None))


@pytest.mark.parametrize("name", CASES)
def test_torch(name, tmp_path):
    torch = package("torch")
    model, rows = case(name)
    module = export.to_torch(model, tmp_path / "model.pt")
    matrix = torch.from_numpy(export.input_matrix(model, rows))
    for network in (module, torch.jit.load(tmp_path / "model.pt")):
        assert_agrees(network(matrix).detach().numpy(), model, rows)


@pytest.mark.parametrize("file", ["model.pt", "model.pt2"])
def test_a_loaded_module_learns_a_new_target(file, tmp_path):
    torch = package("torch")
    model, rows = case("far")
    export.to_torch(model, path := tmp_path / file)
    module = torch.export.load(path).module() if file.endswith("2") else torch.jit.load(path)
    assert_agrees(module(torch.tensor(rows)).detach().numpy(), model, rows)
    inputs = torch.tensor(rows[:ROWS])
    target = module(inputs).detach() + 0.2 * (inputs[:, :1] - 1e9)
    optimizer, losses = torch.optim.Adam(module.parameters(), 3e-3), []
    for _ in range(60):
        optimizer.zero_grad()
        losses.append((module(inputs) - target).square().mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 5


def test_a_row_that_predict_refuses_gives_nan(tmp_path):
    torch = package("torch")
    model, rows = case("strict")[0], np.array([[0.0, 0, 0], [0, 5, 0], [np.inf, 0, 0]])
    for outputs in [
        run_c(compiled(model, tmp_path).gvpnet_predict, rows, 1),
        run_onnx(export.to_onnx(model), rows),
        export.to_torch(model)(torch.tensor(rows)).detach().numpy(),
    ]:
        assert np.isnan(outputs[:, 0]).tolist() == [False, True, True]


def test_libreoffice_recalculates(tmp_path):
    soffice = program("soffice")
    names = [name for name in CASES if name != "steep"]
    cases = {name: (case(name)[0], case(name)[1][ROWS - 10 : ROWS + 12]) for name in names}
    for name, (model, rows) in cases.items():
        export.to_xlsx(model, tmp_path / f"{name}.xlsx", rows)
    export.to_xlsx(case("mixed")[0], tmp_path / "typical.xlsx")
    export.to_xlsx(case("strict")[0], tmp_path / "outside.xlsx", [[0, 5, 0]])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
    subprocess.run([*command, *tmp_path.glob("*.xlsx")], cwd=tmp_path, check=True, timeout=300)

    def sheet(name):
        book = openpyxl.load_workbook(tmp_path / f"done/{name}.xlsx", data_only=True)
        return np.array(list(book["Predict"].values), dtype=object)

    for name, (model, rows) in cases.items():
        cells, start = sheet(name), len(model.columns)
        assert tuple(cells[0, :start]) == model.columns.names
        if model.classes:
            assert cells[1:, start].tolist() == model.predict(rows).tolist()
            start += 1
        width = len(model.classes or model.targets)
        assert_agrees(cells[1:, start : start + width].astype(float), model, rows)
    assert np.isfinite(sheet("typical")[1, 8:].astype(float)).all()
    assert sheet("outside")[1, 3] == "#N/A"


def test_a_workbook_says_what_it_cannot_hold(tmp_path, monkeypatch):
    with pytest.warns(FitWarning, match="rounding can move"):
        export.to_xlsx(case("steep")[0], tmp_path / "steep.xlsx")
    model = case("parallel")[0]
    smooth_knots = sum(len(term.knots) for term in model.network.smooth().terms)
    monkeypatch.setattr("gvpnet.export.xlsx._MOST_ROWS", smooth_knots)
    with pytest.warns(FitWarning, match=r"Left out \d+ interpolating terms"):
        export.to_xlsx(model, tmp_path / "long.xlsx")
    monkeypatch.setattr("gvpnet.export.xlsx._MOST_ROWS", 3)
    with pytest.raises(InputError, match="rows of knots"):
        export.to_xlsx(model, tmp_path / "long.xlsx")


@pytest.mark.parametrize("name", CASES)
def test_the_formula_as_a_reader_would_follow_it(name):
    model, rows = case(name)
    text = export.to_formula(model)
    x = {f"x{j}": values for j, values in enumerate(model.columns.encode(rows).T, 1)}
    outputs = np.array(re.findall(r"^y\d+ = (\S+)", text, re.MULTILINE), dtype=float)
    for section in text.split("\nTerm ")[1:]:
        ends, equation, _, *lines = section.splitlines()
        t = eval(equation.split(" = ")[1], x) + np.zeros(len(rows))
        knots, *curves = np.loadtxt(lines, ndmin=2).T
        values = np.column_stack([np.interp(t, knots, curve) for curve in curves])
        if "keeps its end slopes" in ends and len(knots) > 1:
            slopes = np.diff(curves) / np.diff(knots)
            values += np.outer(np.minimum(t - knots[0], 0), slopes[:, 0])
            values += np.outer(np.maximum(t - knots[-1], 0), slopes[:, -1])
        outputs = outputs + values
    if model.classes:
        logits = model.decision_function(rows).reshape(len(rows), -1)
        np.testing.assert_allclose(outputs, logits, atol=1e-9)
    else:
        assert_agrees(outputs, model, rows)
    assert all(repr(column) in text for column in model.columns.names)


def command(tmp_path, *arguments):
    gvpnet.save(case("parallel")[0], tmp_path / "model.gvp")
    paths = [str(tmp_path / "model.gvp"), "--out", str(tmp_path / "out")]
    return CliRunner().invoke(app, ["export", *paths, *arguments], catch_exceptions=False)


@pytest.mark.parametrize("kind", ["onnx", "torch", "c", "xlsx", "formula"])
def test_the_command_writes_less_with_smooth(kind, tmp_path):
    if kind in ("onnx", "torch"):
        package(kind)
    sizes = []
    for flags in ([], ["--smooth"]):
        result = command(tmp_path, "--format", kind, *flags)
        assert (result.exit_code, result.stdout) == (0, "")
        sizes.append((tmp_path / "out").stat().st_size)
    assert sizes[0] > sizes[1] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--format c --name 2x", "cannot name a C function"),
        ("--format c --name double", "cannot name a C function"),
        ("--format xlsx --form relu", "--form is for --format onnx"),
        ("--format torch", "pip install 'gvpnet[torch]'"),
    ],
)
def test_the_command_refuses(arguments, message, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = command(tmp_path, *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_an_estimator_must_be_fitted():
    with pytest.raises(InputError, match="not fitted yet"):
        export.to_c(gvpnet.GVPRegressor())
