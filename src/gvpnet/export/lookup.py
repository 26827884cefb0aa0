"""A model as flat arrays, for the formats that search the knots as ``predict`` does.

Hinges cancel catastrophically where knots lie close. A search does not, provided that the
projection has the same bits: it starts at 0 and adds one rounded product per feature, in order.
"""

import numpy as np

from gvpnet.export.source import gap_value
from gvpnet.model import Model

NUMBER, GAP, LEVEL, CODE = range(4)
_ROLES = {"number": NUMBER, "date": NUMBER, "gap": GAP, "level": LEVEL, "code": CODE}
_LARGEST = np.finfo(np.float64).max


def sloped_ends(model: Model) -> list[bool]:
    linear = model.network.extrapolation == "linear"
    return [linear and term.kind != "interpolating" for term in model.network.terms]


def lookup_arrays(model: Model) -> dict[str, np.ndarray]:
    """Return int64 and float64 arrays by name: by feature, then by term, then by knot."""
    network, features, terms = model.network, model.columns.features, model.network.terms
    columns = [model.columns.entries[feature.column] for feature in features]
    strict = network.extrapolation == "error"
    counts = np.array([len(term.knots) for term in terms], dtype=np.int64)
    last = np.cumsum(counts) - 1
    first = last - counts + 1
    knots = np.concatenate([term.knots for term in terms])
    return {
        "source": np.array([feature.column for feature in features], dtype=np.int64),
        "role": np.array([_ROLES[feature.kind] for feature in features], dtype=np.int64),
        "fill": np.array([gap_value(column) for column in columns], dtype=np.float64),
        "levels": np.array([len(column.levels) for column in columns], dtype=np.float64),
        "level": np.array([feature.level or 0 for feature in features], dtype=np.float64),
        "unseen": np.array([feature.default for feature in features], dtype=np.float64),
        # A row beyond these gives NaN, where predict raises an error.
        "lower": np.where(strict, network.lower, -_LARGEST),
        "upper": np.where(strict, network.upper, _LARGEST),
        "origin": network.origin,
        "directions": np.array([term.direction for term in terms]),
        "first": first,
        "last": last,
        # A projection is clipped to these.
        "low": np.where(sloped_ends(model), -_LARGEST, knots[first]),
        "high": np.where(sloped_ends(model), _LARGEST, knots[last]),
        "knots": knots,
        "heights": np.concatenate([term.table for term in terms]),
        "intercept": network.intercept,
    }


def halving_steps(model: Model) -> list[int]:
    """The strides that take a search from any term's first knot to any other."""
    longest = max(len(term.knots) for term in model.network.terms)
    return [1 << power for power in reversed(range((longest - 1).bit_length()))]


def segments(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each knot, where its segment starts and stops, and how wide it is.

    A term's last knot takes the segment to its left. A lone knot's segment is level.
    """
    counts = arrays["last"] - arrays["first"] + 1
    first, last = np.repeat(arrays["first"], counts), np.repeat(arrays["last"], counts)
    stop = np.minimum(np.arange(len(last)) + 1, last)
    start = np.maximum(stop - 1, first)
    widths = np.where(start < stop, arrays["knots"][stop] - arrays["knots"][start], 1.0)
    return {"start": start, "stop": stop, "widths": widths}
