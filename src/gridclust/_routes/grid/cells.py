"""Sorted keys of cells, followed by the sentinels that kernels need to search them."""

from __future__ import annotations

import numpy as np

from ..._base.types import Keys

SENTINEL = 2**63 - 1  # above every key


def new_keys(n_cells: int, n_sentinels: int = 4) -> Keys:
    keys = np.empty(n_cells + n_sentinels, np.int64)
    keys[n_cells:] = SENTINEL
    return keys


def with_sentinels(bare_keys: Keys, n_sentinels: int = 4) -> Keys:
    keys = new_keys(len(bare_keys), n_sentinels)
    keys[: len(bare_keys)] = bare_keys
    return keys
