"""A drift reference as a JSON value and plain arrays. See docs/file-format.md."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.drift.batch import Schema
from gvpnet.drift.dependence import Dependence
from gvpnet.drift.reference import Reference
from gvpnet.drift.views import View


def reference_header(reference: Reference) -> dict[str, Any]:
    return {
        "rows": reference.rows,
        "named": reference.schema.named,
        "dependence": reference.dependence.names if reference.dependence else [],
        "views": [
            {
                "role": view.role,
                "name": view.name,
                "kind": view.kind,
                "edges": len(view.edges),
                "levels": view.levels,
                "held_out": view.held_out is not None,
            }
            for view in reference.views
        ],
    }


def reference_arrays(reference: Reference, folder: str) -> dict[str, Floats]:
    counts = [counts for view in reference.views for counts in view.references]
    arrays = {
        "edges": np.concatenate([view.edges for view in reference.views]),
        "counts": np.concatenate(counts).astype(np.float64),
        "fingerprints": reference.fingerprints,
    }
    if reference.dependence:
        for name in "fills", "scales", "centres", "precisions":
            arrays[name] = getattr(reference.dependence, name)
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def read_reference(header: dict[str, Any], folder: str, array: Callable[..., Floats]) -> Reference:
    """``array(name, *shape)`` reads one member of the file."""
    entries = header["views"]
    sizes = [entry["edges"] + len(entry["levels"]) + 2 for entry in entries]
    sizes = np.repeat(sizes, [1 + entry["held_out"] for entry in entries]).tolist()

    def pieces(name: str, lengths: list[int]) -> list[Floats]:
        return np.split(array(f"{folder}/{name}", sum(lengths)), np.cumsum(lengths)[:-1])

    counts = (piece.astype(np.int64) for piece in pieces("counts", sizes))
    views = []
    for entry, edges in zip(entries, pieces("edges", [e["edges"] for e in entries]), strict=True):
        own = next(counts)
        held_out: Ints | None = next(counts) if entry["held_out"] else None
        levels = tuple(entry["levels"])
        views.append(
            View(entry["role"], entry["name"], entry["kind"], edges, levels, own, held_out)
        )
    dependence = None
    if width := len(header["dependence"]):
        dependence = Dependence(
            tuple(header["dependence"]),
            array(f"{folder}/fills", width),
            array(f"{folder}/scales", width),
            array(f"{folder}/centres", 2, width),
            array(f"{folder}/precisions", 2, width, width),
        )
    schema = Schema({v.name: v.kind for v in views if v.role == "column"}, header["named"])
    fingerprints = array(f"{folder}/fingerprints", None)
    return Reference(schema, int(header["rows"]), tuple(views), dependence, fingerprints)
