"""Where the grid lies: the region that it covers, and the map from points to keys.

A key is fields of bits, and the last of them are there only if strips are split:

    | group | strip in z | strip in y | cell in x | cell within the strip, in z and in y |

A time is the axis z, on a scale that makes its limit as long as eps.

Each field of an axis leaves room on both sides of the region. So a stencil never runs from the end of one strip or
group into the next, and new points just outside the region have keys too. Points further out are *strays*, and all get
one key above the rest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.types import Floats
from ..._core.common import sampling
from ..._geometry.ball import Ball
from . import tuning
from .fixed_point import CellShape, Shell, find_shell
from .stencil import Stencil, build_pattern

Vector = Sequence[float]

MOST_CELLS = 2**31  # along an axis; stencil.MARGIN and fixed_point.AXIS_ERROR rely on this
KEY_BITS = 62
RIM, PAD = 1.25, 4  # in eps: how far out new points have keys, and the room on each side
OWN_CELL = np.array([[0, 1]], np.int64)  # as rows of a stencil


class Region(NamedTuple):
    origin: Vector
    lengths: Vector
    is_whole: bool = False  # it holds all the points
    stretch: float = 1.0  # true distances are up to so many times those in the region
    slowest: int | None = None  # the column that keys sort by first


class Frame(NamedTuple):
    """A coordinate in fixed point is floor((point[column] - origin) * scale + pad). The lists are for x, y and z."""

    columns: Sequence[int]
    origin: Vector
    scale: float
    pad: float
    low: float  # a point is a stray unless each coordinate is from here up to `high`
    high: Vector
    places: Sequence[int]  # of each axis's field in the key
    cell_shape: CellShape
    stray_key: int
    holds_all: bool  # of the points that it will be given, which spares the test
    place_of_group: int
    time_scale: float  # takes the place of `scale` for z, unless it is 0


class Layout(NamedTuple):
    ball: Ball
    frame: Frame
    stencil: Stencil
    shell: Shell

    @property
    def wider(self) -> Frame:
        """The same keys, with a rim that holds all points within eps of the frame."""
        frame, rim = self.frame, RIM * self.frame.cell_shape.eps
        return frame._replace(low=frame.low - rim, high=[high + rim for high in frame.high], holds_all=False)


def draw_sample(points: Floats) -> Floats:
    """Enough rows that some 30 pairs of them share a cell for each point that a cell holds."""
    return points.take(sampling.draw_rows(len(points), 8 * math.isqrt(len(points))), axis=0)


def propose_regions(points: Floats, low: Vector, high: Vector, eps: float) -> Iterator[Region]:
    """Regions to try in turn. All but the box of the whole data leave out some strays."""
    if len(points) >= tuning.LEAST_ROWS_TO_PART and (bulk := _find_bulk(points[:: len(points) // 256], eps)):
        yield bulk
    yield box_between(low, high)
    # Fill values and heavy tails overflow the keys: cover what they can of the middle.
    sample, half = draw_sample(points), eps * 2.0 ** (24 if len(low) == 2 else 15)
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    lower, upper = np.maximum(low, middle - half), np.minimum(high, middle + half)
    if ((sample >= lower) & (sample <= upper)).all(axis=1).mean() > 0.25:
        yield Region(lower.tolist(), (upper - lower).tolist())


def box_between(low: Vector, high: Vector) -> Region:
    return Region(low, [b - a for a, b in zip(low, high, strict=True)], is_whole=True)


def _find_bulk(sample: Floats, eps: float) -> Region | None:
    """A box round the middle of the sample, with room to spare, if some of it is far outside."""
    in_order = np.sort(sample, axis=0)
    least, low, high, most = in_order[[0, len(sample) // 5, -1 - len(sample) // 5, -1]].tolist()
    margin = 4 * max(b - a for a, b in zip(low, high, strict=True)) + 16 * eps
    farthest = max(max(a - first, last - b) for first, a, b, last in zip(least, low, high, most, strict=True))
    if not farthest > 100 * margin:
        return None
    return box_between([a - margin for a in low], [b + margin for b in high])._replace(is_whole=False)


def lay_out(region: Region, ball: Ball, cell_shape: CellShape, n_groups: int = 0) -> Layout | None:
    """A grid of such cells, or None if its keys would overflow. Any column with a limit of its own is a time."""
    n_axes, scale, is_timed = len(region.lengths), cell_shape.eps / ball.eps, bool(ball.limits)
    n_space, time_scale = n_axes - is_timed, cell_shape.eps / ball.limits[0] if is_timed else 0.0
    lengths = [length * (scale if column < n_space else time_scale) for column, length in enumerate(region.lengths)]
    if not max(lengths) < MOST_CELLS << cell_shape.width_bits:
        return None
    by_length = sorted(range(n_space), key=lengths.__getitem__)
    columns = [by_length[-1], *by_length[:-1]]  # strips go along the longest axis; the thinnest comes next
    columns.sort(key=lambda column: column == region.slowest)
    columns += range(n_space, n_axes)
    strip_bits = cell_shape.cell_bits + cell_shape.split_bits
    pad = math.ceil(PAD * cell_shape.eps / 2**strip_bits) << strip_bits
    high = [lengths[column] + pad + 1 for column in columns]
    places, n_bits = [], cell_shape.split_bits * (n_axes - 1)
    for axis, end in enumerate(high):
        places.append(n_bits)
        step_bits = strip_bits if axis else cell_shape.width_bits
        n_bits += (int(end + pad) >> step_bits).bit_length()
    place_of_group, n_bits = n_bits, n_bits + n_groups.bit_length()
    if n_bits > KEY_BITS:
        return None
    origin = [region.origin[column] for column in columns]
    frame = Frame(
        columns,
        origin,
        scale,
        pad,
        pad,
        high,
        places,
        cell_shape,
        1 << n_bits,
        region.is_whole,
        place_of_group,
        time_scale,
    )
    pattern = build_pattern(n_axes, ball.p, cell_shape.strip_height, region.stretch, cell_shape.width, is_timed)
    stencil = pattern.on(np.array([1 << place for place in places]))
    if cell_shape.split_bits:
        stencil = stencil._replace(inner=OWN_CELL)
    return Layout(
        ball, frame, stencil, find_shell(cell_shape.eps, n_space, ball.p, region.stretch)._replace(n_axes=n_axes)
    )
