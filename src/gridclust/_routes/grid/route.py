"""One fit on the grid, from points to marks."""

from __future__ import annotations

from ..._base.threads import ThreadPool
from ..._base.types import Floats, Marks, Rows
from ..._geometry.ball import Ball
from ..._stages.density import Density
from ..._stages.numbering import unsort
from ..._stages.pairs import count_pairs, mark_pairs
from . import planning
from .cells import Grid, build_grid, hash_keys
from .cliques import cluster_cliques
from .frame import Layout, Vector, lay_out, propose_regions
from .sparse import list_pairs


def cluster_on_grid(
    points: Floats,
    bounds: tuple[Vector, Vector],
    ball: Ball,
    density: Density,
    pool: ThreadPool,
    side: float | None = None,
) -> tuple[Marks, Rows] | None:
    """The marks, and the stray rows that were left out as noise; no other row is within eps of those.

    None if no grid can hold the data. `side`, in eps, overrides the choice of cell.
    """
    sample = planning.draw_sample(points)
    for region in propose_regions(sample, *bounds, ball):
        crowding = planning.estimate_crowding(sample, len(points), region, ball)
        if side:
            bulk = region if side >= 1 else None
        elif planning.is_sparse(crowding, sample, len(points), region, ball):
            bulk = region
        else:
            bulk = planning.find_sparse_bulk(sample, len(points), ball)
        layout = bulk and lay_out(bulk, ball, side or planning.WIDE)
        if layout and (found := _cluster_sparse(points, layout, ball, density, pool)):
            return found
        chosen = planning.choose_side(crowding, density.rows_needed, region, ball)
        layout = lay_out(region, ball, side if side and side < 1 else chosen)
        if layout and (grid := _build_apart(points, layout, pool, with_boxes=True)):
            return cluster_cliques(grid, layout.stencil, ball, density, pool), grid.strays.copy()
    return None


def _build_apart(points: Floats, layout: Layout, pool: ThreadPool, with_boxes: bool) -> Grid | None:
    """The grid, unless a stray may be within eps of it."""
    grid = build_grid(points, layout.frame, pool, with_boxes)
    if len(grid.strays) == 0:
        return grid
    apart = hash_keys(points.take(grid.strays, axis=0), layout.wider).min() == layout.wider.stray_key
    return grid if apart and len(grid.rows) else None


def _cluster_sparse(
    points: Floats, layout: Layout, ball: Ball, density: Density, pool: ThreadPool
) -> tuple[Marks, Rows] | None:
    grid = _build_apart(points, layout, pool, with_boxes=False)
    if grid is None or (parts := list_pairs(grid, layout.stencil, ball, pool)) is None:
        return None
    rows, strays, starts = grid.rows, grid.strays.copy(), grid.cells.starts
    owned = [(int(starts[first]), int(starts[last])) for first, last in grid.chunks]
    del grid, starts  # the pairs say all that is needed of the points
    marks = mark_pairs(parts, rows, len(points), count_pairs(parts, owned, rows, density, pool), pool)
    return unsort(marks, rows, len(points), pool), strays
