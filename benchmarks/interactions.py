"""Long tables whose inputs act together with kinks, beside LightGBM and a deeper network."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import gvpnet
from benchmarks import page, records
from benchmarks.data import Split
from benchmarks.peers import lgbm_es
from benchmarks.timing import cpu_seconds
from benchmarks.trials import rmse

_ROWS = (5000, 50_000)
_NEW_ROWS, _INPUTS, _NOISE = 10_000, 10, 0.05


def critical_path(x: np.ndarray) -> np.ndarray:
    """The length of a project whose ten tasks wait for each other."""
    first = np.maximum(x[0] + x[1], x[2] + x[3])
    return np.maximum.reduce([first + x[4] + x[5], first + x[6] + x[7], x[2] + 2 * x[8] + x[9]])


def basket_option(x: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(2 * x[:6] - 1).mean(axis=0) - (0.8 + 0.6 * x[6]), 0) * (1 + x[7])


def clearance(x: np.ndarray) -> np.ndarray:
    """The least distance between three points in space."""
    points = x[:9].reshape(3, 3, -1)
    return np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).min(axis=0)


def largest_stress(x: np.ndarray) -> np.ndarray:
    """The greatest eigenvalue of a symmetric 4 by 4 matrix."""
    matrices = np.zeros((x.shape[1], 4, 4))
    matrices[:, *np.tril_indices(4)] = x.T - 0.5
    return np.linalg.eigvalsh(matrices)[:, -1]


def tariff(x: np.ndarray) -> np.ndarray:
    """A price by rules on thresholds, which suits trees."""
    return np.where(x[0] > 0.6, 2 * x[1], x[2]) + (x[3] > 0.3) * (x[4] < 0.7) * (1 + (x[5] > 0.5))


FUNCTIONS = critical_path, basket_option, clearance, largest_stress, tariff


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="of the rows")


def run(args: argparse.Namespace) -> str:
    lines = []
    _measure(critical_path, _ROWS[0], args.seed)  # So that loading the kernels is not timed.
    for function in FUNCTIONS:
        for rows in _ROWS:
            key = {"function": function.__name__, "rows": rows, "seed": args.seed}
            measure = partial(_measure, function, rows, args.seed)
            found = records.measure(args.results / "interactions", key, measure)
            if "problem" in found:
                raise SystemExit(f"{function.__name__} on {rows:,} rows {found['problem']}")
            pairs = [f"{found[name]:.3f} ({found[name + '_s']:.1f})" for name in _MODELS]
            lines.append([function.__name__, rows, *pairs])
    return page.table(["Function", "Rows", *_MODELS], lines)


def _deep_network(_: Split) -> TransformedTargetRegressor:
    network = MLPRegressor(
        hidden_layer_sizes=(128, 128), max_iter=500, early_stopping=True, random_state=0
    )
    return TransformedTargetRegressor(network, transformer=StandardScaler())


_MODELS = {
    "parallel": lambda _: gvpnet.ParallelGVPRegressor(n_jobs=1),
    "lgbm_es": lgbm_es,
    "Two hidden layers": _deep_network,
}


def _measure(function: Callable[[np.ndarray], np.ndarray], rows: int, seed: int) -> records.Record:
    rng = np.random.default_rng(seed)
    X = rng.random((rows + _NEW_ROWS, _INPUTS))
    truth, X = function(X.T), StandardScaler().fit_transform(X)
    y = rng.normal(truth, _NOISE * truth.std())
    split, found = Split(X[:rows], y[:rows], X[rows:], truth[rows:], classify=False), {}
    for name, build in _MODELS.items():
        fit = partial(build(split).fit, split.X, split.y)
        model, found[name + "_s"] = cpu_seconds(fit, at_least=0)
        found[name] = rmse(model.predict(split.X_test), truth[rows:]) / truth.std()
    return found
