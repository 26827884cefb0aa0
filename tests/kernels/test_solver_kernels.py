from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.form import Form
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels import lapack
from gvpnet.kernels.binning import add_readings
from gvpnet.kernels.cubics import trimmed_ends


@pytest.mark.parametrize("size", [0, 1, 7, 101, 333])
def test_triangular_routines_match_dense_ones(size):
    rng = np.random.default_rng(size)
    half, other = rng.normal(size=(size, size)), rng.normal(size=(size, 3))
    matrix, diagonal = half @ half.T, rng.uniform(1, 2, size)
    lower = np.linalg.cholesky(matrix + np.diag(diagonal))
    root = lapack.inverse_root(matrix, diagonal, 1e-15)
    np.testing.assert_allclose(root, np.linalg.inv(lower), atol=1e-10)
    solution = lapack.solve(lapack.factor(matrix, diagonal, 1e-15), other[:, 0])
    np.testing.assert_allclose(lower @ lower.T @ solution, other[:, 0], atol=1e-9)
    for transposed, expected in (False, root @ other), (True, root.T @ other):
        lapack.multiply_in_place(root, product := other.copy(), transposed=transposed)
        np.testing.assert_allclose(product, expected, atol=1e-12)


@pytest.mark.parametrize("trim", [0, 1, 3])
def test_trimmed_ends_match_a_sort(trim):
    lines = np.random.default_rng(0).normal(size=(5, 40)).round(1)
    trimmed_ends(lines, trim, ends := np.empty((5, 2)))
    np.testing.assert_array_equal(ends, np.sort(lines)[:, [trim, -1 - trim]])


def test_readings_match_interpolation():
    positions, curve = np.array([0.0, 0.25, 1.0, 2.5, 3.0]), np.array([1.0, 5.0, -2.0, 0.0])
    add_readings(positions, curve, -1.0, sums := np.ones(5))
    np.testing.assert_allclose(sums, 1 - np.interp(positions, range(4), curve))


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("outputs", [1, 3])
def test_the_gradient_pass_matches_differences(logistic, outputs):
    rng = np.random.default_rng(1)
    features, targets = rng.normal(size=(4, 60)), np.eye(3)[:outputs, rng.integers(3, size=60)]
    rows = Rows.of([Chunk(features, np.ascontiguousarray(targets), rng.uniform(0.5, 2, 60))])
    curves = Curves.level(Form(np.zeros(4), outputs, logistic))
    curves = curves.extended(rng.normal(size=(2, 4)), np.ones((2, 4), dtype=bool), 5, features)
    curves = replace(curves, heights=curves.used * rng.normal(size=curves.heights.shape))
    noise = np.ones(outputs) if logistic else rng.uniform(0.5, 2, outputs)

    def loss(parameters):
        return (passes.errors(curves.with_parameters(parameters), rows) / noise).sum()

    found = passes.gradient(curves, rows, noise)
    np.testing.assert_allclose(found.errors, passes.errors(curves, rows))
    pull = curves.flattened(found.heights, found.intercept, found.loadings)
    np.testing.assert_allclose(-2 * pull, approx_fprime(curves.parameters, loss), atol=1e-3)


def test_a_pass_has_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(2)
    chunks = tuple(Chunk(*rng.normal(size=(2, 1, 3)), rng.random(3)) for _ in range(100))
    totals = [
        Rows(chunks, n_jobs=n).total(lambda chunk: 1 * chunk.weights, 10_000) for n in (1, 2, 5)
    ]
    np.testing.assert_array_equal(totals, [totals[0]] * 3)
    np.testing.assert_allclose(totals[0], np.sum([chunk.weights for chunk in chunks], axis=0))
