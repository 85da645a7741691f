"""The cells of one call's rows, and the way back from those cells to the rows.

    crowded:  rows --add up by tile--> subtotals --sort--> cells
    sparse:   rows --------------------------------sort--> cells

Both ways give the same cells and records. A cell's sources lead back to its rows: they are the rows themselves, or the
slots of the tiles in which those were added up.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.threads import SERIAL, ThreadPool
from .._base.types import Array, Floats, Keys, Rows
from .._core.template.labels import look_up, spread_to_sources
from .._core.template.placing import NO_KEY
from .._core.template.sorting import group_rows
from .._routes.grid.cells import with_sentinels
from .far import NO_CELLS, NO_RECORDS, locate
from .sorting import sort_into_cells
from .subtotals import add_up_by_tile
from .tiling import Tiling

NO_ROWS = np.empty(0, np.uint32)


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
    if subtotals := add_up_by_tile(table, tiling, pool):
        keys, records, starts, order = sort_into_cells(subtotals.items, subtotals.records, pool)
        sources, slot_of_row, n_slots = subtotals.slots.take(order), subtotals.slot_of_row, subtotals.n_slots
    else:
        keys, records, starts, sources = sort_into_cells(_list_points(table, tiling, pool), None, pool)
        slot_of_row, n_slots = None, 0
    last = len(records) - 1
    if keys[last] != NO_KEY:
        return Chunk(keys, starts, sources, NO_ROWS, NO_CELLS, slot_of_row, n_slots), records, NO_RECORDS

    # The last cell is no real one. It holds the rows that are far, or not valid.
    sources, far_sources = sources[: starts[last]], sources[starts[last] :]
    if slot_of_row is None:
        far_rows = far_sources
    else:
        is_far = np.zeros(n_slots, bool)
        is_far.put(far_sources, True)
        far_rows = np.flatnonzero(is_far.take(slot_of_row)).astype(np.uint32)
    far_points = table.take(far_rows, axis=0)
    tiling.check_unplaced(table, far_points)
    far_cells, far_records = locate(far_points, 2 / tiling.eps)
    chunk = Chunk(with_sentinels(keys[:last]), starts[:-1], sources, far_rows, far_cells, slot_of_row, n_slots)
    return chunk, records[:last], far_records


def _list_points(table: Floats, tiling: Tiling, pool: ThreadPool) -> Keys:
    items = np.empty((len(table), 2), np.int64)
    pool.over(len(table), lambda start, stop: tiling.placer().list_points(table, items, start, stop))
    return items
