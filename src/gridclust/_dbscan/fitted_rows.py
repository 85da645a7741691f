"""Recognising fitted rows in `predict`, for the distances by which rule 4 would not give them their own labels.

That is so for a core row that is not its own neighbour (a zero row under cosine, a sparse graph without a diagonal),
and wherever distances are not symmetric.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._base.digests import KnownRows, digest_with_tags
from .._base.types import BORDER, Array, Marks
from .._stages.scope import NO_SCOPE, Scope


class FittedRows:
    """The fitted rows' marks. With `eps`, the rows hold distances."""

    def __init__(self, digests: Array, marks: Marks, eps: float = 0) -> None:
        self._known, self._eps = KnownRows(digests, marks | BORDER, are_distances=eps > 0), eps

    def mark(self, table: Any, by_rule: Callable[[], Marks], scope: Scope = NO_SCOPE) -> Marks:
        """The marks of the rows that were fitted; for the others, what `by_rule` gives them."""
        return self._known.look_up(digest_with_tags(table, scope.columns(), self._eps), by_rule)
