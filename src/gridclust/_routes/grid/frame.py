"""Where the grid lies: the region that it covers, and the map from points to keys."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.types import Floats
from ..._geometry.ball import Ball
from .stencil import MARGIN, Stencil, build_pattern

Vector = Sequence[float]


class Region(NamedTuple):
    """A box; or, on the sphere, a cap that is keyed by its shadow on the tangent plane."""

    origin: Vector
    lengths: Vector
    turn: Floats | None = None  # of a cap: two directions along the plane, and the one to its middle
    angle: float = 0.0  # from the cap's middle to its rim
    stretch: float = 1.0
    is_whole: bool = False


class Frame(NamedTuple):
    """What src/_core/frame.pxd needs. A cell's index on an axis is (point - origin) · axis + shift."""

    origin: Vector
    axes: Sequence[Vector]
    shift: Vector
    extents: Vector
    places: Sequence[int]  # of each index among the bits of the key
    first_key: int
    stray_key: int
    turned: bool
    holds_all: bool = False  # of the points that it will be given, which spares the test


class Layout(NamedTuple):
    frame: Frame
    wider: Frame  # the same keys, with a rim that holds all points within eps of the first
    stencil: Stencil


def propose_regions(sample: Floats, low: Vector, high: Vector, ball: Ball) -> Iterator[Region]:
    """Regions to try in turn. All but the box of the whole data leave out some strays."""
    if ball.on_sphere and (cap := _find_cap(sample, ball.eps)):
        yield cap
    yield Region(low, [b - a for a, b in zip(low, high, strict=True)], is_whole=True)
    # Fill values and heavy tails overflow the keys: cover what they can of the middle.
    half = ball.eps * 2.0 ** (25 if len(low) == 2 else 16)
    middle = np.sort(sample, axis=0)[len(sample) // 2]
    lower, upper = np.maximum(low, middle - half), np.minimum(high, middle + half)
    if ((sample >= lower) & (sample <= upper)).all(axis=1).mean() > 0.25:
        yield Region(lower.tolist(), (upper - lower).tolist())


def _find_cap(sample: Floats, chord: float) -> Region | None:
    x, y, z = np.median(sample[:: 1 + len(sample) // 64], axis=0).tolist()
    length, latitude, longitude = math.hypot(x, y, z), math.atan2(z, math.hypot(x, y)), math.atan2(y, x)
    if length < 0.9 or chord < 1e-9:
        return None
    sin_lat, cos_lat, sin_lon, cos_lon = (
        math.sin(latitude),
        math.cos(latitude),
        math.sin(longitude),
        math.cos(longitude),
    )
    middle = [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
    with np.errstate(all="ignore"):  # Apple's BLAS raises false floating-point flags
        heights = np.sort(sample.dot(middle))
    angle = max(0.02, 2 * math.acos(min(1.0, heights[len(heights) // 100])), 10 * chord)
    if angle > 0.25:
        return None
    turn = np.array([[-sin_lon, cos_lon, 0], [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat], middle])
    stretch = math.ceil(256 / math.cos(angle + 2 * chord)) / 256  # rounded, so that stencils are reused
    return Region(middle, [2 * math.sin(angle)] * 2, turn, angle, stretch)


def lay_out(region: Region, ball: Ball, side: float, slowest: int | None = None) -> Layout | None:
    """A grid with cells `side` times eps wide, or None if its keys would overflow. Keys sort by `slowest` first."""
    n_axes, per_unit = len(region.lengths), 1 / (side * ball.eps)
    if not max(region.lengths) * per_unit < 2**31:
        return None
    pad = math.ceil(1 / side) + 2
    spans = [length * per_unit + MARGIN for length in region.lengths]
    extents = [int(span) + 1 for span in spans]
    by_length = sorted(range(n_axes), key=extents.__getitem__)
    order = [by_length[-1], *by_length[:-1]]  # runs go along the longest axis; the thinnest comes next
    order.sort(key=lambda axis: axis == slowest)
    places, n_bits = [0] * ball.dim, 0
    for axis in order:
        places[axis] = n_bits
        n_bits += (extents[axis] + 3 * pad).bit_length()  # a rim on both sides, and room for a stencil beyond it
    if n_bits > 62:
        return None
    strides, n_keys = [1 << places[axis] for axis in order], 1 << n_bits
    stencil = build_pattern(n_axes, ball.p, side, region.stretch).on(np.array(strides))

    def frame(rim: int, rim_angle: float) -> Frame:
        sizes = [span + 2 * rim for span in spans]
        first_key = (pad - rim) * sum(strides)
        if region.turn is None:
            holds_all = region.is_whole and rim == 0
            axes = [[per_unit] * n_axes] * n_axes
            return Frame(region.origin, axes, [rim] * n_axes, sizes, places, first_key, n_keys, False, holds_all)
        shift = region.lengths[0] / 2 * per_unit + rim
        per_depth = -0.99 / (1 - math.cos(region.angle + rim_angle))  # the third axis is one cell, as deep as the cap
        axes = (region.turn * [[per_unit], [per_unit], [per_depth]]).tolist()
        return Frame(region.origin, axes, [shift, shift, 0.01], [*sizes, 1], places, first_key, n_keys, True)

    return Layout(frame(0, 0), frame(pad, 2 * ball.eps), stencil)
