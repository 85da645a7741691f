"""CluC's stages, on cells whose points are all neighbours."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from ..._base.threads import QUICK, SERIAL, ThreadPool
from ..._base.types import NOISE, Flags, Marks, Rows
from ..._core.grid import borders, counting, linking, splitting
from ..._core.stages import numbering
from ..._geometry.ball import Ball
from ..._stages.density import Density, Tally
from ..._stages.numbering import Forest, blank_marks
from .cells import Cells, Grid, new_keys
from .stencil import Stencil


def cluster_cliques(grid: Grid, stencil: Stencil, ball: Ball, density: Density, pool: ThreadPool) -> Marks:
    n_rows = len(grid.cells.points)
    is_core = find_cores(grid, stencil, ball, density, pool)
    cores, core_chunks, others, first_rows = split_cells(grid, is_core, pool)
    if cores.size == 0:
        return np.full(n_rows, NOISE)
    numbers = link_cells(cores, core_chunks, Forest(first_rows), stencil, ball, pool).number(n_rows, pool)
    in_order = np.empty(len(grid.rows), np.uint32)
    marks = blank_marks(n_rows, len(grid.rows))

    def mark(chunk: tuple[int, int], core_chunk: tuple[int, int]) -> None:
        borders.mark_cores(cores, numbers, in_order, *core_chunk)
        borders.attach_borders(others, cores, numbers, stencil, ball, in_order, pool.poll, *chunk)
        numbering.scatter_marks(in_order, grid.rows, marks, grid.cells.starts[chunk[0]], grid.cells.starts[chunk[1]])

    pool.map(mark, zip(grid.chunks, core_chunks, strict=True), "borders")
    return marks


def find_cores(grid: Grid, stencil: Stencil, ball: Ball, density: Density, pool: ThreadPool) -> Flags:
    enough_to_try = int(min(max(48, 3 * density.rows_needed), 2048))

    def count(tally: Tally) -> None:
        gains, losses = density.weigh_groups(tally, grid.cells.starts[: grid.cells.size + 1], pool)
        kernel = partial(counting.find_cores, grid.cells, stencil, ball, tally, gains, losses, enough_to_try, pool.poll)
        pool.map(kernel, grid.chunks, "counting")

    return density.find_cores(grid.rows, count, pool)


def split_cells(grid: Grid, is_core: Flags, pool: ThreadPool) -> tuple[Cells, list[tuple[int, int]], Cells, Rows]:
    """The cells of the core points and their chunks, the cells of the other points, and each core cell's lowest row."""
    cells = grid.cells
    core_stops = np.empty(cells.size, np.uint32)
    move = partial(splitting.move_cores_forward, cells.points, grid.rows, cells.starts, is_core, core_stops)
    counts = pool.map(move, grid.chunks)
    size = sum(counts)
    starts, stops, first_rows = np.empty((3, size), np.uint32)
    cores = Cells(new_keys(size), starts, stops, size, cells.points, cells.boxes)
    places = list(pairwise(accumulate(counts, initial=0)))
    jobs = [(*chunk, *place) for chunk, place in zip(grid.chunks, places, strict=True)]
    (pool if cells.size > QUICK else SERIAL).map(
        partial(splitting.list_core_cells, cells, core_stops, grid.rows, cores, first_rows), jobs
    )
    return cores, places, cells._replace(starts=core_stops), first_rows


def link_cells(
    cores: Cells, chunks: list[tuple[int, int]], forest: Forest, stencil: Stencil, ball: Ball, pool: ThreadPool
) -> Forest:
    put_off = np.zeros(cores.size, np.uint8)
    link = partial(linking.link_cells, cores, stencil, ball, forest.parent, put_off)
    pool.map(partial(link, False, pool.poll), chunks, "linking")
    if put_off.any():
        pool.map(partial(link, True, pool.poll), chunks, "linking crowds")
    return forest
