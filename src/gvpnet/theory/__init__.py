"""The definitions, lemmas and examples of Ness's GVP paper, ready to run."""

from gvpnet.theory.certified import certified_minimum
from gvpnet.theory.closed_form import Interpolant, interpolant, second_layer
from gvpnet.theory.cones import count_cones, enumerate_cones, generic_cone_count
from gvpnet.theory.direction_error import hold_out_error, leave_k_out_error, leave_one_out_error
from gvpnet.theory.examples import xor
from gvpnet.theory.expectation import expected_error, learning_curve, leave_one_out_stability
from gvpnet.theory.generalisation import (
    best_model,
    empirical_error,
    generalisation_error,
    leave_out_model,
)
from gvpnet.theory.generic import Cone, cone_of, is_generic, realise_ordering, tie_hyperplanes
from gvpnet.theory.landscape import (
    descent_kernel,
    in_positive_cone,
    kernel_spectrum,
    unit_gradient,
    unit_loss,
    unit_loss_bound,
)
from gvpnet.theory.layers import ReluNetwork, least_squares_layer
from gvpnet.theory.single_unit import induced_function, unit_can_interpolate, unit_conditions
from gvpnet.theory.spectral import spectral_ordering
from gvpnet.theory.sphere_search import Minimum, search_sphere
from gvpnet.theory.trajectory import Descent, descend
from gvpnet.theory.tree_measures import (
    compare_curves,
    compare_errors,
    counting_measures,
    error_measure,
    model_measures,
)
from gvpnet.theory.triangle import first_layer, representation, separation_biases

__all__ = [
    "Cone",
    "Descent",
    "Interpolant",
    "Minimum",
    "ReluNetwork",
    "best_model",
    "certified_minimum",
    "compare_curves",
    "compare_errors",
    "cone_of",
    "count_cones",
    "counting_measures",
    "descend",
    "descent_kernel",
    "empirical_error",
    "enumerate_cones",
    "error_measure",
    "expected_error",
    "first_layer",
    "generalisation_error",
    "generic_cone_count",
    "hold_out_error",
    "in_positive_cone",
    "induced_function",
    "interpolant",
    "is_generic",
    "kernel_spectrum",
    "learning_curve",
    "least_squares_layer",
    "leave_k_out_error",
    "leave_one_out_error",
    "leave_one_out_stability",
    "leave_out_model",
    "model_measures",
    "realise_ordering",
    "representation",
    "search_sphere",
    "second_layer",
    "separation_biases",
    "spectral_ordering",
    "tie_hyperplanes",
    "unit_can_interpolate",
    "unit_conditions",
    "unit_gradient",
    "unit_loss",
    "unit_loss_bound",
    "xor",
]
