"""The cells of one call's rows, and the way back from those cells to the rows.

    crowded:  rows --add up by tile--> subtotals --sort--> cells
    sparse:   rows --------------------------------sort--> cells

Both ways give the same cells and records. A cell's sources lead back to its rows: they are the rows themselves, or the
slots of the tiles in which those were added up.
"""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from .._base.threads import LARGEST_PASS_CHUNK, SERIAL, ThreadPool
from .._base.types import Array, Floats, Keys, Rows
from .._core.template.labels import look_up, spread_to_sources
from .._core.template.placing import NO_KEY
from .._core.template.sorting import group_rows
from .._core.template.subtotals import SLOTS_A_TILE, Subtotals, count_tiles
from .._routes.grid.cells import with_sentinels
from .far import NO_CELLS, NO_RECORDS, locate
from .sorting import SortedCells, sort_into_cells
from .tiling import Tiling
from .tuning import FEWEST_FOR_TILES, MOST_TILES_IN_SAMPLE, ROWS_A_TILE, SAMPLE_STEP, TILES_A_SAMPLED_TILE

NO_ROWS = np.empty(0, np.uint32)
MOST_SLOTS = 2**30  # well within what a uint32 numbers and a Vector holds


class Chunk(NamedTuple):
    """Near cell c has keys[c], and is made of sources[starts[c]:starts[c + 1]]. Far rows are listed one by one."""

    keys: Keys  # followed by sentinels
    starts: Rows
    sources: Rows
    far_rows: Rows = NO_ROWS
    far_cells: Keys = NO_CELLS
    slot_of_row: Rows | None = None  # None if the sources are rows
    n_slots: int = 0

    @property
    def n_cells(self) -> int:
        return len(self.starts) - 1

    @property
    def n_rows(self) -> int:
        if self.slot_of_row is None:
            return len(self.sources) + len(self.far_rows)
        return len(self.slot_of_row)

    def spread(self, values: Array, pool: ThreadPool) -> Array:
        """From an int32 for each cell, an intp for each row. Far rows get -1."""
        n_sources = self.n_rows if self.slot_of_row is None else self.n_slots
        by_source = np.empty(n_sources, np.int32)
        if len(self.far_rows):
            by_source.fill(-1)
        pool.over(self.n_cells, spread_to_sources, values, self.starts, self.sources, by_source)
        by_row = np.empty(self.n_rows, np.intp)
        pool.over(self.n_rows, look_up, by_source, self.slot_of_row, by_row)
        return by_row

    def save(self) -> tuple[Keys, Rows, Rows, Rows, Keys]:
        """The first five fields, with rows for sources. So a pickle does not depend on how the rows were counted."""
        starts, rows = self.starts, self.sources
        if self.slot_of_row is not None:
            cell_of_row = self.spread(np.arange(self.n_cells, dtype=np.int32), SERIAL)
            starts, rows = np.zeros_like(starts), np.empty(self.n_rows - len(self.far_rows), np.uint32)
            group_rows(cell_of_row, starts, rows)
        return self.keys, starts, rows, self.far_rows, self.far_cells


def describe_chunk(table: Floats, tiling: Tiling, pool: ThreadPool) -> tuple[Chunk, Keys, Keys]:
    """The rows by cell, each near cell's record, and each far row's."""
    by_tile = _sort_subtotals(table, tiling, pool)
    cells, slot_of_row, n_slots = by_tile or (_sort_rows(table, tiling, pool), None, 0)
    keys, records, starts, sources = cells
    last = len(records) - 1
    if keys[last] != NO_KEY:
        return Chunk(keys, starts, sources, NO_ROWS, NO_CELLS, slot_of_row, n_slots), records, NO_RECORDS

    # The last cell is no real one. It holds the rows that are far, or not valid.
    sources, far_rows = sources[: starts[last]], sources[starts[last] :]
    if slot_of_row is not None:
        is_far = np.zeros(n_slots, bool)
        is_far.put(far_rows, True)
        far_rows = np.flatnonzero(is_far.take(slot_of_row)).astype(np.uint32)
    far_points = table.take(far_rows, axis=0)
    tiling.check_unplaced(table, far_points)
    far_cells, far_records = locate(far_points, 2 / tiling.eps)
    chunk = Chunk(with_sentinels(keys[:last]), starts[:-1], sources, far_rows, far_cells, slot_of_row, n_slots)
    return chunk, records[:last], far_records


def _sort_rows(table: Floats, tiling: Tiling, pool: ThreadPool) -> SortedCells:
    items = np.empty((len(table), 2), np.int64)
    pool.over(len(table), lambda start, stop: tiling.placer().list_points(table, items, start, stop))
    return sort_into_cells(items, None, pool)


def _sort_subtotals(table: Floats, tiling: Tiling, pool: ThreadPool) -> tuple[SortedCells, Rows, int] | None:
    """The cells, the slot of each row, and the number of slots. None if the rows are too sparse for tiles."""
    if len(table) < FEWEST_FOR_TILES:
        return None
    sample = table[::SAMPLE_STEP]
    n_sampled_tiles = count_tiles(tiling.placer(), sample)
    if n_sampled_tiles > MOST_TILES_IN_SAMPLE * len(sample):
        return None

    # Each thread takes one range of the rows. It may meet every tile, so the ranges must not be too short.
    expected_tiles = TILES_A_SAMPLED_TILE * n_sampled_tiles
    n_parts = max(1, min(pool.n_threads, len(table) // (ROWS_A_TILE * expected_tiles)))
    ranges = list(pairwise(len(table) * k // n_parts for k in range(n_parts + 1)))
    most_tiles = min(len(table) // ROWS_A_TILE, MOST_SLOTS // SLOTS_A_TILE) // n_parts
    slot_of_row = np.empty(len(table), np.uint32)

    def add_up(part: Subtotals, rows: tuple[int, int]) -> bool:
        for start in range(*rows, LARGEST_PASS_CHUNK):
            pool.poll()
            if not part.add(table, slot_of_row, start, min(start + LARGEST_PASS_CHUNK, rows[1])):
                return False
        return True

    parts = [Subtotals(tiling.placer(), min(expected_tiles, most_tiles), most_tiles) for _ in ranges]
    if not all(pool.map(add_up, zip(parts, ranges, strict=True), "counting")):
        return None

    *firsts, size = accumulate(map(len, parts), initial=0)
    *first_slots, n_slots = accumulate((part.n_slots for part in parts), initial=0)
    items, records, slots = np.empty((size, 2), np.int64), np.empty((size, 3), np.int64), np.empty(size, np.uint32)

    def gather(part: Subtotals, rows: tuple[int, int], first: int, first_slot: int) -> None:
        part.write(items, records, slots, first, first_slot)
        if first_slot:
            slot_of_row[slice(*rows)] += np.uint32(first_slot)

    pool.map(gather, zip(parts, ranges, firsts, first_slots, strict=True))
    parts.clear()  # the sort can use their memory
    cells = sort_into_cells(items, records, pool)
    return cells._replace(sources=slots.take(cells.sources)), slot_of_row, n_slots
