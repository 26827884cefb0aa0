import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gvpnet.kernels.sorting import sort_with_order


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=60))
@example([0.0, -0.0, 0.0, -5e-324, 5e-324])
@example([-1e300, *(1 + np.arange(3000)[::-1] // 2 * 2.0**-52)])  # The digits tell none apart.
@example(list(np.random.default_rng(0).standard_cauchy(5000).round(3)))
@example(list(1 + np.arange(3000)[::-1] // 2 * 2.0**-52))  # Only the last bits differ.
def test_equals_a_stable_argsort(values):
    values = np.array(values)
    order, ordered = sort_with_order(values)
    np.testing.assert_array_equal(order, np.argsort(values, kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(values))
