"""Flat charts of the places that points on the sphere occupy, so that their grid needs two axes instead of three.

The cube round the sphere is cut into tiles, and occupied tiles that lie near each other share a chart: the shadow of
their points on a tangent plane. A shadow is never longer than its chord, and within an angle a of the point of contact
it is at least cos(a) times as long. Different charts hold no neighbours, so they are laid one above the other.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Array, Floats, Rows
from ..._core.geometry.sphere import to_unit_vectors
from ..._core.grid import charts as kernels
from ..._core.stages import pairs
from ..._geometry.angles import Angles
from ..._inputs.tables import Bounds
from ..._stages.numbering import Forest

SIDE = kernels.TILES_A_SIDE
TILE_ANGLE = 1.8 / SIDE  # the most between a point and the centre of its tile
PATCH_ANGLE = math.radians(0.71)  # and between a point and the centre of its patch
WIDEST_ANGLE = 0.25  # from a chart's middle. Beyond it too many pairs are doubtful.
MOST_TILES = 2_000
LEAST_CHORD = 1e-9  # so that a shadow's rounding, under 2**-50, is under 2**-5 units of fixed point
NEXT_DOOR = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


class Atlas(NamedTuple):
    chart_of_tile: Rows  # for occupied tiles and those next to them; else 0, a chart that holds nothing
    charts: Floats  # the directions east and north, the offset in y, and the squared radius
    stretch: float

    def project(self, vectors: Floats, pool: ThreadPool) -> Floats:
        """The places on the plane. Vectors that are not within eps of the charted ones may get an infinite one."""
        places = np.empty((len(vectors), 2))
        pool.over(len(vectors), kernels.project, vectors, self.chart_of_tile, self.charts, places)
        return places


def chart_angles(angles: Angles, chord: float, pool: ThreadPool) -> tuple[Atlas, Floats, Bounds] | None:
    """An atlas, the places on it and their bounds. None if there is none, or a coordinate is not a usual one.

    The atlas is drawn from the centres of the occupied *patches*, which are one degree square.
    """
    patches = np.zeros(kernels.PATCHES_SHAPE, np.uint32)
    if not all(pool.over(len(angles.values), kernels.mark_patches, *angles, patches)):
        return None
    occupied = np.flatnonzero(patches != 0)
    degrees = np.column_stack(np.unravel_index(occupied, patches.shape)) - (np.array(patches.shape) // 2 - 0.5)
    centres = np.empty((len(occupied), 3))
    to_unit_vectors(degrees, True, 91, centres, 0, len(centres))
    if not (atlas := draw_atlas(centres, chord, pool, PATCH_ANGLE)):
        return None
    patches.put(occupied, atlas.chart_of_tile.take(kernels.find_tiles(centres)))
    places = np.empty((len(angles.values), 2))
    boxes = np.array(pool.over(len(places), kernels.project_angles, *angles, patches, atlas.charts, places))
    return atlas, places, (boxes[:, 0].min(axis=0).tolist(), boxes[:, 1].max(axis=0).tolist())


def draw_atlas(vectors: Floats, chord: float, pool: ThreadPool, spread: float = 0.0) -> Atlas | None:
    """None if the vectors are spread too widely, or eps is too large or too small.

    Each vector may stand for all points within the angle `spread` of it.
    """
    if (
        not LEAST_CHORD <= chord <= min(1 / SIDE, 2 / SIDE - 2 * spread)
    ):  # neighbours must be in tiles next to each other
        return None
    table = np.zeros(SIDE**3, np.uint32)
    pool.over(len(vectors), kernels.mark_tiles, vectors, table)
    occupied = np.flatnonzero(table != 0)
    if len(occupied) > MOST_TILES:
        return None
    tiles = np.column_stack(np.unravel_index(occupied, (SIDE,) * 3))
    around = (tiles[:, None] + NEXT_DOOR).clip(0, SIDE - 1).dot([SIDE**2, SIDE, 1])
    chart_of = _group_tiles(around, table, pool)
    centres = _unit((tiles + 0.5) * (2 / SIDE) - 1)
    middles = _unit(np.column_stack([np.bincount(chart_of, column) for column in centres.T]) + 1e-9)
    angles = np.zeros(len(middles))
    np.maximum.at(angles, chart_of, np.arccos((centres * middles[chart_of]).sum(axis=1).clip(-1, 1)))
    angles += TILE_ANGLE + spread + 2 * chord
    if angles.max() > WIDEST_ANGLE:
        return None
    table[around] = chart_of[:, None] + 1
    stretch = math.ceil(2**13 / math.cos(angles.max())) / 2**13  # rounded, so that stencils are reused
    return Atlas(table, _describe_charts(middles, np.sin(angles), chord), stretch)


def _group_tiles(around: Array, scratch: Rows, pool: ThreadPool) -> Rows:
    """Number the groups of occupied tiles, joining two if a tile is next to both. `around` lists those for each."""
    numbers = np.arange(len(around), dtype=np.uint32)
    scratch[around] = numbers[:, None]  # one of the tiles that are next to it
    links = np.column_stack([numbers.repeat(around.shape[1]), scratch[around.ravel()]])
    forest = Forest(numbers)
    pairs.link_pairs(links, np.ones(len(numbers), np.uint8), forest.parent)
    return forest.number(len(numbers), pool)


def _describe_charts(middles: Floats, radii: Floats, chord: float) -> Floats:
    longitudes = np.arctan2(middles[:, 1], middles[:, 0])
    charts = np.zeros((len(middles) + 1, 8))
    charts[0, 7] = -1
    charts[1:, 0], charts[1:, 1] = -np.sin(longitudes), np.cos(longitudes)
    charts[1:, 3:5] = -middles[:, 2:] * np.column_stack([np.cos(longitudes), np.sin(longitudes)])
    charts[1:, 5] = np.hypot(middles[:, 0], middles[:, 1])
    charts[1:, 6] = np.cumsum(2 * (radii + chord)) - radii
    charts[1:, 7] = radii**2
    return charts


def _unit(vectors: Array) -> Floats:
    return vectors / np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
