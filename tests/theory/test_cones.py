import math
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from gvpnet.errors import InputError
from gvpnet.plots.cones import cones_on_circle, induced_values, spectral_coordinates
from gvpnet.theory.cones import count_cones, enumerate_cones, generic_cone_count
from gvpnet.theory.examples import xor
from gvpnet.theory.generic import cone_of, is_generic, realise_ordering, tie_hyperplanes

SQUARE, XOR = xor()


def gaussian(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_genericity_names_the_ties():
    assert is_generic(SQUARE, [1, 2])
    assert not is_generic(SQUARE, [1, 1])
    assert is_generic(SQUARE, [1, 1]).pairs.tolist() == [[1, 2]]
    assert not is_generic([[0.1, 0.2], [0.3, 0], [1, 1]], [1, 1])
    planes = tie_hyperplanes(SQUARE)
    assert len(planes) == 6
    assert [pair for pair, plane in planes.items() if plane.side([1, 1]) == 0] == [(1, 2)]


def test_equal_rows_are_one_point():
    X = [[1, 0], [0, 0], [1, -0.0]]
    assert_array_equal(cone_of(X, [1, 1]).order, [1, 0, 2])
    assert list(tie_hyperplanes(X)) == [(0, 1)]
    assert realise_ordering(X, [2, 0, 1])
    assert not realise_ordering(X, [0, 1, 2])
    assert count_cones([[1, 1]] * 2) == len(enumerate_cones([[1, 1]] * 2)) == 1


def test_a_cone_and_its_nearest_wall():
    cone = cone_of(SQUARE, [1, 2])
    assert cone.distance == pytest.approx(1 / math.sqrt(10))
    assert cone.angle == pytest.approx(math.atan(2) - math.pi / 4)
    assert cone.nearest_pair == (1, 2)
    assert [cone.contains(w) for w in ([1, 9], [1, 1], [2, 1])] == [True, False, False]
    X = gaussian(20, 3)
    cone = cone_of(X, [1, 2, 3])
    nearest = min(plane.distance(cone.direction) for plane in tie_hyperplanes(X).values())
    assert cone.distance == pytest.approx(nearest)


@pytest.mark.parametrize(
    ("m", "n", "count"), [(4, 2, 12), (5, 2, 20), (5, 3, 72), (6, 3, 172), (4, 5, 24), (9, 1, 2)]
)
def test_counts_in_general_position(m, n, count):
    X = gaussian(m, n)
    assert generic_cone_count(m, n) == count_cones(X) == len(enumerate_cones(X)) == count


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.1, 0.7), ([1e-9, 1e9], 0), (1, 1e12)])
def test_parallel_differences_share_a_wall_in_any_units(scale, shift):
    grid = np.array(list(product(range(4), repeat=2)))
    for X, count in ((SQUARE, 8), (grid, 32)):
        assert count_cones(X * scale + shift) == len(enumerate_cones(X * scale + shift)) == count


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 3))
def test_enumeration_finds_exactly_the_realisable_orderings(seed, inputs):
    grid = list(product(range(3), repeat=inputs))
    X = np.random.default_rng(seed).choice(grid, inputs + 2, replace=False)
    cones = enumerate_cones(X)
    realisable = [order for order in permutations(range(len(X))) if realise_ordering(X, order)]
    assert [tuple(cone.order) for cone in cones] == realisable
    assert count_cones(X) == len(cones)
    assert all(np.all(np.diff(X[cone.order] @ cone.direction) > 0) for cone in cones)


def test_a_long_ordering_is_realised():
    X = gaussian(2000, 3)
    order = np.argsort(X @ [1, 2, 3])
    assert_array_equal(realise_ordering(X, order).order, order)


def test_a_thin_cone_is_realised():
    X = np.array([[0, 0], [1, 1], [2, 2 + 1e-9]])
    assert_array_equal(realise_ordering(X, [0, 2, 1]).order, [0, 2, 1])


def between_orderings(X):
    orders = [cone.order for cone in enumerate_cones(X)]
    return {tuple(np.argsort(a)[b]) for a in orders for b in orders}


def test_the_permutations_between_orderings_are_no_subgroup():
    assert len(between_orderings([[0, 0], [1, 0], [2, 0], [0, 1]])) == 20


def test_they_generate_every_permutation():
    group = between_orderings(gaussian(4, 2))
    for _ in range(3):
        group = {tuple(a[i] for i in b) for a in group for b in group}
    assert len(group) == 24


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cone_of(SQUARE, [1, 1]), "rows 1 and 2 tie"),
        (lambda: realise_ordering(SQUARE, [0, 1, 1, 2]), "once"),
        (lambda: tie_hyperplanes(gaussian(301, 2)), "cone_of"),
        (lambda: enumerate_cones(gaussian(72, 2)), "generic_cone_count"),
        (lambda: count_cones(gaussian(13, 3)), "generic_cone_count"),
        (lambda: count_cones(gaussian(2001, 2)), "generic_cone_count"),
        (lambda: generic_cone_count(0, 2), "rows"),
        (lambda: cones_on_circle(gaussian(4, 3)), "two columns"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_pictures_show_what_was_computed():
    circle, induced, spectral = Figure().subplots(1, 3)
    cones_on_circle(SQUARE, [1, 1], ax=circle)
    assert circle.get_title() == "8 cones, one per ordering; w is on a wall"
    across, up = next(t for t in circle.texts if t.get_text() == "0 1 2 3").get_position()
    assert math.degrees(math.atan2(up, across)) == pytest.approx(67.5)
    ringed = induced_values(SQUARE, XOR, [1, 1], ax=induced).lines[-1]
    assert ringed.get_xydata().tolist() == [[1, 1], [2, 0]]
    assert spectral_coordinates(XOR, ax=spectral).lines[0].get_ydata()[-1] == pytest.approx(1)
