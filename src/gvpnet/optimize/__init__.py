"""The inputs at which a model is least, greatest, or closest to a target."""

from gvpnet.optimize.goals import hit_target, maximize, minimize
from gvpnet.optimize.optimum import Optimum

__all__ = ["Optimum", "hit_target", "maximize", "minimize"]
