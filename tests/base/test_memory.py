"""Arrays on large pages."""

import numpy as np
import pytest

from gridclust._base.memory import LARGE_PAGE, LEAST_FOR_A_LARGE_PAGE, empty_on_large_pages


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.float64])
@pytest.mark.parametrize("n_bytes", [0, 8, LEAST_FOR_A_LARGE_PAGE, LARGE_PAGE - 8, LARGE_PAGE, 3 * LARGE_PAGE + 8])
def test_a_large_array_starts_on_a_page(n_bytes, dtype):
    size = n_bytes // np.dtype(dtype).itemsize
    array = empty_on_large_pages(size, dtype)
    assert (array.shape, array.dtype, array.flags.writeable) == ((size,), dtype, True)
    if n_bytes < LEAST_FOR_A_LARGE_PAGE:
        assert array.flags.owndata
    else:
        assert array.ctypes.data % LARGE_PAGE == 0
