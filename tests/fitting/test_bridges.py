import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet import ProjectionPursuitRegressor
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.pursuit import _borne_out
from gvpnet.fitting.result import Sample, Task
from gvpnet.fitting.smooth.bridges import _bridged_term, with_bridges
from gvpnet.fitting.smooth.members import Member
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.network import Network, Term


def test_a_wide_gap_is_crossed_straight_and_the_ends_run_parallel_to_the_chord():
    knots = np.linspace(-1, 11, 1201)
    known = np.append(np.linspace(0, 1, 101), 10.0)
    bridged = _bridged_term(Term(np.ones(1), knots, knots**2), known)
    values = np.interp([-1, 0.5, 5.5, 11], bridged.knots, bridged.table[:, 0])
    np.testing.assert_allclose(values, [-10, 0.25, 50.5, 110])


@given(seed=st.integers(0, 2**32), rows=st.integers(1, 200), outputs=st.integers(1, 3))
def test_bridges_keep_a_curves_values_at_its_rows(seed, rows, outputs):
    rng = np.random.default_rng(seed)
    known = np.unique(rng.lognormal(size=rows))
    knots = np.linspace(known[0] - 1, known[-1] + 1, 50)
    term = Term(np.ones(1), knots, rng.normal(size=(50, outputs)))
    bridged = _bridged_term(term, known)
    for before, after in zip(term.table.T, bridged.table.T, strict=True):
        expected = np.interp(known, knots, before)
        np.testing.assert_allclose(np.interp(known, bridged.knots, after), expected, atol=1e-9)


def skewed(rng, rows):
    return np.column_stack([rng.lognormal(0, 1, rows), rng.random((rows, 2))])


@pytest.mark.parametrize("seed", [1, 2, 9])
@pytest.mark.parametrize("rows", [80, 400])
def test_the_log_of_a_skewed_input_neither_swings_nor_is_shrunk(rows, seed):
    rng = np.random.default_rng(seed)
    X = skewed(rng, rows)
    model = ProjectionPursuitRegressor(n_terms=1).fit(X, np.log(X[:, 0]))
    new = np.full((300, 3), 0.5)
    new[:, 0] = np.linspace(np.median(X[:, 0]), X[:, 0].max(), 300)
    np.testing.assert_allclose(model.predict(new), np.log(new[:, 0]), atol=0.25)
    assert "shrunk" not in model.summary()


def test_bridges_leave_the_effects_of_many_levels_alone():
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.lognormal(size=90), np.arange(90) % 30])
    table = DistinctRows.of(Sample(X, X[:, :1], np.ones(90)), 0)
    problem = Problem.of(table, [], Task(codes=(1,)), warp=False)
    terms = [Term(axis, np.arange(-20.0, 40), rng.normal(size=60)) for axis in np.eye(2)]
    box = problem.frame.box
    network = Network(np.zeros(1), terms, box.lower, box.upper, box.origin)
    curve, effects = with_bridges(network, problem).terms
    assert not np.array_equal(curve.knots, terms[0].knots)
    np.testing.assert_array_equal(effects.table, terms[1].table)


@pytest.mark.parametrize(("scatter", "wild", "shrunk"), [(0.35, 50.0, False), (2.0, 0.0, True)])
def test_terms_are_shrunk_for_overfitting_and_not_for_a_few_wild_rows(scatter, wild, shrunk):
    rng = np.random.default_rng(2)
    X = rng.lognormal(size=(200, 2))
    table = DistinctRows.of(Sample(rng.random((200, 1)), X[:, :1], np.ones(200)), 0)
    problem = Problem.of(table, table.folds(5, 1 / 5), Task(), warp=False)
    held_out = problem.all_judges().targets + rng.normal(0, scatter, 200)
    held_out[0, :4] += wild
    assert (_borne_out(Member.for_folds(problem, 200, 0), [held_out])[0] < 1) == shrunk
