"""The optimiser beside brute force and known answers, on networks made by hand."""

import itertools
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import gvpnet
from gvpnet import InputError, Network, Term
from gvpnet.cli import app
from gvpnet.optimize import hit_target, local, maximize, minimize

GRID = np.stack(np.meshgrid(*[np.linspace(0, 10, 201)] * 2), axis=-1).reshape(-1, 2)


def fit(X, y):
    return gvpnet.ProjectionPursuitRegressor(n_terms=1).fit(X, y).model_


@pytest.fixture(scope="module")
def plane():
    """a - 2 b on the square from 0 to 10."""
    X = np.vstack([np.random.default_rng(0).uniform(0, 10, (60, 2)), [[0, 0], [10, 10]]])
    model = fit(pl.DataFrame({"a": X[:, 0], "b - c": X[:, 1]}), X @ [1, -2])
    return with_terms(model, [Term([1.0, -2.0], [-20.0, 10.0], [-20.0, 10.0])])


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    x, kind, day = rng.uniform(0, 1, 200), rng.integers(3, size=200), rng.integers(30, size=200)
    frame = pl.DataFrame(
        {
            "x": np.where(np.arange(200) % 10, x, np.nan),
            "kind": np.array(["p", "q", "r"])[kind],
            "day": np.datetime64("2024-01-01") + day,
        }
    )
    return frame, x + np.array([0, 3, 1])[kind] + day / 30


def with_terms(model, terms, extrapolation="flat"):
    box = model.network.lower, model.network.upper, np.zeros(2)
    return replace(model, network=Network([0.0], terms, *box, extrapolation))


def rugged(model, seed, terms=3, knots=8, extrapolation="flat"):
    rng = np.random.default_rng(seed)
    made = []
    for w in rng.normal(size=(terms, 2)):
        places = np.sort(rng.uniform(0, 10, (knots, 2)) @ w)
        made.append(Term(w, places, rng.normal(size=knots)))
    return with_terms(model, made, extrapolation)


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10_000), st.sampled_from(["flat", "linear"]), st.sampled_from([1, -1]))
def test_the_program_alone_beats_a_grid(plane, seed, extrapolation, sign):
    model = rugged(plane, seed, extrapolation=extrapolation)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "search", lambda loss, region, point, *_: point)
        patch.setattr(local, "descend", lambda loss, region, point, *_: point)
        best = (minimize if sign > 0 else maximize)(model, constraints=["a + b - c <= 13"])
    point = list(best.inputs.values())
    assert best.proven
    assert sum(point) <= 13 + 1e-5
    assert best.value == model.predict([point])[0] == pytest.approx(best.bound, abs=1e-3)
    assert sign * best.value <= (sign * model.predict(GRID[GRID.sum(1) <= 13])).min() + 1e-4


def test_integers_match_enumeration(plane):
    model = rugged(plane, 1)
    values = model.predict(list(itertools.product(range(11), repeat=2)))
    whole = {"integer": ["a", "b - c"]}
    assert minimize(model, **whole).value == pytest.approx(values.min())
    near = hit_target(model, 0.3, **whole)
    assert near.proven
    assert near.value == pytest.approx(values[np.abs(values - 0.3).argmin()])
    assert all(type(value) is int for value in near.inputs.values())


@pytest.mark.parametrize("seconds", [1e-6, 0.2])
def test_a_time_limit_leaves_an_honest_gap(plane, seconds):
    model = rugged(plane, 2, terms=40, knots=40)
    best = minimize(model, time_limit=seconds)
    assert not best.proven
    assert best.bound <= model.predict(GRID).min()
    assert best.gap == pytest.approx((best.value - best.bound) / abs(best.value))


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ({}, [10, 0]),
        ({"bounds": {"a": (None, 4)}, "fixed": {"b - c": 1.5}}, [4, 1.5]),
        ({"fixed": {"a": 1, "b - c": 2}}, [1, 2]),
        ({"constraints": "a <= 0.5 * b - c + 7"}, [7, 0]),
        ({"constraints": ["1e1 a + 10*b - c = 125"]}, [10, 2.5]),
        ({"constraints": ["-12.5 >= -a - b - c"], "integer": "b - c"}, [10, 3]),
        ({"constraints": [({"a": 1e-12}, None, 3e-12)]}, [3, 0]),
    ],
)
def test_known_answers(plane, options, inputs):
    best = maximize(plane, **options)
    assert list(best.inputs.values()) == pytest.approx(inputs, abs=1e-6)
    assert best.proven


def test_targets_are_hit_through_spikes_or_shown_out_of_reach(plane):
    spikes = Term([1.0, 0.3], np.arange(50) / 3, np.cos(np.arange(50)) / 5, "interpolating")
    model = with_terms(plane, [*plane.network.terms, spikes])
    assert hit_target(model, 1.234).value == pytest.approx(1.234, abs=1e-9)
    missed = hit_target(plane, 50)
    assert (missed.value, missed.bound) == pytest.approx((10, 10))
    assert "target 50" in missed.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": {"a": (5, 1)}}, "'a' has its lower bound 5 above"),
        ({"bounds": {"a": (11, None)}}, "'a' has its lower bound 11 above"),
        ({"bounds": {"a": (0, np.inf)}}, "'a' needs finite"),
        ({"bounds": {"a": 3}}, "bounds of 'a'"),
        ({"bounds": {"a": (0.2, 0.8)}, "integer": ["a"]}, "'a' has no whole"),
        ({"bounds": {"a": (0, 1)}, "fixed": {"a": 2}}, "'a' is fixed outside"),
        ({"fixed": {"z": 1}}, "no input 'z'"),
        ({"fixed": {"a": "many"}}, "'a' cannot be 'many'"),
        ({"constraints": ["a >= 3", "a <= 2"]}, "'a <= 2'.*bounds of 'a'"),
        ({"constraints": ["a * a <= 2"]}, "Cannot read"),
        ({"constraints": ["a < 2"]}, "Cannot read"),
        ({"constraints": ["a <= 2 3"]}, "Cannot read"),
        ({"time_limit": 0}, "time limit"),
        ({"output": "z"}, "not 'z'"),
    ],
)
def test_bad_settings_name_the_cause(plane, options, message):
    with pytest.raises(InputError, match=message):
        minimize(plane, **options)


def test_inputs_near_a_billion_and_a_tiny_target():
    X = np.random.default_rng(0).uniform(-1, 1, (200, 1))
    best = minimize(fit(X + 1e9, 1e-12 * (X[:, 0] - 0.3) ** 2))
    assert best.proven
    assert best.inputs["x0"] - 1e9 == pytest.approx(0.3, abs=0.06)


def test_categories_dates_and_gaps(mixed):
    frame, y = mixed
    model = fit(frame, y)
    best = maximize(model)
    assert (best.inputs["kind"], best.inputs["day"]) == ("q", "2024-01-30")
    assert best.interval[0] < best.value < best.interval[1]
    bounds = {"kind": ["p", "r"], "day": (None, "2024-01-10")}
    held = maximize(model, bounds=bounds, fixed={"x": None})
    assert held.inputs == {"x": None, "kind": "r", "day": "2024-01-10"}
    assert held.bound == pytest.approx(held.value, abs=1e-4)


def test_classes_and_several_targets(mixed):
    frame, y = mixed
    both = fit(frame, pl.DataFrame({"up": y, "down": -y}))
    assert minimize(both, output="down").inputs["kind"] == "q"
    classifier = gvpnet.ProjectionPursuitClassifier(n_terms=2)
    best = maximize(classifier.fit(frame, np.digitize(y, [1.5, 3])), output=2)
    assert best.inputs["kind"] == "q"
    assert best.value > 0.9
    quarter = hit_target(classifier.fit(frame, y > 2), 0.25)
    assert quarter.value == pytest.approx(0.25, abs=1e-4)  # The date is rounded to a second.


@pytest.mark.parametrize("with_rows", [False, True])
def test_staying_near_the_training_rows(with_rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (200, 1)) + rng.uniform(0, 0.1, (200, 2))
    model, data = fit(X, X[:, 0] - X[:, 1]), X if with_rows else None
    assert maximize(model, data=data).far
    near = maximize(model, data=data, stay_near=True)
    assert near.proven
    assert not near.far
    assert 0.08 < near.value < 0.2
    with pytest.raises(InputError, match="near the training rows"):
        maximize(model, data=data, stay_near=True, fixed={"x0": 0, "x1": 1})


def test_the_command(mixed, tmp_path):
    frame, y = mixed
    path, table = str(tmp_path / "model.gvp"), str(tmp_path / "rows.csv")
    gvpnet.save(fit(frame, y), path)
    frame.write_csv(table)
    flags = ["--bound", "kind=p,r", "--bound", "x=..0.5", "--fix", "day=2024-01-05"]
    command = ["optimize", path, "--maximize", *flags, "--data", table]
    printed = subprocess.check_output([sys.executable, "-m", "gvpnet", *command, "--json"])
    best = json.loads(printed)
    assert best["inputs"] == {"x": 0.5, "kind": "r", "day": "2024-01-05"}
    assert best["value"] == gvpnet.load(path).predict(pl.DataFrame([best["inputs"]]))[0]
    assert best["gap"] < 1e-4
    assert "proven optimal" in CliRunner().invoke(app, command).stdout
    for wrong in [], ["--minimize", "--bound", "x=1"], ["--minimize", "--fix", "kind=z"]:
        assert CliRunner().invoke(app, ["optimize", path, *wrong]).exit_code == 2
