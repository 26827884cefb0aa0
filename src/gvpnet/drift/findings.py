"""What a check found, as values and in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from gvpnet._types import Ints
from gvpnet.drift.statistics import Test
from gvpnet.drift.views import View

_SUBJECTS = {
    "column": "Column {name!r}",
    "dependence": "Column {name!r}, less what the other columns suggest,",
    "distance": "The distance from a typical row",
    "direction": "The model's {name}",
    "prediction": "The prediction of {name!r}",
    "residual": "The error in {name!r} (actual less predicted)",
}
_CHANGES = {
    "location": ("moved down", "moved up"),
    "spread": ("narrowed", "widened"),
    "gaps": ("has fewer gaps", "has more gaps"),
}
_FINDINGS_SHOWN = 10


@dataclass(frozen=True)
class Finding:
    """One change in one view. ``str`` gives it as a sentence."""

    role: str
    """"column", "dependence", "distance", "direction", "prediction" or "residual"."""
    name: str
    kind: str
    """"interval", "out of range", "location", "spread", "gaps", "category" or "new category"."""
    interval: tuple[float | None, float | None] | None
    """In the view's units, with None for an open end. Dates are seconds since 1970."""
    category: str | None
    share_before: float
    share_now: float
    effect: float
    """At least 0.1: Cohen's h for a share, and about standard deviations for a shift."""
    p_value: float
    """Adjusted for every test that was made."""
    text: str
    view: View = field(repr=False, compare=False)
    """The tree, its leaves' edges or levels, and the reference's counts."""
    counts: Ints = field(repr=False, compare=False)
    """The new rows in the same leaves."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class DriftResult:
    """The outcome of a check. ``str`` gives it in words."""

    p_value: float
    """For the whole table."""
    alpha: float
    findings: tuple[Finding, ...]
    """Columns first, then the views made from them; the surest first within each."""
    predictions_moved: bool | None
    """None without a model."""
    rows: int
    reference_rows: int
    out_of_range: Mapping[str, int]
    """Rows beyond a column's reference range or levels, significant or not."""
    gaps: Mapping[str, int]
    """Rows with a gap in each column, significant or not."""
    notes: tuple[str, ...]
    views: Mapping[View, Ints] = field(repr=False, compare=False)
    """Every view, with the new rows' counts."""

    @property
    def drifted(self) -> bool:
        return bool(self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for ``json.dumps``."""
        findings = [_plain(finding) for finding in self.findings]
        return {"drifted": self.drifted, **_plain(self), "findings": findings}

    def __str__(self) -> str:
        p = f"p = {self.p_value:.2g}" if self.p_value > 1e-99 else "p < 1e-99"
        lines = [
            f"{'Drift' if self.drifted else 'No drift'} found in {self.rows:,} rows, against "
            f"{self.reference_rows:,} reference rows ({p}, alpha = {self.alpha:g})."
        ]
        lines += [f"- {finding}" for finding in self.findings[:_FINDINGS_SHOWN]]
        if len(self.findings) > _FINDINGS_SHOWN:
            lines.append(f"- And {len(self.findings) - _FINDINGS_SHOWN:,} more findings.")
        if self.drifted and self.predictions_moved is not None:
            moved = "moved" if self.predictions_moved else "did not move detectably"
            lines.append(f"The predictions {moved}.")
        for title, tally in ("out of range", self.out_of_range), ("with gaps", self.gaps):
            worst = sorted(tally, key=lambda name: -tally[name])[:_FINDINGS_SHOWN]
            listed = ", ".join(f"{tally[name]:,} in {name!r}" for name in worst)
            lines += [f"Rows {title}: {listed}{', ...' * (len(tally) > len(worst))}."] * bool(tally)
        return "\n".join([*lines, *self.notes])


def _plain(value: Finding | DriftResult) -> dict[str, Any]:
    return {part.name: getattr(value, part.name) for part in fields(value) if part.repr}


def describe(view: View, new: Ints, test: Test) -> Finding:
    """Put a significant test into the data's own terms."""
    old, kind = view.references[-1], test.kind
    counted = slice(None if kind == "gaps" else -1)
    before, now = (counts[counted] / counts[counted].sum() for counts in (old, new))
    start, stop = _telling_leaves(before, now, test)
    interval, category = None, None
    if kind == "gaps":
        where = "without a value"
    elif view.kind == "category":
        category = view.levels[start] if start < len(view.levels) else None
        kind = "new category" if category is None else "category"
        other = "with a rare or new value" if view.counts[-2] else "with a new value"
        where = other if category is None else f"equal to {category!r}"
    else:
        low = float(view.edges[start - 1]) if start else None
        high = float(view.edges[stop - 1]) if stop <= len(view.edges) else None
        interval, where = (low, high), _interval_words(view, low, high)
        if kind == "node":
            beyond = stop - start == 1 and None in interval
            kind = "out of range" if beyond else "interval"
            where += " (beyond the reference's range)" * beyond
    shares = float(before[start:stop].sum()), float(now[start:stop].sum())
    subject = _SUBJECTS[view.role].format(name=view.name)
    change = _CHANGES.get(kind, ("changed", "changed"))[test.effect > 0]
    text = (
        f"{subject} {change}: rows {where} went from {shares[0]:.1%} to {shares[1]:.1%} "
        f"(effect {abs(test.effect):.2f})."
    )
    evidence = abs(test.effect), math.exp(test.log_p)
    return Finding(
        view.role, view.name, kind, interval, category, *shares, *evidence, text, view, new
    )


def _telling_leaves(before: Any, now: Any, test: Test) -> tuple[int, int]:
    """A smooth test has no interval of its own, so find the one that shows it best."""
    if test.kind not in _CHANGES or test.kind == "gaps":
        return test.start, test.stop
    excess = np.append(0.0, np.cumsum(now - before)) * math.copysign(1, test.effect)
    if test.kind == "location":
        cut = int(excess[1:-1].argmin()) + 1
        return (cut, len(now)) if test.effect > 0 else (0, cut)
    stop = int((np.maximum.accumulate(excess) - excess).argmax())
    return int(excess[: max(stop, 1)].argmax()), max(stop, 1)


def _interval_words(view: View, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        edge = high if low is None else low
        side = "below" if low is None else "above"
        return "with any value" if edge is None else f"{side} {_show(view, edge)}"
    if high - low <= 1e-6 * max(abs(low), abs(high)) + 1e-8 * np.ptp(view.edges / 2):
        return f"at {_show(view, (low + high) / 2)}"
    return f"between {_show(view, low, high - low)} and {_show(view, high, high - low)}"


def _show(view: View, value: float, width: float = math.inf) -> str:
    """Give digits enough to tell the value from its neighbours, and none of an edge's slack."""
    if view.kind == "date":
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00")
    quarter = len(view.edges) // 4
    scale = min(width, float(view.edges[-1 - quarter] - view.edges[quarter]) / 100)
    decimals = 1 - math.floor(math.log10(scale)) if 0 < scale < math.inf else 6
    return f"{round(value, decimals) + 0.0:.{15 if abs(value) > 1e6 else 6}g}"
