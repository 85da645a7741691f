"""Refine and merge: tiles cluster the points that counts left undecided, and their clusters are joined and numbered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import BORDER, NOISE, Array, Floats, Keys, Marks, Rows
from .._core import cell_summaries
from .._core.stages import numbering, pairs
from .._geometry.ball import Ball
from .._routes.choose import cluster_points, index_cores, mark_by
from .._stages.density import Density
from .._stages.numbering import Forest, is_core
from ._cells import KNOWN_CORE, Outposts, Verdicts
from ._keys import CellKeys
from ._splits import Tiles
from ._survey import Share

NO_ROW = 2**62


class Parcel(NamedTuple):
    points: Floats
    offset: int  # of the rows
    rows: Array  # outposts have NO_ROW plus their masses
    known_cores: Array | None  # which of them


def send_points(
    share: Share, tiles: Tiles, grid: CellKeys | None, partition: Any, verdicts: Verdicts | None = None
) -> dict[Any, Any]:
    """A parcel for each tile, and under "masses" those that the partition has rows in, with the first row of each."""
    points = share.points(partition)
    if verdicts is None or grid is None:
        dealt = tiles.deal(points)
        return {
            tile: Parcel(points.take(rows, axis=0), share.offset, rows.copy(), None) for tile, rows in dealt.items()
        }
    masses, first_rows = verdicts.of_points(points, grid), np.full(verdicts.n_masses, NO_ROW)
    cell_summaries.lower_rows(masses, share.offset, first_rows)
    present, fetched = np.flatnonzero(first_rows < NO_ROW), np.flatnonzero(masses < 0).astype(np.uint32)
    points, known_cores = points.take(fetched, axis=0), masses[fetched] == KNOWN_CORE
    parcels: dict[Any, Any] = {"masses": (present, first_rows[present])}
    for tile, rows in tiles.deal(points).items():
        parcels[tile] = Parcel(points.take(rows, axis=0), share.offset, fetched[rows], known_cores[rows])
    return parcels


def send_outposts(tiles: Tiles, first_mass: int, outposts: Outposts) -> dict[int, Parcel]:
    return {
        tile: Parcel(outposts.points[rows], NO_ROW + first_mass, outposts.masses[rows], np.ones(len(rows), bool))
        for tile, rows in tiles.deal(outposts.points).items()
    }


class Seams(NamedTuple):
    """What other tasks need of a tile's clusters."""

    first_rows: Keys
    masses: Keys  # pairs (cluster, mass)
    rows: Keys  # the core points that other tiles see too
    clusters: Marks
    owners: Array


class Tile(NamedTuple):
    """What a tile keeps until the clusters are numbered."""

    rows: Keys  # its own, in order, less noise
    marks: Marks
    cores: Floats  # these three serve to attach the border points again
    core_clusters: Marks
    borders: Floats


def refine_tile(tiles: Tiles, tile: int, ball: Ball, min_samples: int, parcels: Sequence[Any]) -> dict[str, Any]:
    """Cluster a tile's parcels, which come in the order of their rows."""
    parcels = [parcel for parcel in parcels if parcel is not None]
    points = np.concatenate([np.empty((0, ball.dim)), *[parcel.points for parcel in parcels]])
    rows = np.concatenate([np.empty(0, np.int64), *[parcel.rows + np.int64(parcel.offset) for parcel in parcels]])
    n_real, marks = int(rows.searchsorted(NO_ROW)), np.empty(0, np.uint32)
    if parcels:
        known = None if parcels[0].known_cores is None else np.concatenate([part.known_cores for part in parcels])
        flat = ball if n_real == len(rows) else Ball(ball.eps, ball.dim)  # outposts are not on the sphere
        marks = cluster_points(points, flat, Density(min_samples, known_cores=known), SERIAL)
    masses = np.unique(np.column_stack([marks[n_real:], rows[n_real:] - NO_ROW]), axis=0)
    first_rows = rows[numbering.find_first_rows(marks)].clip(max=NO_ROW)
    points, rows, marks = points[:n_real], rows[:n_real], marks[:n_real]

    cores, (owners, seen_by_others) = is_core(marks), tiles.locate(points)
    shared = np.flatnonzero(cores & seen_by_others)
    seams = Seams(first_rows, masses, rows[shared], marks[shared], owners[shared])
    is_kept = (marks != NOISE) & (owners == tile)
    borders = points.compress(is_kept & ~cores, axis=0)
    kept, cores = np.flatnonzero(is_kept), np.flatnonzero(cores & (len(borders) > 0))  # a mask would index slowly
    return {
        "seams": seams,
        "tile": Tile(rows.take(kept), marks.take(kept), points.take(cores, axis=0), marks.take(cores), borders),
    }


class Joins(NamedTuple):
    first_rows: Keys
    masses: Keys
    others: Keys  # (our cluster, another tile, its cluster)


def join_seams(tile: int, others: Sequence[int], ours: Seams, theirs: Sequence[Seams]) -> Joins:
    """Clusters that share a core point of this tile are one. Only a point's owner is sure to know it as core."""
    found = [np.empty((0, 3), np.int64)]
    for other, seams in zip(others, theirs, strict=True):
        visitors = seams.owners == tile
        own_clusters = ours.clusters[ours.rows.searchsorted(seams.rows[visitors])].astype(np.int64)
        links = np.unique(own_clusters << 32 | seams.clusters[visitors])
        found.append(np.column_stack([links >> 32, np.full(len(links), other), links & 0xFFFFFFFF]))
    return Joins(ours.first_rows, ours.masses, np.concatenate(found))


def number_clusters(n_masses: int, joins: Sequence[Joins], sightings: Sequence[tuple[Keys, Keys]]) -> dict[Any, Any]:
    """The final number of each tile's clusters, and under "masses" that of each mass."""
    first_rows = np.concatenate([np.full(n_masses, NO_ROW), *[tile.first_rows for tile in joins]])
    for masses, rows in sightings:
        first_rows[masses] = np.minimum(first_rows[masses], rows)
    if len(first_rows) >= 2**31 - 1:
        raise ValueError(f"The tiles have {len(first_rows):,} clusters between them; the limit is 2**31.")
    offsets = np.cumsum([n_masses, *[len(tile.first_rows) for tile in joins]])
    ranks = np.empty(len(first_rows), np.uint32)  # the forest takes rows of 32 bits
    ranks[np.argsort(first_rows, kind="stable")] = np.arange(len(ranks), dtype=np.uint32)
    forest, all_core = Forest(ranks), np.ones(len(ranks), np.uint8)
    for offset, tile in zip(offsets, joins, strict=False):
        to_others = np.column_stack([tile.others[:, 0] + offset, offsets[tile.others[:, 1]] + tile.others[:, 2]])
        links = np.vstack([tile.masses + [offset, 0], to_others]).astype(np.uint32)
        pairs.link_pairs(links, all_core, forest.parent)
    numbers = forest.number(len(ranks), SERIAL)
    of_masses, *of_tiles = (part.copy() for part in np.split(numbers, offsets[:-1]))
    return {"masses": of_masses, "count": int(numbers.max()) + 1 if len(numbers) else 0, **dict(enumerate(of_tiles))}


def settle_tile(ball: Ball, offsets: Keys, tile: Tile, numbers: Marks) -> dict[int, tuple[Rows, Array]]:
    """For each partition, its rows in this tile that are not noise, and their labels."""
    labels = numbers.take(tile.marks & ~BORDER)
    if len(tile.borders) and (numbers[1:] < numbers[:-1]).any():  # the lowest cluster here may not be the lowest now
        indexes = index_cores(tile.cores, numbers.take(tile.core_clusters), ball, SERIAL)
        labels[np.flatnonzero(~is_core(tile.marks))] = mark_by(indexes, tile.borders, SERIAL) & ~BORDER
    starts = tile.rows.searchsorted(offsets).tolist()
    return {
        number: ((tile.rows[start:stop] - offset).astype(np.uint32), labels[start:stop].copy())
        for number, (offset, start, stop) in enumerate(zip(offsets, starts, starts[1:], strict=False))
        if start < stop
    }


def gather_answers(answers: Sequence[Any]) -> list[tuple[Rows, Array]]:
    return [answer for answer in answers if answer is not None]


def label_partition(
    share: Share,
    grid: CellKeys | None,
    partition: Any,
    answers: Sequence[tuple[Rows, Array]],
    verdicts: Verdicts | None = None,
    numbers: Marks | None = None,
) -> Array:
    """Rows in deep cells take the number of their mass, and the others what their tiles have said."""
    if share.size and grid is not None and verdicts is not None and numbers is not None:
        by_run = np.append(numbers.astype(np.intp), [-1, -1])[verdicts.masses]
        labels = verdicts._replace(masses=by_run).of_points(share.points(partition), grid)
    else:
        labels = np.full(len(share.table(partition)), -1, np.intp)
    for rows, found in answers:
        labels.put(rows, found)
    return labels
