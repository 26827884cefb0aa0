"""The fitted model as immutable values: an intercept plus curves along directions."""

from gvpnet.network.network import Network as Network
from gvpnet.network.network import knot_count as knot_count
from gvpnet.network.network import without_kind as without_kind
from gvpnet.network.network import without_spikes as without_spikes
from gvpnet.network.term import Term as Term
