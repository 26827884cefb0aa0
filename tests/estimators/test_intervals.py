from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from gvpnet import (
    GVPRegressor,
    InputError,
    Network,
    ParallelGVPRegressor,
    ProjectionPursuitRegressor,
    load,
    save,
)
from gvpnet.estimators.error_scale import _PENALTIES, _fit_curves, for_all_rows
from gvpnet.fitting.result import Fit
from gvpnet.model.intervals import Intervals
from gvpnet.model.records import Calibration

quick = partial(ProjectionPursuitRegressor, n_terms=1)


def noisy(rows, seed=0):
    """The mean depends on the first input alone, and the noise on the second alone."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    return X, np.sin(2 * X[:, 0]) + 0.1 * np.exp(1.2 * X[:, 1]) * rng.normal(size=rows)


def covered(intervals, y):
    return (intervals[..., 0] <= y) & (y <= intervals[..., 1])


@pytest.mark.parametrize("estimator", [quick, ParallelGVPRegressor])
def test_intervals_follow_noise_that_the_prediction_does_not_show(estimator):
    fitted = estimator().fit(*noisy(1600))
    X, y = noisy(2000, seed=1)
    intervals = fitted.predict_interval(X)
    assert intervals.shape == (2000, 2)
    widths, quiet, loud = np.diff(intervals), X[:, 1] < -0.5, X[:, 1] > 0.5
    assert widths[loud].mean() > 3 * widths[quiet].mean()
    for rows in quiet, loud:
        assert 0.82 < covered(intervals, y)[rows].mean() < 0.97
    for coverage in 0.5, 0.9, 0.99:
        found = covered(fitted.predict_interval(X, coverage), y).mean()
        assert found == pytest.approx(coverage, abs=0.1 * np.sqrt(coverage * (1 - coverage)))


def test_one_gvp_term_has_intervals_too():
    X, y = noisy(2000, seed=1)
    fitted = GVPRegressor([1, 0, 0]).fit(*noisy(1000))
    assert covered(fitted.predict_interval(X), y).mean() == pytest.approx(0.9, abs=0.03)


def test_each_output_has_its_own_scale(tmp_path):
    def outputs(X, y):
        return X, np.column_stack([1e-8 * y, 1e9 * y + 1e12, np.full(len(y), 3.5)])

    fitted = quick().fit(*outputs(*noisy(800)))
    X, y = outputs(*noisy(2000, seed=1))
    intervals = fitted.predict_interval(X)
    assert covered(intervals, y).mean(axis=0)[:2] == pytest.approx([0.9, 0.9], abs=0.04)
    assert (intervals[:, 2] == 3.5).all()
    save(fitted, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_interval(X), intervals)


def test_weights_equal_repeats_and_rows_of_weight_zero_change_nothing():
    X, y = noisy(150)
    counts = np.random.default_rng(0).integers(1, 4, 150)
    rows = np.repeat(np.arange(150), counts)[::-1]
    repeated = quick().fit(X[rows], y[rows])
    weighted = quick().fit(np.vstack([X, 1e6 * X[:5]]), [*y, *[1e9] * 5], [*counts, *[0] * 5])
    assert_array_equal(weighted.predict_interval(X), repeated.predict_interval(X))
    assert_array_equal(weighted.feature_importances_, repeated.feature_importances_)


def test_distant_clusters_and_an_input_of_three_values_give_finite_intervals():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=120) + np.repeat([0, 100], 60), rng.integers(0, 3, 120)])
    fitted = quick().fit(X, X[:, 0] / 100 + 0.05 * (1 + X[:, 1]) * rng.normal(size=120))
    widths = np.diff(fitted.predict_interval(np.linspace([-500, -3], [500, 9], 200)))
    assert 0.05 < widths.min() <= widths.max() < 2


def test_too_few_rows_are_named():
    X, y = noisy(8)
    fitted = quick().fit(X, y)
    with pytest.raises(InputError, match=r"needs 19 .* has 8\. .* at most 0\.888"):
        fitted.predict_interval(X, 0.95)
    assert np.isfinite(fitted.predict_interval(X, 0.888)).all()
    for coverage in 90, 0, 1, np.nan, "0.9":
        with pytest.raises(InputError, match="between 0 and 1"):
            fitted.predict_interval(X, coverage)


@pytest.mark.parametrize(("rows", "coverage", "rank"), [(9, 0.9, 9), (19, 0.9, 18), (20, 0.9, 19)])
def test_the_quantile_has_the_conformal_rank(rows, coverage, rank):
    scores = np.arange(rows, 0.0, -1)[:, None]
    intervals = Intervals(Network([0], [], [0], [1], [0]), scores)
    assert intervals.multiples(np.full(rows, 0.3), coverage) == rank


def test_no_row_is_scored_by_a_scale_that_it_helped_to_fit():
    x = np.repeat([0.0, 1.0], 20)
    sizes = x - 0.5 + np.random.default_rng(0).normal(size=40)
    _, found = _fit_curves(x[:, None], sizes, np.ones(40))
    z = x - 0.5
    refits = [z * (z @ sizes - z * sizes) / (z @ z - z**2 + penalty) for penalty in _PENALTIES]
    np.testing.assert_allclose(found, min(refits, key=lambda fit: np.sum((fit - sizes) ** 2)))


@pytest.mark.parametrize(("heavy", "least"), [(1.0, 1.0), (10.0, 3.0)])
def test_intervals_stay_wide_enough_for_the_weight_of_the_networks_own_rows(heavy, least):
    is_far = np.arange(100) < 5
    actual, weights = np.where(is_far, 3.0, 1.0)[:, None], np.where(is_far, heavy, 1.0)
    calibration = Calibration(actual, actual + 1, actual, weights)
    zero, level = (Network([0.0], [], [0] * n, [1] * n, [0] * n) for n in (1, 2))
    intervals = Intervals(level, np.ones((100, 1)))
    fit = Fit(zero, np.zeros(100), calibration.predicted, unseen_share=0.25, error_ratio=0.01)
    narrowed = for_all_rows(intervals, fit, np.zeros((100, 1)), calibration)
    assert_array_equal(narrowed.scores, least)


@pytest.mark.parametrize(("held_out", "expected"), [(10.0, 1.5), (1.2, 1.2), (0.5, 1.0)])
def test_intervals_reach_no_further_than_the_overfit_allows(held_out, expected):
    actual = np.ones((100, 1))
    calibration = Calibration(actual, actual + held_out, actual, np.ones(100))
    zero, level = (Network([0.0], [], [0] * n, [1] * n, [0] * n) for n in (1, 2))
    intervals = Intervals(level, held_out * actual)
    fit = Fit(zero, np.zeros(len(actual)), calibration.predicted, most_overfit=1.5)
    narrowed = for_all_rows(intervals, fit, 0 * actual, calibration)
    np.testing.assert_allclose(narrowed.scores, expected)


@pytest.mark.parametrize("seed", range(3))
def test_pursuit_covers_a_noise_free_target_at_about_the_stated_rate(seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (5000, 4))
    y = np.sin(2 * X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3]
    fitted = ProjectionPursuitRegressor(n_terms=3).fit(X[:2000], y[:2000])
    assert 0.87 < covered(fitted.predict_interval(X[2000:]), y[2000:]).mean() < 0.97


def coverage_over_designs(function, rows, inputs, noise, copies=1, designs=6):
    shares = []
    for rng in map(np.random.default_rng, range(designs)):
        X, new = rng.random((rows, inputs)).repeat(copies, axis=0), rng.random((1000, inputs))
        y, actual = (function(*x.T) + noise * rng.normal(size=len(x)) for x in (X, new))
        shares.append(covered(ParallelGVPRegressor().fit(X, y).predict_interval(new), actual))
    return np.mean(shares)


def friedman(a, b, c, d, e, *_):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def peaks(a, b):
    return np.exp(-30 * ((a - 0.3) ** 2 + (b - 0.4) ** 2)) + np.sin(9 * a * b)


def test_a_wide_noisy_design_is_covered_whichever_sizes_the_members_take():
    assert coverage_over_designs(friedman, 300, 60, noise=2.0) > 0.87


def test_a_noise_free_surrogate_is_not_charged_for_the_rows_that_its_folds_lack():
    assert 0.86 < coverage_over_designs(peaks, 120, 2, noise=0.0) < 0.94


@pytest.mark.parametrize("copies", [2, 150])
def test_replicates_do_not_pass_for_precision_between_the_points(copies):
    assert coverage_over_designs(peaks, 30, 2, noise=1e-3, copies=copies) > 0.86


def by_site(effects, prefix, rows, rng):
    sites, x = rng.integers(len(effects), size=rows), rng.normal(size=rows)
    X = pd.DataFrame({"x": x, "site": pd.Categorical([f"{prefix}{site}" for site in sites])})
    return X, x + effects[sites] + 0.2 * rng.normal(size=rows)


@pytest.mark.filterwarnings("ignore:Column 'site' has a level that training did not see")
@pytest.mark.parametrize("levels", [16, 60])
@pytest.mark.parametrize("spread", [0, 1])
def test_intervals_cover_unseen_levels_as_far_as_the_known_ones_differ(levels, spread, tmp_path):
    rng = np.random.default_rng(0)
    effects = spread * stats.norm.ppf((rng.permutation(levels) + 0.5) / levels)
    X, y = by_site(effects, "old", 1500, rng)
    model = quick(extrapolation="linear").fit(X, y)
    new, actual = by_site(spread * rng.normal(size=1000), "new", 2000, rng)
    save(model, tmp_path / "model.gvp")
    lower, upper = load(tmp_path / "model.gvp").predict_interval(new).T
    assert 0.85 < np.mean((lower < actual) & (actual < upper)) < 0.96
    mixed = model.predict_interval(pd.concat([X[:5], new[:5]]).astype({"site": "category"}))
    assert_array_equal(mixed[:5], model.predict_interval(X[:5]))
    assert_array_equal(mixed[5:].T, [lower[:5], upper[:5]])
    assert np.ptp(mixed[:5], axis=1).max() < 1


@pytest.mark.filterwarnings("ignore:Column 'site' has a level that training did not see")
def test_an_unseen_level_is_not_taken_for_a_gap_and_still_widens_the_interval():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(400), "site": rng.choice(["a", "b", "c", None], 400)})
    y = X["x"] + X["site"].map({"a": -1, "b": 0, "c": 1}).fillna(20) + 0.05 * rng.normal(size=400)
    model, new = quick().fit(X, y), pd.DataFrame({"x": [0.5, 0.5], "site": ["b", "d"]})
    assert model.predict(new) == pytest.approx([0.5, 0.5], abs=0.2)
    known, unseen = np.ptp(model.predict_interval(new), axis=1)
    assert unseen > 2 > known


def test_intervals_allow_for_interpolating_terms_where_the_noise_is_small():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(5000, 3))
    quiet = X[:, 0] < 0.5
    y = X[:, 1] + rng.normal(size=5000) * np.where(quiet, 0.002, 0.3)
    model = ParallelGVPRegressor(interpolate=True).fit(X[:3000], y[:3000])
    low, high = model.predict_interval(X[3000:]).T
    assert np.mean(((low <= y[3000:]) & (y[3000:] <= high))[quiet[3000:]]) > 0.85
