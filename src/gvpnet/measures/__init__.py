"""Measures on binary trees, in the product formula representation (Ness §5.5)."""

from gvpnet.measures.comparison import Comparison
from gvpnet.measures.difference import Difference
from gvpnet.measures.lines import ChainTree, IntervalTree
from gvpnet.measures.measure import DyadicMeasure
from gvpnet.measures.sphere import SphereTree
from gvpnet.measures.subsets import SubsetTree

__all__ = [
    "ChainTree",
    "Comparison",
    "Difference",
    "DyadicMeasure",
    "IntervalTree",
    "SphereTree",
    "SubsetTree",
]
