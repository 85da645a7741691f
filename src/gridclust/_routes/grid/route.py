"""One fit on the grid, from points to marks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import NOISE, Floats, Marks, Rows
from ..._core.grid import borders
from ..._core.stages.pairs import link_pairs
from ..._geometry.angles import Angles
from ..._geometry.ball import Ball
from ..._inputs.tables import Bounds
from ..._stages.density import Density
from ..._stages.numbering import Forest, blank_marks, unsort
from ..._stages.pairs import cluster_listed
from ..._stages.scope import NO_SCOPE, Scope
from .periodic import plan_periodic
from .planning import Planned, plan_angles, plan_grid
from .sparse import list_pairs
from .stages import attach_borders, find_cores, find_runs, link_runs, list_runs, select_points


def cluster_on_grid(
    points: Floats, bounds: Bounds | None, ball: Ball, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE
) -> tuple[Marks, Rows] | None:
    """The marks, and the stray rows that were left out as noise; no other row is within eps of those.

    None if no grid can hold the data.
    """
    if ball.periods is not None:
        return _cluster(partial(plan_periodic, points, bounds, ball, _load_of(density), pool, scope), density, pool)
    return _cluster(partial(plan_grid, points, ball, _load_of(density), pool, bounds, scope), density, pool)


def cluster_angles(
    angles: Angles, ball: Ball, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE
) -> Marks | None:
    """The marks of points on the sphere, or None unless all their coordinates are usual and charts can hold them."""
    found = _cluster(partial(plan_angles, angles, ball, _load_of(density), pool, scope), density, pool)
    return None if found is None else found[0]


def _load_of(density: Density) -> float:
    """Ids are counted by reading every candidate, even of inner ranges, so they gain nothing from thin strips."""
    return density.rows_needed if density.ids is None else 1


def _cluster(plan: Callable[[], Planned | None], density: Density, pool: ThreadPool) -> tuple[Marks, Rows] | None:
    """The plan is made here, so that nothing else keeps its grid in memory."""
    planned = plan()
    if planned is None:
        return None
    (layout, *_, images), grid, strays = planned
    n_rows = n_given = len(grid.exact)
    copies = None
    if images is not None:
        n_given, density, copies = (
            images.n_given,
            density.take(images.sources),
            images.pair_up(grid.rows[: grid.size], pool),
        )
    if density.ids is None and (listed := list_pairs(grid, layout, pool)):
        rows = grid.rows[: grid.size].copy()
        del planned, grid  # the pairs say all that is needed of the points
        marks = cluster_listed(*listed, rows, n_rows, density, pool, copies)
        return unsort(marks, rows, n_rows, pool)[:n_given], strays
    cores, others = select_points(grid, find_cores(grid, layout, density, pool, copies), pool)
    del planned, grid  # its memory is needed for what follows
    if cores is None:
        return np.full(n_given, NOISE), strays
    runs, first_rows = list_runs(cores, find_runs(cores, layout, pool), pool)
    forest = Forest(first_rows)
    link_runs(cores, layout, runs, forest, pool)
    if images is not None:
        copies = runs.of_point.take(images.pair_up(cores.rows[: cores.size], pool))
        link_pairs(copies, np.ones(len(first_rows), np.uint8), forest.parent)
    numbers = forest.number(n_rows, pool)
    marks = blank_marks(n_rows, cores.size + (others.size if others else 0))
    pool.over(cores.size, borders.mark_cores, cores.rows, runs.of_point, numbers, marks)
    if others is not None:
        attach_borders(others, cores, layout, runs, numbers, marks, pool)
    return marks[:n_given], strays
