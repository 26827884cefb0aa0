"""The geometry of Chugg and Jenkins's "Hyperplane Geometry in Machine Learning"."""

from gvpnet.geometry.boundary import DecisionBoundary, decision_boundaries
from gvpnet.geometry.criterion import Criterion, DescentPath
from gvpnet.geometry.hyperplane import Hyperplane
from gvpnet.geometry.quadratic import Quadratic, quadratic_example
from gvpnet.geometry.units import (
    LocalLinearModel,
    NearestUnit,
    local_linear_model,
    nearest_unit,
    unit_hyperplanes,
)

__all__ = [
    "Criterion",
    "DecisionBoundary",
    "DescentPath",
    "Hyperplane",
    "LocalLinearModel",
    "NearestUnit",
    "Quadratic",
    "decision_boundaries",
    "local_linear_model",
    "nearest_unit",
    "quadratic_example",
    "unit_hyperplanes",
]
