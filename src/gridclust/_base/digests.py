"""A 64-bit hash of each row of a table, to find equal rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._core import digests as kernels
from .types import Array

BLOCK = 1 << 16  # values converted to float64 at a time
ODD = np.uint64(0x9E3779B97F4A7C15)  # a product with it loses no bit of a digest


def digest_rows(table: Any, eps: float = 0) -> Array:
    """A hash of each row. With `eps` they hold distances: all that are stored count, or if dense those within it."""
    digests = np.empty(table.shape[0], np.uint64)
    if sparse.issparse(table):
        eps = math.inf if eps else 0
        columns, starts = (np.require(part, np.int64, ["C", "A"]) for part in (table.indices, table.indptr))
        kernels.digest_sparse(np.require(table.data, np.float64, ["C", "A"]), columns, starts, eps, digests)
        return digests
    step = 1 + BLOCK // table.shape[1]
    for start in range(0, len(table), step):
        block = np.require(table[start : start + step], np.float64, ["C", "A"])
        kernels.digest_dense(block, eps, digests[start : start + step])
    return digests


def digest_with_tags(table: Any, tags: Sequence[Array], eps: float = 0) -> Array:
    """A hash of each row together with its values in further columns, such as its time and its group."""
    digests = digest_rows(table, eps)
    return digests * ODD + digest_rows(np.column_stack(tags)) if tags else digests


class KnownRows:
    """A value for each row of a table, to be found again by the row's digest.

    Equal rows with different values cannot be told apart, nor can an empty row of distances be told from that of a new
    point. Those are recognised only by their places in the whole table.
    """

    def __init__(self, digests: Array, values: Array, are_distances: bool) -> None:
        self._all_digests, self._all_values = digests, values
        order = np.argsort(digests)
        unique, starts = np.unique(digests[order], return_index=True)
        in_order = values[order]
        tells = np.minimum.reduceat(in_order, starts) == np.maximum.reduceat(in_order, starts)
        if are_distances:
            tells &= unique != 0  # the digest of a row with nothing in it
        self._digests, self._values = unique[tells], in_order[starts[tells]]

    def look_up(self, digests: Array, by_rule: Callable[[], Array]) -> Array:
        """The values of the rows that are known; for the others, what `by_rule` gives them. Do not write to them."""
        if np.array_equal(digests, self._all_digests):
            return self._all_values
        values = by_rule()
        if len(self._digests):
            places = np.searchsorted(self._digests, digests).clip(max=len(self._digests) - 1)
            np.copyto(values, self._values[places], where=self._digests[places] == digests)
        return values
