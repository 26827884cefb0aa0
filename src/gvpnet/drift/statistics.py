"""Two-sample tests on leaf counts. P-values are logarithms, so that the smallest still rank."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its special functions load on first use, which keeps predicting quick to start.

from gvpnet._types import Floats, Ints
from gvpnet.drift.tree import LOCATION, SPREAD
from gvpnet.drift.views import View

LEAST_EFFECT = 0.1


class Test(NamedTuple):
    log_p: float
    """Adjusted for every other test."""
    effect: float
    """Positive if the share, the location or the spread grew."""
    kind: str
    start: int = 0
    stop: int = 0


def share_test(before: Any, n: int, now: Any, m: int) -> tuple[Floats, Floats]:
    """Compare ``before`` of n rows with ``now`` of m: the doubled exact tail, and Cohen's h.

    The hypergeometric terms fall ever faster, so a geometric series bounds the tail from above,
    and closely wherever it is small.
    """
    before, now = np.asarray(before, dtype=np.float64), np.asarray(now, dtype=np.float64)
    effect = 2 * (np.arcsin(np.sqrt(now / m)) - np.arcsin(np.sqrt(before / n)))
    log_mass = _log_choose(n, before) + _log_choose(m, now) - _log_choose(n + m, before + now)
    up = before * (m - now) / ((now + 1) * (n - before + 1))
    down = now * (n - before) / ((before + 1) * (m - now + 1))
    ratio = np.minimum(np.where(effect > 0, up, down), 1 - 1e-12)
    return np.minimum(math.log(2) + log_mass - np.log1p(-ratio), 0.0), effect


def gap_test(view: View, new: Ints, weight: float) -> list[Test]:
    log_p, effect = share_test(view.counts[-1], view.counts.sum(), new[-1], new.sum())
    test = Test(float(log_p) - math.log(weight), float(effect), "gaps", len(new) - 1, len(new))
    return [test] if abs(test.effect) >= LEAST_EFFECT else []


def value_tests(view: View, new: Ints, weight: float) -> list[Test]:
    """Return those of the best node, the location and the spread that have effect enough."""
    references, new = [counts[:-1] for counts in view.references], new[:-1]
    tests = _best_node(view, references, new, weight)
    if view.kind == "category":
        return tests
    results = zip(*(_score_tests(counts, new) for counts in references), strict=True)
    for kind, share, found in zip(("location", "spread"), (LOCATION, SPREAD), results, strict=True):
        log_ps, effects = zip(*found, strict=True)
        if min(effects) >= LEAST_EFFECT or max(effects) <= -LEAST_EFFECT:
            tests.append(Test(max(log_ps) - math.log(weight * share), min(effects, key=abs), kind))
    return tests


def _best_node(view: View, references: list[Ints], new: Ints, weight: float) -> list[Test]:
    """Test each node against the rest of the line, which finds spikes that a sibling hides."""
    tree, n, m = view.tree, int(references[0].sum()), int(new.sum())
    before, now = (_sums(counts, tree.starts, tree.stops) for counts in (references[0], new))
    # With a squared z this small, a node cannot repay even its view's part of the budget.
    pooled = before + now
    variance = pooled * (n + m - pooled) * (n * m / (n + m))
    nodes = np.flatnonzero(np.square(now * n - before * m) > variance * (2 - math.log(weight)))
    if not len(nodes):
        return []
    starts, stops, now = tree.starts[nodes], tree.stops[nodes], now[nodes]
    log_p, effect = share_test(before[nodes], n, now, m)
    for counts in references[1:]:
        other_p, other = share_test(_sums(counts, starts, stops), counts.sum(), now, m)
        log_p = np.maximum(log_p, other_p)
        effect = np.clip(0.0, np.minimum(effect, other), np.maximum(effect, other))
    log_p -= np.log(weight * tree.shares[nodes])
    log_p[np.abs(effect) < LEAST_EFFECT] = np.inf
    best = log_p.argmin()
    leaves = int(starts[best]), int(stops[best])
    return [Test(float(log_p[best]), float(effect[best]), "node", *leaves)]


def _sums(counts: Ints, starts: Ints, stops: Ints) -> Floats:
    running = np.zeros(len(counts) + 1)
    running[1:] = counts.cumsum()
    return running[stops] - running[starts]


def _score_tests(reference: Ints, new: Ints) -> list[tuple[float, float]]:
    """Sum normal scores (van der Waerden) and their squares (Klotz) over the new rows."""
    pooled = (reference + new).astype(np.float64)
    total, m = float(pooled.sum()), float(new.sum())
    n = total - m
    if total < 4:
        return [(0.0, 0.0)] * 2
    normal = scipy.special.ndtri((pooled.cumsum() - pooled / 2 + 0.5) / (total + 1))
    results = []
    for scores in normal, normal * normal:
        scores = scores - pooled @ scores / total
        squares = pooled * scores * scores
        second = float(squares.sum()) / total
        if second < 1e-12:
            results.append((0.0, 0.0))
            continue
        # The exact moments of a sum drawn without replacement.
        variance = second * n * m / (total - 1)
        third = float(squares @ scores) / total * n * m * (n - m) / ((total - 1) * (total - 2))
        z = float(new @ scores) / math.sqrt(variance)
        log_p = _log_tail(abs(z), math.copysign(1, z) * third / variance**1.5)
        # A rare value on its own is far from any smooth law, and the nodes test it exactly.
        if min(n, m) * second**2 < 3 * float(squares @ (scores * scores)) / total:
            log_p = 0.0
        results.append((log_p, z * math.sqrt(1 / n + 1 / m)))
    return results


def _log_tail(z: float, skew: float) -> float:
    """Double the upper tail of a gamma law with this skew, but never go below the normal's."""
    log_tail = float(scipy.special.log_ndtr(-z))
    if skew > 1e-3:
        shape = 4 / skew**2
        x = shape + z * math.sqrt(shape)
        tail = scipy.special.gammaincc(shape, x)
        far = (shape - 1) * math.log(x) - x - math.lgamma(shape) - math.log1p(-(shape - 1) / x)
        log_tail = max(log_tail, math.log(tail) if tail > 0 else far)
    return min(0.0, math.log(2) + log_tail)


def _log_choose(n: Any, k: Any) -> Floats:
    return (
        scipy.special.gammaln(n + 1)
        - scipy.special.gammaln(k + 1)
        - scipy.special.gammaln(n - k + 1)
    )
