"""The fitted model as immutable values: an intercept plus curves along directions."""

from gvpnet.network.network import Network
from gvpnet.network.relu import ReluWeights
from gvpnet.network.term import Term

__all__ = ["Network", "ReluWeights", "Term"]
