"""Raw results: one JSON file for each run, so that a new run replaces only itself."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / "build" / "benchmarks"

Record = dict[str, Any]


class Skipped(Exception):
    """A model is not installed, or does not apply to a table."""


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def path_of(folder: Path, key: Record) -> Path:
    return folder / ("--".join(map(str, key.values())) + ".json")


def measure(folder: Path, key: Record, work: Callable[[], Record]) -> Record:
    """Store what ``work`` measures under ``key``, or else a ``problem`` that says why not."""
    path = path_of(folder, key)
    replace = True
    try:
        figures = work()
    except (Skipped, ModuleNotFoundError) as reason:
        figures = {"problem": f"skipped: {reason}"}
        # Running without a peer must not wipe out the figures taken with it.
        replace = not path.exists() or "problem" in json.loads(path.read_bytes())
    except Exception as error:  # One model's crash must not cost the rest of a long run.
        figures = {"problem": f"failed: {type(error).__name__}: {error}"}
    if replace:
        write_atomically(path, json.dumps(key | figures))
    shown = [f"{k}={v:.5g}" if isinstance(v, float) else f"{k}={v}" for k, v in figures.items()]
    print(*key.values(), *shown, file=sys.stderr)
    return key | figures


def read_all(folder: Path) -> list[Record]:
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
