"""CluC's stages on the grid: core points, runs of them, links between the runs, and borders."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..._base.memory import empty_on_large_pages
from ..._base.threads import QUICK, SERIAL, ThreadPool
from ..._base.types import Flags, Marks, Rows
from ..._core.grid import borders, counting, linking, selecting
from ..._core.grid import runs as run_kernels
from ..._stages.density import Density, Tally
from ..._stages.numbering import Forest
from . import tuning
from .frame import Layout
from .ids import count_ids
from .points import PADDING, Grid


class Runs(NamedTuple):
    """Run r is the core points from starts[r] to starts[r + 1]. See src/_core/grid/runs.pyx."""

    of_point: Rows
    starts: Rows


def find_cores(
    grid: Grid, layout: Layout, density: Density, pool: ThreadPool, copies: Rows | None = None
) -> tuple[Flags, Flags]:
    """Which points are core, and which of the others may have a neighbour. `copies` are as for `cluster_listed`."""
    is_alone = np.zeros(grid.size, np.uint8)

    def count(tally: Tally) -> None:
        n_strips = round(1 / layout.frame.cell_shape.strip_height)
        thresholds = tuning.tune_counting(density.rows_needed, tally.weights is not None, n_strips)
        sums = density.weigh_points(tally)
        kernel = partial(counting.find_cores, grid, layout, tally, is_alone, *sums, thresholds, pool.poll)
        pool.map(kernel, pool.ranges(grid.size), "counting")

    def count_different(tally: Tally) -> None:
        count_ids(grid, layout, tally, pool)

    is_core = density.find_cores(grid.rows[: grid.size], count if density.ids is None else count_different, pool)
    if copies is not None:
        is_core[copies[:, 0]] = is_core[copies[:, 1]]
    may_be_border = (is_core | is_alone) == 0
    return is_core, may_be_border.view(np.uint8)


def select_points(grid: Grid, choices: Sequence[Flags], pool: ThreadPool) -> list[Grid | None]:
    """For each choice, its points as a grid of their own, or None if there are none."""
    selected: list[Grid | None] = []
    jobs: list[tuple[Flags, Grid, int, int, int]] = []
    for is_chosen in choices:
        chunks, size = _place_chunks(is_chosen, pool.even_ranges(grid.size))
        if size in (0, grid.size):
            selected.append(grid if size else None)
        else:
            target = grid.empty_like(size)
            selected.append(target.ended_at(size))
            jobs += [(is_chosen, target, *chunk) for chunk in chunks]
    (pool if grid.size > QUICK else SERIAL).map(partial(selecting.select_points, grid), jobs)
    return selected


def find_runs(cores: Grid, layout: Layout, pool: ThreadPool) -> Flags:
    """Flag the points that begin a run of neighbours."""
    begins_run = np.empty(cores.size, np.uint8)
    pool.over(cores.size, run_kernels.find_runs, cores, layout, begins_run)
    return begins_run


def list_runs(cores: Grid, begins_run: Flags, pool: ThreadPool) -> tuple[Runs, Rows]:
    """The runs, and the lowest row of each. The first point of each chunk begins one too."""
    chunks = pool.even_ranges(cores.size)
    for start, _ in chunks:
        begins_run[start] = True
    jobs, n_runs = _place_chunks(begins_run, chunks)
    of_point, starts, first_rows = (
        empty_on_large_pages(size, np.uint32) for size in (cores.size + PADDING, n_runs + 1, n_runs)
    )
    of_point[cores.size :], starts[n_runs] = n_runs, cores.size
    pool.map(partial(run_kernels.list_runs, begins_run, cores.rows, of_point, starts, first_rows), jobs)
    return Runs(of_point, starts), first_rows


def _place_chunks(flags: Flags, chunks: list[tuple[int, int]]) -> tuple[list[tuple[int, int, int]], int]:
    """Each chunk with the number of flags before it, and the number of all."""
    *places, total = accumulate(
        [int(np.count_nonzero(flags[start:stop].view(bool))) for start, stop in chunks], initial=0
    )
    return [(*chunk, place) for chunk, place in zip(chunks, places, strict=True)], total


def link_runs(cores: Grid, layout: Layout, runs: Runs, forest: Forest, pool: ThreadPool) -> None:
    link = partial(linking.link_runs, cores, layout, runs, forest.parent, tuning.CROWD, pool.poll)
    pool.map(link, pool.ranges(cores.size), "linking")


def attach_borders(
    queries: Grid, cores: Grid, layout: Layout, runs: Runs, numbers: Marks, marks: Marks, pool: ThreadPool
) -> None:
    """Write the marks of the queries' rows, given the cluster number of each run."""
    attach = partial(borders.attach_borders, queries, cores, layout, runs, numbers, marks, tuning.CROWD, pool.poll)
    pool.map(attach, pool.ranges(queries.size), "borders")
