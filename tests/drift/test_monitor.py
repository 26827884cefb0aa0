import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from gvpnet import DriftMonitor, InputError
from gvpnet.drift.statistics import share_test


def table(rows, seed):
    rng = np.random.default_rng(seed)
    a, noise, c = rng.normal(size=(3, rows))
    colour = rng.choice(["red", "green", "blue"], rows)
    return pd.DataFrame({"a": a, "b": a + noise / 2, "c": c.round(1), "colour": colour})


@pytest.fixture(scope="module")
def monitor():
    return DriftMonitor().fit(table(5000, 0))


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0, 1), st.floats(0, 1))
def test_the_tail_bounds_the_exact_one_closely(n, m, p, q):
    before, now = round(p * n), round(q * m)
    law = stats.hypergeom(n + m, before + now, m)
    exact = min(1, 2 * law.cdf(now), 2 * law.sf(now - 1))
    bound = np.exp(share_test(before, n, now, m)[0])
    assert bound >= exact * (1 - 1e-8)
    assert exact > 1e-3 or bound <= 1.15 * exact


@pytest.mark.parametrize(("before", "now", "width"), [(500, 500, 32), (40, 2000, 3), (2000, 8, 3)])
def test_false_alarms_stay_in_budget(before, now, width):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        X = rng.lognormal(size=(before + now, width))
        X[:, 0] = X[:, 0] > 4
        alarms += DriftMonitor().fit(X[:before]).check(X[before:]).drifted
    assert alarms <= 4


def test_the_reference_has_not_drifted_from_itself(monitor):
    result = monitor.check(table(5000, 0).astype({"c": "float32"}))
    assert (result.drifted, result.p_value, result.findings) == (False, 1, ())


def test_a_stuck_value_is_located(monitor):
    new = table(500, 1)
    new.loc[:24, "a"] = 0.5
    result = monitor.check(new)
    finding = result.findings[0]
    assert (finding.role, finding.name, finding.kind) == ("column", "a", "interval")
    low, high = finding.interval
    assert low < 0.5 < high < low + 0.05
    assert finding.share_now == new.a.between(low, high).mean()
    assert finding.share_before == pytest.approx(table(5000, 0).a.between(low, high).mean())
    assert finding.counts.sum() == 500
    assert json.loads(json.dumps(result.to_dict()))["findings"][0]["text"] == str(finding)


def test_a_shuffle_shows_only_between_columns(monitor):
    new = table(500, 1)
    new["b"] = new.b.to_numpy()[::-1]
    assert {f.role for f in monitor.check(new).findings} == {"dependence", "distance"}


def test_two_rows_with_a_gap_and_a_new_category(monitor):
    new = pl.DataFrame({"a": [np.nan, 0.1], "b": [0, 0], "c": [0, 0], "colour": ["red", "tan"]})
    result = monitor.check(new)
    found = [(f.name, f.kind, f.share_before, f.share_now) for f in result.findings]
    assert found == [("a", "gaps", 0, 0.5), ("colour", "new category", 0, 0.5)]
    assert (result.gaps, result.out_of_range) == ({"a": 1}, {"colour": 1})


def test_unusable_columns_do_not_stop_the_rest(monitor):
    result = monitor.check(table(500, 1).drop(columns="a").assign(b="broken", c=np.inf))
    found = {(f.name, f.kind) for f in result.findings}
    assert found == {("a", "gaps"), ("b", "gaps"), ("c", "out of range")}
    assert len(result.notes) == 2


def test_odd_columns_raise_no_alarm_until_they_change():
    def odd(seed, start="2024-01-01"):
        rng = np.random.default_rng(seed)
        days = pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 90, 900), "D")
        return table(900, seed).assign(
            empty=np.nan,
            constant=0.0,
            huge=rng.normal(size=900) * 1e300,
            flag=rng.random(900) < 0.1,
            key=[f"id{k}" for k in rng.integers(0, 3000, 900)],
            sparse=pd.array(rng.choice([1, 2, None], 900), dtype="Int64"),
            day=days,
        )

    monitor = DriftMonitor().fit(odd(0))
    assert not monitor.check(odd(1)).drifted
    (finding,) = monitor.check(odd(1, "2025-01-01")).findings
    assert "2024-03-30" in finding.text


def test_a_trivial_shift_in_many_rows_is_no_drift():
    X = np.random.default_rng(0).normal(size=(2, 120_000, 20))
    monitor = DriftMonitor().fit(X[0])
    assert monitor.reference_.views[0].counts.sum() == 120_000
    assert monitor.check(X[0]).out_of_range == {}
    assert not monitor.check(X[1] + 0.03).drifted
    assert monitor.check(X[1] + 0.15).findings[0].kind == "location"


def test_counts_merge_exactly(monitor):
    new = table(1001, 2)
    parts = [pickle.loads(pickle.dumps(monitor.count(p))) for p in (new[:1], new[1:1], new[1:])]
    assert_array_equal(sum(parts).leaves, monitor.count(new).leaves)
    assert monitor.check(sum(parts)) == monitor.check(new)
    with pytest.raises(InputError, match="another reference"):
        DriftMonitor().fit(new).check(parts[0])


@pytest.mark.parametrize("horizon", [None, 64])
def test_a_stream_does_not_depend_on_its_batches(monitor, horizon):
    new = table(1001, 3)
    new.loc[600:, "a"] += 0.5
    runs = []
    for size in 1001, 100, 37:
        stream = monitor.stream(100, horizon)
        runs.append([r for at in range(0, 1001, size) for r in stream.update(new[at : at + size])])
        assert stream.drifted
    assert runs[0] == runs[1] == runs[2]
    assert [result.rows for result in runs[0][:7]] == [100, 100, 200, 100, 100, 200, 400]
    assert len(runs[0]) == 18
    assert not any(result.drifted for result in runs[0][:10])


def test_a_stream_keeps_one_budget(monitor):
    streams = [monitor.stream(50, 16) for _ in range(20)]
    for seed, stream in enumerate(streams, 10):
        stream.update(table(800, seed))
    assert sum(stream.drifted for stream in streams) <= 2
    with pytest.raises(InputError, match="horizon"):
        streams[0].update(table(1, 0))


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda m: DriftMonitor(alpha=5), "alpha"),
        (lambda m: DriftMonitor("model"), "fitted gvpnet estimator"),
        (lambda m: DriftMonitor().check([[1]]), "fit first"),
        (lambda m: m.check(table(0, 0)), "no rows"),
        (lambda m: m.check(np.ones((3, 2))), "4 are watched"),
        (lambda m: m.check(pd.DataFrame({"z": [1]})), "none of the watched"),
        (lambda m: m.check(table(2, 0), [1, 2]), "need a model"),
        (lambda m: m.stream(0), "window"),
    ],
)
def test_bad_input_is_explained(monitor, act, message):
    with pytest.raises(InputError, match=message):
        act(monitor)


@pytest.mark.parametrize("rows", [2000, 8000])
def test_bins_are_no_new_values_once_their_gaps_are_gone(rows):
    ages = np.random.default_rng(0).integers(1, 20, rows)
    ages[0] = 0
    old = pd.DataFrame({"age": pd.cut(ages, [0, 5, 10, 20])})
    assert not DriftMonitor().fit(old).check(old.dropna()).drifted
