"""Counts and centroids by cell (see src/_core/template.pyx), and how chunks add to them."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.chain import Chain
from .._base.threads import ThreadPool
from .._base.types import Floats, Keys, Rows
from .._core import template as kernels
from .._geometry.base import Geometry
from .._inputs.tables import find_bounds, not_finite
from .._routes.grid.cells import build_grid, new_keys, with_sentinels
from .._routes.grid.frame import Frame
from .far import HUGE, NEAR, NO_CELLS, NO_RECORDS, locate

NO_ROWS = np.empty(0, np.uint32)


class Tiling(NamedTuple):
    """Cells of side eps/2, anchored at zero; on the sphere, in bands of latitude."""

    eps: float
    geometry: Geometry
    # The cell in the middle of those that have keys; it affects only the speed. A model of format 1 has none: it does
    # not say where its rows were, only their cells modulo 2**31, so its cells go on repeating and none is far.
    origin: tuple[int, int] | None = (0, 0)

    @property
    def n_bands(self) -> int:
        return self.geometry.count_bands(self.eps / 2)

    def centred_on(self, table: Floats) -> Tiling:
        """With its origin at a typical row, if that is far from zero."""
        if self.n_bands:
            return self
        sample = np.sort(table[:: 1 + len(table) // 32], axis=0)
        x, y = (value * (2 / self.eps) for value in sample[len(sample) // 2].tolist())
        column, row = (int(index) if NEAR / 2 < abs(index) < HUGE / 2 else 0 for index in (x, y))
        return self._replace(origin=(column, row))

    def place(self, table: Floats, pool: ThreadPool) -> tuple[Floats, bool]:
        """The rows in units of cells, and whether any are far or not finite. Those have a negative place."""
        places = np.empty_like(table)
        if self.n_bands:
            globe = self.geometry.turn, self.geometry.pole, self.n_bands
            if not all(pool.over(len(table), kernels.place_on_sphere, table, *globe, places)):
                raise self.geometry.bad_values(table)
            return places, False
        if self.origin is None:
            if not all(pool.over(len(table), kernels.place_repeating, table, 2 / self.eps, places)):
                raise not_finite(table)
            return places, False
        return places, any(pool.over(len(table), kernels.place_on_plane, table, 2 / self.eps, *self.origin, places))


class Chunk(NamedTuple):
    """Rows by cell: cell c has keys[c], and holds rows[starts[c]:starts[c + 1]]. The far rows are listed one by one."""

    keys: Keys
    starts: Rows
    rows: Rows
    far_rows: Rows = NO_ROWS
    far_cells: Keys = NO_CELLS

    @property
    def n_rows(self) -> int:
        return len(self.rows) + len(self.far_rows)


def describe_chunk(table: Floats, tiling: Tiling, pool: ThreadPool) -> tuple[Chunk, Keys, Keys]:
    """The rows by cell, each near cell's record, and each far row's."""
    places, has_far = tiling.place(table, pool)
    if not has_far:
        return *_describe_near(places, pool), NO_RECORDS
    is_far = (places[:, 0] < 0) | (places[:, 1] < 0)
    far_rows = np.flatnonzero(is_far).astype(np.uint32)
    far_points = table.take(far_rows, axis=0)
    if not np.isfinite(far_points).all():
        raise not_finite(table)
    far_cells, far_records = locate(far_points, 2 / tiling.eps)
    if len(far_rows) == len(table):
        return Chunk(new_keys(0), np.zeros(1, np.uint32), NO_ROWS, far_rows, far_cells), NO_RECORDS, far_records
    near_rows = np.flatnonzero(~is_far).astype(np.uint32)
    near, records = _describe_near(places.take(near_rows, axis=0), pool)
    return Chunk(near.keys, near.starts, near_rows.take(near.rows), far_rows, far_cells), records, far_records


def _describe_near(places: Floats, pool: ThreadPool) -> tuple[Chunk, Keys]:
    low, high = find_bounds(places, pool)
    origin = [math.floor(value) for value in low]
    column_bits = int(high[0] - origin[0]).bit_length()
    frame = Frame(origin, [[1, 1], [1, 1]], [0, 0], [2**31, 2**31], [0, column_bits], 0, 2**62, False, True)
    grid = build_grid(places, frame, pool, with_boxes=False)
    cells = grid.cells
    keys, records = new_keys(cells.size), np.empty((cells.size, 3), np.int64)
    pool.map(partial(kernels.describe_cells, cells.points, cells.starts, keys, records), grid.chunks)
    return Chunk(keys, cells.starts, grid.rows), records


class _Cells(NamedTuple):
    keys: Keys  # sorted, and followed by sentinels
    records: Keys
    unwritten: tuple[Keys, Keys] | None = None  # places among the records, and what those should hold
    waiting: Chain[tuple[Keys, Keys]] | None = None  # keys and records of cells that are not among the others yet
    n_waiting: int = 0


class Counts:
    """The near cells. New ones wait until they are half as many as the rest, so that a chunk costs what it holds.

    A chunk cannot afford a copy of the records, yet must not change them until its call is sure to succeed. So `added`
    only works out the new totals. They are written when the new Counts is first used, and the old one is then void.
    Every other change replaces `_cells` in one assignment by something that means the same.
    """

    def __init__(self, keys: Keys, records: Keys) -> None:
        self._cells = _Cells(keys, records)

    def added(self, keys: Keys, records: Keys) -> Counts:
        if 2 * self._cells.n_waiting > len(self._cells.records):
            self.settled()
        cells = self._written()
        places, totals = np.empty(len(records), np.int64), np.empty_like(records)
        kernels.total_known(keys, records, cells.keys, cells.records, places, totals)
        waiting, n_waiting = cells.waiting, cells.n_waiting
        if len(new := np.flatnonzero(places < 0)):
            waiting, n_waiting = Chain((keys[new], records.take(new, axis=0)), waiting), n_waiting + len(new) + 16
        added = Counts(cells.keys, cells.records)
        added._cells = _Cells(cells.keys, cells.records, (places, totals), waiting, n_waiting)
        return added

    def _written(self) -> _Cells:
        cells = self._cells
        if cells.unwritten is not None:
            records = cells.records if cells.records.flags.writeable else cells.records.copy()  # as from a memory map
            kernels.write_totals(*cells.unwritten, records)  # if we are interrupted, the next call does it again
            self._cells = cells._replace(records=records, unwritten=None)
        return self._cells

    def settled(self) -> tuple[Keys, Keys]:
        """The keys, followed by sentinels, and the records."""
        cells = self._written()
        if cells.waiting is not None:
            parts = [(cells.keys[: len(cells.records)], cells.records), *cells.waiting]
            keys, records = (np.concatenate(column) for column in zip(*parts, strict=True))
            order = np.argsort(keys, kind="stable")  # this merges the sorted runs
            keys = keys[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            self._cells = _Cells(with_sentinels(keys[starts]), np.add.reduceat(records.take(order, axis=0), starts))
        return self._cells.keys, self._cells.records
