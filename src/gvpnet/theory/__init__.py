"""The definitions, lemmas and examples of Ness's GVP paper, ready to run."""

from gvpnet.theory.closed_form import Interpolant, interpolant, second_layer
from gvpnet.theory.examples import xor
from gvpnet.theory.landscape import (
    Spectrum,
    descent_kernel,
    in_positive_cone,
    kernel_spectrum,
    unit_gradient,
    unit_loss,
    unit_loss_bound,
)
from gvpnet.theory.trajectory import Descent, descend
from gvpnet.theory.triangle import first_layer, representation, separation_biases

__all__ = [
    "Descent",
    "Interpolant",
    "Spectrum",
    "descend",
    "descent_kernel",
    "first_layer",
    "in_positive_cone",
    "interpolant",
    "kernel_spectrum",
    "representation",
    "second_layer",
    "separation_biases",
    "unit_gradient",
    "unit_loss",
    "unit_loss_bound",
    "xor",
]
