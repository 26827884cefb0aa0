"""A network's hidden units as hyperplanes. Between them, the network is linear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.geometry.checks import as_points
from gvpnet.geometry.hyperplane import Hyperplane
from gvpnet.network import Network, Term


@dataclass(frozen=True, eq=False)
class NearestUnit:
    """For one row, or for each of a batch, the hidden unit whose hyperplane is nearest."""

    distance: Floats
    """Euclidean, in the inputs' own units. Infinite if the network has no hyperplane."""
    unit: Ints
    """An index into ``unit_hyperplanes``, or -1 if there is none."""
    term: Ints
    """An index into the network's terms, or -1 if there is none."""


@dataclass(frozen=True, eq=False)
class LocalLinearModel:
    """The function ``x @ weights + bias``, which is the network within ``radius`` of ``row``."""

    row: Floats
    """Shape (inputs,)."""
    value: Floats
    """The network's prediction at the row: a number, or shape (outputs,)."""
    weights: Floats
    """Shape (inputs,), or (inputs, outputs)."""
    radius: float
    """The distance to the nearest hidden unit's hyperplane."""

    @property
    def bias(self) -> Floats:
        """The model's value at the origin."""
        return self.value - self.row @ self.weights

    def predict(self, x: ArrayLike) -> Floats:
        """Return the model's value at one point, or at each of a batch."""
        # Measured from the row, since the bias loses digits when the row is far from the origin.
        return self.value + (as_points(x, len(self.row), "This model") - self.row) @ self.weights


def unit_hyperplanes(network: Network) -> Sequence[Hyperplane]:
    """Return each hidden unit's hyperplane, in the order of ``network.relu_weights()``.

    A unit is active on the side that its normal points to. Each plane is made when it is read,
    since an interpolating network has a unit or more for each training row.
    """
    return _UnitPlanes(_checked(network))


def nearest_unit(network: Network, x: ArrayLike) -> NearestUnit:
    """Find the nearest hidden unit's hyperplane to one row, or to each of a batch."""
    points = as_points(x, _checked(network).n_inputs, "This network")
    projections = network.project(np.atleast_2d(points))
    distance = np.full(len(projections), np.inf)
    unit, owner = np.full((2, len(projections)), -1)
    starts = _first_units(network)
    for index, (term, t) in enumerate(zip(network.terms, projections.T, strict=True)):
        if not np.any(term.direction):
            continue
        knots = term.knots[:-1] if _ends_sloped(network, term) else term.knots
        above = np.minimum(np.searchsorted(knots, t), len(knots) - 1)
        below = np.maximum(above - 1, 0)
        knot = np.where(t - knots[below] <= knots[above] - t, below, above)
        gap = np.abs(t - knots[knot]) / math.hypot(*term.direction)
        nearer = gap < distance
        distance[nearer], owner[nearer] = gap[nearer], index
        unit[nearer] = starts[index] + knot[nearer]
    rows: Any = 0 if points.ndim == 1 else slice(None)
    return NearestUnit(distance[rows], unit[rows], owner[rows])


def local_linear_model(network: Network, row: ArrayLike) -> LocalLinearModel:
    """Return the linear model that holds exactly around one row.

    Interpolating terms count, and they are steep: pass ``network.smooth()`` for the trend.
    On a hyperplane the radius is 0, and the slope is chosen as in ``Network.gradient``.
    """
    rows = np.atleast_2d(as_points(row, _checked(network).n_inputs, "This network"))
    if len(rows) != 1:
        raise InputError(f"Each row has its own linear model. Pass one row, not {len(rows):,}.")
    weights = np.zeros((network.n_inputs, network.n_outputs))
    for term, t in zip(network.terms, network.project(rows)[0], strict=True):
        knots = term.knots
        if len(knots) > 1 and (knots[0] <= t <= knots[-1] or _ends_sloped(network, term)):
            right = np.clip(np.searchsorted(knots, t, side="right"), 1, len(knots) - 1)
            rise = term.table[right] - term.table[right - 1]
            weights += np.outer(term.direction, rise / (knots[right] - knots[right - 1]))
    return LocalLinearModel(
        row=rows[0],
        value=network.predict(rows)[0],
        weights=weights[:, 0] if network.n_outputs == 1 else weights,
        radius=float(nearest_unit(network, rows[0]).distance),
    )


class _UnitPlanes(Sequence[Hyperplane]):
    def __init__(self, network: Network) -> None:
        self._network, self._starts = network, _first_units(network)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: Any) -> Any:
        unit = range(len(self))[index]
        if isinstance(unit, range):
            return [self[each] for each in unit]
        owner = int(np.searchsorted(self._starts, unit, side="right")) - 1
        term, knot = self._network.terms[owner], unit - self._starts[owner]
        if knot == len(term.knots) - 1 and _ends_sloped(self._network, term):
            return self[self._starts[owner]].flipped()
        return Hyperplane(term.direction, term.knots[knot] + self._network.origin @ term.direction)

    def __repr__(self) -> str:
        return f"<{len(self):,} hidden units' hyperplanes>"


def _first_units(network: Network) -> Ints:
    """Return the index of each term's first unit, and then the number of units."""
    return np.cumsum([0, *(len(term.knots) for term in network.terms)])


def _ends_sloped(network: Network, term: Term) -> bool:
    """Whether the term keeps its end slopes, so that its last unit mirrors its first."""
    linear = network.extrapolation == "linear"
    return linear and term.kind != "interpolating" and len(term.knots) > 1


def _checked(network: Network) -> Network:
    if not isinstance(network, Network):
        raise InputError(
            f"Expected a Network, not {type(network).__name__}. "
            "Pass the network_ of a fitted estimator or a loaded model."
        )
    return network
