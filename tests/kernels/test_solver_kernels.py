from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyder, polyval
from scipy.linalg import block_diag
from scipy.optimize import approx_fprime

from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.form import Form
from gvpnet.fitting.smooth.rows import Chunk, Rows
from gvpnet.kernels import lapack
from gvpnet.kernels.binning import add_histograms_along, add_readings
from gvpnet.kernels.cubics import add_curves, draw_rare, fill_outlines
from gvpnet.kernels.steps import fill_step


@pytest.mark.parametrize("size", [0, 1, 7, 101, 333])
def test_triangular_routines_match_dense_ones(size):
    rng = np.random.default_rng(size)
    half, other = rng.normal(size=(size, size)), rng.normal(size=(size, 3))
    matrix, diagonal = half @ half.T, rng.uniform(1, 2, size)
    lower = np.linalg.cholesky(matrix + np.diag(diagonal))
    root = lapack.inverse_root(matrix, diagonal, 1e-15)
    np.testing.assert_allclose(root, np.linalg.inv(lower), atol=1e-10)
    np.testing.assert_array_equal(lapack.inverse_root_in_place(matrix.copy, diagonal, 1e-15), root)
    np.testing.assert_allclose(lapack.factor(matrix, diagonal, 1e-15), lower, atol=1e-10)
    solution = lapack.solve(lower @ lower.T, diagonal, 1e-15)
    np.testing.assert_allclose(lower @ lower.T @ solution, diagonal, atol=1e-10)
    for transposed, expected in (False, root @ other), (True, root.T @ other):
        lapack.multiply_in_place(root, product := other.copy(), transposed=transposed)
        np.testing.assert_allclose(product, expected, atol=1e-12)


def test_a_root_in_place_shares_memory_unless_the_matrix_needs_more_jitter():
    matrix, none = np.eye(3) + 1, np.zeros(3)
    assert np.shares_memory(lapack.inverse_root_in_place(lambda: matrix, none, 1e-15), matrix)
    indefinite = 4 - 1e-6 * np.eye(3)
    np.testing.assert_array_equal(
        lapack.inverse_root_in_place(indefinite.copy, none, 1e-15),
        lapack.inverse_root(indefinite, none, 1e-15),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (1, 5), (9, 4), (40, 70)])
def test_gram_matrices_match_products(shape, dtype):
    rows = np.random.default_rng(0).normal(size=shape).astype(dtype)
    for part in rows, rows[:, 2:]:
        assert lapack.gram(part).dtype == dtype
        np.testing.assert_allclose(lapack.gram(part), np.triu(part @ part.T), atol=1e-4)
    columns, symmetric = rows.astype(float), np.ones((shape[1],) * 2)
    lapack.subtract_gram(symmetric, columns)
    np.testing.assert_allclose(np.triu(symmetric), np.triu(1 - columns.T @ columns), atol=1e-12)


@pytest.mark.parametrize(("outputs", "size", "free"), [(1, 1, 0), (1, 9, 4), (3, 7, 11)])
def test_a_step_by_blocks_solves_the_whole_system(outputs, size, free):
    rng, count = np.random.default_rng(size), outputs * size
    roots = np.triu(rng.normal(size=(outputs, size, size))) + 4 * np.eye(size)
    upper = np.triu(rng.normal(size=(free, free))) + 4 * np.eye(free)
    couplings, pull = rng.normal(size=(count, free)), rng.normal(size=count + free)
    half = np.block(
        [[np.linalg.inv(block_diag(*roots)), couplings], [np.zeros((free, count)), upper]]
    )
    hessian = half.T @ half
    fill_step(roots, couplings, upper, step := pull.copy())
    np.testing.assert_allclose(hessian @ step, pull, atol=1e-9)
    fill_step(roots, couplings, np.empty((0, 0)), step := pull.copy())
    np.testing.assert_allclose(hessian[:count, :count] @ step[:count], pull[:count], atol=1e-9)
    assert not step[count:].any()


def test_a_draw_keeps_the_tails_and_stands_for_all_the_rows():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(1, 4000)), rng.uniform(0.5, 2, 4000)
    curves = Curves.level(Form(np.zeros(1), 1))
    curves = curves.extended(np.ones((1, 1)), np.ones((1, 1), dtype=bool), 5, features)
    kept, heavier = draw_rare(curves.tabulated, features, weights, weights, 0.2)
    drawn = features[:, kept]
    assert 400 < len(heavier) <= 800
    assert np.isin(features[np.abs(features) > 3], drawn).all()
    np.testing.assert_allclose(heavier.sum(), weights.sum(), rtol=0.05)
    np.testing.assert_allclose(drawn**2 @ heavier, features**2 @ weights, rtol=0.05)


@pytest.mark.parametrize("trim", [0, 1, 3])
def test_outlines_match_a_sort(trim):
    lines = np.random.default_rng(0).normal(size=(5, 40)).round(1)
    fill_outlines(lines, trim, norms := np.empty((5, 1)), spans := np.empty((5, 2)))
    ordered = np.sort(lines)
    far, kept, inner = (ordered[:, [rank, -1 - rank]] for rank in (0, trim, trim + 5))
    beyond = np.maximum(abs(far - kept), abs(kept - inner)).clip(0, 0.15 * np.diff(kept))
    np.testing.assert_allclose(spans, kept + beyond * [-1, 1])
    np.testing.assert_allclose(norms[:, 0], np.sqrt(np.mean(lines**2, axis=1)))


def test_a_span_ends_at_a_repeated_value_and_well_short_of_an_outlier():
    lines = np.tile([0.0, 10.0], (1, 50))
    lines[0, 1] = 40.0
    fill_outlines(lines, 1, np.empty((1, 1)), spans := np.empty((1, 2)))
    np.testing.assert_allclose(spans, [[0, 11.5]])


def test_a_line_that_barely_varies_still_gets_a_span():
    lines = np.zeros((2, 100))
    lines[1, 0] = 40.0
    fill_outlines(lines, 1, norms := np.empty((2, 1)), spans := np.empty((2, 2)))
    np.testing.assert_array_equal(norms, [[1], [4]])
    np.testing.assert_array_equal(spans, [[-1, 1], [-2, 2]])


@pytest.mark.parametrize("rows", [0, 3, 4, 30])
def test_curves_and_slopes_match_their_polynomials(rows):
    rng = np.random.default_rng(rows)
    places, cubics = rng.uniform(-2, 8, (2, rows)), rng.normal(size=(3, 2, 6, 4))
    cells = places.clip(0, 5).astype(int)
    offsets, powers = places - cells, np.moveaxis(cubics[:, [[0], [1]], cells], 3, 0)
    values, slopes = np.ones((2, 3, 2, rows))
    add_curves(places, cubics, values, slopes)
    np.testing.assert_allclose(values, 1 + polyval(offsets, powers, tensor=False))
    np.testing.assert_allclose(slopes, polyval(offsets, polyder(powers), tensor=False))


@pytest.mark.parametrize(("lines", "sets"), [(1, 1), (8, 2), (19, 5)])
def test_histograms_match_counts_at_the_nearest_bins(lines, sets):
    rng = np.random.default_rng(lines)
    directions, features = rng.normal(size=(lines, 3)), rng.normal(size=(3, 500))
    values, sums = rng.normal(size=(sets, 500)), np.ones((lines, sets, 11))
    add_histograms_along(directions, features, values, sums)
    nearest = np.abs((directions @ features)[..., None] - np.linspace(-2.5, 2.5, 11)).argmin(axis=2)
    expected = [[1 + np.bincount(bins, each, 11) for each in values] for bins in nearest]
    np.testing.assert_allclose(sums, expected, atol=1e-12)


def test_readings_match_interpolation():
    positions, curve = np.array([0.0, 0.25, 1.0, 2.5, 3.0]), np.array([1.0, 5.0, -2.0, 0.0])
    add_readings(positions, curve, -1.0, sums := np.ones(5))
    np.testing.assert_allclose(sums, 1 - np.interp(positions, range(4), curve))


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("reach", [1, 1000])
def test_the_gradient_pass_matches_differences(logistic, outputs, reach):
    rng = np.random.default_rng(1)
    features, targets = rng.normal(size=(4, 60)), np.eye(3)[:outputs, rng.integers(3, size=60)]
    features[3] = rng.integers(5, size=60)
    rows = Rows.of([Chunk(features, np.ascontiguousarray(targets), rng.uniform(0.5, 2, 60))])
    curves = Curves.level(Form(np.zeros(4), outputs, logistic, np.array([5])))
    free = np.tile(np.arange(4) < 3, (2, 1))
    curves = curves.extended(rng.normal(size=(2, 4)) * free, free, 5, features)
    effects = rng.normal(size=(outputs, 5)) * (reach if logistic else 1)
    heights = curves.used * rng.normal(size=curves.heights.shape)
    curves = replace(curves, heights=heights, effects=effects)
    bare = replace(curves, effects=0 * effects).predict(features)
    np.testing.assert_allclose(curves.predict(features) - bare, effects[:, features[3].astype(int)])
    noise = np.ones(outputs) if logistic else rng.uniform(0.5, 2, outputs)

    def loss(parameters):
        return (passes.errors(curves.with_parameters(parameters), rows) / noise).sum()

    found = passes.gradient(curves, curves.parameters, rows, noise)
    np.testing.assert_allclose(found.errors, passes.errors(curves, rows))
    pull = found.fields[curves.slots]
    np.testing.assert_allclose(-2 * pull, approx_fprime(curves.parameters, loss, 1e-7), atol=3e-3)


def test_a_pass_has_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(2)
    chunks = tuple(Chunk(*rng.normal(size=(2, 1, 3)), rng.random(3)) for _ in range(100))
    totals = [
        Rows(chunks, n_jobs=n).total(lambda run: sum(chunk.weights for chunk in run), 10_000)
        for n in (1, 2, 5)
    ]
    np.testing.assert_array_equal(totals, [totals[0]] * 3)
    np.testing.assert_allclose(totals[0], np.sum([chunk.weights for chunk in chunks], axis=0))


def test_a_matrix_that_rounding_has_ruined_still_factors():
    ruined = np.array([[-2e18, 5e15, 0], [np.nan, 1e3, -7e19], [np.nan, np.nan, -900]])
    lower = lapack.factor(ruined, np.ones(3), 1e-14)
    np.testing.assert_allclose(np.triu(lower @ lower.T, 1), np.triu(ruined, 1), atol=1e4)
