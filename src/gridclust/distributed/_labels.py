"""Merge: the clusters of the tiles are joined and numbered, and each partition gets its labels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import NOISE, Array, Keys, Marks, Rows
from .._core import tiles as kernels
from .._core.stages import pairs
from .._stages.numbering import Forest
from .._stages.sizes import SizeLimits
from ._cells import CellLabels
from ._keys import CellKeys
from ._parcels import NO_ROW, ComponentRows, Repeats
from ._rules import Rules
from ._survey import PartitionInfo
from ._tiles import ClusteredTile, TileClusters, count_members, list_pairs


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
        links = list_pairs(own_clusters, clusters.numbers[visitors])
        found.append(np.column_stack([links[:, 0], np.full(len(links), other), links[:, 1]]))
    return TileLinks(ours.first_rows, ours.components, np.concatenate(found))


def number_clusters(
    n_components: int, tile_links: Sequence[TileLinks], component_rows: Sequence[ComponentRows]
) -> dict[Any, Any]:
    """The final number of each tile's clusters, and under "components" that of each component."""
    first_rows = np.concatenate([np.full(n_components, NO_ROW), *[tile.first_rows for tile in tile_links]])
    for components, rows, _ in component_rows:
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


def label_tile(rules: Rules, offsets: Keys, tile: ClusteredTile, numbers: Marks) -> dict[Any, Any]:
    """For each partition, its rows in this tile that are not noise, and their labels.

    If sizes are limited, "sizes" has labels and how many rows have them here. A label may be listed more than once.
    """
    marks = tile.marks
    if tile.contest is not None and (numbers[1:] < numbers[:-1]).any():
        # Each contested point becomes a cluster of its own, with the number that it has won.
        won, marks = tile.contest.decide(marks, numbers, rules.ball), marks.copy()
        marks[tile.contest.places] = np.arange(len(numbers), len(numbers) + len(won))
        numbers = np.append(numbers, won)
    partitions, with_noise = (offsets.searchsorted(tile.offsets, "right") - 1).tolist(), np.append(numbers, NOISE)
    labelled: dict[Any, Any] = {
        number: kernels.label_rows(tile.rows[start:stop], marks[start:stop], with_noise)
        for number, (start, stop) in zip(partitions, pairwise(tile.starts.tolist()), strict=True)
    }
    if rules.size_limits:
        labelled["sizes"] = numbers, count_members(marks, tile.copies, len(numbers))
    return labelled


def limit_sizes(
    limits: SizeLimits,
    n_clusters: int,
    tile_sizes: Sequence[tuple[Marks, Keys]],
    component_labels: Marks,
    component_rows: Sequence[ComponentRows],
) -> dict[str, Any]:
    """The new label of each cluster, and then that of noise; and how many clusters are left."""
    sizes = np.zeros(n_clusters, np.int64)
    for labels, counts in tile_sizes:
        np.add.at(sizes, labels, counts)
    for part in component_rows:
        assert part.sizes is not None
        np.add.at(sizes, component_labels[part.components], part.sizes)
    is_kept = np.append(limits.allow(sizes), False)
    return {"labels": np.where(is_kept, is_kept.cumsum() - 1, -1).astype(np.int32), "count": int(is_kept.sum())}


def gather_labels(tile_labels: Sequence[Any]) -> list[tuple[Rows, Array]]:
    return [part for part in tile_labels if part is not None]


def label_partition(
    info: PartitionInfo,
    grid: CellKeys | None,
    partition: Any,
    tile_labels: Sequence[tuple[Rows, Array]],
    cell_labels: CellLabels | None,
    numbers: Marks | None,
    repeats: Repeats | None,
    new_labels: Array | None,
) -> Array:
    """Rows in interior cells take the number of their component, and the others what their tiles have said."""
    if info.size and grid is not None and cell_labels is not None and numbers is not None:
        by_run = np.append(numbers.astype(np.intp), [-1, -1])[cell_labels.components]  # fetched cells are -1 and -2
        labels = cell_labels._replace(components=by_run).of_points(info.points(partition), grid)
    else:
        labels = np.full(len(info.read(partition)[0]), -1, np.intp)
    for rows, found in tile_labels:
        kernels.put_labels(rows, found, labels)
    if repeats is not None:
        labels[repeats.rows] = labels[repeats.originals]
    return labels if new_labels is None else new_labels[labels].astype(np.intp)
