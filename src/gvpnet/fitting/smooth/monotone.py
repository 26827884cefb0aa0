"""Keeps a fit monotone in chosen inputs, everywhere.

A term that reads a constrained input has a rising curve and loadings of the required signs. The
other terms have no loading on such inputs. Both conditions are linear in the parameters.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from gvpnet._types import Floats
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.network import Network, Term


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
