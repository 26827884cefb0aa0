import itertools
from dataclasses import replace

import numpy as np
import pytest

from gvpnet.fitting.gvp_rows import group_equal_rows, has_more_distinct
from gvpnet.fitting.interpolation import interpolating_terms
from gvpnet.fitting.result import RunOptions, Sample
from gvpnet.network import Network, Term
from gvpnet.network.box import Box


def interpolate(X, y, weights=None, count=64, n_jobs=1):
    y = np.reshape(y, (len(X), -1))
    box = Box.around(X)
    ramp = Term(np.eye(X.shape[1])[0], [0, 1], np.outer([0, 1], np.ones(y.shape[1])))
    base = Network(np.ones(y.shape[1]), [ramp], box.lower, box.upper, box.origin)
    sample = Sample(X, y, np.ones(len(X)) if weights is None else weights)
    result = interpolating_terms(
        base, sample, group_equal_rows(X, 0), count, RunOptions(n_jobs=n_jobs)
    )
    return replace(base, terms=[ramp, *result.terms]), result


def hard_tables():
    X = np.random.default_rng(0).normal(size=(200, 4))
    one = np.nextafter(1.0, 2.0)
    yield "plain", X
    yield "one input", X[:, :1].copy()
    yield "one row", X[:1]
    yield "constant columns", X * [1, 0, 1, 0] + 7
    yield "huge offsets", X + np.array([1e12, -1e9, 0, 1e15])
    yield "mixed scales", X * [1e-200, 1e200, 1, 1e-9]
    yield "grid", np.array(list(itertools.product(range(6), repeat=3)), dtype=float)
    yield "one ulp", np.vstack([X, np.where(np.eye(4)[np.arange(200) % 4], np.nextafter(X, 9), X)])
    yield "ulp chain", np.array([[1.0], [one], [np.nextafter(one, 2)], [5.0]])
    yield "ulp square", np.vstack([X[:, :2], list(itertools.product([1.0, one], repeat=2))])
    for tiny in (1e-20, 1e-300):
        yield f"0 and {tiny}", np.vstack([X * [0, 1, 1, 1], X, X[:3] * [tiny, 1, 1, 1]])


@pytest.mark.parametrize("X", [pytest.param(X, id=name) for name, X in hard_tables()])
@pytest.mark.parametrize("count", [1, 64])
def test_passes_through_every_distinct_row(X, count):
    y = np.random.default_rng(1).normal(size=(len(X), 2))
    network, result = interpolate(X, y, count=count)
    assert result.conflicts == 0
    np.testing.assert_allclose(network.predict(X), y, rtol=0, atol=1e-10)


def test_equal_rows_get_their_weighted_mean():
    X = np.array([[0.0, 1], [-0.0, 1], [2, 3], [2, 3], [5, 1]])
    network, result = interpolate(X, [0.0, 4, 7, 7, 9], np.array([3.0, 1, 1, 1, 1]))
    assert result.conflicts == 2
    np.testing.assert_allclose(network.predict(X), [1, 1, 7, 7, 9])


def test_row_order_threads_and_repeats_change_no_bit():
    random = np.random.default_rng(2)
    X, y, new = random.normal(size=(90, 3)), random.normal(size=90), random.normal(size=(50, 3))
    weights = random.integers(1, 4, 90)
    rows = random.permutation(np.repeat(np.arange(90), weights))
    weighted, _ = interpolate(X, y, weights.astype(float))
    repeated, _ = interpolate(X[rows], y[rows], n_jobs=3)
    np.testing.assert_array_equal(weighted.predict(new), repeated.predict(new))


def test_adds_little_noise_at_new_rows():
    random = np.random.default_rng(3)
    X, new = random.normal(size=(2, 2000, 6)) * [1, 1e3, 1e-3, 1, 1, 1]
    network, result = interpolate(X, 1 + np.clip(X[:, 0], 0, 1) + random.normal(size=2000))
    assert [term.kind for term in result.terms] == ["interpolating"] * 64
    assert np.mean((network.predict(new) - network.smooth().predict(new)) ** 2) < 1.5 * 2 / (3 * 64)


def test_collinear_rows_sort_differently_along_each_direction():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 1)) + 1e-3 * rng.normal(size=(2000, 6))
    inputs, fresh = inputs[:1000], inputs[1000:]
    level = Network([0.0], (), inputs.min(axis=0), inputs.max(axis=0), np.zeros(6))
    noise = Sample(inputs, rng.normal(size=(1000, 1)), np.ones(1000))
    found = interpolating_terms(level, noise, group_equal_rows(inputs, 0), 64, RunOptions())
    spikes = replace(level, terms=found.terms)
    assert spikes.predict(fresh).var() < 2 * 2 / (3 * 64)


@pytest.mark.parametrize("copies", [1, 2, 5])
@pytest.mark.parametrize("distinct", [9, 10, 11, 50])
def test_distinct_rows_are_counted_wherever_they_stand(distinct, copies):
    rows = np.repeat(np.arange(float(distinct)), copies)[:, None]
    assert has_more_distinct(rows, 10) == (distinct > 10)
