"""The model file: a zip of one JSON header and plain arrays. See docs/file-format.md."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from gvpnet._files import atomic_write
from gvpnet._types import Floats
from gvpnet.drift.monitor import DriftMonitor
from gvpnet.errors import InputError
from gvpnet.model.classes import output_names
from gvpnet.model.columns import Columns
from gvpnet.model.intervals import Intervals
from gvpnet.model.model import Model, fitted_model
from gvpnet.model.records import Calibration, Training
from gvpnet.model.reference_file import read_reference, reference_arrays, reference_header
from gvpnet.network import Network, Term

FORMAT = "gvpnet model"
VERSION = 2
"""Only a model with group terms needs it. Others keep version 1, which older releases read."""

_HEADER = "model.json"
_NAME_OFFSET = 30
"""Where a zip file holds the name of its first member."""
_NETWORK_ARRAYS = ("intercept", "lower", "upper", "origin")
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Unreadable(Exception):
    """Why a file cannot be read, in words that follow its name."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, a ``Model`` or a ``DriftMonitor`` to one file, for ``load``.

    The same model always gives the same bytes. On an error, an existing file stays as it was.
    """
    header, arrays = _contents(model)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_member(_HEADER), json.dumps(header, indent=1) + "\n")
        for name, array in arrays.items():
            member = _member(f"{name}.npy")
            member.file_size = array.nbytes  # Tells zipfile whether it needs 64-bit sizes.
            with archive.open(member, "w") as stream:
                np.lib.format.write_array(stream, np.ascontiguousarray(array, dtype="<f8"))


def load(path: str | os.PathLike[str]) -> Any:
    """Read the ``Model`` or ``DriftMonitor`` that ``save`` wrote. It gives the same bits.

    Nothing in the file is run as code. A file that is missing, damaged, of another kind or from
    a newer gvpnet raises ``InputError``.
    """
    try:
        with open(path, "rb") as file:
            return _read(file if file.seekable() else io.BytesIO(file.read()))
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"Cannot read the model {path}: {cause}. Check the path.") from error
    except _Unreadable as error:
        raise InputError(f"{path} {error}") from error.__cause__


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model, or the model of a monitor."""
    saved = load(path)
    model = saved.model if isinstance(saved, DriftMonitor) else saved
    if model is None:
        raise InputError(f"{path} is a drift monitor without a model. Give a model's file.")
    return model


def is_saved(path: str | os.PathLike[str]) -> bool:
    """Tell a file that ``save`` wrote, even a damaged one, from a table. Never reads a pipe."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _starts_like_ours(file.read(_NAME_OFFSET + len(_HEADER)))


def _starts_like_ours(start: bytes) -> bool:
    """A truncated zip has no directory, but ours still begin with the header's name."""
    return start.startswith(b"PK") and _HEADER.encode().startswith(start[_NAME_OFFSET:])


def _contents(source: Any) -> tuple[dict[str, Any], dict[str, Floats]]:
    header: dict[str, Any] = {"format": FORMAT, "version": 1}
    if not isinstance(source, DriftMonitor):
        model = fitted_model(source, "save")
        return header | _header(model), _arrays(model)
    if source.reference_ is None:
        raise InputError("This DriftMonitor has no reference yet. Call fit before save.")
    arrays = reference_arrays(source.reference_, "monitor")
    header["monitor"] = {"alpha": source.alpha, **reference_header(source.reference_)}
    if source.model is None:
        return header, arrays
    return header | _header(source.model), arrays | _arrays(source.model)


def _member(name: str) -> zipfile.ZipInfo:
    """Describe a member with no trace of the time or the system."""
    member = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    member.create_system, member.external_attr = 3, 0o100644 << 16
    return member


def _header(model: Model) -> dict[str, Any]:
    return {
        "version": 2 if any(term.kind == "group" for term in model.network.terms) else 1,
        "method": model.method,
        "columns": model.columns.to_data(),
        "targets": model.targets,
        "classes": [c if isinstance(c, str | int | float) else str(c) for c in model.classes],
        **_network_header(model.network),
        "intervals": model.intervals and _intervals_header(model.intervals),
        "training": {"rows": model.training.rows, "sampled_rows": model.training.sampled_rows},
        "notes": model.notes,
        "reference": model.reference and reference_header(model.reference),
    }


def _intervals_header(intervals: Intervals) -> dict[str, Any]:
    between = intervals.between and _network_header(intervals.between)
    optional = {"widens": intervals.widens, "between": between}
    return _network_header(intervals.scale) | {key: own for key, own in optional.items() if own}


def _network_header(network: Network) -> dict[str, Any]:
    terms = [{"kind": term.kind, "knots": len(term.knots)} for term in network.terms]
    return {"extrapolation": network.extrapolation, "terms": terms}


def _network_arrays(network: Network, folder: str) -> dict[str, Floats]:
    terms = network.terms
    arrays = {name: getattr(network, name) for name in _NETWORK_ARRAYS}
    arrays["directions"] = np.reshape([t.direction for t in terms], (-1, network.n_inputs))
    arrays["knots"] = np.concatenate([np.empty(0), *(term.knots for term in terms)])
    arrays["values"] = np.concatenate([np.empty((0, network.n_outputs)), *(t.table for t in terms)])
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def _arrays(model: Model) -> dict[str, Floats]:
    arrays = _network_arrays(model.network, "network")
    if model.intervals is not None:
        arrays |= _network_arrays(model.intervals.scale, "intervals")
        arrays["intervals/scores"] = model.intervals.scores
        if model.intervals.between is not None:
            arrays |= _network_arrays(model.intervals.between, "intervals/between")
    for folder, record in ("training", model.training), ("calibration", model.calibration):
        for field in fields(record):
            if isinstance(value := getattr(record, field.name), np.ndarray):
                arrays[f"{folder}/{field.name}"] = value
    errors = sorted(model.training.error_by_terms.items())
    arrays["training/error_by_terms"] = np.reshape(errors, (-1, 2))
    if model.reference is not None:
        arrays |= reference_arrays(model.reference, "reference")
    return arrays


def _read(file: BinaryIO) -> Model | DriftMonitor:
    start = file.read(_NAME_OFFSET + len(_HEADER))
    ours = _starts_like_ours(start)
    if not start:
        raise _Unreadable("is empty. Copy or fit the model again.")
    try:
        with zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER))
            if ours := isinstance(header, dict) and header.get("format") == FORMAT:
                _check_version(header["version"])
                return (_monitor if "monitor" in header else _model)(header, archive)
    except _SIGNS_OF_DAMAGE as error:
        if ours:
            raise _Unreadable("is truncated or damaged. Copy or fit the model again.") from error
    raise _Unreadable(
        "is not a gvpnet model. Give a file that `gvpnet fit --out` or gvpnet.save wrote."
    )


def _check_version(version: int) -> None:
    if version > VERSION:
        raise _Unreadable(
            f"has format version {version}, and this gvpnet reads up to version {VERSION}. "
            "Upgrade gvpnet."
        )


def _array(archive: zipfile.ZipFile, name: str, *shape: int | None) -> Floats:
    """Read an array of the given shape, in which None stands for any length."""
    data = archive.read(f"{name}.npy")  # Whole, so that the checksum is verified first.
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    lengths_agree = (want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    if array.dtype != "<f8" or not all(lengths_agree):
        raise ValueError(f"{name} holds {array.dtype} of shape {array.shape}")
    return array


def _monitor(header: dict[str, Any], archive: zipfile.ZipFile) -> DriftMonitor:
    model = _model(header, archive) if "method" in header else None
    monitor = DriftMonitor(model, header["monitor"]["alpha"])
    monitor.reference_ = read_reference(header["monitor"], "monitor", partial(_array, archive))
    return monitor


def _model(header: dict[str, Any], archive: zipfile.ZipFile) -> Model:
    columns = Columns.from_data(header["columns"])
    targets, classes = tuple(header["targets"]), tuple(header["classes"])
    inputs = len(columns.features)
    outputs = len(output_names(targets[0], classes) if classes else targets)
    network = _network(header, partial(_array, archive), "network", inputs, outputs)
    weights = _array(archive, "calibration/weights", None)
    actual, predicted, baseline = (
        _array(archive, f"calibration/{name}", len(weights), outputs)
        for name in ("actual", "predicted", "baseline")
    )
    intervals = None
    if described := header["intervals"]:
        intervals = _intervals(described, partial(_array, archive), len(weights), inputs, outputs)
    reference = header.get("reference")
    return Model(
        network=network,
        columns=columns,
        targets=targets,
        method=header["method"],
        training=_training(header, archive, network, len(columns.names)),
        calibration=Calibration(actual, predicted, baseline, weights),
        notes=tuple(header["notes"]),
        classes=classes,
        intervals=intervals,
        reference=reference and read_reference(reference, "reference", partial(_array, archive)),
    )


def _intervals(
    header: dict[str, Any], read: Callable[..., Floats], rows: int, inputs: int, outputs: int
) -> Intervals:
    between = header.get("between")
    return Intervals(
        scale=_network(header, read, "intervals", inputs + outputs, outputs),
        scores=read("intervals/scores", rows, outputs),
        widens=header.get("widens") is True,
        between=_network(between, read, "intervals/between", inputs, outputs) if between else None,
    )


def _network(
    header: dict[str, Any], read: Callable[..., Floats], folder: str, inputs: int, outputs: int
) -> Network:
    ends = np.cumsum([0, *(term["knots"] for term in header["terms"])])
    directions = read(f"{folder}/directions", len(header["terms"]), inputs)
    knots = read(f"{folder}/knots", ends[-1])
    values = read(f"{folder}/values", ends[-1], outputs)
    spans = map(slice, ends[:-1], ends[1:])
    return Network(
        intercept=read(f"{folder}/intercept", outputs),
        terms=[
            Term(direction, knots[span], values[span], term["kind"])
            for term, direction, span in zip(header["terms"], directions, spans, strict=True)
        ],
        lower=read(f"{folder}/lower", inputs),
        upper=read(f"{folder}/upper", inputs),
        origin=read(f"{folder}/origin", inputs),
        extrapolation=header["extrapolation"],
    )


def _training(
    header: dict[str, Any], archive: zipfile.ZipFile, network: Network, columns: int
) -> Training:
    def read(name: str, *shape: int | None) -> Floats:
        return _array(archive, f"training/{name}", *shape)

    inputs, outputs, counts = network.n_inputs, network.n_outputs, header["training"]
    shares, errors = read("leading_shares", None), read("error_by_terms", None, 2)
    return Training(
        rows=int(counts["rows"]),
        sampled_rows=int(counts["sampled_rows"]),
        rmse=read("rmse", outputs),
        target_spread=read("target_spread", outputs),
        input_means=read("input_means", inputs),
        input_spreads=read("input_spreads", inputs),
        term_spreads=read("term_spreads", len(network.smooth().terms), outputs),
        leading_directions=read("leading_directions", len(shares), inputs),
        leading_shares=shares,
        error_by_terms={int(terms): float(error) for terms, error in errors},
        importances=read("importances", columns),
        class_scores=read("class_scores", 2 if header["classes"] else 0),
    )
