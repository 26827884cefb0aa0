import itertools

import numpy as np
import pandas as pd
import pytest

from gvpnet import ProjectionPursuitRegressor

rng = np.random.default_rng(0)
CASES = rng.random((20, 3))


def notes(X, noise=0.0):
    frame = pd.DataFrame(X).add_prefix("x")
    y = frame.select_dtypes("number").sum(axis=1)
    y += noise * np.random.default_rng(0).normal(size=len(y))
    return " ".join(ProjectionPursuitRegressor(n_terms=1).fit(frame, y).model_.notes)


def grid(*levels):
    return pd.DataFrame(itertools.product(*map(range, levels)))


@pytest.mark.parametrize("steps", [np.tile(np.arange(6), 20), np.arange(120)])
def test_a_sweep_or_a_seed_is_named_with_the_number_of_cases(steps):
    found = notes(np.column_stack([CASES.repeat(6, axis=0), steps]))
    assert "20 cases, within which only 'x3' varies" in found


def test_an_exact_grid_is_noted_also_beside_a_category_and_with_a_few_runs_missing():
    full = grid(4, 5, 3)
    assert "form a grid" in notes(full[5:])
    full[2] = full[2].map(dict(enumerate("abc")))
    assert "form a grid" in notes(full)


@pytest.mark.parametrize(
    ("X", "noise"),
    [
        (rng.random((120, 4)), 0),
        (CASES.repeat(6, axis=0), 0.1),
        (rng.integers(5, size=(120, 4)), 0),
        (grid(4, 5, 3), 1),
        (grid(15, 15), 0),
        (grid(2, 2, 2, 2, 2), 0),
    ],
    ids=["scattered", "replicated", "survey", "noisy grid", "fine grid", "switches"],
)
def test_other_tables_get_neither_note(X, noise):
    assert "The held-out error " not in notes(X, noise)
