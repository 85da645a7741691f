"""Flat charts of the places that points on the sphere occupy, so that their grid needs two axes instead of three.

The cube round the sphere is cut into tiles, and occupied tiles that lie near each other share a chart: the shadow of
their points on a tangent plane. A shadow is never longer than its chord, and within an angle a of the point of contact
it is at least cos(a) times as long. Different charts hold no neighbours, so they are laid one above the other.

Large fits that are spread more widely get a chart for each sector of the globe instead (sectors.py).
"""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..._base.threads import ThreadPool
from ..._base.types import Array, Floats, Rows
from ..._core.geometry.sphere import to_unit_vectors
from ..._core.grid import charts as kernels
from ..._core.stages import pairs
from ..._geometry.angles import Angles
from ..._inputs.tables import Bounds
from ..._stages.numbering import Forest
from . import sectors
from .images import Images

SIDE = kernels.TILES_A_SIDE
TILE_ANGLE = 1.8 / SIDE  # the most between a point and the centre of its tile
PATCH_ANGLE = math.radians(0.71)  # and between a point and the centre of its patch
WIDEST_ANGLE = 0.25  # from a chart's middle. Beyond it too many pairs are doubtful.
MOST_TILES = 2_000
MOST_BOX_RADIUS = TILE_ANGLE  # so that one chart for the box is no wider than one for its tiles
LEAST_CHORD = 1e-9  # so that a shadow's rounding, under 2**-50, is under 2**-5 units of fixed point
MOST_CHORD = 1 / SIDE  # so that neighbours are in tiles next to each other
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


class Charted(NamedTuple):
    places: Floats
    bounds: Bounds
    stretch: float
    angles: Floats  # of the places: those that were given, and then those of any images
    images: Images | None


def draw_one_chart(bounds: Bounds, chord: float) -> Atlas | None:
    """The atlas of vectors in a small box, as in one city. It needs only their bounds. None for a larger box."""
    low, high = bounds
    radius = math.dist(low, high) / 2
    if radius > MOST_BOX_RADIUS or not LEAST_CHORD <= chord <= MOST_CHORD:
        return None
    middle = [(a + b) / 2 for a, b in zip(low, high, strict=True)]
    length = math.hypot(*middle)
    angle = math.asin(radius / length) + 2 * chord
    table = np.zeros((SIDE,) * 3, np.uint32)
    tiles = [(int((a + 1) * SIDE / 2), int((b + 1) * SIDE / 2)) for a, b in zip(low, high, strict=True)]
    table[tuple(slice(max(first - 1, 0), last + 2) for first, last in tiles)] = 1
    charts = _describe_charts(np.array([middle]) / length, np.array([math.sin(angle)]), chord)
    return Atlas(table.ravel(), charts, _stretch_within(angle))


def draw_atlas(vectors: Floats, chord: float, pool: ThreadPool) -> Atlas | None:
    """None if the vectors are spread too widely, or eps is too large or too small."""
    if not LEAST_CHORD <= chord <= MOST_CHORD:
        return None
    table = np.zeros(SIDE**3, np.uint32)
    pool.over(len(vectors), kernels.mark_tiles, vectors, table)
    occupied = np.flatnonzero(table != 0)
    if len(occupied) > MOST_TILES:
        return None
    tiles = np.column_stack(np.unravel_index(occupied, (SIDE,) * 3))
    around = (tiles[:, None] + NEXT_DOOR).clip(0, SIDE - 1).dot([SIDE**2, SIDE, 1])
    numbers = np.arange(len(tiles), dtype=np.uint32)
    table[around] = numbers[:, None]  # one of the occupied tiles that are next to it; they all get linked
    links = np.column_stack([numbers.repeat(len(NEXT_DOOR)), table[around.ravel()]])
    if not (drawn := _draw_charts(_unit((tiles + 0.5) * (2 / SIDE) - 1), links, TILE_ANGLE, chord, pool)):
        return None
    chart_of, charts, stretch = drawn
    table[around] = chart_of[:, None]
    return Atlas(table, charts, stretch)


def chart_angles(angles: Angles, chord: float, pool: ThreadPool) -> Charted | None:
    """None if eps is too large or too small, or a coordinate is unusual.

    Here *patches* of one degree square stand in for the tiles, so that no unit vector is stored.
    """
    patches = np.zeros(kernels.PATCHES_SHAPE, np.uint32)
    if not LEAST_CHORD <= chord <= MOST_CHORD:
        return None
    if not all(pool.over(len(angles.values), kernels.mark_patches, *angles, patches)):
        return None
    occupied, images, charts_of_images = np.flatnonzero(patches != 0), None, np.empty(0, np.uint32)
    if drawn := _draw_on_patches(occupied, chord, pool):
        chart_of, charts, stretch = drawn
        patches.put(occupied, chart_of)
    else:
        patches, charts, stretch = _draw_on_sectors(occupied, chord)
        rows, charts_of_images = sectors.find_images(angles, chord, patches, pool).T.copy()
        if not (images := Images.of(len(angles.values), rows)):
            return None
        angles = angles._replace(values=images.extend(angles.values, pool))
    places = np.empty((len(angles.values), 2))
    boxes = np.array(pool.over(len(places), kernels.project_angles, *angles, patches, charts_of_images, charts, places))
    bounds = boxes[:, 0].min(axis=0).tolist(), boxes[:, 1].max(axis=0).tolist()
    return Charted(places, bounds, stretch, angles.values, images)


def _centres_of(patches: Array) -> Floats:
    shape = kernels.PATCHES_SHAPE
    degrees = np.column_stack(np.unravel_index(patches, shape)) - (np.array(shape) // 2 - 0.5)
    centres = np.empty((len(patches), 3))
    to_unit_vectors(degrees, True, 91, centres, 0, len(centres))
    return centres


def _draw_on_patches(occupied: Array, chord: float, pool: ThreadPool) -> tuple[Rows, Floats, float] | None:
    if len(occupied) > MOST_TILES:
        return None
    centres = _centres_of(occupied)
    links = KDTree(centres).query_pairs(2 * PATCH_ANGLE + chord, output_type="ndarray")
    return _draw_charts(centres, links, PATCH_ANGLE, chord, pool)


def _draw_on_sectors(occupied: Array, chord: float) -> tuple[Rows, Floats, float]:
    """A chart for each occupied sector. Returns the chart of every patch, the charts, and their stretch."""
    sector_of, (middles, radii) = sectors.number_sectors(), _measure_sectors()
    is_used = np.zeros(len(radii), bool)
    is_used[sector_of.take(occupied)] = True
    angles = radii[is_used] + PATCH_ANGLE + sectors.IMAGE_REACH * chord
    chart_of = (is_used.cumsum() * is_used).astype(np.uint32).take(sector_of)
    return chart_of, _describe_charts(middles[is_used], np.sin(angles), chord), _stretch_within(angles.max())


@lru_cache(maxsize=1)
def _measure_sectors() -> tuple[Floats, Floats]:
    sector_of = sectors.number_sectors()
    patches = np.arange(sector_of.size).reshape(sector_of.shape)[:, :360].ravel()
    return _enclose(_centres_of(patches), sector_of.take(patches))


def _draw_charts(
    centres: Floats, links: Array, spread: float, chord: float, pool: ThreadPool
) -> tuple[Rows, Floats, float] | None:
    """One chart for each group of linked centres, which stand for the points within the angle `spread` of them.

    Returns the chart of each centre, the charts, and their stretch; or None if one would be too wide.
    """
    forest = Forest(np.arange(len(centres), dtype=np.uint32))
    pairs.link_pairs(np.ascontiguousarray(links, np.uint32), np.ones(len(centres), np.uint8), forest.parent)
    group_of = forest.number(len(centres), pool)
    middles, angles = _enclose(centres, group_of)
    angles += spread + 2 * chord
    if angles.max() > WIDEST_ANGLE:
        return None
    return group_of + np.uint32(1), _describe_charts(middles, np.sin(angles), chord), _stretch_within(angles.max())


def _enclose(centres: Floats, group_of: Rows) -> tuple[Floats, Floats]:
    """The middle of each group, and the angle from there to its furthest centre."""
    middles = _unit(np.column_stack([np.bincount(group_of, column) for column in centres.T]) + 1e-9)
    angles = np.zeros(len(middles))
    np.maximum.at(angles, group_of, np.arccos((centres * middles[group_of]).sum(axis=1).clip(-1, 1)))
    return middles, angles


def _stretch_within(angle: float) -> float:
    return (math.floor(2**13 / math.cos(angle)) + 1) / 2**13  # rounded up, so that stencils are reused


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
