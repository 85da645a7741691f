"""Core points on a grid, to label new points."""

from __future__ import annotations

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Floats, Marks, Rows
from ..._core.grid import interior
from ..._geometry.ball import Ball
from ..._stages.numbering import blank_marks
from ..._stages.scope import NO_SCOPE, Scope
from . import tuning
from .periodic import plan_periodic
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
        self._interior_cells: object = None  # made for the first call that is large enough to repay them

    def mark(self, points: Floats, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        are_few = len(points) < max(tuning.LEAST_ROWS_TO_LOOK_UP, self.cores.size // tuning.CORES_A_ROW_LOOKED_UP)
        if are_few or not scope.is_empty or not self._is_crowded():
            return self._mark_by_distances(points, pool, scope)
        layout, marks = self.plan.layout, np.empty(len(points), np.uint32)
        if self._interior_cells is None:
            parts = pool.over(
                self.cores.size, interior.list_interior_cells, self.cores, layout, self.runs, self.numbers
            )
            self._interior_cells = interior.make_table(np.concatenate(parts))
        places = self.plan.places_of(points, pool)
        left = pool.over(len(points), interior.mark_interior, self._interior_cells, places, layout.wider, marks)
        if len(others := np.concatenate(left)):
            marks.put(others, self._mark_by_distances(points.take(others, axis=0), pool))
        return marks

    def _is_crowded(self) -> bool:
        """Whether most core points are in cells with many others."""
        keys, step = self.cores.keys, 1 + self.cores.size // tuning.CORES_SAMPLED
        firsts, later = (keys[shift : self.cores.size + shift : step] for shift in (0, tuning.CELL_TO_LOOK_UP))
        return bool(2 * np.count_nonzero(firsts == later) > len(firsts))

    def _mark_by_distances(self, points: Floats, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        queries, layout = self.plan.sort_new(points, pool, scope)
        marks = blank_marks(len(points), queries.size)
        attach_borders(queries, self.cores, layout, self.runs, self.numbers, marks, pool)
        return marks


def index_on_grid(
    cores: Floats, numbers: Marks, ball: Ball, pool: ThreadPool, scope: Scope = NO_SCOPE
) -> tuple[GridIndex, Rows] | None:
    """An index, and the core points that it leaves out. None if no grid can hold them."""
    if ball.periods is None:
        planned = plan_grid(cores, ball, 1, pool, None, scope, takes_new_points=True)
    else:
        planned = plan_periodic(cores, None, ball, 1, pool, scope, takes_new_points=True)
    if planned is None:
        return None
    plan, grid, strays = planned
    if plan.images is not None:
        numbers = numbers.take(plan.images.sources)
    return GridIndex(plan, grid, numbers, pool), strays
