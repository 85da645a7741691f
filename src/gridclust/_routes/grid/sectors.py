"""Sectors of the globe, for points that are spread too widely to fall into groups of one chart each.

The globe is cut into bands of latitude, and those into sectors that are about as wide as high. Each polar cap is one.
A sector is made of whole patches, and gets a chart. Points near its edge get images on the charts beyond.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Rows
from ..._core.grid import charts as kernels
from ..._geometry.angles import Angles

BAND = 6  # degrees
WIDTHS = np.flatnonzero(360 % np.arange(1, 361) == 0) + 1  # that a sector may have
IMAGE_REACH = 3  # in chords: no image is further from the sector that it is put on
ROUNDING = 1e-9  # degrees


@lru_cache(maxsize=1)
def number_sectors() -> Rows:
    """The sector of each patch."""
    n_latitudes, n_longitudes = kernels.PATCHES_SHAPE
    south = np.arange(-90, 90, BAND)
    nearest = np.minimum(abs(south), abs(south + BAND))  # to the equator
    widths = WIDTHS[WIDTHS.searchsorted(BAND / np.cos(np.radians(nearest)), "right") - 1]
    widths[[0, -1]] = 360
    firsts = np.cumsum(360 // widths) - 360 // widths
    bands = np.minimum(np.arange(n_latitudes) // BAND, len(south) - 1)[:, None]
    return (firsts[bands] + np.arange(n_longitudes) % 360 // widths[bands]).astype(np.uint32)


def find_images(angles: Angles, chord: float, chart_of_patch: Rows, pool: ThreadPool) -> Rows:
    """The pairs (row, other chart) such that the row may be within the chord of that chart's sector."""
    angle = 2 * math.asin(chord / 2)
    # Further into a cap, a point reaches no other sector whatever its longitude.
    latitudes = np.minimum(abs(np.arange(len(chart_of_patch)) - 89.5) + 0.5, 90 - BAND + 1)
    across = np.degrees(np.arcsin(math.sin(angle) / np.cos(np.radians(latitudes)))) + ROUNDING
    along = math.degrees(angle) + ROUNDING
    parts = pool.over(
        len(angles.values), kernels.find_images, angles.values, angles.in_degrees, chart_of_patch, along, across
    )
    return np.concatenate(parts)
