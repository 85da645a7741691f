"""The records of the near cells (see src/_core/template/cells.pxd), and how chunks add to them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.chain import Chain
from .._base.types import Keys
from .._core.template.totals import total_known, write_totals
from .._routes.grid.cells import with_sentinels
from .tuning import COST_OF_A_PART


class _Cells(NamedTuple):
    keys: Keys  # sorted, and followed by sentinels
    records: Keys
    unwritten: tuple[Keys, Keys] | None = None  # indices among the records, and what those should hold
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
        indices, totals = np.empty(len(records), np.int64), np.empty_like(records)
        total_known(keys, records, cells.keys, cells.records, indices, totals)
        waiting, n_waiting = cells.waiting, cells.n_waiting
        if len(new := np.flatnonzero(indices < 0)):
            waiting = Chain((keys[new], records.take(new, axis=0)), waiting)
            n_waiting += len(new) + COST_OF_A_PART
        added = Counts(cells.keys, cells.records)
        added._cells = _Cells(cells.keys, cells.records, (indices, totals), waiting, n_waiting)
        return added

    def _written(self) -> _Cells:
        cells = self._cells
        if cells.unwritten is not None:
            records = cells.records if cells.records.flags.writeable else cells.records.copy()  # as from a memory map
            write_totals(*cells.unwritten, records)  # if we are interrupted, the next call does it again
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
