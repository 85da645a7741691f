"""Core points on a grid, to label new points."""

from __future__ import annotations

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Floats, Marks, Rows
from ..._geometry.ball import Ball
from ..._inputs.tables import Bounds
from ..._stages.numbering import blank_marks
from .planning import Plan, plan_grid
from .points import Grid
from .stages import attach_borders, list_runs


class GridIndex:
    """A run here is a stretch of core points with one cluster number."""

    def __init__(self, plan: Plan, cores: Grid, numbers: Marks, pool: ThreadPool) -> None:
        self.plan, self.cores = plan, cores
        in_order = numbers.take(cores.rows[: cores.size])
        begins_run = np.append(True, in_order[1:] != in_order[:-1]).view(np.uint8)
        self.runs, first_rows = list_runs(cores, begins_run, pool)
        self.numbers = numbers.take(first_rows)

    def mark(self, points: Floats, pool: ThreadPool) -> Marks:
        queries, layout = self.plan.sort_new(points, pool)
        marks = blank_marks(len(points), queries.size)
        attach_borders(queries, self.cores, layout, self.runs, self.numbers, marks, pool)
        return marks


def index_on_grid(
    cores: Floats, numbers: Marks, bounds: Bounds | None, ball: Ball, pool: ThreadPool
) -> tuple[GridIndex, Rows] | None:
    """An index, and the core points that it leaves out. None if no grid can hold them."""
    if planned := plan_grid(cores, ball, 1, pool, bounds):
        plan, grid, strays = planned
        return GridIndex(plan, grid, numbers, pool), strays
    return None
