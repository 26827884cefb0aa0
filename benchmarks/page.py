"""The benchmark page: Markdown tables, and one marked section for each suite."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from benchmarks.records import write_atomically

PATH = Path(__file__).resolve().parent.parent / "docs" / "benchmarks.md"

_PACKAGES = [
    *["gvpnet", "numpy", "scipy", "numba", "scikit-learn"],
    *["lightgbm", "interpret-core", "aplr", "projection-pursuit"],
]


def cell(value: object) -> str:
    """Show a number to three digits, and text so that it cannot break a table or add markup."""
    if value is None or value != value:
        return "-"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return re.sub(r"([|<*\[`\\])", r"\\\1", " ".join(str(value).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def at_most(name: str, value: float, limit: float) -> list[object]:
    return [name, value, f"at most {limit:g}", _verdict(value, value <= limit)]


def at_least(name: str, value: float, limit: float) -> list[object]:
    return [name, value, f"at least {limit:g}", _verdict(value, value >= limit)]


def _verdict(value: float, met: bool) -> str:
    return "not measured" if value != value else "yes" if met else "no"


def targets(rows: Iterable[Sequence[object]]) -> str:
    """Lay out rows made by ``at_most`` and ``at_least``."""
    return table(["Figure", "Measured", "Target", "Met"], rows)


def provenance(command: str) -> str:
    """Say which command, hardware and versions gave a section's figures."""
    versions = [f"Python {platform.python_version()}"]
    for name in _PACKAGES:
        versions += [f"{name} {found.version}" for found in metadata.distributions(name=name)][:1]
    if shutil.which("Rscript"):
        ask = ["Rscript", "-e", "cat(format(getRversion()))"]
        versions.append(f"R {subprocess.check_output(ask, text=True)}")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Written by `{command}` on {_processor()} ({os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}) with {', '.join(versions)}."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def rewrite_section(path: Path, suite: str, text: str) -> None:
    """Replace what stands between a suite's marks. A new suite gets its marks at the end."""
    begin, end = f"<!-- begin {suite} -->", f"<!-- end {suite} -->"
    old = path.read_text(encoding="utf-8") if path.exists() else ""
    if begin not in old:
        old += f"\n{begin}\n{end}\n"
    before, rest = old.split(begin, 1)
    _, after = rest.split(end, 1)
    write_atomically(path, f"{before}{begin}\n\n{text}\n\n{end}{after}")
