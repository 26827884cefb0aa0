import os
import signal
from functools import partial

import numpy as np
import polars as pl
import pytest

import gvpnet
from gvpnet.drift import DriftMonitor
from gvpnet.errors import InputError
from gvpnet.estimators import sampling, streaming
from gvpnet.kernels.parts import Parts

dask = pytest.importorskip("dask", reason="missing: dask")
da = pytest.importorskip("dask.array", reason="missing: dask")
dd = pytest.importorskip("dask.dataframe", reason="missing: dask")

pytestmark = pytest.mark.usefixtures("small_sample")
INPUTS = ["a", "b", "site"]
Pursuit = partial(gvpnet.ProjectionPursuitRegressor, n_terms=2)


def lazy(rows, partitions=5):
    return dd.from_pandas(rows.to_pandas(), npartitions=partitions)


def error(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"].to_numpy()) ** 2))


@pytest.fixture(scope="module")
def in_memory(rows):
    return Pursuit().fit(rows[INPUTS], rows["y"])


def test_the_sample_ignores_partitions_and_order_and_merges_copies(rows):
    def drawn(table, partitions):
        frame = lazy(table, partitions)
        return streaming.rows_to_hold(Parts.of(frame[INPUTS], frame["y"]), False, False)[0]

    once, twice = drawn(rows, 2), drawn(pl.concat([rows.reverse(), rows]), 7)
    assert once.table().equals(twice.table())
    assert len(once.weights) == sampling.MOST_ROWS
    assert set(twice.weights) == {2.0}
    assert abs(once.targets.mean() - rows["y"].mean()) < 0.04


def test_a_cluster_matches_memory_though_a_worker_is_killed(rows, in_memory, cluster):
    frame, killed = lazy(rows), []

    with cluster.get_client() as client:

        def kill_one(stage, share):
            if stage == "Refining the terms" and not killed:
                killed.append(min(client.run(os.getpid).values()))
                os.kill(killed[0], signal.SIGKILL)

        frame = frame.persist()  # So that the worker takes partitions with it.
        model = Pursuit().fit(frame[INPUTS], frame["y"], progress=kill_one)
        predictions = model.predict(frame).compute()
    assert killed
    assert error(model, rows) == pytest.approx(error(in_memory, rows), rel=0.01)
    assert model.model_.training.rows == len(rows)
    assert list(model.feature_names_in_) == INPUTS
    np.testing.assert_array_equal(predictions, model.predict(rows))


def test_arrays_with_weights_and_gaps_in_the_target(rows):
    X, y = rows[["a", "b"]].to_numpy(), rows["y"].to_numpy().copy()
    weights = np.where(np.arange(len(y)) < 3000, 0.0, 2.0)  # Two whole blocks count for nothing.
    y[5000:5010] = np.nan
    model = gvpnet.ParallelGVPRegressor().fit(da.from_array(X, (1500, 1)), y, weights)
    assert model.model_.training.rows == 8990
    assert "Dropped 10 of 9,000 rows for lack of a target." in model.model_.notes
    np.testing.assert_array_equal(model.network_.upper, X[(weights > 0) & (y == y)].max(axis=0))
    ends = model.predict_interval(da.from_array(X, 5000))
    assert ends.shape == (len(X), 2)
    np.testing.assert_array_equal(ends.compute(), model.predict_interval(X))


@pytest.mark.parametrize("class_weight", [None, {"high": 3, "low": 1, "rare": 1}])
def test_a_class_of_one_row_is_kept_and_the_shares_hold(rows, class_weight):
    labels = np.where(rows["y"] > 0.3, "high", "low").astype(object)
    labels[7777] = "rare"
    frame = lazy(rows.with_columns(y=pl.Series(labels.tolist())))
    fit = gvpnet.ProjectionPursuitClassifier(n_terms=1, class_weight=class_weight).fit
    model = fit(frame[INPUTS], frame["y"])
    assert list(model.classes_) == ["high", "low", "rare"]
    weights = np.where(labels == "high", 3 if class_weight else 1, 1)
    chances = model.predict_proba(frame).compute()[:, 0]
    expected = np.average(labels == "high", weights=weights)
    assert np.average(chances, weights=weights) == pytest.approx(expected, abs=0.01)
    assert (model.predict(frame).compute() == labels).mean() > 0.8


def test_a_small_table_is_fitted_as_in_memory(rows):
    few = rows[::40].to_pandas().assign(day=np.arange(300).astype("M8[D]"))
    few["code"] = (few.index % 3).astype("category")
    frame = dd.from_pandas(few, npartitions=3)
    streamed = Pursuit().fit(frame.drop(columns="y"), frame["y"])
    assert streamed.summary() == Pursuit().fit(few.drop(columns="y"), few["y"]).summary()


def test_predicting_is_lazy(rows, in_memory):
    def fail(part):
        raise RuntimeError("computed")

    frame = lazy(rows)
    predictions = in_memory.predict(frame.map_partitions(fail, meta=frame._meta))
    with pytest.raises(RuntimeError, match="computed"):
        predictions.compute()
    with pytest.raises(InputError, match="lacks the model's column 'b'"):
        in_memory.predict(frame[["a", "site"]])
    assert in_memory.score(frame, frame["y"]) == in_memory.score(rows, rows["y"])
    for method in in_memory.gradient, in_memory.contributions, in_memory.outside:
        np.testing.assert_array_equal(method(frame).compute(), method(rows))


def test_a_loaded_model_is_lazy_too_and_matches_by_name(in_memory, rows):
    frame = rows.to_pandas().iloc[:500, ::-1]
    ends = in_memory.model_.predict_interval(dd.from_pandas(frame, npartitions=2), 0.8)
    np.testing.assert_array_equal(ends.compute(), in_memory.predict_interval(frame, 0.8))


def test_refusals_name_their_cause(rows, monkeypatch):
    frame = lazy(rows)
    monkeypatch.setattr(streaming, "MOST_STORED_ROWS", 10_000)
    with pytest.raises(InputError, match=r"limit is 10,000\. Use ParallelGVPRegressor"):
        gvpnet.GVPRegressor().fit(frame[INPUTS], frame["y"])
    with pytest.raises(InputError, match="same partitions"):
        Pursuit().fit(frame[INPUTS], rows["y"])
    frame = lazy(rows.with_columns(rows["a"].clone().scatter(11_000, np.inf)))
    with pytest.raises(InputError, match="In partition 4: Column 'a' has an infinite value"):
        Pursuit().fit(frame[INPUTS], frame["y"])


def test_the_monitor_counts_partitions_as_it_counts_the_whole(rows, in_memory):
    frame, monitor = lazy(rows), DriftMonitor(in_memory)
    expected = monitor.count(rows, rows["y"]).leaves
    np.testing.assert_array_equal(monitor.count(frame, frame["y"]).leaves, expected)
    alone = DriftMonitor().fit(frame)
    assert alone.reference_.rows == len(rows)
    assert not alone.check(frame).drifted
    assert alone.check(frame.assign(a=frame["a"] + 0.2)).drifted
    late = DriftMonitor().fit(frame[frame["y"] > 0])  # The first partition is empty.
    assert late.reference_.schema == alone.reference_.schema


def test_one_typo_outside_the_sample_does_not_spoil_a_streamed_fit(rows, in_memory):
    frame = lazy(rows.with_columns(a=rows["a"].clone().scatter(5000, 1e6)))
    model = Pursuit().fit(frame[INPUTS], frame["y"])
    assert error(model, rows) < 1.01 * error(in_memory, rows)
    assert "'a' holds 1000000" in " ".join(model.model_.notes)
    assert model.network_.upper[0] == 1e6
