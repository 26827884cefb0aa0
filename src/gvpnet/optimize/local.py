"""Good points without a proof: differential evolution, then descent."""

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
_POPULATION = 256
_GENERATIONS = 300
_GRID = 65
_ROUNDS = 10


def search(
    loss: Network, region: Region, point: Floats, starts: int, floor: float, deadline: float
) -> Floats:
    """Return the best of several descents, or the allowed ``point`` if none beats it."""
    rng = np.random.default_rng(0)
    samples = region.sample(_SAMPLES, rng)
    ranked = np.lexsort((losses(loss, samples), ~region.meets_rows(samples)))
    samples = samples[ranked[:_POPULATION]]
    _evolve(loss, region, samples, rng, (time.monotonic() + deadline) / 2)
    ranked = np.lexsort((losses(loss, samples), ~region.meets_rows(samples)))
    # The best points crowd into a few valleys, so later starts are spread over the rest.
    for start in samples[ranked[np.unique(np.geomspace(1, _POPULATION, starts).astype(int)) - 1]]:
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


def _evolve(
    loss: Network, region: Region, points: Floats, rng: np.random.Generator, deadline: float
) -> None:
    """Improve the points in place. Each keeps its levels and its box."""
    lower, upper = np.array([region.box_around(point) for point in points]).swapaxes(0, 1)
    ordered = np.isin(np.arange(points.shape[1]), region.ordered)
    scores = np.where(region.meets_rows(points), losses(loss, points), np.inf)
    for _ in range(_GENERATIONS):
        if time.monotonic() > deadline:
            break
        first, second = points[rng.integers(len(points), size=(2, len(points)))]
        elite = points[rng.choice(scores.argsort()[: len(points) // 5], len(points))]
        pull, stride, crossover = rng.random((3, len(points), 1))
        steps = pull**2 * (elite - points) + stride * (first - second)
        trials = points + steps * (ordered & (rng.random(points.shape) < 2 * crossover))
        trials = np.where(region.whole, trials.round(), trials).clip(lower, upper)
        # Selection would use up any slack in the constraints.
        tried = np.where(region.meets_rows(trials, 1e-12), losses(loss, trials), np.inf)
        kept = tried < scores
        points[kept], scores[kept] = trials[kept], tried[kept]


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
        settings = np.linspace(box[0, variables], box[1, variables], _GRID)
        if region.whole[variables[0]]:
            steps = (point[variables] + np.array([[-1], [1]])).clip(*box[:, variables])
            settings = np.vstack([settings.round(), steps])
    points = np.repeat(point[None], len(settings), axis=0)
    points[:, variables] = settings
    return better(loss, point, *points[region.meets_rows(points)])
