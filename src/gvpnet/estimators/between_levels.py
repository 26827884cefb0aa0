"""How far off a model may be between an input's few levels, where no row can show it.

At the levels the model is trusted. Splines through its values there give a second opinion on the
middle of each gap, and two splines of different degree show how rough that opinion is.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline

from gvpnet._types import Floats
from gvpnet.network import Network, Term, without_spikes

_HIGHEST_DEGREE = 5
_PLACES = np.arange(4) / 4
"""Of the knots within a gap."""
_CLOSEST = 1e-6
"""Of an input's range. Closer levels are one, but for rounding."""


def doubt_between_levels(
    network: Network, rows: Floats, levels: dict[int, Floats], spreads: Floats
) -> Network:
    """For each input in ``levels``, a curve of the standard error that it adds to each output.

    ``rows`` are typical of the table, and ``spreads`` are the targets'.
    """
    network, scales, terms = without_spikes(network), np.where(spreads > 0, spreads, 1.0), []
    for column, values in levels.items():
        values = values[np.diff(values, prepend=-np.inf) > _CLOSEST * np.ptp(values)]
        if len(values) < 3:
            continue
        heights = _at_middles(network, rows, column, values, scales) * scales
        knots = np.append(values[:-1, None] + np.outer(np.diff(values), _PLACES), values[-1])
        arches = np.kron(heights, (4 * _PLACES * (1 - _PLACES))[:, None])
        knots, first = np.unique(knots - network.origin[column], return_index=True)
        curve = np.pad(arches, [(0, 1), (0, 0)])[first]
        terms.append(Term(np.eye(1, network.n_inputs, column)[0], knots, curve))
    return Network(0 * scales, terms, network.lower, network.upper, network.origin)


def _at_middles(
    network: Network, rows: Floats, column: int, values: Floats, scales: Floats
) -> Floats:
    """Shape (gaps, outputs), in ``scales``."""
    trials = np.repeat(rows[None], 2 * len(values) - 1, axis=0)
    trials[::2, :, column] = values[:, None]
    trials[1::2, :, column] = (values[:-1] + np.diff(values) / 2)[:, None]
    predicted = network.predict(trials.reshape(-1, network.n_inputs), n_jobs=1)
    predicted = (predicted.reshape(*trials.shape[:2], -1) - network.intercept) / scales
    places = (trials[:, 0, column] - values[0]) / np.ptp(values)
    # Levels such as 1, 10 and 100 are even in their ranks, and a spline in the values would swing.
    ranks = PchipInterpolator(places[::2], np.arange(len(values)))(places)
    squares = min((_squares(along, predicted) for along in (places, ranks)), key=np.sum)
    return np.sqrt((squares + squares.mean(axis=0)) / 2)  # One gap's can be small by chance.


def _squares(places: Floats, predicted: Floats) -> Floats:
    """Levels and middles alternate along the first axis, and rows lie along the second."""
    degree = min(len(places) // 2, _HIGHEST_DEGREE)
    fine, coarse = (
        make_interp_spline(places[::2], predicted[::2], own)(places[1::2])
        for own in (degree, degree - 1)
    )
    return np.mean((predicted[1::2] - fine) ** 2 + (fine - coarse) ** 2, axis=1)
