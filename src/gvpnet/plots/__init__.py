"""Pictures, each drawn on the Matplotlib axes that it is given."""

from importlib import import_module
from typing import Any

# A module loads on first use, so that a picture costs only the imports that it needs.
_PICTURES = {
    "accuracy": ("predicted_against_actual", "residuals"),
    "boundaries": ("decision_boundary", "unit_lines"),
    "cones": ("cones_on_circle", "induced_values", "spectral_coordinates"),
    "criteria": ("level_sets", "tangent_to_graph"),
    "drift_views": ("drift_shares",),
    "effects": ("importances", "input_effect", "loadings", "term_curve"),
    "error_surface": ("error_on_circle", "error_on_sphere"),
    "gvp_network": ("projected_rows", "triangular_representation"),
    "learning_steps": ("learning_film", "learning_step"),
    "planes": ("hyperplanes", "point_decomposition"),
    "tree_measures": ("daywheel", "multiscale_strips"),
    "unit_descent": ("descent_losses", "descent_paths"),
}
_HOMES = {name: module for module, names in _PICTURES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
