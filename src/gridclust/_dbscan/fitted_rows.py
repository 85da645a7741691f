"""Recognising fitted rows in `predict`, for the distances by which rule 4 would not give them their own labels.

That is so for a core row that is not its own neighbour (a zero row under cosine, a sparse graph without a diagonal),
and wherever distances are not symmetric.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from .._base.types import BORDER, Array, Marks
from .._core import digests as kernels

BLOCK = 1 << 16  # values converted to float64 at a time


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


class FittedRows:
    """The fitted rows' marks by digest.

    Equal rows with different labels cannot be told apart, nor can an empty row of a graph be told from that of a new
    point. Those are recognised only by their places in the whole table.
    """

    def __init__(self, digests: Array, marks: Marks, eps: float = 0) -> None:
        self._all_digests, self._all_marks, self._eps = digests, marks | BORDER, eps
        order = np.argsort(digests)
        unique, starts = np.unique(digests[order], return_index=True)
        in_order = self._all_marks[order]
        tells = np.minimum.reduceat(in_order, starts) == np.maximum.reduceat(in_order, starts)
        if eps:
            tells &= unique != 0  # the digest of a row with nothing in it
        self._digests, self._marks = unique[tells], in_order[starts[tells]]

    def mark(self, table: Any, by_rule: Callable[[], Marks]) -> Marks:
        """The marks of the rows that were fitted; for the others, what `by_rule` gives them."""
        digests = digest_rows(table, self._eps)
        if np.array_equal(digests, self._all_digests):
            return self._all_marks
        marks = by_rule()
        if len(self._digests):
            places = np.searchsorted(self._digests, digests).clip(max=len(self._digests) - 1)
            np.copyto(marks, self._marks[places], where=self._digests[places] == digests)
        return marks
