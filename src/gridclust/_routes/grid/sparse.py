"""Listing the pairs of neighbours, on cells as wide as eps."""

from __future__ import annotations

from ..._base.threads import ThreadPool
from ..._base.types import Rows
from ..._core.grid import scanning
from ..._geometry.ball import Ball
from .cells import Grid
from .stencil import Stencil

PAIRS_A_POINT = {2: 6.2, 3: 14.0}  # by number of columns; at 8 bytes a pair, this bounds the memory
SMALL_BUDGET = 1 << 20


def list_pairs(grid: Grid, stencil: Stencil, ball: Ball, pool: ThreadPool) -> list[Rows] | None:
    """The pairs for each chunk of the grid, or None if they are too many."""
    budget = max(SMALL_BUDGET, int(PAIRS_A_POINT[ball.dim] * len(grid.rows)))
    spent: list[int] = []

    def scan(first: int, last: int) -> Rows | None:
        allowed = min(budget - sum(spent), max(SMALL_BUDGET, 4 * budget // len(grid.chunks)))
        pairs = scanning.scan_pairs(grid.cells, grid.cells, stencil, ball, allowed, first, last)
        spent.append(budget if pairs is None else len(pairs))
        return pairs

    parts = [part for part in pool.map(scan, grid.chunks, "measuring") if part is not None]
    return parts if len(parts) == len(grid.chunks) else None
