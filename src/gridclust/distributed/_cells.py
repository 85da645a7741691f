"""Map and merge: partitions describe their cells, and tiles find those whose points no one needs.

A cell is *sure* if its inner cells hold min_samples points. It is *deep* if every cell within reach is sure too, and
joined to it through inner cells. A deep cell's points stay where they are: they belong to its *mass* of joined cells.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Array, Floats, Keys
from .._core import cell_summaries
from .._geometry.ball import Ball
from .._routes.grid.cells import NO_BOXES, Cells, with_sentinels
from .._routes.grid.cliques import link_cells
from .._routes.grid.frame import Layout
from .._stages.numbering import Forest
from ._keys import CellKeys, propose_keys
from ._survey import Overview, Share, cut_evenly

UNSURE, KNOWN_CORE = -1, -2  # in place of a mass: the cell's points are fetched
SHORTEST_RUN = 32  # of points in deep cells; fewer are cheaper to send than to describe


class Packed(NamedTuple):
    """Whole numbers that are mostly small, at a byte each."""

    small: Array
    large: Keys

    @classmethod
    def of(cls, values: Keys) -> Packed:
        return cls(values.clip(max=255).astype(np.uint8), values[values >= 255])

    def unpack(self) -> Keys:
        values = self.small.astype(np.int64)
        values[self.small == 255] = self.large
        return values


class CellTiles(NamedTuple):
    """Ranges of keys."""

    grid: CellKeys
    cuts: Keys

    def owned(self, tile: int) -> tuple[int, int]:
        ends = [0, *self.cuts.tolist(), self.grid.stray_key]
        return ends[tile], ends[tile + 1]


def plan_cell_tiles(
    overview: Overview, ball: Ball, n_tiles: int, most_cells: float, narrowest: float
) -> CellTiles | None:
    """The first grid whose keys can be cut into ranges of at most so many cells; failing that, the nearest to it.

    A range is a slab at least `narrowest` eps thick, so data that lies in one such slab needs another axis, or blocks.
    """
    best, best_load = None, np.inf
    for grid in propose_keys(overview, ball):
        keys = grid.of_points(overview.sample)
        keys, weights = keys[keys < grid.stray_key], overview.weights[keys < grid.stray_key]
        cuts = cut_evenly(keys, weights, n_tiles, narrowest * float(np.abs(grid.layout.stencil.outer).max()))
        owners = cell_summaries.count_up_to(cuts, keys)
        load = np.bincount(owners, weights, 1).max()
        if load > most_cells:  # as rows. But a cell that was sampled twice stands for no other cells.
            _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
            load = np.bincount(owners[firsts], np.where(counts == 1, weights[firsts], 1), 1).max()
        if load < 0.7 * best_load:  # later grids are slower, and have more rim
            best, best_load = CellTiles(grid, cuts), load
        if best_load <= most_cells:
            break
    return best


def describe_partition(
    share: Share, tiles: CellTiles, min_samples: int, partition: Any
) -> dict[int, tuple[Packed, Packed]]:
    """For each tile, the steps between the keys and the counts of the cells in it or near it."""
    keys, counts = tiles.grid.count_cells(share.points(partition))
    halo = 2 * int(np.abs(tiles.grid.layout.stencil.outer).max())
    starts, stops = [0, *keys.searchsorted(tiles.cuts - halo)], [*keys.searchsorted(tiles.cuts + halo), len(keys)]
    return {
        tile: (Packed.of(np.diff(keys[start:stop], prepend=0)), Packed.of(counts[start:stop].clip(max=min_samples)))
        for tile, (start, stop) in enumerate(zip(starts, stops, strict=True))
        if start < stop
    }


class Verdicts(NamedTuple):
    """From each of `starts` to the next, cells are of one mass, or UNSURE, or KNOWN_CORE."""

    starts: Keys
    masses: Array
    n_masses: int

    def of_points(self, points: Floats, grid: CellKeys) -> Array:
        return self.masses.take(cell_summaries.count_up_to(self.starts[1:], grid.of_points(points)))


class Outposts(NamedTuple):
    """The centres of deep cells that have other inner cells. Among fetched points, they stand in for their masses."""

    points: Floats
    masses: Array


def merge_cells(
    tiles: CellTiles, tile: int, ball: Ball, min_samples: int, descriptions: Sequence[Any]
) -> tuple[Verdicts, Outposts]:
    bare_keys, counts = _add_up([description for description in descriptions if description is not None])
    (low, high), stencil, keys = tiles.owned(tile), tiles.grid.layout.stencil, with_sentinels(bare_keys)
    own = (bare_keys >= low) & (bare_keys < high)
    sure = cell_summaries.sum_around(keys, np.concatenate([[0], counts.cumsum()]), stencil.inner) >= min_samples
    masses = np.full(len(counts), UNSURE, np.int32)
    masses[sure] = _join_inner(bare_keys[sure], tiles.grid.layout, ball)

    deep = cell_summaries.alike_around(keys, masses, (sure & own).view(np.uint8), stencil.outer)
    deep[deep] = ~tiles.grid.in_rim(bare_keys[deep])
    runs = np.cumsum(np.diff(np.where(deep, masses, UNSURE), prepend=UNSURE) != 0)
    deep &= np.bincount(runs, counts)[runs] >= min(SHORTEST_RUN, min_samples)

    kinds = (deep | ~own).astype(np.int32)  # a cell of another tile may be deep
    misses_none = cell_summaries.alike_around(keys, kinds, (sure & own & ~deep).view(np.uint8), stencil.outer)
    outposts = deep & ~cell_summaries.alike_around(keys, deep.astype(np.int32), deep.view(np.uint8), stencil.inner)
    names, masses[deep] = np.unique(masses[deep], return_inverse=True)
    masses[~deep] = np.where(sure & ~misses_none, KNOWN_CORE, UNSURE)[~deep]

    starts, values = np.append(low, bare_keys[own]), np.append(np.int32(UNSURE), masses[own])
    changes = np.diff(values, prepend=np.int32(-3)) != 0
    centres = tiles.grid.centres(bare_keys[outposts])
    return Verdicts(starts[changes], values[changes], len(names)), Outposts(centres, masses[outposts])


def join_verdicts(stray_key: int, parts: Sequence[Verdicts]) -> Verdicts:
    """Of all tiles, with the masses numbered through."""
    offsets = np.cumsum([0, *[part.n_masses for part in parts]])
    masses = [np.where(part.masses < 0, part.masses, part.masses + n) for part, n in zip(parts, offsets, strict=False)]
    starts = np.concatenate([*[part.starts for part in parts], [stray_key]])
    return Verdicts(starts, np.concatenate([*masses, [UNSURE]]).astype(np.int32), int(offsets[-1]))


def _add_up(descriptions: Sequence[tuple[Packed, Packed]]) -> tuple[Keys, Keys]:
    if len(descriptions) > 1:
        half = len(descriptions) // 2
        return cell_summaries.add_cells(*_add_up(descriptions[:half]), *_add_up(descriptions[half:]))
    if descriptions:
        return descriptions[0][0].unpack().cumsum(), descriptions[0][1].unpack()
    return np.empty(0, np.int64), np.empty(0, np.int64)


def _join_inner(bare_keys: Keys, layout: Layout, ball: Ball) -> Array:
    """Number the groups of cells that are inner to each other: the linking stage, with no outer cells to measure."""
    size, stencil = len(bare_keys), layout.stencil
    if size == 0:
        return np.empty(0, np.int32)
    nowhere = np.zeros(size, np.uint32)
    cells = Cells(with_sentinels(bare_keys), nowhere, nowhere, size, np.empty((1, ball.dim)), NO_BOXES)
    inner = stencil.inner_behind[stencil.inner_behind[:, 0] < stencil.inner_behind[:, 1]]
    only_inner = stencil._replace(behind=inner.clip(max=0), inner_behind=inner)
    forest = link_cells(cells, [(0, size)], Forest(np.arange(size, dtype=np.uint32)), only_inner, ball, SERIAL)
    return forest.number(size, SERIAL)
