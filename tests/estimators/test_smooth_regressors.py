"""What the pursuit and parallel regressors promise, on ordinary tables and on hard ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gvpnet import (
    FitWarning,
    InputError,
    ParallelGVPRegressor,
    ProjectionPursuitRegressor,
    load,
    save,
)

both = pytest.mark.parametrize("estimator", [ProjectionPursuitRegressor, ParallelGVPRegressor])
DIRECTIONS = np.array([[0.8, 0.6, 0.0, 0.0], [0.0, 0.0, 0.8, -0.6]])


def ridges(rows, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 4))
    first, second = DIRECTIONS @ X.T
    return X, np.sin(2 * first) + 0.2 * second**2 + noise * rng.normal(size=rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0))


def test_pursuit_finds_the_true_terms_in_a_fixed_order_and_sign():
    model = ProjectionPursuitRegressor().fit(*ridges(600))
    found = np.array([t.direction / np.linalg.norm(t.direction) for t in model.network_.terms])
    np.testing.assert_allclose(found, DIRECTIONS, atol=0.02)
    assert rmse(model, *ridges(2000, noise=0, seed=1)) < 0.02


@pytest.mark.parametrize("n_terms", [1, 3, 7])
def test_pursuit_fits_the_number_of_terms_asked(n_terms):
    assert len(ProjectionPursuitRegressor(n_terms).fit(*ridges(150)).network_.terms) == n_terms


def test_parallel_passes_through_noisy_rows_and_predicts_like_its_smooth_part():
    X, y = ridges(500, noise=0.3)
    model = ParallelGVPRegressor().fit(X, y)
    assert np.abs(model.predict(X) - y).max() < 1e-9 * y.std()
    new = ridges(5000, noise=0.3, seed=1)
    assert rmse(model, *new) < 1.01 * rmse(model.network_.smooth(), *new) < 0.33


def test_interpolation_is_declined_on_one_noisy_input_unless_asked_for():
    X, y = ridges(300, noise=0.3)
    declined = ParallelGVPRegressor().fit(X[:, :1], y)
    assert "does not pass through" in declined.model_.notes[0]
    assert rmse(declined, X[:, :1], y) > 0.2
    assert rmse(ParallelGVPRegressor(interpolate=True).fit(X[:, :1], y), X[:, :1], y) < 1e-12


def test_interpolation_is_declined_where_noisy_inputs_repeat_by_chance():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (2600, 3)).astype(float)
    truth = np.sin(X[:, 0]) + X[:, 1] / 4
    y = truth + 0.5 * rng.normal(size=2600)
    model = ParallelGVPRegressor().fit(X[:600], y[:600])
    assert "repeat their inputs" in model.model_.notes[0]
    assert rmse(model, X[600:], truth[600:]) < 0.15


@pytest.mark.parametrize(
    ("inputs", "copies", "passes"), [(2, 0, False), (2, 20, True), (2, 100, False), (1, 20, False)]
)
def test_rows_that_recur_whole_repay_a_small_cost_of_interpolating(inputs, copies, passes):
    rng = np.random.default_rng(2)
    X = rng.random((100, inputs))
    y = X.sum(axis=1) + 0.3 * rng.normal(size=100)
    rows = np.r_[:100, :copies]
    assert (rmse(ParallelGVPRegressor().fit(X[rows], y[rows]), X, y) < 1e-9) == passes


@pytest.mark.parametrize(("coarse", "copies"), [(True, 80), (False, 40)])
def test_deliberate_replicates_are_met_at_their_mean(coarse, copies):
    rng = np.random.default_rng(0)
    points = np.indices((4, 4, 5)).reshape(3, -1).T / 4 if coarse else rng.random((80, 3))
    X = np.vstack([points, points[:copies]])
    y = X.sum(axis=1) + 0.1 * rng.normal(size=len(X))
    predicted = ParallelGVPRegressor().fit(X, y).predict(points[:copies])
    np.testing.assert_allclose(predicted, (y[:copies] + y[80:]) / 2, atol=1e-9)


def test_a_large_table_gets_the_terms_that_it_needs():
    rng = np.random.default_rng(0)
    X, mixing = rng.normal(size=(14_000, 12)), rng.normal(size=(12, 14)) / 1.7
    truth = np.tanh(X @ mixing + rng.normal(size=14)) @ rng.normal(size=14)
    y = truth + 0.1 * rng.normal(size=len(X))
    model = ParallelGVPRegressor(interpolate=False).fit(X[:12_000], y[:12_000])
    assert rmse(model, X[12_000:], truth[12_000:]) < 0.1


def test_detail_terms_learn_effects_of_single_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 120, 3000), rng.normal(size=3000)])
    truth = rng.normal(size=120)[X[:, 0].astype(int)] + X[:, 1]
    y = truth + 0.2 * rng.normal(size=3000)
    model = ParallelGVPRegressor(interpolate=False).fit(X[:2000], y[:2000])
    assert rmse(model, X[2000:], truth[2000:]) < 0.2


@both
def test_threads_row_order_weights_and_frames_change_nothing(estimator, tmp_path):
    X, y = ridges(120)
    counts = np.random.default_rng(0).integers(1, 4, len(y))
    new = ridges(50, seed=1)[0]
    model = estimator(n_jobs=1).fit(X, y, sample_weight=counts)
    expected = model.predict(new)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(y)), counts))
    np.testing.assert_array_equal(estimator(n_jobs=3).fit(X[rows], y[rows]).predict(new), expected)
    wild = pl.DataFrame(np.vstack([X, 1e6 * X[:5]]), schema=list("abcd"))
    padded = estimator().fit(wild, np.append(y, [1e9] * 5), np.append(counts, [0] * 5))
    np.testing.assert_array_equal(padded.predict(pd.DataFrame(new, columns=list("abcd"))), expected)
    save(model, tmp_path / "model.gvp")
    np.testing.assert_array_equal(load(tmp_path / "model.gvp").predict(new), expected)


@both
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_weights_scale_hardly_matters(estimator, scale):
    model = estimator().fit(*ridges(200), sample_weight=np.full(200, scale))
    assert rmse(model, *ridges(500, noise=0, seed=1)) < 0.05


@both
def test_held_out_error_is_honest_on_pure_noise(estimator):
    rng = np.random.default_rng(0)
    model = estimator().fit(rng.normal(size=(150, 12)), y := rng.normal(size=150))
    assert model.model_.calibration.rmse[0] > 0.97 * y.std()
    assert model.predict(rng.normal(size=(500, 12))).std() < 0.5


@pytest.mark.parametrize("seed", [18, 21])
def test_pursuit_survives_noise_that_draws_a_direction_to_zero(seed):
    rng = np.random.default_rng(seed)
    model = ProjectionPursuitRegressor().fit(X := rng.normal(size=(70, 12)), rng.normal(size=70))
    assert model.predict(X).std() < 0.5


@both
def test_a_linear_target_is_not_capped_in_the_corners_of_the_box(estimator):
    X = np.random.default_rng(0).uniform(-1, 1, (100, 6))
    model = estimator().fit(X, X.sum(axis=1))
    corners = np.array([X.min(axis=0), X.max(axis=0)])
    np.testing.assert_allclose(model.predict(corners), corners.sum(axis=1), atol=0.01)


@both
def test_units_and_offsets_do_not_hurt(estimator):
    def rescaled(X, y):
        return X * [1e-120, 1e120, 1, 3] + [0, 0, 1e9, -40], y * 1e30

    model = estimator().fit(*rescaled(*ridges(200)))
    assert rmse(model, *rescaled(*ridges(500, noise=0, seed=1))) < 0.05e30


@both
def test_constant_outputs_are_predicted_exactly(estimator):
    X, y = ridges(150)
    new, truth = ridges(300, noise=0, seed=1)
    assert (estimator().fit(X, np.full(150, 3.5)).predict(new) == 3.5).all()
    mixed = estimator().fit(X, np.column_stack([np.full(150, 3.5), y])).predict(new)
    assert (mixed[:, 0] == 3.5).all()
    assert np.std(mixed[:, 1] - truth) < 0.06


@both
@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (3, 2), (5, 4), (15, 30), (40, 300)])
def test_tiny_and_wide_tables_give_modest_predictions(estimator, shape):
    rng = np.random.default_rng(0)
    model = estimator().fit(rng.normal(size=shape), rng.normal(size=shape[0]))
    assert np.abs(model.predict(rng.normal(size=(100, shape[1])))).max() < 30


@both
@pytest.mark.parametrize("runs", [3, 200])
def test_replicated_design_points_are_fitted_near_their_means(estimator, runs):
    X = np.repeat(np.arange(5.0), runs)[:, None]
    y = (X[:, 0] - 2) ** 2 + 0.1 * np.random.default_rng(0).normal(size=len(X))
    model = estimator().fit(X, y)
    np.testing.assert_allclose(model.predict(X[::runs]), [4, 1, 0, 1, 4], atol=0.4 / runs**0.5)
    assert np.abs(model.gradient(np.linspace(0, 4, 200)[:, None])).max() < 8


@both
def test_a_curve_bridges_the_gap_between_distant_clusters(estimator):
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(0, 1, 60), rng.normal(100, 1, 60))
    model = estimator().fit(x[:, None], (x > 50) + 0.05 * rng.normal(size=120))
    bridge = model.predict(np.linspace(5, 95, 100)[:, None])
    assert -0.3 < bridge.min() < bridge.max() < 1.3


def test_a_large_table_is_searched_on_a_sample_and_finished_on_all_rows():
    model = ProjectionPursuitRegressor(n_terms=2).fit(*ridges(60_000, noise=0.5))
    assert rmse(model, *ridges(2000, noise=0, seed=1)) < 0.025
    assert model.model_.calibration.rmse[0] == pytest.approx(0.5, rel=0.04)


def test_grid_search_over_a_pipeline_prefers_the_true_number_of_terms():
    pipeline = make_pipeline(StandardScaler(), ProjectionPursuitRegressor())
    grid = {"projectionpursuitregressor__n_terms": [1, 2]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(*ridges(300)).best_index_ == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ProjectionPursuitRegressor(n_terms=0), "n_terms"),
        (ProjectionPursuitRegressor(n_terms=2.5), "n_terms"),
        (ProjectionPursuitRegressor(n_terms=10**6), "from 1 to 48"),
        (ParallelGVPRegressor(interpolate="yes"), "interpolate"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*ridges(20))


def test_threads_change_nothing_in_a_pursuit_that_searches_on_a_sample():
    X, y = ridges(60_000)
    X = np.column_stack([X, np.random.default_rng(1).normal(size=len(X))])
    one, two = (ProjectionPursuitRegressor(2, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict(X), two.predict(X))
    assert one.feature_importances_[4] == 0
    assert np.std(one.predict(X) - y) < 0.051


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_a_gap_in_a_matrix_is_fitted_as_in_a_frame(weight):
    X, y = ridges(120)
    X[0, 1], weights = np.nan, np.append(weight, np.ones(119))
    fits = [ProjectionPursuitRegressor(1).fit(rows, y, weights) for rows in (X, pl.DataFrame(X))]
    assert np.std(fits[0].predict(X[1:]) - y[1:]) < 0.9 * np.std(y)
    np.testing.assert_array_equal(fits[0].predict(X[1:]), fits[1].predict(X[1:]))


@pytest.mark.parametrize(("row", "typo"), [(0, 100.0), (7, -500.0)])
def test_one_mistyped_input_does_not_decide_a_pursuit(row, typo):
    X, y = ridges(600)
    X[row, 0] = typo
    model = ProjectionPursuitRegressor().fit(X, y)
    assert rmse(model, *ridges(500, noise=0, seed=1)) < 0.05
    assert "shrunk" not in model.summary()


@both
def test_an_input_that_describes_many_levels_serves_for_unseen_ones(estimator):
    rng = np.random.default_rng(0)
    distances, place = rng.uniform(0, 10, 200), rng.integers(200, size=1200)
    X = pd.DataFrame({"place": [f"p{p}" for p in place], "distance": distances[place]})
    X["wind"] = rng.normal(size=len(X))
    y = X["distance"] + 0.1 * rng.normal(size=200)[place] + np.sin(X["wind"])
    y += 0.1 * rng.normal(size=len(X))
    seen = place < 150
    model = estimator().fit(X[seen], y[seen])
    with pytest.warns(FitWarning, match="did not see"):
        assert np.std(model.predict(X[~seen]) - y[~seen]) < 0.2
    assert model.feature_importances_[1] > 0.8


@both
def test_an_unseen_postcode_gets_the_effect_of_its_town(estimator):
    rng = np.random.default_rng(0)
    postcode, x = rng.integers(400, size=2000), rng.normal(size=2000)
    X = pd.DataFrame({"postcode": [f"p{p}" for p in postcode], "x": x})
    X["town"] = [f"t{p % 40}" for p in postcode]
    y = rng.normal(size=40)[postcode % 40] + 0.1 * rng.normal(size=400)[postcode] + x
    y += 0.1 * rng.normal(size=len(X))
    seen = postcode < 320
    model = estimator().fit(X[seen], y[seen])
    with pytest.warns(FitWarning, match="did not see"):
        assert np.std(model.predict(X[~seen]) - y[~seen]) < 0.2


def test_more_inputs_get_a_curve_than_the_members_start_with():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(10_000, 70))
    y = np.cos(2 * X).sum(axis=1) + rng.normal(size=len(X))
    model = ParallelGVPRegressor(interpolate=False).fit(X[:8000], y[:8000])
    assert np.std(model.predict(X[8000:]) - y[8000:]) < 0.42 * y.std()
