"""Refine and merge: tiles cluster the points that counts left undecided, and their clusters are joined and numbered."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import NOISE, Array, Floats, Keys, Marks, Rows
from .._core import cell_summaries
from .._core import tiles as kernels
from .._core.stages import numbering, pairs
from .._geometry.ball import Ball
from .._routes.choose import cluster_points
from .._stages.density import Density
from .._stages.numbering import Forest, is_core
from ._borders import Contest, find_contest
from ._cells import KNOWN_CORE, CellLabels, Representatives
from ._keys import CellKeys
from ._splits import Tiles
from ._survey import PartitionInfo

NO_ROW = 2**62  # above every row


class Parcel(NamedTuple):
    """The points that one partition, or one range of cells, sends to one tile."""

    points: Floats
    offset: int  # to add to the rows
    rows: Rows  # for representatives, their components; their offset starts at NO_ROW
    known_cores: Array | None  # a mask of the points that counts have shown to be core


def send_points(
    info: PartitionInfo, tiles: Tiles, grid: CellKeys | None, partition: Any, cell_labels: CellLabels | None = None
) -> dict[Any, Any]:
    """A parcel for each tile, and under "components" those that have rows here, with the first row of each."""
    points = info.points(partition)
    if cell_labels is None or grid is None:
        by_tile = tiles.distribute(points)
        return {
            tile: Parcel(points.take(rows, axis=0), info.offset, rows.copy(), None) for tile, rows in by_tile.items()
        }
    components, first_rows = cell_labels.of_points(points, grid), np.full(cell_labels.n_components, NO_ROW)
    cell_summaries.lower_rows(components, info.offset, first_rows)
    present, fetched = np.flatnonzero(first_rows < NO_ROW), np.flatnonzero(components < 0).astype(np.uint32)
    points, known_cores = points.take(fetched, axis=0), components[fetched] == KNOWN_CORE
    parcels: dict[Any, Any] = {"components": (present, first_rows[present])}
    for tile, rows in tiles.distribute(points).items():
        parcels[tile] = Parcel(points.take(rows, axis=0), info.offset, fetched[rows], known_cores[rows])
    return parcels


def send_representatives(tiles: Tiles, first_component: int, representatives: Representatives) -> dict[int, Parcel]:
    return {
        tile: Parcel(
            representatives.points[rows],
            NO_ROW + first_component,
            representatives.components[rows].astype(np.uint32),
            np.ones(len(rows), bool),
        )
        for tile, rows in tiles.distribute(representatives.points).items()
    }


class TileClusters(NamedTuple):
    """What other tasks need of a tile's clusters."""

    first_rows: Keys  # of each cluster
    components: Keys  # pairs (cluster, component)
    rows: Keys  # the core points that other tiles see too
    numbers: Marks  # their clusters
    owners: Array  # their tiles


class ClusteredTile(NamedTuple):
    """What a tile keeps until the clusters are numbered."""

    offsets: Keys  # of the partition of each parcel
    starts: Array  # of each parcel among the points, and then their number
    rows: Rows  # within their partitions
    marks: Marks  # NOISE for the points of other tiles
    contest: Contest | None


def refine_tile(tiles: Tiles, tile: int, ball: Ball, min_samples: int, parcels: Sequence[Any]) -> dict[str, Any]:
    """Cluster a tile's parcels, which come in the order of their rows."""
    parcels = [parcel for parcel in parcels if parcel is not None]
    points = np.concatenate([np.empty((0, ball.dim)), *[parcel.points for parcel in parcels]])
    rows = np.concatenate([np.empty(0, np.uint32), *[parcel.rows for parcel in parcels]])
    offsets = np.array([parcel.offset for parcel in parcels], np.int64)
    starts = np.cumsum([0, *[len(parcel.rows) for parcel in parcels]])
    n_partitions = int(offsets.searchsorted(NO_ROW))
    n_real, marks = int(starts[n_partitions]), np.empty(0, np.uint32)

    def rows_in_whole(places: Array) -> Keys:
        return offsets[starts.searchsorted(places, "right") - 1] + rows[places]

    if parcels:
        known = None if parcels[0].known_cores is None else np.concatenate([part.known_cores for part in parcels])
        own_ball = ball if n_real == len(rows) else Ball(ball.eps, ball.dim)  # representatives are not on the sphere
        marks = cluster_points(points, own_ball, Density(min_samples, known_cores=known), SERIAL)
    first_rows = rows_in_whole(numbering.find_first_rows(marks)).clip(max=NO_ROW)
    components = _list_pairs(marks[n_real:], rows_in_whole(np.arange(n_real, len(rows))) - NO_ROW)
    points, marks = points[:n_real], marks[:n_real]

    shared, owners = tiles.list_shared(tile, points)
    are_cores = is_core(marks[shared])
    cores = shared[are_cores]
    clusters = TileClusters(first_rows, components, rows_in_whole(cores), marks[cores], owners[are_cores])
    is_open = np.zeros(len(first_rows), np.uint8)
    is_open[clusters.numbers] = is_open[components[:, 0]] = 1
    visitors = owners != tile
    marks[shared[visitors & ~are_cores]] = NOISE
    contest = find_contest(points, marks, is_open, ball)  # the core points of other tiles are rivals too
    marks[shared[visitors]] = NOISE
    kept = ClusteredTile(offsets[:n_partitions], starts[: n_partitions + 1], rows[:n_real], marks, contest)
    return {"clusters": clusters, "tile": kept}


def _list_pairs(firsts: Array, seconds: Array) -> Keys:
    """The different pairs, as rows. All values are from 0 to 2**31."""
    both = firsts.astype(np.int64) << 32 | seconds
    both = np.unique(both[np.diff(both, prepend=-1) != 0])  # long runs of one pair are the rule
    return np.column_stack([both >> 32, both & 0xFFFFFFFF])


class TileLinks(NamedTuple):
    """A tile's clusters, as in `TileClusters`, and which clusters of other tiles they are one with."""

    first_rows: Keys
    components: Keys
    others: Keys  # (our cluster, another tile, its cluster)


def link_tiles(tile: int, others: Sequence[int], ours: TileClusters, theirs: Sequence[TileClusters]) -> TileLinks:
    """Clusters that share a core point of this tile are one. Only a point's owner is sure to know it as core."""
    found = [np.empty((0, 3), np.int64)]
    for other, clusters in zip(others, theirs, strict=True):
        visitors = clusters.owners == tile
        own_clusters = ours.numbers[ours.rows.searchsorted(clusters.rows[visitors])]
        links = _list_pairs(own_clusters, clusters.numbers[visitors])
        found.append(np.column_stack([links[:, 0], np.full(len(links), other), links[:, 1]]))
    return TileLinks(ours.first_rows, ours.components, np.concatenate(found))


def number_clusters(
    n_components: int, tile_links: Sequence[TileLinks], component_rows: Sequence[tuple[Keys, Keys]]
) -> dict[Any, Any]:
    """The final number of each tile's clusters, and under "components" that of each component."""
    first_rows = np.concatenate([np.full(n_components, NO_ROW), *[tile.first_rows for tile in tile_links]])
    for components, rows in component_rows:
        first_rows[components] = np.minimum(first_rows[components], rows)
    if len(first_rows) >= 2**31 - 1:
        raise ValueError(f"The tiles have {len(first_rows):,} clusters between them; the limit is 2**31.")
    offsets = np.cumsum([n_components, *[len(tile.first_rows) for tile in tile_links]])
    ranks = np.empty(len(first_rows), np.uint32)  # the forest takes rows of 32 bits
    ranks[np.argsort(first_rows, kind="stable")] = np.arange(len(ranks), dtype=np.uint32)
    forest, all_core = Forest(ranks), np.ones(len(ranks), np.uint8)
    for offset, tile in zip(offsets, tile_links, strict=False):
        to_others = np.column_stack([tile.others[:, 0] + offset, offsets[tile.others[:, 1]] + tile.others[:, 2]])
        links = np.vstack([tile.components + [offset, 0], to_others]).astype(np.uint32)
        pairs.link_pairs(links, all_core, forest.parent)
    numbers = forest.number(len(ranks), SERIAL)
    of_components, *of_tiles = (part.copy() for part in np.split(numbers, offsets[:-1]))
    return {
        "components": of_components,
        "count": int(numbers.max()) + 1 if len(numbers) else 0,
        **dict(enumerate(of_tiles)),
    }


def label_tile(ball: Ball, offsets: Keys, tile: ClusteredTile, numbers: Marks) -> dict[int, tuple[Rows, Array]]:
    """For each partition, its rows in this tile that are not noise, and their labels."""
    marks = tile.marks
    if tile.contest is not None and (numbers[1:] < numbers[:-1]).any():
        # Each contested point becomes a cluster of its own, with the number that it has won.
        won, marks = tile.contest.decide(marks, numbers, ball), marks.copy()
        marks[tile.contest.places] = np.arange(len(numbers), len(numbers) + len(won))
        numbers = np.append(numbers, won)
    numbers = np.append(numbers, NOISE)
    partitions = (offsets.searchsorted(tile.offsets, "right") - 1).tolist()
    return {
        number: kernels.label_rows(tile.rows[start:stop], marks[start:stop], numbers)
        for number, (start, stop) in zip(partitions, pairwise(tile.starts.tolist()), strict=True)
    }


def gather_labels(tile_labels: Sequence[Any]) -> list[tuple[Rows, Array]]:
    return [part for part in tile_labels if part is not None]


def label_partition(
    info: PartitionInfo,
    grid: CellKeys | None,
    partition: Any,
    tile_labels: Sequence[tuple[Rows, Array]],
    cell_labels: CellLabels | None = None,
    numbers: Marks | None = None,
) -> Array:
    """Rows in interior cells take the number of their component, and the others what their tiles have said."""
    if info.size and grid is not None and cell_labels is not None and numbers is not None:
        by_run = np.append(numbers.astype(np.intp), [-1, -1])[cell_labels.components]  # fetched cells are -1 and -2
        labels = cell_labels._replace(components=by_run).of_points(info.points(partition), grid)
    else:
        labels = np.full(len(info.table(partition)), -1, np.intp)
    for rows, found in tile_labels:
        kernels.put_labels(rows, found, labels)
    return labels
