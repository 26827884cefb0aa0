import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gvpnet.errors import InputError
from gvpnet.network import Network, Term
from gvpnet.network.box import Box

ROWS = np.random.default_rng(0).normal(size=(600, 3)) * 2


def random_network(outputs=1, extrapolation="flat"):
    random = np.random.default_rng(1)
    kinds = {1: "smooth", 2: "gvp", 3: "smooth", 40: "detail", 300: "interpolating"}
    terms = [
        Term(
            random.normal(size=3),
            np.sort(random.normal(size=n)),
            random.random((n, outputs)),
            kind,
        )
        for n, kind in kinds.items()
    ]
    box = -np.ones(3), np.ones(3), np.array([0, 0.5, 0])
    return Network(random.normal(size=outputs), terms, *box, extrapolation)


def curve(knots, values, kind="smooth", extrapolation="flat"):
    return Network([0], [Term([1], knots, values, kind)], knots[:1], knots[-1:], [0], extrapolation)


@pytest.mark.parametrize("outputs", [1, 3])
def test_is_the_intercept_plus_interpolated_curves(outputs):
    network = random_network(outputs)
    expected = np.array(
        [
            [np.interp((ROWS - network.origin) @ t.direction, t.knots, v) for v in t.table.T]
            for t in network.terms
        ]
    ).transpose(2, 0, 1)
    total = network.intercept + expected.sum(axis=1)
    np.testing.assert_allclose(network.contributions(ROWS), expected.squeeze(), atol=1e-9)
    np.testing.assert_allclose(network.predict(ROWS), total.squeeze(), atol=1e-9)


def test_long_curves_are_read_in_place_with_the_same_bits(monkeypatch):
    joined = random_network(2)
    expected = joined.predict(ROWS), joined.contributions(ROWS), joined.gradient(ROWS)
    monkeypatch.setattr("gvpnet.kernels.evaluate._LONG_CURVE", 40)
    apart = random_network(2)
    found = apart.predict(ROWS), apart.contributions(ROWS), apart.gradient(ROWS)
    np.testing.assert_equal(found, expected)
    assert np.shares_memory(apart._curves[-1].knots, apart.terms[-1].knots)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=80, unique=True))
def test_is_exact_at_knots_however_they_are_spaced(knots):
    knots, values = np.sort(knots), np.cos(np.arange(len(knots)))
    np.testing.assert_array_equal(curve(knots, values).predict(knots[:, None]), values)


@pytest.mark.parametrize("extrapolation", ["flat", "linear"])
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("scale", [0.0, 1e-300, 1.0, 1e9, 2e307])
def test_the_bits_are_the_same_without_the_kernels(monkeypatch, extrapolation, outputs, scale):
    network, found = random_network(outputs, extrapolation), []
    knots = network.terms[-1].knots
    network = replace(
        network, terms=[*network.terms, replace(network.terms[-1], direction=[1, 0, 0])]
    )
    rows = np.vstack([scale * ROWS, np.outer(knots, [1, 1, 1])])
    for quicker in False, True:
        monkeypatch.setattr("gvpnet.kernels.uncompiled.is_quicker", lambda *_, q=quicker: q)
        found.append(network.predict(rows))
        assert network.predict(rows[:0]).shape == found[0][:0].shape
    np.testing.assert_array_equal(*found, strict=True)


def test_a_process_loads_numba_only_once_it_has_predicted_a_good_deal():
    code = """
import sys, numpy as np
from gvpnet import Network, Term
network = Network([0], [Term([1], [0, 1], [0, 2])] * 10, [0], [1], [0])
rows = np.full((10_000, 1), 0.5)
assert network.predict(rows)[0] == 10 and "numba" not in sys.modules
assert all(network.predict(rows)[0] == 10 for _ in range(40)) and "numba" in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_reads_a_long_uneven_curve():
    random = np.random.default_rng(2)
    knots, values = np.unique(random.standard_cauchy(50_000)), random.normal(size=50_000)
    t = random.standard_cauchy(40_000)
    found = curve(knots, values).predict(t[:, None], n_jobs=2)
    np.testing.assert_allclose(found, np.interp(t, knots, values), atol=1e-14)


def test_bits_ignore_batch_layout_threads_and_pickling():
    network, X = random_network(), np.tile(ROWS, (40, 1))
    batch = network.predict(X, n_jobs=1)
    copy = pickle.loads(pickle.dumps(network))
    np.testing.assert_array_equal(copy.predict(np.asfortranarray(X), n_jobs=3), batch)
    np.testing.assert_array_equal([network.predict([row])[0] for row in ROWS], batch[:600])
    assert not copy.terms[0].knots.flags.writeable


@pytest.mark.parametrize(
    ("kind", "extrapolation", "values", "slopes"),
    [
        ("gvp", "flat", [0, 0, 2, 1, 1], [0, 2, -0.5, -0.5, 0]),
        ("gvp", "linear", [-2, 0, 2, 1, 0], [2, 2, -0.5, -0.5, -0.5]),
        ("interpolating", "linear", [0, 0, 2, 1, 1], [0, 0, 0, 0, 0]),
    ],
)
def test_ends_and_knots(kind, extrapolation, values, slopes):
    network, X = curve([0, 1, 3], [0, 2, 1], kind, extrapolation), [[-1], [0], [1], [3], [5]]
    assert network.predict(X).tolist() == values
    assert network.gradient(X)[:, 0].tolist() == slopes
    assert network.outside(X).tolist() == [True, False, False, False, True]


def test_error_mode_names_the_first_place_outside():
    network, X = random_network(extrapolation="error"), np.zeros((40_000, 3))
    assert network.predict(X[:1]) == random_network().predict(X[:1])
    X[20_000, 2] = X[39_000, 0] = 1.5
    with pytest.raises(InputError, match=r"Row 20000, column 2 .* is 1\.5"):
        network.predict(X, n_jobs=3)


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("extrapolation", ["flat", "linear"])
def test_gradient_and_relu_weights_describe_the_same_function(outputs, extrapolation):
    network = random_network(outputs, extrapolation)
    smooth, relu = network.smooth(), network.relu_weights()
    slopes = [
        (smooth.predict(ROWS + h) - smooth.predict(ROWS - h)) / 2e-8 for h in 1e-8 * np.eye(3)
    ]
    np.testing.assert_allclose(network.gradient(ROWS), np.stack(slopes, axis=-1), atol=1e-4)
    hidden = np.maximum(ROWS @ relu.hidden_weights + relu.hidden_biases, 0)
    output = hidden @ relu.output_weights + relu.output_biases
    np.testing.assert_allclose(output.squeeze(), network.predict(ROWS), atol=1e-7)
    assert np.bincount(relu.term_of_unit).tolist() == [1, 2, 3, 40, 300]


def test_no_terms_and_no_rows():
    empty = replace(random_network(), terms=[])
    assert empty.predict(ROWS[:2]).tolist() == [empty.intercept[0]] * 2
    assert empty.gradient(ROWS[:1]).tolist() == [[0, 0, 0]]
    assert empty.relu_weights().hidden_weights.shape == (3, 0)
    assert random_network(2).contributions(ROWS[:0]).shape == (0, 5, 2)


def test_a_term_is_safe_from_later_writes():
    knots = np.array([0.0, 1.0])
    view = knots.view()
    view.flags.writeable = False
    term = Term([1], view, knots[:, None])
    knots[1] = 9
    assert term.knots.tolist() == term.values.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Term([1], [0, 0], [1, 2]), "strictly increase"),
        (lambda: Term([1], [0, 1], [1]), "one value per knot"),
        (lambda: Term([np.nan], [0], [1]), "direction must be finite"),
        (lambda: Term([1], [], []), "non-empty"),
        (lambda: Term([1], [0], [1], "wavy"), "kind"),
        (lambda: replace(random_network(), intercept=[0, 0]), r"terms\[0\] has 3 inputs and 1"),
        (lambda: replace(random_network(), origin=[0]), "one entry per input"),
        (lambda: replace(random_network(), lower=[2, 2, 2]), "must not exceed"),
        (lambda: replace(random_network(), extrapolation="clip"), "extrapolation"),
        (lambda: random_network().predict([1, 2, 3]), r"one row as \[row\]"),
        (lambda: random_network().predict([[1, np.inf, 3]]), r"X\[0, 1\] is inf"),
        (lambda: random_network().predict([[1, "a", 3]]), "numbers"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(InputError, match=message):
        action()


def test_origin_moves_only_for_far_columns():
    box = Box.around(np.array([[1.0, 1e9, -1e9, 500], [2.0, 1e9 + 1, 1 - 1e9, 501]]))
    assert box.origin.tolist() == [0, 1e9, -1e9, 0]


def test_import_leaves_out_scikit_learn():
    code = "import sys, gvpnet.network; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
