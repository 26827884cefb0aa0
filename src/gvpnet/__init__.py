"""Readable two-layer ReLU networks for tables, made of curves along directions."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__all__ = [
    "DriftMonitor",
    "FitWarning",
    "GVPRegressor",
    "InputError",
    "Model",
    "Network",
    "ParallelGVPClassifier",
    "ParallelGVPRegressor",
    "ProjectionPursuitClassifier",
    "ProjectionPursuitRegressor",
    "Term",
    "__version__",
    "load",
    "save",
]

# Names load on first use, so that `gvpnet --help` imports neither Numba nor scikit-learn.
_HOMES = {
    "DriftMonitor": "drift",
    "FitWarning": "errors",
    "GVPRegressor": "estimators.gvp",
    "InputError": "errors",
    "Model": "model",
    "Network": "network",
    "ParallelGVPClassifier": "estimators.parallel",
    "ParallelGVPRegressor": "estimators.parallel",
    "ProjectionPursuitClassifier": "estimators.pursuit",
    "ProjectionPursuitRegressor": "estimators.pursuit",
    "Term": "network",
    "load": "model",
    "save": "model",
}

if TYPE_CHECKING:
    from gvpnet import export as export
    from gvpnet import geometry as geometry
    from gvpnet import linear as linear
    from gvpnet import measures as measures
    from gvpnet import optimize as optimize
    from gvpnet import plots as plots
    from gvpnet import theory as theory
    from gvpnet.drift import DriftMonitor
    from gvpnet.errors import FitWarning, InputError
    from gvpnet.estimators.gvp import GVPRegressor
    from gvpnet.estimators.parallel import ParallelGVPClassifier, ParallelGVPRegressor
    from gvpnet.estimators.pursuit import ProjectionPursuitClassifier, ProjectionPursuitRegressor
    from gvpnet.model import Model, load, save
    from gvpnet.network import Network, Term

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("gvpnet")
        if name in _HOMES:
            return getattr(import_module(f"gvpnet.{_HOMES[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"gvpnet.{name}"):
            return import_module(f"gvpnet.{name}")  # Such as gvpnet.theory.
        raise AttributeError(f"module 'gvpnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
