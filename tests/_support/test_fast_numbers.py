"""The sorting and compiling that the fast paths rest on."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from concept_sklearn._support.numbers import sort_with_order


@given(
    st.lists(
        st.floats(allow_nan=False) | st.integers(0, 9).map(lambda k: 1 + k * 2.0**-52), min_size=1
    )
)
def test_sorting_is_exact(values):
    ranked, order = sort_with_order(np.array(values))
    assert ranked.tolist() == sorted(values) == [values[i] for i in order]


def test_kernels_compile_without_a_cache_folder():
    from concept_sklearn._support.jit import kernel

    assert kernel(eval("lambda x: x + 1"))(1) == 2  # numba can find no place for this one's cache
