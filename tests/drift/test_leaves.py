import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gvpnet.kernels.leaves import count_leaves


@given(st.sets(st.floats(allow_nan=False)), st.lists(st.floats()))
def test_counts_agree_with_searchsorted(edges, values):
    edges = np.array(sorted(edges), dtype=float)
    values = np.tile(np.r_[values, edges], 9)
    leaves = np.searchsorted(np.r_[edges, np.nan], values, side="right")
    assert_array_equal(count_leaves(edges, values), np.bincount(leaves, minlength=len(edges) + 2))
