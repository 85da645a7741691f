"""What partitions, and ranges of cells, send to the tiles."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats, Keys, Rows
from .._core import cell_summaries
from .._dbscan.metadata import NO_METADATA, Metadata
from .._inputs.distinct import number_array
from ._cells import KNOWN_CORE, CellLabels, Representatives
from ._keys import CellKeys
from ._rules import Rules
from ._splits import Tiles
from ._survey import PartitionInfo

NO_ROW = 2**62  # above every row


class Parcel(NamedTuple):
    """The points that one partition, or one range of cells, sends to one tile."""

    points: Floats  # with a further column for each axis that the tiles have besides those of space
    offset: int  # to add to the rows
    rows: Rows  # for representatives, their components; their offset starts at NO_ROW
    known_cores: Array | None = None  # a mask of the points that counts have shown to be core
    copies: Rows | None = None  # the rows that each point stands for, if repeats were left out
    keywords: Metadata = NO_METADATA

    def take(self, places: Array) -> Parcel:
        known_cores, copies = (None if one is None else one.take(places) for one in (self.known_cores, self.copies))
        points, keywords = self.points.take(places, axis=0), self.keywords.take(places)
        return Parcel(points, self.offset, self.rows.take(places), known_cores, copies, keywords)

    def deal(self, tiles: Tiles) -> dict[Any, Any]:
        """The part that each tile sees."""
        return {tile: self.take(places) for tile, places in tiles.distribute(self.points).items()}


class ComponentRows(NamedTuple):
    """The components that have rows in one partition."""

    components: Keys
    first_rows: Keys
    sizes: Keys | None  # the rows of each, if the sizes of clusters are limited


class Repeats(NamedTuple):
    """The rows of a partition that were not sent, and for each the earlier row whose label it takes."""

    rows: Rows
    originals: Rows


def send_points(info: PartitionInfo, tiles: Tiles, partition: Any) -> dict[Any, Any]:
    """A parcel for each tile."""
    return _pack(info, partition).deal(tiles)


def send_without_repeats(info: PartitionInfo, tiles: Tiles, rules: Rules, partition: Any) -> dict[Any, Any]:
    """The same, but of rows that are equal in every way only the first is sent. The rest are listed under "repeats".

    Equal rows get equal labels. With ids, a repeat adds nothing to any count. Without, it adds nothing once there are
    min_samples of them: they are core, and so is each of their neighbours. So that the tile finds that too, the first
    min_samples are sent.
    """
    whole = _pack(info, partition)
    numbers, firsts = _number_equal_rows(whole)
    counts, n_needed = np.bincount(numbers), rules.min_samples if whole.keywords.ids is None else 1
    order = np.argsort(numbers, kind="stable")
    is_sent = np.empty(len(order), bool)
    is_sent[order] = np.arange(len(order)) - (counts.cumsum() - counts).repeat(counts) < n_needed
    copies = np.ones(len(order), np.uint32)
    copies[firsts] += (counts - n_needed).clip(0).astype(np.uint32)
    left_out = whole.rows[~is_sent]
    parcels = whole._replace(copies=copies).take(np.flatnonzero(is_sent)).deal(tiles)
    return {**parcels, "repeats": Repeats(left_out, firsts[numbers[left_out]])}


def send_undecided(
    info: PartitionInfo, tiles: Tiles, rules: Rules, grid: CellKeys, partition: Any, cell_labels: CellLabels
) -> dict[Any, Any]:
    """For each tile, a parcel of the points that are not in interior cells. The rest are told under "components"."""
    points = info.points(partition)
    components, first_rows = cell_labels.of_points(points, grid), np.full(cell_labels.n_components, NO_ROW)
    cell_summaries.lower_rows(components, info.offset, first_rows)
    present, fetched = np.flatnonzero(first_rows < NO_ROW), np.flatnonzero(components < 0).astype(np.uint32)
    sizes = np.bincount(components[components >= 0])[present] if rules.size_limits else None
    parcels = Parcel(points.take(fetched, axis=0), info.offset, fetched, components[fetched] == KNOWN_CORE).deal(tiles)
    return {**parcels, "components": ComponentRows(present, first_rows[present], sizes)}


def send_representatives(tiles: Tiles, first_component: int, representatives: Representatives) -> dict[int, Parcel]:
    points, components = representatives
    return Parcel(points, NO_ROW + first_component, components.astype(np.uint32), np.ones(len(points), bool)).deal(
        tiles
    )


def _pack(info: PartitionInfo, partition: Any) -> Parcel:
    table, keywords = info.read(partition)
    places = info.reader.place(table, keywords, info.number)[0]
    return Parcel(places, info.offset, np.arange(len(places), dtype=np.uint32), keywords=keywords)


def _number_equal_rows(parcel: Parcel) -> tuple[Rows, Rows]:
    """A number for each row, and the first row of each number."""
    time, groups, ids = parcel.keywords
    numbers = [one.numbers for one in (groups, ids) if one is not None]
    if time is not None:
        numbers.append(number_array(time.values)[0])
    columns = np.column_stack([parcel.points, *numbers])
    return number_array(columns.view(np.dtype((np.void, columns.strides[0])))[:, 0])
