import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gvpnet.errors import InputError
from gvpnet.measures import (
    ChainTree,
    Comparison,
    DyadicMeasure,
    IntervalTree,
    SphereTree,
    SubsetTree,
)

of = DyadicMeasure.from_masses
counts = st.lists(st.sampled_from([0, 0, 0, 1, 2, 7, 1000]), min_size=16, max_size=16)


def slow_coefficients(masses):
    pairs = [
        np.reshape(masses, (2**level, 2, -1)).sum(axis=2)
        for level in range(len(masses).bit_length() - 1)
    ]
    return np.array([(a - b) / (a + b) if a + b else 0 for a, b in np.vstack(pairs)])


def test_known_coefficients():
    measure = of([1, 2, 3, 4])
    assert measure.total == 10
    assert_array_equal(measure.coefficients, [-2 / 5, -1 / 3, -1 / 7])
    assert measure.coefficient("R") == -1 / 7


def test_left_is_plus_in_the_product_formula():
    assert_array_equal(of([3, 1]).coefficients, [0.5])
    assert_array_equal(DyadicMeasure.from_coefficients([0.5], 4).masses(), [3, 1])


def test_extreme_masses_come_back_exactly():
    for masses in ([5.0], [0, 0], [1, 1e-300, 0.1, 1e300]):
        assert_array_equal(of(masses).masses(), masses)
    assert of([5]).coefficients.shape == (0,)


@given(counts, counts)
def test_against_dense_arithmetic(first, second):
    a, b = of(first), of(second)
    ours, theirs = slow_coefficients(first), slow_coefficients(second)
    assert_array_equal(a.coefficients, ours)
    assert_array_equal(a.masses(), first)
    assert_allclose(DyadicMeasure.from_coefficients(ours, a.total).masses(), first)
    assert_array_equal(a.coarsen(2).masses(), np.reshape(first, (4, 4)).sum(axis=1))
    weights = np.repeat(0.5 ** np.arange(4), 2 ** np.arange(4))
    assert a.distance(b) == pytest.approx(np.sqrt((ours - theirs) ** 2 @ weights))
    mean = DyadicMeasure.average([a, b], [3, 1])
    dense = DyadicMeasure.from_coefficients((3 * ours + theirs) / 4, (3 * a.total + b.total) / 4)
    assert_allclose(mean.masses(), dense.masses(), atol=1e-9)
    assert_allclose(DyadicMeasure.mixture([mean, b]).masses(), (mean.masses() + second) / 2)


def test_known_distance_and_averages():
    pair = of([1, 0, 0, 0]), of([0, 0, 1, 0])
    assert pair[0].distance(pair[1]) ** 2 == pytest.approx(5)
    assert_array_equal(DyadicMeasure.average(pair).masses() * 8, [3, 1, 3, 1])
    assert_array_equal(DyadicMeasure.mixture(pair).masses() * 2, [1, 0, 1, 0])
    named = Comparison(dict(zip("ab", pair, strict=True)))
    assert_allclose(named.distances() ** 2, [[0, 5], [5, 0]])
    assert "a against b: distance 2.24" in str(named)


def test_noise_has_the_stated_law():
    for measure in (of([1, 2, 0, 4]), of([1, 2, 0, 4], ChainTree([0, 1, 2]))):
        draws = np.array([measure.with_noise(0.3, seed).masses() for seed in range(600)])
        assert_allclose(draws.mean(axis=0), [1, 2, 0, 4], rtol=0.1)
        assert_allclose(measure.with_noise(0).masses(), [1, 2, 0, 4])
    noisy = of([1, 1, 1, 1]).with_noise([0.5, 0]).masses()
    assert noisy[0] == noisy[1] != 1
    assert noisy[0] * noisy[2] == pytest.approx(np.exp(-0.25))


def test_differences_name_the_place_and_discount_rare_nodes():
    tree = IntervalTree(100, 180, 3)
    before, now = of([1, 0, 50, 50, 50, 50, 80, 20], tree), of([0, 1, 50, 50, 50, 50, 20, 80], tree)
    first, second = before.differences(now)
    assert (first.level, first.left, first.right) == (2, "160 to 170", "170 to 180")
    assert first.moved == pytest.approx(60 / 301)
    assert first.left_shares == pytest.approx((80 / 301, 20 / 301))
    assert before.differences(now, by="distance")[0] == second
    assert before.differences(before.normalised()) == []


def test_intervals_count_as_a_histogram_does():
    tree = IntervalTree(0.1, 0.8, 7)
    points = np.concatenate([tree.edges, np.nextafter(tree.edges[1:], 0)])
    counted = DyadicMeasure.from_samples(points, tree)
    assert_array_equal(counted.masses(), np.histogram(points, tree.edges)[0])
    clipped = DyadicMeasure.from_samples([-9, 9], IntervalTree(depth=1), weights=[2, 3], clip=True)
    assert_array_equal(clipped.masses(), [2, 3])
    assert DyadicMeasure.from_samples([3.5, 3.5]).total == 2


def test_integrals():
    cubic = DyadicMeasure.from_function(lambda t: 4 * t**3, IntervalTree(0, 4, 2))
    assert_allclose(cubic.masses(), [1, 15, 65, 175])
    kink = DyadicMeasure.from_function(lambda t: abs(t - 0.3), IntervalTree(depth=1), breaks=[0.3])
    assert_allclose(kink.masses(), [0.065, 0.225], rtol=1e-13)
    assert_array_equal(
        DyadicMeasure.from_function(lambda flags: flags @ [2, 1], SubsetTree(2)).masses(),
        [3, 2, 1, 0],
    )
    square = DyadicMeasure.from_function(lambda u: u[:, 2] ** 2, SphereTree(4, 6))
    assert square.total == pytest.approx(1 / 4, rel=0.03)


@pytest.mark.parametrize(
    "tree",
    [
        IntervalTree(-3, 5, 3),
        SubsetTree(3),
        SphereTree(2, 3),
        SphereTree(3, 3),
        ChainTree(range(7)),
    ],
    ids=str,
)
def test_samples_count_back_to_the_measure(tree):
    pair = of([4, 0, 0, 0, 0, 0, 0, 0], tree), of([0, 0, 0, 0, 0, 0, 1, 3], tree)
    measure = pickle.loads(pickle.dumps(DyadicMeasure.average(pair).normalised()))
    assert measure.masses().sum() == pytest.approx(1)
    counted = DyadicMeasure.from_samples(measure.sample(20_000), tree).normalised()
    assert_allclose(counted.masses(), measure.masses(), atol=0.015)


def test_subsets_send_members_left():
    tree = SubsetTree(["smoker", "male"])
    measure = DyadicMeasure.from_samples([[1, 1], [1, 0], [1, 0], [0, 0]], tree)
    assert_array_equal(measure.masses(), [1, 2, 0, 1])
    assert measure.differences(of([2, 1, 0, 1], tree))[0].right == "smoker and not male"


@pytest.mark.parametrize("depth", [61, 62, 200])
def test_deep_trees_hold_only_their_occupied_nodes(depth):
    flags = np.random.default_rng(0).random((40, depth)) < 0.5
    tracemalloc.start()
    a, b = (DyadicMeasure.from_samples(part, SubsetTree(depth)) for part in np.split(flags, 2))
    mean = DyadicMeasure.average([a, b])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * flags.size
    assert set(map(bytes, a.sample(400))) == set(map(bytes, flags[:20]))
    assert mean.distance(a) == pytest.approx(a.distance(b) / 2)
    assert mean.sample(3).shape == (3, depth)
    assert_array_equal(a.with_noise(0.1).occupied()[0], a.occupied()[0])
    path = "".join("L" if flag else "R" for flag in flags[0, :-1])
    assert a.coefficient(path) == (1 if flags[0, -1] else -1)
    shallow = DyadicMeasure.from_samples(flags[:20, :4], SubsetTree(4))
    assert_array_equal(a.coarsen(4).masses(), shallow.masses())
    with pytest.raises(InputError, match="coarsen"):
        a.masses()


def test_sphere_cells_differ_in_area():
    assert_allclose(SphereTree(2, 3).areas(), 1 / 8)
    cap = (1 - np.sqrt(0.5)) / 4
    assert_allclose(SphereTree(3, 3).areas()[:2], [cap, 1 / 4 - cap])
    tree = SphereTree(5, 6)
    uniform = DyadicMeasure.from_samples(np.random.default_rng(0).normal(size=(40_000, 5)), tree)
    assert_allclose(uniform.normalised().masses(), tree.areas(), atol=0.005)


def test_lemma_5():
    tree = ChainTree([0, 1, 2])
    measure = of([1, 2, 3, 4], tree)
    assert_array_equal(measure.coefficients, [-4 / 5, -5 / 9, -1 / 7, 1])
    assert_allclose(
        DyadicMeasure.from_coefficients(measure.coefficients, 10, tree).masses(), [1, 2, 3, 4]
    )
    assert of([1, 1, 1, 1], tree).coefficient("") == -1 / 2
    assert_array_equal(tree.locate([-9, 0, 0.5, 2, 9]), [0, 1, 1, 3, 3])
    assert_array_equal(measure.coarsen(3).masses(), [1, 2, 7])


@pytest.mark.parametrize("masses", [[1, 2, 3, 4], [5, 0, 1, 0]])
def test_the_chain_is_the_subset_tree_of_disjoint_sets(masses):
    chain = of(masses, ChainTree([0, 1, 2]))
    full = DyadicMeasure.from_samples(np.eye(4), SubsetTree(4), weights=masses)
    for node in range(1, 16):
        path = f"{node:b}"[1:].replace("0", "L").replace("1", "R")
        assert chain.coefficient(path) == full.coefficient(path)
        assert "L" not in path or chain.coefficient(path) in (0, -1)


def test_a_long_chain_takes_linear_memory():
    knots = np.arange(100_000.0)
    measure = DyadicMeasure.from_samples(knots, ChainTree(knots))
    assert_allclose(measure.coefficients[[0, -2, -1]], [-1, 0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: of([1, 2, 3]), "power of two"),
        (lambda: of([1, -2]), "negative"),
        (lambda: of([1, np.nan]), "finite"),
        (lambda: of([]), "non-empty"),
        (lambda: of([1e308, 1e308]), "Scale"),
        (lambda: of([1, 2], IntervalTree(depth=2)), "4 entries"),
        (lambda: of([1, 2], 1), "must be a tree"),
        (lambda: of([0, 0]).sample(1), "no mass"),
        (lambda: of([1, 2]).coarsen(2), "depth"),
        (lambda: of([1, 2]).with_noise(1.2), "below 1.177"),
        (lambda: of([1, 2]).distance(of([1, 2, 3, 4])), "different trees"),
        (lambda: DyadicMeasure.average([]), "one or more"),
        (lambda: DyadicMeasure.from_coefficients([2]), "-1 to 1"),
        (lambda: DyadicMeasure.from_samples([2], IntervalTree()), "clip"),
        (lambda: DyadicMeasure.from_samples([[2]], SubsetTree(1)), "0 or 1"),
        (lambda: DyadicMeasure.from_function(np.exp, IntervalTree(depth=40)), "smaller depth"),
        (lambda: IntervalTree(1, 1), "exceed"),
        (lambda: ChainTree([1, 1]), "increase"),
        (lambda: SphereTree(1), "at least 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
