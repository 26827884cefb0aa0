"""One fit and its predictions, timed in the same way for a Python estimator and for R's ppr."""

import shutil
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.records import Skipped
from benchmarks.timing import cpu_seconds


@dataclass(frozen=True)
class Trial:
    """Predictions (for classes, a column of probabilities each) and CPU seconds."""

    on_train: np.ndarray
    on_test: np.ndarray
    fit_s: float
    predict_s: float
    intervals: np.ndarray | None = None
    """The ends of 90% intervals on the test rows, if the model has them."""


def rmse(predicted: np.ndarray, actual: np.ndarray) -> float:
    return float(np.sqrt(np.mean((np.ravel(predicted) - actual) ** 2)))


def try_estimator(model: Any, X: Any, y: np.ndarray, X_test: Any, classify: bool = False) -> Trial:
    with warnings.catch_warnings(action="ignore"):
        _, fit_s = cpu_seconds(lambda: model.fit(X, y), at_least=0)
        predict = model.predict_proba if classify else model.predict
        on_train = predict(X)  # First, so that prediction is warm when it is timed.
        on_test, predict_s = cpu_seconds(lambda: predict(X_test))
        intervals = model.predict_interval(X_test) if hasattr(model, "predict_interval") else None
    return Trial(np.asarray(on_train), np.asarray(on_test), fit_s, predict_s, intervals)


def try_ppr(X: np.ndarray, y: np.ndarray, X_test: np.ndarray, terms: int, max_terms: int) -> Trial:
    """Run R's ``ppr``. Predictions have a column for each column of ``y``."""
    if not shutil.which("Rscript"):
        raise Skipped("Rscript is not on the PATH")
    outputs = y.size // len(y)
    sizes = map(str, (X.shape[1], outputs, terms, max_terms))
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"x": X, "y": y, "x_test": X_test}.items():
            np.asarray(values, dtype=np.float64).tofile(Path(folder, name))
        script = str(Path(__file__).with_name("ppr.R"))
        done = subprocess.run(["Rscript", script, folder, *sizes], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        on_train, on_test, seconds = (
            np.fromfile(Path(folder, name)) for name in ("on_train", "on_test", "seconds")
        )
    return Trial(on_train.reshape(-1, outputs), on_test.reshape(-1, outputs), *seconds.tolist())
