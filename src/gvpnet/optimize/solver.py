"""Close the gap between local search from above and relaxations from below."""

import time
from dataclasses import replace

import numpy as np

from gvpnet._types import Floats
from gvpnet.network import Network
from gvpnet.optimize import local
from gvpnet.optimize.loss import losses
from gvpnet.optimize.region import Region
from gvpnet.optimize.relaxation import Relaxation

TOLERANCE = 1e-5
"""In standard deviations of the target."""


def solve(
    loss: Network, region: Region, point: Floats, floor: float, deadline: float
) -> tuple[Floats, float]:
    """Improve an allowed point. Return it, and a bound that is no less than ``floor``."""
    relaxation = Relaxation(loss, region)
    bound = max(floor, relaxation.separate_bound())
    # A proof is unlikely with many terms, and then the local search has the last word.
    starts = int(np.clip(len(loss.terms), 8, 256))
    halfway = (time.monotonic() + deadline) / 2
    point = local.search(loss, region, point, starts, bound + TOLERANCE, halfway)
    best = losses(loss, point[None])[0]
    if region.whole.any() or region.boxes is not None:
        # HiGHS gives no bound until it has a solution, so take one from a linear program first.
        loose = replace(region, whole=np.zeros_like(region.whole), boxes=None)
        bound, _ = Relaxation(loss, loose).solve(bound, best, deadline - time.monotonic())
    while best - bound > TOLERANCE and (seconds := deadline - time.monotonic()) > 0:
        bound, relaxed = relaxation.solve(bound, best, seconds)
        if relaxed is None:
            break
        if region.meets_rows(relaxed):
            point = local.better(loss, point, local.descend(loss, region, relaxed, deadline))
            best = losses(loss, point[None])[0]
        tolerance = (best - bound) / 20
        if not (relaxation.refine(relaxed, tolerance) | relaxation.refine(point, tolerance)):
            break
    return point, float(min(bound, best))
