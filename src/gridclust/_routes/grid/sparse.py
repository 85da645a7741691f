"""Listing the pairs of neighbours on the grid, if they are few."""

from __future__ import annotations

import math

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Rows
from ..._core.grid import listing
from . import tuning
from .frame import Layout
from .points import Grid


def list_pairs(grid: Grid, layout: Layout, pool: ThreadPool) -> tuple[list[Rows], list[tuple[int, int]]] | None:
    """The pairs of each chunk of the grid, and the chunks. None if the pairs are too many."""
    most = tuning.PAIRS_A_POINT[layout.shell.n_axes]
    if grid.size < tuning.LEAST_ROWS_TO_LIST or not _looks_sparse(grid, layout, most):
        return None
    budget = int(most * grid.size * tuning.PAIRS_MARGIN + min(most * grid.size, tuning.SPARE_BUDGET))
    spent: list[int] = []

    def list_chunk(start: int, stop: int) -> Rows | None:
        room = min(budget - sum(spent), int(tuning.CHUNK_MARGIN * most * (stop - start)) + tuning.SPARE_PAIRS)
        pairs = np.empty((max(room, 1), 2), np.uint32)
        n_pairs = listing.list_pairs(grid, layout, pairs, start, stop)
        spent.append(budget if n_pairs < 0 else n_pairs)
        pairs.resize((max(n_pairs, 0), 2), refcheck=False)  # which gives the rest of the room back
        return None if n_pairs < 0 else pairs

    chunks = pool.ranges(grid.size)
    parts = [part for part in pool.map(list_chunk, chunks, "measuring") if part is not None]
    return (parts, chunks) if len(parts) == len(chunks) else None


def _looks_sparse(grid: Grid, layout: Layout, most: float) -> bool:
    """Whether no cell is crowded, and stretches from all over the grid have at most so many pairs a point."""
    keys = grid.keys[: grid.size : tuning.CROWD]
    if (keys[1:] == keys[:-1]).any():
        return False
    length = tuning.STRETCH
    n_stretches = min(tuning.MOST_STRETCHES, math.isqrt(grid.size) // length)
    room, scratch = int(most * n_stretches * length), np.empty((tuning.SPARE_PAIRS, 2), np.uint32)
    for k in range(n_stretches):
        start = int((grid.size - length) * (k * 0.618034 % 1))
        n_pairs = listing.list_pairs(grid, layout, scratch, start, start + length)
        room -= n_pairs
        if n_pairs < 0 or room < 0:
            return False
    return True
