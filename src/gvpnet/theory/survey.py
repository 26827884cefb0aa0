"""The paper's analysis of one small table, from its first section to its last."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_rows import Ordering, inverse_spreads
from gvpnet.theory.certified import certified_minimum
from gvpnet.theory.checks import as_direction, as_one_target, as_rows, refuse_beyond
from gvpnet.theory.closed_form import Interpolant, interpolant
from gvpnet.theory.cones import count_cones
from gvpnet.theory.direction_error import leave_one_out_error
from gvpnet.theory.generic import Cone, cone_of, is_generic
from gvpnet.theory.landscape import Spectrum, kernel_spectrum
from gvpnet.theory.single_unit import (
    UnitConditions,
    UnitVerdict,
    unit_can_interpolate,
    unit_conditions,
)
from gvpnet.theory.sphere_search import Minimum, search_sphere
from gvpnet.theory.trajectory import Descent, descend
from gvpnet.theory.triangle import Line

MOST_ROWS = 1_000
MOST_INPUTS = 50
MOST_CERTIFIED_ROWS = 300
_STEPS = 500
_RANDOM_DIRECTIONS = 200
_SCALABLE = "Take a sample, or use 'gvpnet fit --model gvp', which has no limit"


@dataclass(frozen=True, eq=False)
class Survey:
    """What ``gvpnet explore`` prints and draws."""

    X: Floats
    """The distinct rows, in the order in which they first came."""
    y: Floats
    """Each distinct row's mean target."""
    repeats: int
    """How many rows were merged into an earlier one."""
    direction: Floats
    lift: float
    """What was added to the targets for a single unit, which cannot be negative."""
    verdict: UnitVerdict
    conditions: UnitConditions
    cones: int | None
    """None if there are too many to count."""
    cone: Cone | None
    """None if the direction is not generic."""
    network: Interpolant
    """Through the mean target of any rows that tie."""
    spectrum: Spectrum
    runs: dict[str, Descent]
    """Descent on the network's second layer, by its start."""
    error: float
    """The direction's leave-one-out error."""
    random_error: float
    """The median leave-one-out error of random directions."""
    best: Minimum
    certified: bool


def survey(
    X: ArrayLike, y: ArrayLike, w: ArrayLike | None, *, seed: int = 0, n_jobs: int | None = None
) -> Survey:
    """Examine the direction ``w``, or else the one with the least leave-one-out error found."""
    given = as_rows(X)
    refuse_beyond(len(given), MOST_ROWS, "rows to explore", _SCALABLE)
    refuse_beyond(given.shape[1], MOST_INPUTS, "inputs to explore", _SCALABLE)
    rows, targets = _distinct(given, as_one_target(y, len(given)))
    if len(rows) < 3:
        raise InputError(
            f"Exploring needs 3 rows with different inputs, not {len(rows)}. Add rows."
        )
    chosen = None if w is None else as_direction(w, rows.shape[1])

    proven = _certify_if_possible(rows, targets, n_jobs)
    best = proven or search_sphere(rows, targets, seed=seed, n_jobs=n_jobs)
    direction = best.direction if chosen is None else chosen
    draws = np.random.default_rng(seed).standard_normal((_RANDOM_DIRECTIONS, rows.shape[1]))
    errors = leave_one_out_error(rows, targets, draws * inverse_spreads(rows), n_jobs=n_jobs)

    ordering = Line(rows, direction).ordering
    network = interpolant(
        rows[ordering.order[ordering.starts]], _means(ordering, targets), direction
    )
    lift = max(0.0, -float(targets.min()))
    hidden = network.hidden()
    return Survey(
        rows,
        targets,
        repeats=len(given) - len(rows),
        direction=direction,
        lift=lift,
        verdict=unit_can_interpolate(rows, targets + lift),
        conditions=unit_conditions(rows, targets + lift, direction),
        cones=_count_if_few(rows),
        cone=cone_of(rows, direction) if is_generic(rows, direction) else None,
        network=network,
        spectrum=kernel_spectrum(hidden),
        runs=_runs(hidden, network.targets + lift),
        error=float(leave_one_out_error(rows, targets, direction, n_jobs=n_jobs)),
        random_error=float(np.median(errors)),
        best=best,
        certified=proven is not None,
    )


def _distinct(rows: Floats, targets: Floats) -> tuple[Floats, Floats]:
    _, firsts, groups = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    ordering = Ordering.of(firsts[groups.ravel()].astype(np.float64))
    return rows[np.sort(firsts)], _means(ordering, targets)


def _means(ordering: Ordering, targets: Floats) -> Floats:
    return ordering.means(targets[:, None], np.ones(len(targets)))[:, 0]


def _certify_if_possible(rows: Floats, targets: Floats, n_jobs: int | None) -> Minimum | None:
    if rows.shape[1] != 2 or len(rows) > MOST_CERTIFIED_ROWS:
        return None
    try:
        return certified_minimum(rows, targets, n_jobs=n_jobs)
    except InputError:  # Two rows differ by little more than rounding.
        return None


def _count_if_few(rows: Floats) -> int | None:
    try:
        return count_cones(rows)
    except InputError:  # It refuses at once what it cannot count quickly.
        return None


def _runs(hidden: Floats, targets: Floats) -> dict[str, Descent]:
    """Start twice inside the positive cone: level, and rising far above the targets."""
    height = targets.max() or 1.0
    units = hidden.shape[1]
    weight = 4 * height / (hidden.sum(axis=1).max() or 1.0)
    starts = {
        "level at the greatest target": np.append(np.zeros(units), height),
        "with equal positive weights": np.append(np.full(units, weight), height / 4),
    }
    return {name: descend(hidden, targets, start, steps=_STEPS) for name, start in starts.items()}
