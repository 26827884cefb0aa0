"""F along given directions, its search and its certified minimum, against refitting."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from gvpnet.errors import InputError
from gvpnet.plots.error_surface import error_on_circle, error_on_sphere
from gvpnet.theory.certified import certified_minimum
from gvpnet.theory.direction_error import hold_out_error, leave_k_out_error, leave_one_out_error
from gvpnet.theory.examples import xor
from gvpnet.theory.sphere_search import search_sphere

quick = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


def refit(t, y, test):
    train = np.setdiff1d(np.arange(len(t)), test)
    knots, group = np.unique(t[train], return_inverse=True)
    values = np.bincount(group, y[train]) / np.bincount(group)
    return np.mean((y[test] - np.interp(t[test], knots, values)) ** 2)


def test_leave_one_out_known_answer():
    error = leave_one_out_error([[0], [1], [3], [4]], [0, 2, 1, 5], [1])
    assert isinstance(error, float)
    assert error == pytest.approx(143 / 18)


@quick
@given(seeds, st.integers(2, 8), st.booleans())
def test_every_split_matches_refitting(seed, rows, ties):
    random = np.random.default_rng(seed)
    X = random.integers(0, 2, (rows, 2)) if ties else random.normal(size=(rows, 2))
    y, w = random.normal(size=rows), np.array([1.0, 2.0])
    for k in range(1, rows):
        tests = [list(test) for test in combinations(range(rows), k)]
        errors = [refit(X @ w, y, test) for test in tests]
        assert leave_k_out_error(X, y, w, k) == pytest.approx(np.mean(errors))
        assert hold_out_error(X, y, w, tests[-1]) == pytest.approx(errors[-1])
        assert hold_out_error(X, y, -w, tests[1]) == pytest.approx(errors[1])


@pytest.mark.parametrize(("rows", "outlier"), [(3000, 1), (3000, 1e12), (40_000, 1)])
def test_many_directions_on_any_threads(rows, outlier):
    random = np.random.default_rng(0)
    X, y, W = random.normal(size=(rows, 6)), random.normal(size=rows), random.normal(size=(20, 6))
    X[0] *= outlier
    test = np.arange(5, rows, 3)
    errors = hold_out_error(X, y, W, test, n_jobs=2)
    assert errors == pytest.approx([refit(X @ w, y, test) for w in W])
    assert np.array_equal(*(leave_one_out_error(X, y, W, n_jobs=jobs) for jobs in (1, 2)))


def test_rounding_does_not_break_a_tie():
    X, y = np.array([[1, 2], [3, 0], [0, 3], [0, 0], [4, 4]]), [0, 5, 1, 2, 3]
    exact = leave_one_out_error(X, y, [1, 1])
    for scale in (1e-300, 0.7, 1e300):
        assert leave_one_out_error(X / 10, y, [scale, scale]) == pytest.approx(exact)
    assert leave_one_out_error(X + 1e15, np.add(y, 1e15), [1, 1]) == pytest.approx(exact)


@pytest.mark.parametrize("extension", ["flat", "linear"])
def test_error_is_not_convex_on_a_cone(extension):
    X, y = [[0, 0], [1, 0], [0, 1], [0, -1]], [0, 1, 1, 1]
    errors = hold_out_error(X, y, [[1, -1], [1, 0], [1, 1]], [2, 3], extension=extension)
    assert errors == pytest.approx([1 / 2, 1, 1 / 2])


@pytest.mark.parametrize("s", [0.25, 1, 3, 1e6])
def test_linear_extension_is_unbounded(s):
    table = [[0, 0], [1, 0], [0, 1]], [0, 1, 0]
    assert hold_out_error(*table, [1, s], [2], extension="linear") == pytest.approx(s**2)
    assert hold_out_error(*table, [1, s], [2]) == pytest.approx(min(s, 1) ** 2)


@pytest.mark.parametrize(("delta", "prediction"), [(1e-9, 1), (0, 2)])
def test_linear_extension_jumps_at_a_tie_of_equal_targets(delta, prediction):
    error = hold_out_error([[0], [1], [1 + delta], [2]], [0, 1, 1, 0], [1], [3], extension="linear")
    assert error == pytest.approx(prediction**2)


@pytest.mark.parametrize("s", [0, 0.3, 1])
def test_three_inputs_have_no_limit_at_a_wall(s):
    X, u = [[0, 0, 0], [1, 0, 0], [0, 1, 0]], [1e-12, s * 1e-12, 1]
    assert hold_out_error(X, [0, 1, 0], u, [2]) == pytest.approx(s**2)


def test_xor_has_its_infimum_at_a_tie():
    s = np.linspace(0.01, 0.99, 9)
    errors = leave_one_out_error(*xor(), np.column_stack([np.ones(9), s]))
    assert errors == pytest.approx((1 + (1 - s) ** 2) / 2)
    found = certified_minimum(*xor())
    assert found.lower_bound <= 0.5 + 1e-15
    assert found.error == pytest.approx(0.5, abs=1e-7)
    assert len(np.unique(xor()[0] @ found.direction)) == 4


def test_certified_known_answer():
    found = certified_minimum([[0, 0], [1, 0], [0, 1]], [0, 1, 2])
    assert found.lower_bound <= 2 / 3 <= found.error + 1e-15
    assert found.error == pytest.approx(2 / 3, abs=1e-7)
    assert found.direction == pytest.approx(np.array([1, 2]) / 5**0.5, abs=1e-3)


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "grid": lambda random, shape: random.integers(0, 4, shape),
    "decimals": lambda random, shape: (
        random.integers(0, 4, shape) * 0.1 + random.integers(0, 3, shape) * 0.1
    ),
    "far": lambda random, shape: random.integers(0, 9, shape) + 1e12,
    "scales": lambda random, shape: random.normal(size=shape) * [1e-8, 1e8],
    "line": lambda random, shape: random.normal(size=(shape[0], 1)) * [1, 0.3],
    "constant": lambda random, shape: random.normal(size=shape) * [0, 1] + 7,
    "equal": lambda random, shape: np.ones(shape),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
@settings(quick, max_examples=15)
@given(seeds, st.integers(2, 25), st.booleans())
def test_no_direction_beats_the_certificate(kind, seed, rows, held):
    random = np.random.default_rng(seed)
    X, y = KINDS[kind](random, (rows, 2)), random.normal(size=rows)
    test = np.arange(0, rows, 3) if held else None

    def error(w):
        return hold_out_error(X, y, w, test) if held else leave_one_out_error(X, y, w)

    found = certified_minimum(X, y, test=test)
    sweep = random.normal(size=(1000, 2)) / np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    assert found.error == error(found.direction)
    assert 0 <= found.error - found.lower_bound <= 1e-7
    assert found.lower_bound <= error(sweep).min() + 1e-9


@pytest.mark.parametrize("curve", [np.sin, np.square])
def test_search_finds_a_ridge_whatever_the_units(curve):
    X = np.random.default_rng(0).normal(size=(300, 5))
    truth, units = np.array([0.6, 0, -0.8, 0, 0]), np.array([1, 1e4, 1e-4, 1, 1])
    y = curve(2 * X @ truth)
    found = search_sphere(X * units, y, n_jobs=1)
    direction = found.direction * units
    assert abs(direction @ truth) > 0.999 * np.linalg.norm(direction)
    assert found.error == leave_one_out_error(X * units, y, found.direction)
    assert np.array_equal(found.direction, search_sphere(X * units, y, n_jobs=2).direction)


def test_search_on_degenerate_tables():
    assert search_sphere(np.ones((3, 2)), [0, 1, 2]).error == pytest.approx(1.5)
    assert search_sphere([[0], [1], [3], [4]], [0, 2, 1, 5]).error == pytest.approx(143 / 18)
    assert search_sphere(np.eye(4), np.ones(4)).error == 0


def test_pictures_show_the_error():
    ax = Figure().add_subplot(projection="polar")
    error_on_circle(*xor(), minimum=certified_minimum(*xor()), ax=ax)
    angles, radii = ax.lines[0].get_data()
    assert radii == pytest.approx(
        leave_one_out_error(*xor(), np.c_[np.cos(angles), np.sin(angles)])
    )

    X = np.random.default_rng(0).normal(size=(40, 3))
    y = X @ [2, -1, -2]
    ax = error_on_sphere(X, y, minimum=search_sphere(X, y), ax=Figure().add_subplot())
    image = ax.images[0].get_array()
    darkest = np.array(np.unravel_index(image.argmin(), image.shape))[::-1] / len(image)
    assert (2 * darkest - 1) * 2**0.5 == pytest.approx(ax.lines[-1].get_xydata()[0], abs=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: leave_one_out_error([[1]], [1], [1]), "One row"),
        (lambda: leave_one_out_error(*xor(), [[1, 1], [0, 0]]), "zero"),
        (lambda: leave_one_out_error(*xor(), [1]), "one entry per input"),
        (lambda: leave_one_out_error([[0], [1]], [0, 1e200], [1]), "overflow"),
        (lambda: leave_k_out_error(*xor(), [1, 2], 4), "from 1 to 3"),
        (lambda: leave_k_out_error(np.ones((5000, 1)), np.ones(5000), [1], 999), "hold_out_error"),
        (lambda: hold_out_error(*xor(), [1, 2], [4]), "row numbers"),
        (lambda: hold_out_error(*xor(), [1, 2], [0, 1, 0, 1]), "twice"),
        (lambda: hold_out_error(*xor(), [1, 2], [True] * 4), "train on"),
        (lambda: hold_out_error(*xor(), [1, 2], [0], extension="cubic"), "extension"),
        (lambda: search_sphere(*xor(), test=[0], k=2), "only one"),
        (lambda: certified_minimum(np.eye(3), np.ones(3)), "two inputs"),
        (lambda: certified_minimum(np.ones((1001, 2)), np.ones(1001)), "search_sphere"),
        (lambda: certified_minimum(*xor(), tolerance=0), "tolerance"),
        (lambda: certified_minimum([[0, 0], [1, 1], [1, 1 + 1e-14]], [0, 1, 2]), "Round X"),
        (lambda: error_on_sphere(*xor()), "3 inputs"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
