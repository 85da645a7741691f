"""Map and merge: partitions count their points by cell, and the sums show which points need never leave them.

- A cell's *inner* cells lie wholly within eps of all of it. Its *outer* cells may hold a neighbour of its points.
- A *core cell* has min_samples points in its inner cells, so all its points are core.
- A *component* is a set of core cells that are joined through inner cells. It lies within one cluster.
- An *interior* cell is a core cell whose occupied outer cells are all core cells of its component, and which is
  not near a face of a periodic box.

The points of an interior cell stay in their partition, and take the label of their component. All others are *fetched*
to the tiles (_tiles.py).

    . . u u u u . .      u  undecided: fetched, and counted there
    . u c c c c u .      c  core cell that is not interior: fetched
    . u c I I c u .      I  interior: not fetched. Those at the edge send their centres, as representatives.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Array, Floats, Keys
from .._core import cell_summaries
from .._geometry.ball import Ball
from .._routes.grid.cells import with_sentinels
from .._routes.grid.points import PADDING
from .._stages.numbering import Forest
from ._keys import CellKeys, propose_keys
from ._survey import Overview, PartitionInfo, cut_evenly

UNDECIDED, KNOWN_CORE = -1, -2  # in place of a component: the cell's points are fetched
NO_LABEL = -3  # differs from every label of a cell
WORTH_A_LATER_GRID = 0.7  # of the load of an earlier one, since later grids are slower and have more rim
SHORTEST_RUN = 32  # of points in interior cells; fewer are cheaper to send than to describe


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


class KeyRanges(NamedTuple):
    """The keys of the grid, cut into ranges. One task merges the cells of each."""

    grid: CellKeys
    cuts: Keys

    def owned(self, number: int) -> tuple[int, int]:
        ends = [0, *self.cuts.tolist(), self.grid.stray_key]
        return ends[number], ends[number + 1]


def plan_key_ranges(
    overview: Overview, ball: Ball, n_ranges: int, most_cells: float, narrowest: float
) -> KeyRanges | None:
    """The first grid whose keys can be cut into ranges of at most so many cells; failing that, the nearest to it.

    A range is a slab at least `narrowest` eps thick, so data that lies in one such slab needs another axis, or blocks.
    """
    best, best_load = None, np.inf
    for grid in propose_keys(overview, ball):
        keys = grid.of_points(overview.sample)
        keys, weights = keys[keys < grid.stray_key], overview.weights[keys < grid.stray_key]
        cuts = cut_evenly(keys, weights, n_ranges, narrowest * float(np.abs(grid.layout.stencil.outer).max()))
        owners = cell_summaries.count_up_to(cuts, keys)
        load = np.bincount(owners, weights, 1).max()
        if load > most_cells:  # as rows. But a cell that was sampled twice stands for no other cells.
            _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
            load = np.bincount(owners[firsts], np.where(counts == 1, weights[firsts], 1), 1).max()
        if load < WORTH_A_LATER_GRID * best_load:
            best, best_load = KeyRanges(grid, cuts), load
        if best_load <= most_cells:
            break
    return best


def describe_partition(
    info: PartitionInfo, ranges: KeyRanges, min_samples: int, partition: Any
) -> dict[int, tuple[Packed, Packed]]:
    """For each range, the steps between the keys and the counts of the cells in it or near it."""
    keys, counts = ranges.grid.count_cells(info.points(partition))
    halo = 2 * int(np.abs(ranges.grid.layout.stencil.outer).max())
    starts, stops = [0, *keys.searchsorted(ranges.cuts - halo)], [*keys.searchsorted(ranges.cuts + halo), len(keys)]
    return {
        number: (Packed.of(np.diff(keys[start:stop], prepend=0)), Packed.of(counts[start:stop].clip(max=min_samples)))
        for number, (start, stop) in enumerate(zip(starts, stops, strict=True))
        if start < stop
    }


class CellLabels(NamedTuple):
    """The label of every cell, in runs: from each key in `starts` to the next, a component, UNDECIDED or KNOWN_CORE."""

    starts: Keys
    components: Array
    n_components: int

    def of_points(self, points: Floats, grid: CellKeys) -> Array:
        if grid.suits_a_table(len(points)):
            by_key = self.components.repeat(np.diff(self.starts, append=grid.stray_key + 1))
            return by_key.take(grid.of_points(points))
        return self.components.take(cell_summaries.count_up_to(self.starts[1:], grid.of_points(points)))


class Representatives(NamedTuple):
    """The centres of interior cells next to fetched ones. Among the fetched points, they stand for their components."""

    points: Floats
    components: Array


def merge_cells(
    ranges: KeyRanges, number: int, ball: Ball, min_samples: int, descriptions: Sequence[Any]
) -> tuple[CellLabels, Representatives]:
    """Label the cells of one range, from what each partition has counted in it and near it."""
    bare_keys, counts = _add_up([description for description in descriptions if description is not None])
    (low, high), stencil, keys = ranges.owned(number), ranges.grid.layout.stencil, with_sentinels(bare_keys, PADDING)
    own = (bare_keys >= low) & (bare_keys < high)
    is_core = cell_summaries.sum_around(keys, np.concatenate([[0], counts.cumsum()]), stencil.inner) >= min_samples
    components = np.full(len(counts), UNDECIDED, np.int32)
    components[is_core] = _join_inner(bare_keys[is_core], stencil.inner)

    interior = cell_summaries.alike_around(keys, components, (is_core & own).view(np.uint8), stencil.outer)
    interior[interior] = ~ranges.grid.in_rim(bare_keys[interior])
    if ball.periods is not None:  # the keys do not show the neighbours across a face
        centres = ranges.grid.centres(bare_keys[interior])
        is_near = np.minimum(centres, ball.periods - centres) < 2 * ball.eps + 4 * np.spacing(ball.periods)
        interior[interior] = ~(is_near & (ball.periods > 0)).any(axis=1)
    # A short run of keys costs more to describe than its points cost to fetch.
    runs = np.cumsum(np.diff(np.where(interior, components, UNDECIDED), prepend=UNDECIDED) != 0)
    interior &= np.bincount(runs, counts)[runs] >= min(SHORTEST_RUN, min_samples)

    # A core cell whose neighbours are all fetched can be counted again in its tile. The others must be known as core.
    may_stay = (interior | ~own).astype(np.int32)  # a cell of another range may be interior
    is_fetched_core = is_core & own & ~interior
    has_all_neighbours = cell_summaries.alike_around(keys, may_stay, is_fetched_core.view(np.uint8), stencil.outer)
    is_enclosed = cell_summaries.alike_around(keys, interior.astype(np.int32), interior.view(np.uint8), stencil.inner)
    at_edge = interior & ~is_enclosed
    used, components[interior] = np.unique(components[interior], return_inverse=True)
    components[~interior] = np.where(is_core & ~has_all_neighbours, KNOWN_CORE, UNDECIDED)[~interior]

    starts, values = np.append(low, bare_keys[own]), np.append(np.int32(UNDECIDED), components[own])
    changes = np.diff(values, prepend=np.int32(NO_LABEL)) != 0
    centres = ranges.grid.centres(bare_keys[at_edge])
    return CellLabels(starts[changes], values[changes], len(used)), Representatives(centres, components[at_edge])


def join_cell_labels(stray_key: int, parts: Sequence[CellLabels]) -> CellLabels:
    """The labels of all ranges as one, with no two components under one number."""
    offsets = np.cumsum([0, *[part.n_components for part in parts]])
    components = [
        np.where(part.components < 0, part.components, part.components + n)
        for part, n in zip(parts, offsets, strict=False)
    ]
    starts = np.concatenate([*[part.starts for part in parts], [stray_key]])
    return CellLabels(starts, np.concatenate([*components, [UNDECIDED]]).astype(np.int32), int(offsets[-1]))


def _add_up(descriptions: Sequence[tuple[Packed, Packed]]) -> tuple[Keys, Keys]:
    if len(descriptions) > 1:
        half = len(descriptions) // 2
        return cell_summaries.add_cells(*_add_up(descriptions[:half]), *_add_up(descriptions[half:]))
    if descriptions:
        return descriptions[0][0].unpack().cumsum(), descriptions[0][1].unpack()
    return np.empty(0, np.int64), np.empty(0, np.int64)


def _join_inner(bare_keys: Keys, inner: Keys) -> Array:
    """Number the components of these core cells."""
    size = len(bare_keys)
    forest = Forest(np.arange(size, dtype=np.uint32))
    cell_summaries.join_around(with_sentinels(bare_keys, PADDING), inner[inner[:, 0] < 0], forest.parent)
    return forest.number(size, SERIAL)
