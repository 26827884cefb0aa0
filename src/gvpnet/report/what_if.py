"""The model as data for the page's script, within a budget of bytes."""

import base64
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model.intervals import normal_multiple
from gvpnet.network import Network, Term, knot_count, without_kind
from gvpnet.plots.model_rows import ModelRows, lenient, ranked

BUDGET = 1_300_000
COVERAGE = 0.9
_FEWEST_KNOTS = 20_000
_MOST_LEVELS = 500
_MOST_PARTS = 8
_LEFT_OUT = {
    "interpolating": "the interpolating terms, which add a narrow spike at each training row",
    "group": "the group terms, which add a curve for each combination of some inputs' values",
}
"""In the order in which they go from a network that is too large."""


def what_if_data(rows: ModelRows) -> tuple[dict[str, Any], list[str]]:
    """Return what the script reads, and notes on where it departs from ``predict``."""
    model = rows.model
    network, notes = _within_budget(rows)
    data = {
        "network": _packed(network),
        "outputs": model.outputs,
        "classes": [str(label) for label in model.classes],
        "columns": [_column(rows, int(column)) for column in ranked(model.training.importances)],
        "groups": _groups(rows, network),
        "means": network.contributions(rows.features)
        .reshape(len(rows.features), len(network.terms), network.n_outputs)
        .mean(axis=0)
        .tolist(),
        "refuses": model.network.extrapolation == "error",
        "interval": None,
    }
    if model.intervals is not None:
        with suppress(InputError):  # Too few held-out rows.
            multiples = model.intervals.multiples(model.calibration.weights, COVERAGE).tolist()
            scale = _packed(model.intervals.scale)
            data["interval"] = {"scale": scale, "multiples": multiples, "coverage": COVERAGE}
            if (between := model.intervals.between) is not None:
                data["interval"] |= {
                    "between": _packed(between),
                    "normal": normal_multiple(COVERAGE),
                }
    return data, notes


def _within_budget(rows: ModelRows) -> tuple[Network, list[str]]:
    network, notes = lenient(rows.model.network), []
    for kind, words in _LEFT_OUT.items():
        if knot_count(network) > _room(network) and (lighter := without_kind(network, kind)):
            network = lighter
            notes.append(f"To keep the page small, this panel leaves out {words}.")
    if knot_count(network) > _room(network):
        network = _thinned(network, rows.scales, _room(network))
        misses = network.predict(rows.features).reshape(rows.predicted.shape) - rows.predicted
        notes.append(
            f"This panel keeps {knot_count(network):,} of {knot_count(rows.smooth):,} knots. On "
            f"{len(misses):,} of the rows, that moved no output by more than "
            f"{np.abs(misses).max():.2g}."
        )
    return network, notes


def _room(network: Network) -> int:
    """How many knots fit in the budget, beside the directions."""
    left = BUDGET - 8 * len(network.terms) * network.n_inputs
    return max(_FEWEST_KNOTS, left // (8 + 4 * network.n_outputs))


def _thinned(network: Network, scales: Floats, room: int) -> Network:
    needs = [_needs(term.knots, term.table / scales) for term in network.terms]
    least = min(np.sort(np.concatenate(needs))[-room - 1], np.finfo(np.float64).max)
    terms = [
        Term(term.direction, term.knots[need > least], term.values[need > least], term.kind)
        for term, need in zip(network.terms, needs, strict=True)
    ]
    return replace(network, terms=terms)


def _needs(knots: Floats, table: Floats) -> Floats:
    """Halve a curve again and again: a knot is as needed as it, or one below it, is off a chord."""
    last, step = len(knots) - 1, 1
    needs = np.zeros(len(knots))
    while step < last:
        middle = np.arange(step, last, 2 * step)
        left, right = middle - step, np.minimum(middle + step, last)
        fraction = ((knots[middle] - knots[left]) / (knots[right] - knots[left]))[:, None]
        miss = np.abs(table[middle] - table[left] - fraction * (table[right] - table[left]))
        needs[middle] = np.maximum(needs[middle], miss.max(axis=1))
        for side in left, right:
            np.maximum.at(needs, side, needs[middle])
        step *= 2
    needs[:2] = needs[-2:] = np.inf  # These fix the end slopes.
    return needs


def _packed(network: Network) -> dict[str, Any]:
    """Knots keep all their bits, since they can be 1e-14 apart. Centred values need only half."""
    terms = network.terms
    centres = [term.table.mean(axis=0) for term in terms]
    tables = [term.table - centre for term, centre in zip(terms, centres, strict=True)]
    peaks = [float(np.abs(table).max()) or 1.0 for table in tables]
    linear = network.extrapolation == "linear"
    return {
        "intercept": network.intercept.tolist(),
        "origin": network.origin.tolist(),
        "terms": [
            {
                "size": len(term.knots),
                "centre": centre.tolist(),
                "peak": peak,
                "sloped": linear and term.kind != "interpolating",
                "spiky": term.kind == "interpolating",
            }
            for term, centre, peak in zip(terms, centres, peaks, strict=True)
        ],
        "directions": _base64([term.direction for term in terms], "<f8"),
        "knots": _base64([term.knots for term in terms], "<f8"),
        "values": _base64([table / peak for table, peak in zip(tables, peaks, strict=True)], "<f4"),
    }


def _base64(arrays: list[Floats], dtype: str) -> str:
    return base64.b64encode(b"".join(array.astype(dtype).tobytes() for array in arrays)).decode()


def _column(rows: ModelRows, column: int) -> dict[str, Any]:
    entry, own = rows.model.columns.entries[column], rows.own_features(column)
    shared = {"name": entry.name, "kind": entry.kind, "features": own}
    if entry.kind != "category":
        lower, upper = rows.ranges[own[0]]
        whole = bool((np.r_[rows.features[:, own[0]], lower, upper] % 1 == 0).all())
        ends = {"lower": float(lower), "upper": float(upper)}
        return shared | ends | {"fill": entry.fill, "gaps": entry.gaps, "whole": whole}
    common = rows.common_levels(column, _MOST_LEVELS).tolist()
    levels = [[code, entry.levels[code]] for code in sorted(common)]
    return shared | {"start": common[0], "levels": levels, "indicated": entry.indicated}


def _groups(rows: ModelRows, network: Network) -> list[dict[str, Any]]:
    """Name the leading terms. A parallel network's nearly cancel, so they go by kind."""
    if rows.model.method == "parallel":
        kinds = [term.kind for term in network.terms]
        members = {
            kind: [i for i, own in enumerate(kinds) if own == kind] for kind in dict.fromkeys(kinds)
        }
        names = {kind: "GVP" if kind == "gvp" else kind.capitalize() for kind in members}
        return [{"name": f"{names[k]} terms ({len(m)})", "terms": m} for k, m in members.items()]
    order = ranked(rows.model.term_importances).tolist()
    groups = [{"name": f"Term {i + 1}", "terms": [i]} for i in order[:_MOST_PARTS]]
    if rest := order[_MOST_PARTS:]:
        groups.append({"name": f"Other terms ({len(rest)})", "terms": rest})
    return groups
