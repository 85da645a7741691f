"""The job's grid: a 62-bit key for each cell, however far apart the data lies.

If the box of the data has too many cells, as the Earth has at a small eps, space is divided into equal cubes, the
*blocks*. Those that hold a sampled point are numbered, and a key is that number and then the cell's place in its block.
Points in other blocks are strays. Strays, and the points in the thin rim of a block, are left for the tiles to decide.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Array, Floats, Keys
from .._core import cell_summaries
from .._core.grid.sorting import find_keys
from .._geometry.ball import Ball
from .._routes.grid.fixed_point import CellShape
from .._routes.grid.frame import Layout, Region, lay_out
from .._routes.grid.points import build_grid
from .._routes.grid.stencil import MARGIN
from ._survey import Overview

MOST_CELLS, FEWEST_CELLS = 2**31, 256  # along a block. At the fewest, its rim is 4% of each axis.
MOST_SAMPLED = 2**20  # so the number of a block leaves each axis 14 bits
SHIFTS = (0.381966, 0.145898, 0.854102, 0.618034)  # of the blocks, in widths. No edge is at a round coordinate.
KEYS_A_POINT = 3  # at most, for an array by key (see the table `in_memory`)
STEP = 1 << 15  # rows, whose temporary arrays fit the cache


class Blocks(NamedTuple):
    width: float  # a power of two, so that dividing by it loses nothing
    shift: float
    rim: float  # as a share of the width. All points within eps of a cell whose centre is not in it are in the block.
    corners: Floats  # in widths, in lexicographic order

    def split(self, points: Floats) -> tuple[Floats, Floats]:
        """The corner of each point's block, and its place in it from 0 to 1: NaN if the division overflows."""
        with np.errstate(over="ignore", invalid="ignore"):
            places = points / self.width
            corners = np.floor(places)
            places -= corners  # before the shift is added, which a large coordinate would swallow
        places += self.shift
        beyond = places >= 1
        corners += beyond
        places -= beyond
        return corners, places

    def in_rim(self, places: Floats) -> Array:
        return np.abs(places - 0.5).max(axis=1) > 0.5 - self.rim


class CellKeys(NamedTuple):
    layout: Layout  # of one block, or of the box of the data
    blocks: Blocks | None = None

    @property
    def stray_key(self) -> int:
        return self.layout.frame.stray_key * (1 if self.blocks is None else len(self.blocks.corners))

    def of_points(self, points: Floats) -> Keys:
        frame = self.layout.frame
        if self.blocks is None:
            return find_keys(points, frame)
        keys = np.empty(len(points), np.int64)
        for start in range(0, len(points), STEP):
            corners, places = self.blocks.split(points[start : start + STEP])
            numbers = cell_summaries.find_rows(self.blocks.corners, corners)
            within = find_keys(places * self.blocks.width, frame)
            is_stray = (numbers < 0) | (within == frame.stray_key)
            keys[start : start + STEP] = np.where(is_stray, self.stray_key, numbers * frame.stray_key + within)
        return keys

    def count_cells(self, points: Floats) -> tuple[Keys, Keys]:
        """The keys of the cells that hold points, in order, and how many each holds."""
        if self.suits_a_table(len(points)):
            counts = np.bincount(self.of_points(points))[: self.stray_key]
            keys = np.flatnonzero(counts != 0)
            return keys, counts.take(keys)
        if self.blocks is None:
            grid = build_grid(points, self.layout.frame, SERIAL)[0]
            lasts = np.flatnonzero(grid.keys[: grid.size] != grid.keys[1 : grid.size + 1])
            return grid.keys[lasts], np.diff(lasts, prepend=-1).astype(np.int64)
        keys, counts = np.unique(self.of_points(points), return_counts=True)
        size = keys.searchsorted(self.stray_key)
        return keys[:size], counts[:size].astype(np.int64)

    def suits_a_table(self, n_points: int) -> bool:
        """Whether an array with a place for every key is faster than sorting or searching for so many points."""
        return self.stray_key <= KEYS_A_POINT * n_points

    def centres(self, keys: Keys) -> Floats:
        if self.blocks is None:
            return self._centres_in_frame(keys)
        places = self._centres_in_frame(keys) / self.blocks.width
        corners = self.blocks.corners[keys // self.layout.frame.stray_key]
        return (corners + (places - self.blocks.shift)) * self.blocks.width

    def in_rim(self, keys: Keys) -> Array:
        """Which of these cells may have points within reach that the keys around them do not show."""
        if self.blocks is None:
            return np.zeros(len(keys), bool)
        return self.blocks.in_rim(self._centres_in_frame(keys) / self.blocks.width)

    def _centres_in_frame(self, keys: Keys) -> Floats:
        frame = self.layout.frame
        fields, centres = keys % frame.stray_key, np.empty((len(keys), len(frame.places)))
        for column, origin, place in reversed(list(zip(frame.columns, frame.origin, frame.places, strict=True))):
            index, fields = np.divmod(fields, 1 << place)
            centres[:, column] = origin + (index - frame.pad + 0.5) / frame.scale
        return centres


def propose_keys(overview: Overview, ball: Ball) -> Iterator[CellKeys]:
    """Grids to try in turn: the box of the data, then ever smaller blocks; each with its keys sorted by each axis."""
    side = (1 - 4 * MARGIN) / math.sqrt(ball.dim + 3)  # the widest at which cells that share a face are inner
    cell, (low, high) = side * ball.eps, overview.bounds
    shape = CellShape(eps=1 / side)
    lengths = [b - a for a, b in zip(low, high, strict=True)]

    def by_each_axis(region: Region) -> list[Layout]:
        return [layout for axis in overview.axes if (layout := lay_out(region._replace(slowest=axis), ball, shape))]

    if max(lengths) < MOST_CELLS * cell:
        yield from map(CellKeys, by_each_axis(Region(low, lengths)))
    sample = overview.sample[:: 1 + len(overview.sample) // MOST_SAMPLED]
    widest = min(max(max(lengths) / 2, FEWEST_CELLS * cell), MOST_CELLS * cell, 2 ** (62 // ball.dim) * cell)
    width = 2.0 ** math.ceil(math.log2(widest))
    while width >= FEWEST_CELLS * cell:
        layouts = by_each_axis(Region([0.0] * ball.dim, [width] * ball.dim))
        blocks = _list_blocks(sample, width, ball.eps) if layouts else None
        if blocks and 0 < len(blocks.corners) * layouts[0].frame.stray_key <= 2**62:
            yield from (CellKeys(layout, blocks) for layout in layouts)
            width /= 8
        else:
            width /= 2


def _list_blocks(sample: Floats, width: float, eps: float) -> Blocks:
    """The blocks that the sample is in, shifted so that the least of it is in a rim."""
    choices = [Blocks(width, shift, 2 * eps / width, sample[:0]) for shift in SHIFTS]
    few = sample[:: 1 + len(sample) // 10_000]
    blocks = min(choices, key=lambda choice: int(choice.in_rim(choice.split(few)[1]).sum()))
    corners = blocks.split(sample)[0]
    corners = corners[np.isfinite(corners).all(axis=1)]
    corners = corners[np.lexsort(corners.T[::-1])]
    is_first = np.ones(len(corners), bool)
    is_first[1:] = (corners[1:] != corners[:-1]).any(axis=1)
    return blocks._replace(corners=corners[is_first])
