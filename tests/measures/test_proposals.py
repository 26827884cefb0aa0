from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet import GVPRegressor, plots, theory
from gvpnet.errors import InputError
from gvpnet.measures import ChainTree, DyadicMeasure, IntervalTree, SphereTree, SubsetTree

of = DyadicMeasure.from_masses
X = np.random.default_rng(0).normal(size=(60, 3))
y = np.sin(X[:, 0])


def test_the_xor_model_over_quarters():
    found = theory.model_measures(*theory.xor(), [1, 1], depth=2, empty="zero")
    assert found.tree == IntervalTree(0, 2, 2)
    assert_allclose(found["model"].masses() * 8, [1, 3, 3, 1])
    assert_allclose(found["model"].coefficients, [0, -1 / 2, 1 / 2], atol=1e-14)
    assert_array_equal(found["training"].masses(), [0, 0, 0.5, 0])
    bridged = theory.model_measures(*theory.xor(), [1, 1], depth=2)
    assert_array_equal(bridged["training"].masses(), [0, 0.25, 0.5, 0])


def test_the_model_on_its_own_chain():
    found = theory.model_measures(*theory.xor(), [1, 1], tree="chain")
    assert_allclose(found["model"].masses(), [0, 0.5, 0.5, 0])


def test_negative_values_share_one_floor():
    found = theory.model_measures(X, y, [1, 0, 0], range(20))
    raised = theory.model_measures(X, y - y.min(), [1, 0, 0], range(20))
    assert list(found) == ["model", "training", "test", "all"]
    for name in found:
        assert_allclose(found[name].masses(), raised[name].masses())


def test_a_fitted_model_is_wrong_only_where_it_is_wrong():
    model = SimpleNamespace(predict=lambda rows: np.sin(rows[:, 0]) + (rows[:, 0] > 1))
    found = theory.model_measures(X, y, [1, 0, 0], range(40), model=model, depth=3, empty="zero")
    wrong = found["model"].masses() != found["test"].masses()
    assert wrong.any()
    assert np.all(found.tree.edges[1:][wrong] > 1)


def test_a_fitted_term_has_one_training_row_in_each_set_of_its_chain():
    model = GVPRegressor(direction=[1, 2, 3]).fit(X, y)
    term = model.network_.terms[0]
    counts = DyadicMeasure.from_samples(model.network_.project(X)[:, 0], ChainTree(term.knots))
    assert_array_equal(counts.masses(), [0] + [1] * len(X))
    found = theory.model_measures(X, y, term.direction, model=model)
    assert found["model"].distance(found["training"]) < 1e-9


def test_bin_means_of_f_are_the_masses():
    angles = (np.arange(32) + 0.5) * np.pi / 16
    errors = theory.hold_out_error(X[:, :2], y, np.c_[np.cos(angles), np.sin(angles)], range(20))
    measure = theory.error_measure(X[:, :2], y, range(20), depth=3, samples=4)
    assert_allclose(measure.masses(), errors.reshape(8, 4).mean(axis=1))
    assert measure.coefficient("") == pytest.approx(0, abs=1e-12)  # F(u) = F(-u).


def test_by_area_the_total_is_the_mean_of_f():
    measure = theory.error_measure(X, y, by_area=True)
    directions = np.random.default_rng(1).normal(size=(4000, 3))
    assert measure.total == pytest.approx(theory.leave_one_out_error(X, y, directions).mean(), 0.03)


def test_splits_of_one_table_are_closer_than_two_tables():
    cases = {"a": (X, y, range(30)), "b": (X, y, range(30, 60)), "c": (X[:, ::-1], y, range(30))}
    distances = theory.compare_errors(cases).distances()
    assert 0 < distances[0, 1] < distances[0, 2]


def test_curves_compare_across_directions_and_splits():
    found = theory.compare_curves(X, y, [[1, 0, 0], [-3, 0, 0]], [range(9), range(9, 20)])
    forward, backward = found["direction 0, split 1"], found["direction 1, split 1"]
    assert (len(found), forward.total) == (4, 1)
    assert_allclose(forward.masses(), backward.masses()[::-1])


@pytest.mark.parametrize("tree", ["intervals", "chain"])
def test_counts_add_up_and_cover_new_rows(tree):
    found = theory.counting_measures(X, [1, 2, 0], range(20), new=X[:7] + 99, tree=tree)
    assert_array_equal(found["training"].masses() + found["test"].masses(), found["all"].masses())
    assert (found["test"].total, found["new"].masses()[-1]) == (20, 7)


def test_bad_input():
    with pytest.raises(InputError, match="numbers of inputs"):
        theory.compare_errors({"a": (X, y), "b": (X[:, :2], y)})
    with pytest.raises(InputError, match="'chain'"):
        theory.counting_measures(X, [1, 0, 0], tree="other")
    with pytest.raises(InputError, match="different trees"):
        plots.daywheel(of([1, 2]), of([1, 2, 3, 4]))


def test_pictures_show_the_coefficients_in_the_datas_units():
    tree = IntervalTree(10, 50, 2)
    a, b = of([1, 2, 3, 4], tree), of([3, 1, 0, 0], tree)
    wheel = plots.daywheel(a, ax=Figure().add_subplot())
    assert_allclose(wheel.collections[0].get_array(), a.coefficients)
    strips = plots.multiscale_strips(a, b, label="$a$", ax=Figure().add_subplot())
    assert_allclose(strips.collections[0].get_array()[:3].filled(9), [-1.4, -5 / 6, 9])
    assert (strips.get_xlim(), strips.get_xlabel()) == ((10, 50), r"\$a\$")


@pytest.mark.parametrize(
    "tree", [SubsetTree(["$", r"$\x$"]), SphereTree(3, 2), ChainTree([0, 1, 3])]
)
def test_every_tree_draws(tree):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    measure = of([1, 2, 3, 4], tree)
    plots.daywheel(measure, measure, ax=left)
    plots.multiscale_strips(measure, ax=right)
    figure.draw_without_rendering()
    assert len(right.collections[0].get_paths()) == 2 * len(measure.coefficients)
