"""The geometry of Chugg and Jenkins's "Hyperplane Geometry in Machine Learning"."""

from gvpnet.geometry.hyperplane import Hyperplane

__all__ = ["Hyperplane"]
