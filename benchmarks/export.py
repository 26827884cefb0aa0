"""How far each export, run by its consumer, lies from predict. Needs onnxruntime, torch and gcc."""

import argparse
import ctypes
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import page, records
from benchmarks.problems import three_ridges
from gvpnet import GVPRegressor, ParallelGVPRegressor, ProjectionPursuitRegressor, export

ESTIMATORS = {
    "gvp": GVPRegressor,
    "pursuit": partial(ProjectionPursuitRegressor, n_terms=3),
    "parallel": partial(ParallelGVPRegressor, interpolate=True),
}
CONSUMERS = ["onnxruntime", "PyTorch", "gcc"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--inputs", type=int, default=5)


def run(args: argparse.Namespace) -> str:
    key = {"rows": args.rows, "inputs": args.inputs}
    found = records.measure(args.results / "export", key, partial(_measure, args))
    if "problem" in found:
        raise SystemExit(1)
    worst = max(error for row in found["errors"] for error in row[2:])
    return "\n\n".join(
        [
            f"Fitted to {args.rows:,} rows by {args.inputs} inputs, and compared on those rows and "
            "as many new ones.",
            page.table(["Model", "Inputs near", *CONSUMERS], found["errors"]),
            page.targets([page.at_most("Largest difference, over the spread", worst, 1e-9)]),
        ]
    )


def _measure(args: argparse.Namespace) -> records.Record:
    X, y = three_ridges(2 * args.rows, args.inputs)
    errors = []
    for name, estimator in ESTIMATORS.items():
        for label, rows in {"0": X, "1e9": X + 1e9}.items():
            model = estimator().fit(rows[: args.rows], y[: args.rows])
            misses = np.array(_consume(model, np.ascontiguousarray(rows))) - model.predict(rows)
            errors.append([name, label, *(np.abs(misses).max(axis=1) / y.std()).tolist()])
    return {"errors": errors}


def _consume(model: object, rows: np.ndarray) -> list[np.ndarray]:
    import onnxruntime
    import torch

    session = onnxruntime.InferenceSession(export.to_onnx(model).SerializeToString())
    from_c = np.empty((len(rows), 1))
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "model.c"), Path(folder, "model.so")
        export.to_c(model, source)
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        predict = ctypes.CDLL(str(library)).gvpnet_predict
        for row, out in zip(rows, from_c, strict=True):
            predict(row.ctypes, out.ctypes)
    from_torch = export.to_torch(model)(torch.tensor(rows)).detach().numpy()
    return [session.run(None, {"inputs": rows})[0][:, 0], from_torch[:, 0], from_c[:, 0]]
