"""Cells of the plane that are too far from the rest for a key of 62 bits.

The cells within NEAR of a model's origin have keys. Any other is known by its two whole indices, (column, row).
Before the filter runs, the empty stretches between far cells are shortened on each axis until they all have keys too.
That keeps the order of the cells and which of them are close, so the result is that of an endless grid, wherever the
origin is.
"""

from __future__ import annotations

import numpy as np

from .._base.chain import Chain
from .._base.types import Array, Floats, Keys
from .tuning import COST_OF_A_PART

COLUMN_BITS, MIDDLE, NEAR, FINE = 31, 1 << 30, 1 << 29, 1 << 16  # as in src/_core/template/cells.pxd
HUGE = 1 << 52  # from this many cells on, two different floats are at least a cell apart
GAP = 3  # cells this far apart have no bearing on each other
MOST_FAR = 1 << 27  # so that GAP * MOST_FAR < MIDDLE - NEAR


def locate(points: Floats, per_side: float) -> tuple[Keys, Keys]:
    """The cell of each finite point, and a record of the point alone.

    A value beyond HUGE cells has no neighbours but its equals. Its index is its own bits, which are in the same order.
    """
    with np.errstate(all="ignore"):
        scaled = points * per_side
        is_huge = ~(np.abs(scaled) < HUGE)
    scaled[is_huge] = 0.5
    cells, records = np.floor(scaled), np.ones((len(points), 3), np.int64)
    records[:, 1:] = np.floor(scaled * FINE) - cells * FINE
    bits = np.abs(points).view(np.int64)
    return np.where(is_huge, np.where(points < 0, -bits, bits), cells.astype(np.int64)), records


def merge_cells(parts: list[tuple[Keys, Keys]]) -> tuple[Keys, Keys]:
    """The different cells, by row and then column, and the sum of the records of each."""
    cells, records = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.lexsort(cells.T)
    cells = cells.take(order, axis=0)
    starts = np.flatnonzero(np.append(True, (cells[1:, 0] != cells[:-1, 0]) | (cells[1:, 1] != cells[:-1, 1])))
    return cells.take(starts, axis=0), np.add.reduceat(records.take(order, axis=0), starts)


class FarCounts:
    """Far cells and their records. Chunks wait to be merged until they are half as many rows as there are cells."""

    def __init__(self, cells: Keys, records: Keys, waiting: Chain | None = None, n_waiting: int = 0) -> None:
        self._state = cells, records, waiting, n_waiting

    def added(self, new_cells: Keys, new_records: Keys) -> FarCounts:
        if len(new_cells) == 0:
            return self
        cells, records, waiting, n_waiting = self._state
        n_waiting += len(new_cells) + COST_OF_A_PART
        added = FarCounts(cells, records, Chain((new_cells, new_records), waiting), n_waiting)
        if 2 * n_waiting > len(cells) or len(cells) + n_waiting > MOST_FAR:
            n_cells = len(added.settled()[0])
            if n_cells > MOST_FAR:
                raise ValueError(f"{n_cells:,} cells are far from the rest, over the limit of {MOST_FAR:,}; raise eps.")
        return added

    def settled(self) -> tuple[Keys, Keys]:
        cells, records, waiting, _ = self._state
        if waiting is not None:
            cells, records = merge_cells([(cells, records), *waiting])
            self._state = cells, records, None, 0
        return cells, records


NO_CELLS, NO_RECORDS = np.empty((0, 2), np.int64), np.empty((0, 3), np.int64)


class FarKeys:
    """Keys for a model's far cells, and for the cells next to them."""

    def __init__(self, cells: Keys, origin: tuple[int, int]) -> None:
        self.columns, self.rows = _Axis(cells[:, 0], origin[0]), _Axis(cells[:, 1], origin[1])

    def of(self, cells: Keys) -> Keys:
        """The key of each cell. It is -1 only for cells that touch none of the model's."""
        columns, rows = self.columns.place(cells[:, 0]), self.rows.place(cells[:, 1])
        return np.where((columns < 0) | (rows < 0), -1, rows << COLUMN_BITS | columns)


class _Axis:
    """The near indices keep their places. The occupied ones beyond follow on either side, at most GAP apart."""

    def __init__(self, indices: Keys, origin: int) -> None:
        self.first, self.last = origin - NEAR, origin + NEAR - 1
        self.known = np.unique(np.append(indices[~self._is_near(indices)], [self.first, self.last]))
        gaps = np.diff(self.known).clip(max=GAP)
        is_huge = np.abs(self.known) >= HUGE
        gaps[is_huge[1:] | is_huge[:-1]] = GAP
        at_first = np.searchsorted(self.known, self.first)
        gaps[at_first] = self.last - self.first
        places = np.append(0, gaps.cumsum())
        self.places = places - places[at_first] + (MIDDLE - NEAR)

    def _is_near(self, indices: Keys) -> Array:
        return (indices >= self.first) & (indices <= self.last)

    def place(self, indices: Keys) -> Keys:
        places = np.where(self._is_near(indices), indices - self.first + (MIDDLE - NEAR), -1)
        after = np.searchsorted(self.known, indices)
        reach = np.where(np.abs(indices) < HUGE, 1, 0)  # a huge index touches only its equal
        for nearest in ((after - 1).clip(min=0), after.clip(max=len(self.known) - 1)):
            steps = indices - self.known[nearest]
            places = np.where(np.abs(steps) <= reach, self.places[nearest] + steps, places)
        return places
