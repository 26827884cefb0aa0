import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gvpnet.kernels.compiler import frozen
from gvpnet.kernels.gathering import fill_standardised
from gvpnet.kernels.hashing import row_hashes

SIZES = {"rows": st.integers(0, 300), "width": st.integers(1, 9), "seed": st.integers(0, 2**32)}


def split_mix(state):
    state = (state + 0x9E3779B97F4A7C15) % 2**64
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
    return state ^ state >> 31


@given(**SIZES)
def test_a_hash_chains_the_rows_words_and_ignores_the_sign_of_zero(rows, width, seed):
    matrix = np.random.default_rng(seed).normal(size=(rows, width)).round()
    expected = []
    for words in (matrix + 0.0).view(np.uint64).tolist():
        state = split_mix(seed)
        for word in words:
            state = split_mix(state ^ word)
        expected.append(state)
    assert row_hashes(matrix, seed).tolist() == expected


@given(**SIZES)
def test_gathered_rows_have_numpys_bits_and_later_lines_are_left_alone(rows, width, seed):
    rng = np.random.default_rng(seed)
    matrix, picked = rng.normal(size=(50, 9)), rng.integers(50, size=rows)
    columns, (means, scales) = np.sort(rng.permutation(9)[:width]), rng.uniform(1, 3, (2, width))
    out = np.zeros((width + 1, rows))
    fill_standardised(frozen(matrix), picked, columns, means, scales, out)
    assert_array_equal(out[:-1], ((matrix[picked][:, columns] - means) / scales).T)
    assert not out[-1].any()
