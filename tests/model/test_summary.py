from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len

from gvpnet import Term
from gvpnet.model.records import Calibration


def words(model):
    return " ".join(model.summary().split())


def test_pursuit_reads_like_ppr(make_model):
    model = make_model()
    term = Term([3.0, -0.4], [0.0, 1.0], [0.0, 1.0])
    training = replace(
        model.training, input_spreads=np.array([1.0, 10.0]), term_spreads=np.array([[7.0]])
    )
    text = words(replace(model, network=replace(model.network, terms=[term]), training=training))
    assert "training held out linear baseline target's SD y 0.25 0.5 2 1,500" in text
    assert "1 term 0.75 <- chosen 2 terms 0.5" in text
    assert "term 1 a 0.600 b -0.800" in text
    assert "term 1 y 7 (importance) 100.0% Notes: - Two rows tie." in text


def test_parallel_shows_directions_until_they_hold_most_of_the_slope(make_model):
    text = words(make_model(("a", "b", "c"), method="parallel"))
    assert "1 (80%) 2 (16%) a " in text
    assert "96% in all" in text


def test_prints_as_itself_at_a_prompt(make_model):
    summary = make_model().summary()
    assert repr(summary) == summary


@pytest.mark.parametrize("method", ["pursuit", "parallel"])
def test_stays_readable_with_many_long_names(make_model, method):
    names = tuple(f"measured_concentration_of_compound_{index}" for index in range(150))
    lines = make_model(names, kinds=["smooth"] * 12, method=method).summary().splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) < 130
    assert any("130 more inputs" in line for line in lines)


def test_names_stay_aligned_text(make_model):
    summary = make_model(("温度", "a\nb\x1b[2J", "<b>[red]")).summary()
    rows = [line for line in summary.splitlines() if any(c in line for c in ("温", "[2J", "[red]"))]
    assert len(rows) == 6
    assert len(set(map(cell_len, rows[:3]))) == len(set(map(cell_len, rows[3:]))) == 1
    assert "\x1b" not in summary


def test_without_held_out_rows_or_terms(make_model):
    none = np.empty((0, 1))
    model = replace(make_model(kinds=()), calibration=Calibration(none, none, none, np.empty(0)))
    assert "No rows were held out" in words(model)
    assert "Terms: none" in words(model)
