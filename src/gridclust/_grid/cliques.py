"""CluC's stages, on cells whose points are all neighbours."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from .._ball import Ball
from .._clusters import Forest, unsort
from .._core import borders, counting, linking, splitting
from .._density import Density, Tally
from .._threads import Crew
from .._types import NOISE, Flags, Marks, Rows
from .cells import Cells, Grid, new_keys
from .stencil import Stencil


def cluster_cliques(grid: Grid, stencil: Stencil, ball: Ball, density: Density, crew: Crew) -> Marks:
    n_rows = len(grid.cells.points)
    is_core = find_cores(grid, stencil, ball, density, crew)
    cores, others, first_rows = split_cells(grid, is_core, crew)
    if cores.size == 0:
        return np.full(n_rows, NOISE)
    chunks = crew.ranges(cores.size, 1 << 16, per_thread=6)
    numbers = link_cells(cores, chunks, Forest(first_rows), stencil, ball, crew).number(n_rows, crew)
    marks = np.empty(len(grid.rows), np.uint32)
    crew.map(partial(borders.mark_cores, cores, numbers, marks), chunks)
    attach = partial(borders.attach_borders, others, cores, numbers, stencil, ball, marks, crew.poll)
    crew.map(attach, grid.chunks, "borders")
    return unsort(marks, grid.rows, n_rows, crew)


def find_cores(grid: Grid, stencil: Stencil, ball: Ball, density: Density, crew: Crew) -> Flags:
    enough_to_try = int(min(max(48, 3 * density.rows_needed), 2048))

    def count(tally: Tally) -> None:
        gains, losses = density.weigh_groups(tally, grid.cells.starts[: grid.cells.size + 1], crew)
        kernel = partial(counting.find_cores, grid.cells, stencil, ball, tally, gains, losses, enough_to_try, crew.poll)
        crew.map(kernel, grid.chunks, "counting")

    return density.find_cores(grid.rows, count, crew)


def split_cells(grid: Grid, is_core: Flags, crew: Crew) -> tuple[Cells, Cells, Rows]:
    """The cells of the core points, those of the other points, and the lowest row in each of the first."""
    cells = grid.cells
    core_stops = np.empty(cells.size, np.uint32)
    move = partial(splitting.move_cores_forward, cells.points, grid.rows, cells.starts, is_core, core_stops)
    counts = crew.map(move, grid.chunks)
    size = sum(counts)
    starts, stops, first_rows = np.empty((3, size), np.uint32)
    cores = Cells(new_keys(size), starts, stops, size, cells.points, cells.boxes)
    places = pairwise(accumulate(counts, initial=0))
    jobs = [(*chunk, *place) for chunk, place in zip(grid.chunks, places, strict=True)]
    crew.map(partial(splitting.list_core_cells, cells, core_stops, grid.rows, cores, first_rows), jobs)
    return cores, cells._replace(starts=core_stops), first_rows


def link_cells(
    cores: Cells, chunks: list[tuple[int, int]], forest: Forest, stencil: Stencil, ball: Ball, crew: Crew
) -> Forest:
    put_off = np.zeros(cores.size, np.uint8)
    link = partial(linking.link_cells, cores, stencil, ball, forest.parent, put_off)
    crew.map(partial(link, False, crew.poll), chunks, "linking")
    if put_off.any():
        crew.map(partial(link, True, crew.poll), chunks, "linking crowds")
    return forest
