"""The drift monitor beside KS, PSI, MMD and a classifier, on corrupted batches of real tables."""

import argparse
import time
import timeit
from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks import page, records
from benchmarks.data import read_table
from benchmarks.drift_peers import PEERS
from benchmarks.drift_shifts import LABELLED, NULLS, SHIFTS, Draw
from benchmarks.problems import three_ridges
from gvpnet import DriftMonitor, GVPRegressor, ParallelGVPRegressor, ProjectionPursuitRegressor

_FITTED, _REFERENCE, _BATCH = 2000, 2000, 500
_SLOW = ("MMD", "Classifier")
_WANTED = {"Rounding": 95, "Burst, 2%": 95, "Shuffle": 90, "Stuck": 70, "Partial shuffle": 70}
_ESTIMATORS = {
    "gvp": GVPRegressor,
    "pursuit": partial(ProjectionPursuitRegressor, n_terms=3),
    "parallel": ParallelGVPRegressor,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tables = ["power", "kin8nm", "elevators", "diamonds10k"]
    parser.add_argument("--tables", nargs="+", default=tables, help="of 5,000 rows or more")
    parser.add_argument("--repeats", type=int, default=40, help="for each table and shift")
    parser.add_argument("--slow-repeats", type=int, default=25, help="for MMD and the classifier")
    parser.add_argument("--fits", type=int, default=3, help="for each table and kind of model")
    parser.add_argument("--rows", type=int, default=1_000_000, help="for the counting speed")


def run(args: argparse.Namespace) -> str:
    key = {"tables": "+".join(args.tables), "repeats": args.repeats}
    found = records.measure(args.results / "drift", key, partial(_measure, args))
    if "problem" in found:
        raise SystemExit(1)
    rates, methods = found["rates"], ["gvpnet", *PEERS]
    rows = [[shift, *(rates[shift].get(m) for m in methods)] for shift in rates]
    rows.append(["Median CPU ms a check", *(found["ms"].get(m) for m in methods)])
    ours = defaultdict(lambda: np.nan, {shift: rates[shift]["gvpnet"] for shift in rates})
    targets = [page.at_most(f"False alarms (%): {shift}", ours[shift], 5) for shift in NULLS]
    targets += [
        page.at_most(f"False alarms (%): a {name} model's own reference", rate, 5)
        for name, rate in found["own"].items()
    ]
    targets += [page.at_least(f"Found (%): {s}", ours[s], least) for s, least in _WANTED.items()]
    targets += [
        page.at_most("Tilt: points behind KS", rates["Tilt"]["KS"] - ours["Tilt"], 10),
        page.at_most("A check (CPU ms)", found["ms"]["gvpnet"], 10),
        page.at_most(f"Counting {args.rows:,} rows by 20 columns (s)", found["count_s"], 2),
    ]
    return "\n\n".join(
        [
            f"Percent of batches that alarm, pooled over {', '.join(args.tables)}. Each table "
            f"gives {args.repeats} batches for each shift ({args.slow_repeats} for MMD and the "
            "classifier), and 2.5 times as many with no shift.",
            page.table(["Shift", *methods], rows),
            page.targets(targets),
        ]
    )


def _measure(args: argparse.Namespace) -> records.Record:
    alarms, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    own = defaultdict(list)
    for seed, name in enumerate(args.tables):
        table, rng = read_table(args.folder / f"{name}.csv"), np.random.default_rng(seed)
        X = table.X.select_dtypes("number").to_numpy(dtype=float)
        X = X[:, X.std(axis=0) > 0]
        X, y = (X - X.mean(axis=0)) / X.std(axis=0), table.y
        for shift, method, alarm, spent in _trials(X, y, rng, args):
            alarms[shift][method].append(alarm)
            seconds[method].append(spent)
        for kind, estimator in list(_ESTIMATORS.items()) * args.fits:
            fitted, rest = np.split(rng.permutation(len(y)), [_FITTED])
            monitor = DriftMonitor(estimator().fit(X[fitted], y[fitted]))
            batches = rest[: len(rest) // _BATCH * _BATCH].reshape(-1, _BATCH)
            own[kind] += [monitor.check(X[rows], y[rows]).drifted for rows in batches]
    X, _ = three_ridges(args.rows, 20)
    count = partial(DriftMonitor().fit(X[:10_000]).count, X)
    return {
        "rates": {s: {m: 100 * np.mean(a) for m, a in by.items()} for s, by in alarms.items()},
        "ms": {method: 1000 * np.median(spent) for method, spent in seconds.items()},
        "own": {kind: 100 * np.mean(found) for kind, found in own.items()},
        "count_s": min(timeit.repeat(count, number=1, repeat=3)),
    }


def _trials(X: np.ndarray, y: np.ndarray, rng: np.random.Generator, args: argparse.Namespace):
    """Yield a shift, a method, its verdict and its time. Each repeat has a fresh reference."""
    fitted, rest = np.split(rng.permutation(len(y)), [_FITTED])
    model = _ESTIMATORS["pursuit"]().fit(X[fitted], y[fitted])
    X, y, predicted = X[rest], y[rest], model.predict(X[rest])
    for repeat in range(int(2.5 * args.repeats)):
        old, pool = np.split(rng.permutation(len(y)), [_REFERENCE])
        monitor = DriftMonitor(model).fit(X[old], y[old])
        monitor.check(X[old[:2]])  # Builds the trees, which every later check shares.
        draw = Draw(X, y, predicted, pool, _BATCH, rng)
        for shift, make in SHIFTS.items():
            scale = 2.5 if shift in NULLS else 1
            if repeat >= scale * args.repeats or (batch := make(draw)) is None:
                continue
            before, (now, labels) = X[old], batch
            start = time.process_time()
            alarm = monitor.check(now, labels if shift in LABELLED else None).drifted
            yield shift, "gvpnet", alarm, time.process_time() - start
            if shift in LABELLED:
                before = np.c_[before, y[old] - predicted[old]]
                now = np.c_[now, labels - model.predict(now)]
            for name, peer in PEERS.items():
                if name not in _SLOW or repeat < scale * args.slow_repeats:
                    start = time.process_time()
                    yield shift, name, peer(before, now, rng), time.process_time() - start
