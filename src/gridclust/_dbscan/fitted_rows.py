"""Recognising fitted rows in `predict`, for the distances by which rule 4 would not give them their own labels.

That is so for a core row that is not its own neighbour (a zero row under cosine, a sparse graph without a diagonal),
and wherever distances are not symmetric.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.digests import digest_with_tags
from .._base.types import BORDER, Array, Marks
from .._stages.scope import NO_SCOPE, Scope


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

    def mark(self, table: Any, by_rule: Callable[[], Marks], scope: Scope = NO_SCOPE) -> Marks:
        """The marks of the rows that were fitted; for the others, what `by_rule` gives them."""
        digests = digest_with_tags(table, scope.columns(), self._eps)
        if np.array_equal(digests, self._all_digests):
            return self._all_marks
        marks = by_rule()
        if len(self._digests):
            places = np.searchsorted(self._digests, digests).clip(max=len(self._digests) - 1)
            np.copyto(marks, self._marks[places], where=self._digests[places] == digests)
        return marks
