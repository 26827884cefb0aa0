"""Directions along which curves can follow a function of logarithms.

A curve of ``a / 10 + b / 1000`` turns on in the corner where both a < 10 and b < 1000, and such
corners of every size add up to any function of log a and log b. That suits inputs that span
decades. A product of powers of narrower inputs is better followed along its own gradients.
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.logs.lessons import Lessons
from gvpnet.fitting.logs.teacher import Teacher

_ALL_CORNERS = 7.0
"""The range of the two widest inputs' logarithms, at which nearly all directions are corners."""
_WIDTH = 0.8
_TILT, _TURNED, _DROPPED = 0.4, 0.15, 0.12
"""A gradient's loadings are scattered in logs by this much, and these shares reversed or zero."""
_CORNER_TILT, _CORNER_DROPPED = 1.2, 0.2
_POLE_GAP = 0.2
"""Of an input's range: how far beyond either end a corner may start, if not at the input's pole."""
_SHARP = 1e6
"""Makes an inverse hyperbolic sine a logarithm."""


def directions_for(
    teacher: Teacher, lessons: Lessons, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Loadings, and the points that they measure from. Curves should be smooth in the asinh."""
    scales, logs = teacher.inputs, teacher.inputs.logs
    proper = slice(lessons.guards, None)
    chances = 1 / lessons.weights[proper]
    scaled = rng.choice(lessons.points[proper], count, p=chances / chances.sum())
    anchors, ends = scales.undone(scaled), np.sort(scales.undone(_ends(lessons.points)), axis=0)
    spans = np.ptp(lessons.points[proper], axis=0) * scales.spreads + 1e-12
    reach = np.where(logs.taken, np.minimum(spans / 2, 1), spans / 2)
    slopes = teacher.slopes(scaled) / scales.spreads * reach + 1e-300
    slopes /= np.abs(slopes).max(axis=1, keepdims=True)
    relevance = np.sqrt(np.mean(slopes**2, axis=0))
    relevance /= relevance.max()

    decades = spans * logs.taken
    share = np.clip(np.sort(decades * relevance**0.3)[-2:].mean() / _ALL_CORNERS, 0.1, 0.9)
    some, rest = slice(int(share * count)), slice(int(share * count), None)
    natural = rng.random(anchors[some].shape) < -np.expm1(-2 * decades**2)
    beyond = ends + np.outer([-_POLE_GAP, _POLE_GAP], np.ptp(ends, axis=0) + 1e-12)
    poles = np.where(natural, logs.poles, np.where(rng.random(natural.shape) < 0.5, *beyond))
    sizes = relevance**0.4 * _scatter(slopes[some], _CORNER_TILT, _CORNER_DROPPED, rng)
    corners = _SHARP * sizes / (anchors[some] - poles)

    gradients = np.sign(slopes[rest]) * np.abs(slopes[rest]) ** 0.7
    gradients *= _scatter(slopes[rest], _TILT, _DROPPED, rng)
    gradients[rng.random(gradients.shape) < _TURNED] *= -1
    gradients /= _WIDTH * np.linalg.norm(gradients, axis=1, keepdims=True)
    gradients /= reach * np.where(logs.taken, anchors[rest] - logs.poles, 1.0)

    return np.vstack([corners, gradients]), np.vstack([poles, anchors[rest]])


def _ends(points: Floats) -> Floats:
    return np.array([points.min(axis=0), points.max(axis=0)])


def _scatter(slopes: Floats, tilt: float, dropped: float, rng: np.random.Generator) -> Floats:
    """Random factors for the loadings. The steepest input's is never 0."""
    kept = (rng.random(slopes.shape) > dropped) | (np.abs(slopes) == 1)
    return np.where(kept, np.exp(tilt * rng.standard_normal(slopes.shape)), 0.0)
