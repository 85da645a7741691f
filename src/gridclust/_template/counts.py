"""Counts and centroids by cell (see src/_core/template.pyx), and how chunks add to them."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core import template as kernels
from .._grid.cells import build_grid, new_keys, with_sentinels
from .._grid.frame import Frame
from .._inputs.tables import find_bounds, not_finite
from .._sphere import SPHERE_METRICS, bad_coordinates, count_bands, pole_of, radius_of
from .._threads import Crew
from .._types import Floats, Keys, Rows


class Tiling(NamedTuple):
    """Cells of side eps/2, anchored at zero; on the sphere, in bands of latitude."""

    eps: float
    metric: str

    @property
    def n_bands(self) -> int:
        return count_bands(self.eps / 2 / radius_of(self.metric)) if self.metric in SPHERE_METRICS else 0

    def place(self, table: Floats, crew: Crew) -> Floats:
        places = np.empty_like(table)
        if self.n_bands:
            degrees = self.metric == "geographic"
            globe = 360 if degrees else 2 * math.pi, pole_of(degrees), self.n_bands
            if not all(crew.over(len(table), kernels.place_on_sphere, table, *globe, places)):
                raise bad_coordinates(table, self.metric)
        elif not all(crew.over(len(table), kernels.place_on_plane, table, self.eps / 2, places)):
            raise not_finite(table)
        return places


class Chunk(NamedTuple):
    """Rows by cell: cell c has keys[c], and holds rows[starts[c]:starts[c + 1]]."""

    keys: Keys
    starts: Rows
    rows: Rows


def describe_chunk(table: Floats, tiling: Tiling, crew: Crew) -> tuple[Chunk, Keys]:
    """The rows by cell, and each cell's record."""
    places = tiling.place(table, crew)
    low, high = find_bounds(places, crew)
    origin = [math.floor(value) for value in low]
    column_bits = int(high[0] - origin[0]).bit_length()
    frame = Frame(origin, [[1, 1], [1, 1]], [0, 0], [2**31, 2**31], [0, column_bits], 0, 2**62, False, True)
    grid = build_grid(places, frame, crew, with_boxes=False)
    cells = grid.cells
    keys, records = new_keys(cells.size), np.empty((cells.size, 3), np.int64)
    crew.map(partial(kernels.describe_cells, cells.points, cells.starts, keys, records), grid.chunks)
    return Chunk(keys, cells.starts, grid.rows), records


class Counts:
    """Sorted cells. New ones wait until they are half as many as the rest, so that a chunk costs what it holds."""

    def __init__(self, keys: Keys, records: Keys) -> None:
        self._keys, self._records = keys, records
        self._waiting: list[tuple[Keys, Keys]] = []
        self._n_waiting = 0

    def add(self, keys: Keys, records: Keys) -> None:
        if not self._records.flags.writeable:  # loaded from read-only memory
            self._records = self._records.copy()
        is_new = np.empty(len(records), np.uint8)
        kernels.add_to_known(keys, records, self._keys, self._records, is_new)
        if len(new := np.flatnonzero(is_new)):
            self._waiting.append((keys[new], records.take(new, axis=0)))
            self._n_waiting += len(new) + 16
            if 2 * self._n_waiting > len(self._records):
                self.settled()

    def settled(self) -> tuple[Keys, Keys]:
        """The keys, followed by sentinels, and the records."""
        if self._waiting:
            parts = [(self._keys[: len(self._records)], self._records), *self._waiting]
            keys, records = (np.concatenate(column) for column in zip(*parts, strict=True))
            order = np.argsort(keys, kind="stable")  # this merges the sorted runs
            keys = keys[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            self._keys = with_sentinels(keys[starts])
            self._records = np.add.reduceat(records.take(order, axis=0), starts)
            self._waiting, self._n_waiting = [], 0
        return self._keys, self._records
