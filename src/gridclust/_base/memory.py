"""Arrays on large pages."""

from __future__ import annotations

from typing import Any

import numpy as np

from .types import Array

LARGE_PAGE = 1 << 21  # bytes
LEAST_FOR_A_LARGE_PAGE = 1 << 20  # so that an array at most doubles (the table `gain_fit`)


def empty_on_large_pages(size: int, dtype: Any) -> Array:
    """Like np.empty, but up to one large page longer in memory.

    Touching new small pages can take a third of a fit. NumPy asks Linux for large ones from 4 MB up, and gets them only
    where they lie wholly inside an allocation. So this allocates whole pages, and one more to start on an edge.
    """
    n_bytes = size * np.dtype(dtype).itemsize
    if n_bytes < LEAST_FOR_A_LARGE_PAGE:
        return np.empty(size, dtype)
    memory = np.empty((n_bytes // LARGE_PAGE + 2) * LARGE_PAGE + 4096, np.uint8)
    start = 4096 + -(memory.__array_interface__["data"][0] + 4096) % LARGE_PAGE  # NumPy's request skips the first page
    return memory[start : start + n_bytes].view(dtype)
