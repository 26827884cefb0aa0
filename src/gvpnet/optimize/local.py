"""Good points without a proof: descent from the best of many random points."""

import time
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq, minimize

from gvpnet._types import Floats
from gvpnet.network import Network
from gvpnet.optimize.loss import losses
from gvpnet.optimize.program import nearest_allowed
from gvpnet.optimize.region import Region

_SAMPLES = 4096
_GRID = 65
_ROUNDS = 10


def search(
    loss: Network, region: Region, point: Floats, starts: int, floor: float, deadline: float
) -> Floats:
    """Return the best of several descents, or the allowed ``point`` if none beats it."""
    samples = region.sample(_SAMPLES, np.random.default_rng(0))
    ranked = np.lexsort((losses(loss, samples), ~region.meets_rows(samples)))
    # Half are the best samples, which crowd into a few valleys, and half are spread out.
    spread = ranked[np.linspace(starts, _SAMPLES // 4, starts // 2, dtype=int)]
    for start in samples[np.column_stack([ranked[: starts // 2], spread]).ravel()]:
        if not region.meets_rows(start):
            start = nearest_allowed(region, start, deadline - time.monotonic())
        if start is not None:
            point = better(loss, point, descend(loss, region, start, deadline))
        if time.monotonic() > deadline or losses(loss, point[None])[0] <= floor:
            break
    return point


def better(loss: Network, *points: Floats) -> Floats:
    return points[losses(loss, np.array(points)).argmin()]


def descend(loss: Network, region: Region, point: Floats, deadline: float) -> Floats:
    """Alternate gradient steps with scans along each input, which cross ridges and levels."""
    box = region.box_around(point)
    for _ in range(_ROUNDS):
        if time.monotonic() > deadline:
            break
        before = losses(loss, point[None])[0]
        point = _follow_gradient(loss, region, box, point)
        for variables in [*region.ordered[:, None], *region.choices]:
            if time.monotonic() < deadline:
                point = _scan(loss, region, box, point, variables)
        if losses(loss, point[None])[0] > before - 1e-6:
            break
    return point


def zero_near(miss: Callable[[Floats], float], point: Floats, ends: list[Floats]) -> Floats:
    """Return a root on the way to one of the ends, or the point itself if the sign holds."""

    def along(share: float, end: Floats) -> float:
        return miss(point + share * (end - point))

    here = miss(point)
    for share in np.geomspace(1e-6, 1, 21):
        for end in ends:
            if here * along(share, end) < 0:
                return point + brentq(along, 0, share, (end,), xtol=1e-16, disp=False) * (
                    end - point
                )
    return point


def slide(loss: Network, region: Region, point: Floats) -> Floats:
    """Descend, but keep whole numbers, levels and the box, so that the way back is allowed."""
    return _follow_gradient(loss, region, region.box_around(point), point)


def _follow_gradient(loss: Network, region: Region, box: Floats, point: Floats) -> Floats:
    free = ~region.whole & (box[0] < box[1])
    if not free.any():
        return point
    moved = point.copy()

    def value_and_slope(variables: Floats) -> tuple[float, Floats]:
        moved[free] = variables
        outputs = loss.predict(moved[None], n_jobs=1).ravel()
        slopes = loss.gradient(moved[None], n_jobs=1).reshape(len(outputs), -1)
        return outputs.max(), slopes[outputs.argmax(), free]

    binding = region.rows[:, free].any(axis=1)
    rows, held = region.rows[binding][:, free], region.rows[binding][:, ~free] @ point[~free]
    least, most = region.least[binding] - held, region.most[binding] - held
    equal = least == most
    above, below = ~equal & np.isfinite(least), ~equal & np.isfinite(most)
    sides = np.vstack([rows[above], -rows[below]]), np.append(least[above], -most[below])
    constraints = [
        {"type": kind, "fun": lambda x, a, b: a @ x - b, "jac": lambda x, a, b: a, "args": pair}
        for kind, pair in [("eq", (rows[equal], least[equal])), ("ineq", sides)]
        if len(pair[1])
    ]
    moved[free] = minimize(
        value_and_slope,
        point[free],
        jac=True,
        method="SLSQP" if constraints else "L-BFGS-B",
        bounds=box.T[free],
        constraints=constraints,
        options={"maxiter": 50},
    ).x.clip(*box[:, free])
    return better(loss, point, moved) if region.meets_rows(moved) else point


def _scan(
    loss: Network, region: Region, box: Floats, point: Floats, variables: np.ndarray
) -> Floats:
    settings = np.eye(len(variables))
    if variables[0] in region.ordered:
        settings = np.linspace(*box[:, variables], _GRID)
        if region.whole[variables[0]]:
            steps = (point[variables] + np.array([[-1], [1]])).clip(*box[:, variables])
            settings = np.vstack([settings.round(), steps])
    points = np.repeat(point[None], len(settings), axis=0)
    points[:, variables] = settings
    return better(loss, point, *points[region.meets_rows(points)])
