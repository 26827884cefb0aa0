import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gvpnet.errors import InputError
from gvpnet.geometry import Hyperplane

X = (7, 1)


@pytest.fixture(params=[1, 0.1, 1e300, 1e-300, 1.7e307, 2.0**-1070])
def plane(request):
    return Hyperplane([3 * request.param, 4 * request.param], 10 * request.param)


def test_known_answers_hold_at_every_scale(plane):
    assert plane.unit_normal == pytest.approx([0.6, 0.8])
    assert plane.projection_coefficient(X) == pytest.approx(5)
    assert_allclose(plane.decompose(X), [(4, -3), (3, 4)])
    assert (plane.slope, plane.intercept) == pytest.approx((-3 / 4, 5 / 2))
    assert plane.offset == pytest.approx([6 / 5, 8 / 5])
    assert plane.distance([0, 0]) == pytest.approx(2)
    assert plane.distance(X) == pytest.approx(3)
    assert plane.project(X) == pytest.approx([5.2, -1.4])
    assert plane.signed_difference(X) == pytest.approx(3)
    assert plane.signed_difference(X, reverse=True) == pytest.approx(-3)
    assert plane.flipped().signed_difference(X) == pytest.approx(-3)
    assert plane.side([X, (2, 1), (0, 0)]).tolist() == [1, 0, -1]
    assert plane.on_origin_side([X, (2, 1), (0, 0)]).tolist() == [False, False, True]


@pytest.mark.parametrize("factor", [1, 2, -1, 1e-300, -1e300])
def test_a_parallel_plane_may_have_any_normal_length(plane, factor):
    other = Hyperplane([3 * factor, 4 * factor], -5 * factor)
    assert plane.distance(other) == pytest.approx(3) == other.distance(plane)
    assert plane.signed_difference(other) == pytest.approx(-3)


def test_the_augmented_form_and_back(plane):
    difference = plane.augmented().signed_difference([1, *X])
    assert difference == pytest.approx(15 / 125**0.5)
    assert difference / np.linalg.norm([1, *X]) == pytest.approx(15 / (125 * 51) ** 0.5)
    back = plane.augmented().non_augmented()
    assert (back.normal.tolist(), back.c) == (plane.normal.tolist(), plane.c)


def test_the_dual_plane():
    assert Hyperplane([3, 4], 10).dual(X).signed_difference([3, 4]) == pytest.approx(15 / 50**0.5)


def test_a_positive_difference_is_the_origins_side_when_c_is_negative():
    plane = Hyperplane([1, 0], -1)
    assert plane.signed_difference([0, 0]) == 1
    assert plane.on_origin_side([0, 0])
    assert not plane.on_origin_side([-2, 0])


def test_the_offsets_of_figure_6():
    assert Hyperplane([-2, 6], 10).offset == pytest.approx([-1 / 2, 3 / 2])
    assert Hyperplane([2, 10], -5).offset == pytest.approx([-5 / 52, -25 / 52])


def test_distance_through_a_plane_breaks_the_triangle_inequality():
    ends = np.array([(2, 1), (6, -2)])
    assert Hyperplane([3, 4], 10).distance(ends).sum() < np.linalg.norm(ends[0] - ends[1])


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(-300, 300))
def test_invariants_in_any_dimension(seed, dimension, exponent):
    rng = np.random.default_rng(seed)
    a, c, points = rng.normal(size=dimension), rng.normal(), rng.normal(size=(5, dimension))
    plane = Hyperplane(a * 10.0**exponent, c * 10.0**exponent)
    assert plane.signed_difference(points) == pytest.approx((points @ a - c) / np.linalg.norm(a))
    nearest = plane.project(points)
    assert nearest @ a == pytest.approx(c)
    assert np.linalg.norm(points - nearest, axis=1) == pytest.approx(plane.distance(points))
    assert plane.project(points[0]) == pytest.approx(nearest[0])
    frame = np.vstack([plane.basis(), plane.unit_normal])
    assert_allclose(frame @ frame.T, np.eye(dimension), atol=1e-12)


def test_a_plane_is_immutable_even_after_pickling():
    normal = np.array([3.0, 4.0])
    plane = Hyperplane(normal, 10)
    normal[0] = 0
    for copy in (plane, pickle.loads(pickle.dumps(plane))):
        assert repr(copy) == "Hyperplane([3, 4], 10)"
        with pytest.raises(AttributeError):
            copy.c = 1
        with pytest.raises(ValueError, match="read-only"):
            copy.normal[0] = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Hyperplane([0, 0], 1), "zero"),
        (lambda: Hyperplane([1, np.nan], 1), "finite"),
        (lambda: Hyperplane([1, 2], np.inf), "finite"),
        (lambda: Hyperplane([1, 2], [1, 2]), "one number"),
        (lambda: Hyperplane([1e-300], 1e300), "further from the origin"),
        (lambda: Hyperplane([1, 2]).distance([1, 2, 3]), "dimension 2"),
        (lambda: Hyperplane([1, 2]).distance(Hyperplane([2, 1])), "not parallel"),
        (lambda: Hyperplane([1, 2]).distance(Hyperplane([1])), "share a dimension"),
        (lambda: Hyperplane([1, 2]).on_origin_side(X), "through the origin"),
        (lambda: Hyperplane([1, 2]).dual([0, 0]), "no dual"),
        (lambda: Hyperplane([1, 2]).dual([X, X]), "one point"),
        (lambda: Hyperplane([1, 0]).slope, "vertical"),
        (lambda: Hyperplane([1, 2, 3]).intercept, "dimension 2"),
        (lambda: Hyperplane([1, 0]).non_augmented(), "constant entry"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
