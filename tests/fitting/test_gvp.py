import numpy as np
import pytest

from gvpnet.fitting import gvp
from gvpnet.fitting.gvp_rows import take_rows
from gvpnet.fitting.result import RunOptions, Sample

DIRECTION = np.array([1.0, -2, 0.5])


def noisy_sample(rows, decimals=15):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 3)).round(decimals)
    y = np.tanh(X @ DIRECTION) + 0.2 * random.normal(size=rows)
    return Sample(X, y[:, None], random.uniform(1, 3, rows))


@pytest.mark.parametrize("decimals", [0, 1, 15])
@pytest.mark.parametrize("pool_rows", [50, 25_000])
def test_held_out_equals_a_refit_without_the_fold(monkeypatch, pool_rows, decimals):
    monkeypatch.setattr(gvp, "POOL_ROWS", pool_rows)
    sample = noisy_sample(900, decimals)
    fit = gvp.fit_gvp(sample, RunOptions(), direction=DIRECTION)
    folds = fit.folds[fit.folds >= 0]
    assert set(folds) == ({0} if pool_rows == 50 else set(range(5)))
    for fold in set(folds):
        refit = gvp.fit_gvp(take_rows(sample, fit.folds != fold), RunOptions(), direction=DIRECTION)
        expected = refit.network.predict(sample.inputs[fit.folds == fold])
        np.testing.assert_allclose(fit.held_out[folds == fold, 0], expected, atol=1e-12)


@pytest.mark.parametrize("pool_rows", [60, 25_000])
def test_a_folds_predictions_never_see_its_targets(monkeypatch, pool_rows):
    monkeypatch.setattr(gvp, "POOL_ROWS", pool_rows)
    sample = noisy_sample(120)
    fit = gvp.fit_gvp(sample, RunOptions(), leave_out="auto")
    spoiled = Sample(sample.inputs, sample.targets + 9 * (fit.folds == 0)[:, None], sample.weights)
    refit = gvp.fit_gvp(spoiled, RunOptions(), leave_out="auto")
    own = fit.folds[fit.folds >= 0] == 0
    np.testing.assert_array_equal(fit.held_out[own], refit.held_out[own])


def test_a_long_table_of_few_distinct_rows_gets_every_fold(monkeypatch):
    monkeypatch.setattr(gvp, "POOL_ROWS", 50)
    sample = take_rows(noisy_sample(10), np.arange(5000) % 10)
    fit = gvp.fit_gvp(sample, RunOptions(), direction=DIRECTION)
    assert np.bincount(fit.folds).tolist() == [1000] * 5
