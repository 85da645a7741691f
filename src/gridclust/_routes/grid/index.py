"""Core points on a grid, to label new points."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import NOISE, Floats, Marks, Rows
from ..._core.grid import borders, scanning
from ..._core.stages import pairs
from ..._geometry.ball import Ball
from ..._stages.numbering import unsort
from ..tree import TreeIndex
from . import planning
from .cells import build_grid
from .frame import Layout, Vector, lay_out, propose_regions


class CliqueIndex:
    """The core points of one small cell are in one cluster, so numbers are kept by cell."""

    def __init__(self, cores: Floats, numbers: Marks, layout: Layout, ball: Ball, pool: ThreadPool) -> None:
        self.layout, self.ball = layout, ball
        grid = build_grid(cores, layout.frame, pool)
        self.cells, self.strays = grid.cells, grid.strays.copy()
        self.numbers = np.append(numbers.take(grid.rows.take(grid.cells.starts[: grid.cells.size])), NOISE)

    def mark(self, points: Floats, pool: ThreadPool) -> Marks:
        grid = build_grid(points, self.layout.wider, pool, with_boxes=False)
        marks = np.empty(len(grid.rows), np.uint32)
        cores = self.cells, self.numbers, self.layout.stencil, self.ball
        pool.map(partial(borders.attach_borders, grid.cells, *cores, marks, pool.poll), grid.chunks)
        return unsort(marks, grid.rows, len(points), pool)


class SparseIndex:
    """Cells as wide as eps. New points that fall on a rare crowd of core points go to a tree."""

    def __init__(self, cores: Floats, numbers: Marks, layout: Layout, ball: Ball, pool: ThreadPool) -> None:
        self.layout, self.ball = layout, ball
        grid = build_grid(cores, layout.frame, pool, with_boxes=False)
        self.cells, self.strays, self.numbers = grid.cells, grid.strays.copy(), numbers.take(grid.rows)
        self.for_crowds: TreeIndex | None = None

    def mark(self, points: Floats, pool: ThreadPool) -> Marks:
        grid = build_grid(points, self.layout.wider, pool, with_boxes=False)
        marks = np.full(len(grid.rows), NOISE)

        def attach(first: int, last: int) -> bool:
            found = scanning.scan_pairs(grid.cells, self.cells, self.layout.stencil, self.ball, 1 << 22, first, last)
            if found is not None:
                pairs.attach_pairs(found, self.numbers, marks)
            return found is not None

        if all(pool.map(attach, grid.chunks)):
            return unsort(marks, grid.rows, len(points), pool)
        if self.for_crowds is None:
            self.for_crowds = TreeIndex.of(self.cells.points[: len(self.numbers)], self.numbers, self.ball, pool)
        return self.for_crowds.mark(points, pool)


def index_on_grid(
    cores: Floats, numbers: Marks, bounds: tuple[Vector, Vector], ball: Ball, pool: ThreadPool
) -> tuple[CliqueIndex | SparseIndex, Rows] | None:
    """An index, and the core points that it leaves out. None if no grid can hold them."""
    sample = planning.draw_sample(cores)
    for region in propose_regions(sample, *bounds, ball):
        crowding = planning.estimate_crowding(sample, len(cores), region, ball)
        sparse = planning.is_sparse(crowding, sample, len(cores), region, ball)
        if layout := lay_out(
            region, ball, planning.WIDE if sparse else planning.choose_side(crowding, 1, region, ball)
        ):
            index = (SparseIndex if sparse else CliqueIndex)(cores, numbers, layout, ball, pool)
            if len(index.strays) < len(cores):
                return index, index.strays
    return None
