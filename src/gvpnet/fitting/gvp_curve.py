"""One GVP term along a known direction: project, sort, and merge the rows that tie."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_leave_out import choose_leave_out, leave_out_average
from gvpnet.fitting.gvp_rows import Ordering
from gvpnet.fitting.result import Sample
from gvpnet.kernels.evaluate import project_into
from gvpnet.kernels.threads import map_threads, row_chunks
from gvpnet.network import Network, Term
from gvpnet.network.box import Box

_ROUNDING = 2 * np.finfo(np.float64).eps
_WIDEST_TIE = 1e-9


def order_along(inputs: Floats, direction: Floats, box: Box, n_jobs: int | None = 1) -> Ordering:
    """Sort rows by projection. Neighbours tie if rounding could explain the gap between them.

    Otherwise 0.1 + 0.2 and 0.3 would be two knots, with a slope of 1e16 between them.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        largest = np.abs(direction) @ np.maximum(np.abs(box.lower), np.abs(box.upper))
        reach = np.abs(direction) @ (box.upper - box.lower)
        if not np.isfinite(2 * largest + reach):
            raise InputError("Projecting the rows overflows. Scale the direction or inputs down.")
    projections = np.empty((len(inputs), 1))
    map_threads(
        lambda rows: project_into(inputs[rows], direction[None], box.origin, projections[rows]),
        row_chunks(len(inputs), 1 << 17),
        n_jobs,
    )
    ordering = Ordering.of(projections[:, 0])
    # The cap keeps apart whole numbers near 1e15, which are exact however close.
    widest = min(2 * _ROUNDING * largest, _WIDEST_TIE * reach)
    for chunk in row_chunks(len(inputs) - 1, 1 << 16):
        gaps = np.diff(ordering.keys[chunk.start : chunk.stop + 1])
        close = np.flatnonzero(gaps <= widest)
        close = close[gaps[close] > 0]
        left = chunk.start + close
        sizes = np.abs(inputs[ordering.order[left]]) + np.abs(inputs[ordering.order[left + 1]])
        ordering.first[left + 1] = gaps[close] > _ROUNDING * (sizes @ np.abs(direction))
    return ordering


def leave_out_for(sample: Sample, ordering: Ordering) -> int:
    """Choose how many knots to leave out, from the rows in ``ordering``."""
    values = ordering.means(sample.targets, sample.weights)
    return choose_leave_out(ordering.knots, values, ordering.totals(sample.weights))


def curve_network(
    sample: Sample, ordering: Ordering, direction: Floats, box: Box, leave_out: int
) -> Network:
    """Build the one-term network through the rows in ``ordering``."""
    knots = ordering.knots
    values = leave_out_average(knots, ordering.means(sample.targets, sample.weights), leave_out)
    knots.flags.writeable = values.flags.writeable = False  # Sealed, so that Term need not copy.
    term = Term(direction, knots, values, "gvp")
    return Network(np.zeros(values.shape[1]), [term], box.lower, box.upper, box.origin)
