"""Keeps a fit monotone in chosen inputs, everywhere.

A term that reads a constrained input has a rising curve and loadings of the required signs. The
other terms have no loading on such inputs. Both conditions are linear in the parameters.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression, nnls

from gvpnet._types import Floats
from gvpnet.fitting.smooth import basis
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.quadratic import Inverse
from gvpnet.network import Network, Term

_PLACES = basis.FIRST + np.linspace(0, basis.INNER_CELLS, 49)
_SLOPES = basis.mode_values(_PLACES)[1].T * basis.INNER_CELLS
_TOLERANCE = 1e-4
_MOST_BREACH = 3e-3
_MOST_PASSES = 12
_ADDED_PER_PASS = 24


class Bounds:
    """The rows of a matrix whose product with ``curves.parameters`` must not be negative."""

    def __init__(self, curves: Curves) -> None:
        count, outputs = curves.n_coefficients, len(curves.intercept)
        signs = np.broadcast_to(curves.form.signs, curves.free.shape)[curves.free]
        size = outputs * count + len(signs)
        blocks = [np.zeros((np.count_nonzero(signs), size))]
        bound = np.flatnonzero(signs)
        blocks[0][np.arange(len(bound)), outputs * count + bound] = signs[bound]
        for term in np.flatnonzero(curves.rising):
            for start in curves.starts[term] + count * np.arange(outputs):
                blocks.append(np.zeros((len(_PLACES), size)))
                blocks[-1][:, start : start + curves.sizes[term]] = _SLOPES[:, : curves.sizes[term]]
        self._matrix = np.vstack(blocks)

    def nearest(self, parameters: Floats, step: Floats, inverse: Inverse) -> Floats:
        """The allowed step that is nearest to ``step``, in the metric that ``inverse`` inverts."""
        margins = self._matrix @ (parameters + step)
        active = np.empty(0, dtype=np.int64)
        pushes, correction = np.empty((0, len(step))), np.zeros(len(step))
        for _ in range(_MOST_PASSES):
            shortfalls = margins + self._matrix @ correction
            shortfalls[active] = 0.0
            worst = np.argsort(shortfalls, kind="stable")[:_ADDED_PER_PASS]
            if not len(worst := worst[shortfalls[worst] < -_TOLERANCE]):
                break
            active = np.concatenate([active, worst])
            pushes = np.vstack([pushes, *map(inverse, self._matrix[worst])])
            correction = _forces(self._matrix[active] @ pushes.T, margins[active]) @ pushes
        return self._shortened(parameters, step + correction)

    def _shortened(self, parameters: Floats, step: Floats) -> Floats:
        """As much of the step as breaks the constraints little further than they are broken.

        Where the target runs against them, the passes can end before every one is met.
        """
        margins, changes = self._matrix @ parameters, self._matrix @ step
        room = margins - min(margins.min() - _TOLERANCE, -_MOST_BREACH)
        breaking = changes < -room
        return step * (room[breaking] / -changes[breaking]).min(initial=1.0)


def _forces(gram: Floats, margins: Floats) -> Floats:
    """Solve the dual problem: minimise f'Gf / 2 + f'm over f >= 0."""
    scales = np.sqrt(np.abs(gram.diagonal())) + 1e-150
    values, vectors = np.linalg.eigh(gram / np.outer(scales, scales))
    roots = np.sqrt(values.clip(0) + 1e-8)
    wanted = -(np.where(scales > 1e-100, margins, 0.0) / scales) @ vectors / roots
    return nnls((vectors * roots).T, wanted, maxiter=100 * len(gram))[0] / scales


def allowed_directions(candidates: Floats, signs: Floats) -> Floats:
    """Each candidate both ways round with its wrong signs cut, and without constrained inputs."""
    both = np.vstack([candidates, -candidates])
    both[both * signs < 0] = 0.0
    return np.vstack([both[both @ signs > 0], candidates * (signs == 0)])


def clipped(curves: Curves) -> Curves:
    """Remove what rounding leaves of loadings with the wrong sign."""
    wrong = curves.directions * curves.form.signs < 0
    return replace(curves, directions=np.where(wrong, 0.0, curves.directions))


def enforce(network: Network, monotone: Mapping[int, int]) -> Network:
    """Iron out the small dips that remain between the places where a curve was constrained."""
    terms = []
    for term in network.terms:
        if trend := sum(sign * term.direction[column] for column, sign in monotone.items()):
            table = [isotonic_regression(curve, increasing=trend > 0).x for curve in term.table.T]
            term = Term(term.direction, term.knots, np.transpose(table), term.kind)
        terms.append(term)
    return replace(network, terms=terms)
