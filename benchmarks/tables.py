"""Test error and CPU time on a folder of tables, beside every peer."""

import argparse
import contextlib
import itertools
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks import records
from benchmarks.data import FOLDS, Split, Table, read_table
from benchmarks.models import MODELS, OURS, PEERS
from benchmarks.tables_summary import summarise
from benchmarks.trials import rmse

_GROUPS = {"ours": list(OURS), "peers": list(PEERS)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tables", nargs="+", metavar="NAME", help="file names without .csv (default: all)")
    add(
        "--models",
        nargs="*",
        choices=[*_GROUPS, *MODELS],
        default=list(_GROUPS),
        metavar="NAME",
        help=f"of {', '.join([*_GROUPS, *MODELS])}; with no name, only summarise stored results",
    )
    add("--folds", nargs="+", type=int, choices=range(FOLDS), default=range(FOLDS))
    add("--slow-folds", action="store_true", help="run the slow peers beyond fold 0 too")
    add("--resume", action="store_true", help="leave out runs that already have figures")


def run(args: argparse.Namespace) -> str:
    tables = _read_folder(args.folder)
    if unknown := set(args.tables or []) - tables.keys():
        raise SystemExit(f"No table {', '.join(unknown)}. Choose from {', '.join(tables)}.")
    folder = args.results / "tables"
    stored = records.read_all(folder) if args.resume else []
    done = {(r["table"], r["model"], r["fold"]) for r in stored if "problem" not in r}
    models = dict.fromkeys(name for given in args.models for name in _GROUPS.get(given, [given]))
    warm: set[tuple[str, str]] = set()
    for name, model, fold in itertools.product(args.tables or tables, models, args.folds):
        if (name, model, fold) in done or (fold and MODELS[model].slow and not args.slow_folds):
            continue
        key = {"table": name, "model": model, "fold": fold}
        records.measure(folder, key, partial(_measure, tables[name], model, fold, warm))
    return summarise(list(tables.values()), records.read_all(folder))


def _read_folder(folder: Path) -> dict[str, Table]:
    tables = {}
    for path in sorted(folder.glob("*.csv")):
        try:
            tables[path.stem] = read_table(path)
        except ValueError as error:
            raise SystemExit(f"Cannot use {path}: {error}") from error
    if not tables:
        raise SystemExit(f"No .csv file in {folder}. Give a folder of tables.")
    return tables


def _measure(table: Table, name: str, fold: int, warm: set[tuple[str, str]]) -> records.Record:
    model, split = MODELS[name], table.split(fold)
    if len(table.y) > model.max_rows:
        raise records.Skipped(f"not run above {model.max_rows:,} rows, to save time")
    # Our kernels depend on the table; a quick peer only has imports and caches to fill, once.
    needs = (name, table.name if name in OURS else "")
    if needs not in warm and not model.slow:
        warm.add(needs)
        _warm_up(name, split)
    trial = model.run(split)
    figures = {"fit_s": trial.fit_s, "predict_s": trial.predict_s}
    if table.classify:
        return {"error": log_loss(split.y_test, trial.on_test, labels=np.unique(table.y))} | figures
    if not np.isfinite(trial.on_test).all():
        raise ValueError("some predictions are not finite")
    if trial.intervals is not None:
        low, high = trial.intervals.T
        figures["coverage"] = float(np.mean((low <= split.y_test) & (split.y_test <= high)))
    error = rmse(trial.on_test, split.y_test)
    return {"error": error, "train_error": training_error(split, trial.on_train)} | figures


def _warm_up(name: str, split: Split) -> None:
    """Fit a few of the table's rows, untimed, so that compiling and loading are not timed."""
    few = Split(split.X[:200], split.y[:200], split.X_test, split.y_test, split.classify)
    # These rows may hold a single class, say. The timed fit reports any real problem.
    with contextlib.suppress(Exception):
        MODELS[name].run(few)


def training_error(split: Split, predicted: np.ndarray) -> float:
    """The largest error over the target's standard deviation, on rows that no other contradicts."""
    inputs = [split.X[column].to_numpy() for column in split.X]
    targets = pd.Series(split.y).groupby(inputs, dropna=False).transform("nunique")
    errors = np.abs(np.ravel(predicted) - split.y)[targets.to_numpy() == 1]
    return float(errors.max(initial=0) / split.y.std())
