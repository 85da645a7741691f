"""Refine: each tile clusters the points that it was sent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import BORDER, NOISE, Array, Floats, Keys, Marks, Rows
from .._core.stages import numbering
from .._dbscan.metadata import join_metadata
from .._routes.choose import cluster_points
from .._stages.density import Density
from .._stages.numbering import is_core
from .._stages.scope import NO_SCOPE, Scope
from .._stages.sizes import SizeLimits
from ._borders import Contest, find_contest
from ._parcels import NO_ROW, Parcel
from ._rules import Rules
from ._splits import Tiles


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
    copies: Rows | None  # as in a parcel


def refine_tile(tiles: Tiles, tile: int, rules: Rules, parcels: Sequence[Any]) -> dict[str, Any]:
    """Cluster a tile's parcels, which come in the order of their rows."""
    parcels, ball = [parcel for parcel in parcels if parcel is not None], rules.ball
    places = np.concatenate([np.empty((0, tiles.n_axes)), *[parcel.points for parcel in parcels]])
    points = np.ascontiguousarray(places[:, : ball.dim])
    rows = np.concatenate([np.empty(0, np.uint32), *[parcel.rows for parcel in parcels]])
    offsets = np.array([parcel.offset for parcel in parcels], np.int64)
    starts = np.cumsum([0, *[len(parcel.rows) for parcel in parcels]])
    n_partitions = int(offsets.searchsorted(NO_ROW))
    n_real, marks, scope = int(starts[n_partitions]), np.empty(0, np.uint32), NO_SCOPE
    shared, owners = tiles.list_shared(tile, places[:n_real])
    del places

    def rows_in_whole(positions: Array) -> Keys:
        return offsets[starts.searchsorted(positions, "right") - 1] + rows[positions]

    if parcels:
        marks, scope = _cluster(points, parcels, rules)
    first_rows = rows_in_whole(numbering.find_first_rows(marks)).clip(max=NO_ROW)
    components = list_pairs(marks[n_real:], rows_in_whole(np.arange(n_real, len(rows))) - NO_ROW)
    points, marks = points[:n_real], marks[:n_real]

    are_cores = is_core(marks[shared])
    cores = shared[are_cores]
    clusters = TileClusters(first_rows, components, rows_in_whole(cores), marks[cores], owners[are_cores])
    is_open = np.zeros(len(first_rows), np.uint8)
    is_open[clusters.numbers] = is_open[components[:, 0]] = 1
    visitors = owners != tile
    marks[shared[visitors & ~are_cores]] = NOISE
    contest = find_contest(points, marks, is_open, ball, scope)  # the core points of other tiles are rivals too
    marks[shared[visitors]] = NOISE
    copies = _join([parcel.copies for parcel in parcels])
    kept = ClusteredTile(offsets[:n_partitions], starts[: n_partitions + 1], rows[:n_real], marks, contest, copies)
    if rules.size_limits:
        clusters, kept = _drop_by_size(clusters, kept, is_open, rules.size_limits)
    return {"clusters": clusters, "tile": kept}


def _join(parts: Sequence[Any]) -> Array | None:
    """A field that all parcels have, or none."""
    return np.concatenate(parts) if parts and parts[0] is not None else None


def _cluster(points: Floats, parcels: Sequence[Parcel], rules: Rules) -> tuple[Marks, Scope]:
    keywords, ball = join_metadata([parcel.keywords for parcel in parcels]), rules.ball
    if parcels[-1].offset >= NO_ROW:  # representatives are not on the sphere
        ball = ball.for_any_points()
    if keywords.ids is None:
        density = Density(rules.min_samples, known_cores=_join([parcel.known_cores for parcel in parcels]))
    else:
        density = Density(rules.min_samples, ids=keywords.ids.numbers, n_ids=keywords.ids.n_values)
    scope = keywords.scope(rules.time_eps)[0]
    return cluster_points(points, ball, density, SERIAL, scope=scope), scope


def _drop_by_size(
    clusters: TileClusters, tile: ClusteredTile, is_open: Array, limits: SizeLimits
) -> tuple[TileClusters, ClusteredTile]:
    """Make noise of the clusters whose size is already final, and not allowed, so that no one task has to number them.

    A size is final if the cluster is not open, and none of its border points is contested.
    """
    marks, contest = tile.marks, tile.contest
    is_kept = (is_open != 0) | limits.allow(count_members(marks, tile.copies, len(is_open)))
    if contest is not None:
        is_kept[marks[contest.places] & ~BORDER] = True
    numbers = np.where(is_kept, is_kept.cumsum() - 1, NOISE).astype(np.uint32)
    members = np.flatnonzero(marks != NOISE)
    marks[members] = numbers[marks[members] & ~BORDER] | (marks[members] & BORDER)
    if contest is not None:
        contest = contest._replace(rival_clusters=numbers[contest.rival_clusters])
    components = np.column_stack([numbers[clusters.components[:, 0]], clusters.components[:, 1]])
    clusters = clusters._replace(
        first_rows=clusters.first_rows[is_kept], components=components, numbers=numbers[clusters.numbers]
    )
    return clusters, tile._replace(marks=marks, contest=contest)


def count_members(marks: Marks, copies: Rows | None, n_clusters: int) -> Keys:
    """The rows that the core and border points of each cluster stand for."""
    clusters = np.minimum(marks & ~BORDER, n_clusters)
    return np.bincount(clusters, copies, n_clusters + 1)[:-1].astype(np.int64)


def list_pairs(firsts: Array, seconds: Array) -> Keys:
    """The different pairs, as rows. All values are from 0 to 2**31."""
    both = firsts.astype(np.int64) << 32 | seconds
    both = np.unique(both[np.diff(both, prepend=-1) != 0])  # long runs of one pair are the rule
    return np.column_stack([both >> 32, both & 0xFFFFFFFF])
