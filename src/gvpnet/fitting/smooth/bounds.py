"""Turns a step aside where it would break a monotone constraint.

The nearest allowed step is a quadratic programme, solved in its dual: each constraint that binds
pushes back with a positive force. Few of the constraints bind, and mostly the same ones as in the
step before, so an active-set method starts from those.
"""

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.quadratic import Inverse
from gvpnet.kernels import lapack

_PLACES = 49
_SLOPES = basis.mode_values(basis.FIRST + np.linspace(0, basis.INNER_CELLS, _PLACES))[1].T
_SLOPES *= basis.INNER_CELLS
_TOLERANCE = 1e-4
_MOST_BREACH = 3e-3
_MOST_PASSES = 40
_GIVE = 1e-8
"""Slopes at neighbouring places can be nearly one constraint, whose force this shares out."""


class Bounds:
    """Linear margins that must not be negative.

    They are each rising curve's slopes at even places, and then loadings times their signs.
    """

    def __init__(self, curves: Curves) -> None:
        count, outputs, rising = curves.n_coefficients, len(curves.intercept), curves.rising
        signs = np.broadcast_to(curves.form.signs, curves.free.shape)[curves.free]
        self._loadings, self._signs = outputs * count + np.flatnonzero(signs), signs[signs != 0]
        starts = (count * np.arange(outputs)[:, None] + curves.starts[:-1][rising]).reshape(-1, 1)
        self._used = np.tile(curves.used[rising, : curves.reach], (outputs, 1))
        self._heights = (starts + np.arange(self._used.shape[1])) * self._used
        self._slopes = _SLOPES[:, : self._used.shape[1]]
        self._size = len(curves.parameters)
        self._binding: Ints = np.empty(0, dtype=np.int64)
        self._forces = np.empty(0)
        self._effects: dict[Inverse, dict[int, tuple[Floats, Floats]]] = {}

    def nearest(self, parameters: Floats, step: Floats, inverse: Inverse) -> Floats:
        """The allowed step that is nearest to ``step``, in the metric that ``inverse`` inverts."""
        margins = self._margins(parameters + step)
        if margins.min() >= -_TOLERANCE:
            return step
        added = self._binding[:0] if len(self._binding) else self._worst(margins)
        for _ in range(_MOST_PASSES):
            binding = np.append(self._binding, added)
            gradients, pushes = self._pushes(binding, inverse)
            start = np.append(self._forces, np.zeros(len(added)))
            forces = _forces(gradients @ pushes.T, margins[binding], start)
            self._binding, self._forces = binding[forces > 0], forces[forces > 0]
            correction = forces @ pushes
            shortfalls = margins + self._margins(correction)
            shortfalls[self._binding] = 0.0
            if not len(added := self._worst(shortfalls)):
                break
        return self._shortened(parameters, step + correction)

    def _margins(self, parameters: Floats) -> Floats:
        slopes = (parameters[self._heights] * self._used) @ self._slopes.T
        return np.append(slopes, parameters[self._loadings] * self._signs)

    def _gradient(self, margin: int) -> Floats:
        gradient, (curve, place) = np.zeros(self._size), divmod(margin, _PLACES)
        if curve < len(self._used):
            used = self._used[curve]
            gradient[self._heights[curve, used]] = self._slopes[place, used]
        else:
            loading = margin - len(self._used) * _PLACES
            gradient[self._loadings[loading]] = self._signs[loading]
        return gradient

    def _pushes(self, margins: Ints, inverse: Inverse) -> tuple[Floats, Floats]:
        """These margins' gradients, and the step that a unit force on each would cause."""
        known = self._effects.setdefault(inverse, {})
        for margin in set(margins.tolist()).difference(known):
            known[margin] = (gradient := self._gradient(margin)), inverse(gradient)
        gradients, pushes = zip(*map(known.__getitem__, margins.tolist()), strict=True)
        return np.array(gradients), np.array(pushes)

    def _worst(self, margins: Floats) -> Ints:
        """The bottom of each dip in a curve's slope, and the loadings of the wrong sign."""
        worst, count = margins < -_TOLERANCE, len(self._used) * _PLACES
        dips = worst[:count].reshape(-1, _PLACES)
        falling = np.diff(margins[:count].reshape(dips.shape)) < 0
        dips[:, 1:] &= falling
        dips[:, :-1] &= ~falling
        return np.flatnonzero(worst)

    def _shortened(self, parameters: Floats, step: Floats) -> Floats:
        """As much of the step as breaks the constraints little further than they are broken.

        Where the target runs against them, the passes can end before every one is met.
        """
        margins, changes = self._margins(parameters), self._margins(step)
        room = margins - min(margins.min() - _TOLERANCE, -_MOST_BREACH)
        breaking = changes < -room
        return step * (room[breaking] / -changes[breaking]).min(initial=1.0)


def _forces(gram: Floats, margins: Floats, start: Floats) -> Floats:
    """Lower f'Gf / 2 + f'm from ``start``, to its least among the forces that stay positive.

    This is the inner loop of Lawson and Hanson's method.
    """
    scales = np.sqrt(np.abs(gram.diagonal())) + 1e-150
    gram, wanted = gram / np.outer(scales, scales), -margins / scales
    kept = np.flatnonzero(scales > 1e-100)  # The others are of loadings that are held still.
    present, forces = (start * scales)[kept], np.zeros(len(start))
    while len(kept):
        best = lapack.solve(gram.take(kept, axis=0).take(kept, axis=1), wanted[kept], _GIVE)
        if not (negative := best <= 0).any():
            forces[kept] = best
            break
        reaches = np.full(len(kept), np.inf)
        np.divide(present, np.maximum(present - best, 1e-300), out=reaches, where=negative)
        stay = reaches > reaches.min()
        kept, present = kept[stay], (present + reaches.min() * (best - present))[stay]
    return forces / scales
