"""From every view's tests to one p-value, by weighted Bonferroni."""

import math
from collections import Counter

from gvpnet._types import Ints
from gvpnet.drift.findings import DriftResult, describe
from gvpnet.drift.reference import Counts, Reference
from gvpnet.drift.statistics import Test, gap_test, value_tests
from gvpnet.drift.views import View

_GAPS = 0.2
_MODEL_ROLES = {"prediction": 0.2, "residual": 0.2}


def judge(reference: Reference, counts: Counts, alpha: float, share: float = 1.0) -> DriftResult:
    """Test the counts, as one look that may spend this share of the false-alarm budget."""
    views = dict(zip(reference.views, reference.split(counts.leaves), strict=True))
    # A test that the pooled counts leave powerless takes no budget (Tarone's argument).
    gappy = [v for v, new in views.items() if v.role == "column" and v.counts[-1] + new[-1]]
    usable = [v for v, new in views.items() if all(c[:-1].any() for c in (new, *v.references))]
    tests: list[tuple[View, Test]] = []
    for view in gappy:
        tests += [(view, t) for t in gap_test(view, views[view], share * _GAPS / len(gappy))]
    rest = share * (1 - _GAPS if gappy else 1)
    for view, weight in zip(usable, _weights(usable), strict=True):
        if found := value_tests(view, views[view], rest * weight):
            tests.append((view, min(found)))
    # Columns first: a change in one also shows in every view that is made from it.
    tests.sort(key=lambda pair: (pair[0].role != "column", pair[1].log_p))
    findings = tuple(describe(v, views[v], t) for v, t in tests if t.log_p <= math.log(alpha))
    watched = any(view.role == "prediction" for view in usable)
    outside = {v.name: n for v, new in views.items() if (n := _outside(v, new))}
    return DriftResult(
        p_value=math.exp(min([0.0, *(test.log_p for _, test in tests)])),
        alpha=alpha,
        findings=findings,
        predictions_moved=any(f.role == "prediction" for f in findings) if watched else None,
        rows=counts.rows,
        reference_rows=reference.rows,
        out_of_range=outside,
        gaps={view.name: int(views[view][-1]) for view in gappy if views[view][-1]},
        notes=tuple(sorted(counts.notes)),
        views=views,
    )


def _weights(views: list[View]) -> list[float]:
    """Fixed parts for predictions and residuals. Of the rest, a column gets a double share."""
    roles = Counter(view.role for view in views)
    left = 1 - sum(part for role, part in _MODEL_ROLES.items() if roles[role])
    units = sum(n for role, n in roles.items() if role not in _MODEL_ROLES) + roles["column"]
    return [
        _MODEL_ROLES[view.role] / roles[view.role]
        if view.role in _MODEL_ROLES
        else left * (2 if view.role == "column" else 1) / units
        for view in views
    ]


def _outside(view: View, new: Ints) -> int:
    if view.role != "column":
        return 0
    if view.kind == "category":
        return 0 if view.counts[-2] else int(new[-2])
    return int(new[0] + new[-2]) if len(view.edges) else 0
