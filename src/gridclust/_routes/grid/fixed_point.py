"""The grid's whole-number coordinates: their unit, the shape of a cell, and how far their distances can be trusted.

The unit is about eps / 2**14, so the difference of two nearby points fits 16 bits. A *strip* is a row of cells along x.
Where strips are as high as eps, they are split into cells across too, so that the points of a cell are all neighbours:

    eps = 1 strip                  eps = 2 strips
    +---+---+---+---+              +-+-+-+-+-+-+-+-+
    | 1 | 3 | 5 | 7 |              |8|9| | | | | | |
    + - + - + - + - +              +-+-+-+-+-+-+-+-+          the numbers are the order of the keys
    | 0 | 2 | 4 | 6 |              |0|1|2|3|4|5|6|7|
    +---+---+---+---+              +-+-+-+-+-+-+-+-+
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from ..._geometry.ball import Ball
from .stencil import clique_side

EPS_BITS = 14
SPARE_UNITS = 4  # by which eps falls short of a whole number of strips, so that rounding adds no row to the stencil

# The error of one axis's difference, in units. Cutting two coordinates to whole numbers costs less than 1. They are
# below 2**45 (frame.py), so the three float64 roundings that make each cost less than 2**-5 for the two, and the
# roundings of a chart less than 2**-3.
AXIS_ERROR = 1.25


class CellShape(NamedTuple):
    eps: float  # in units
    width_bits: int = 0  # a cell is 2**width_bits units along x
    cell_bits: int = 0  # and 2**cell_bits across
    split_bits: int = 0  # a strip is 2**split_bits cells across

    @property
    def width(self) -> float:
        """As a share of eps."""
        return 2**self.width_bits / self.eps

    @property
    def strip_height(self) -> float:
        return 2 ** (self.cell_bits + self.split_bits) / self.eps


class Shell(NamedTuple):
    """Pairs whose whole-number distance is at most `inner` are neighbours, and those beyond `outer` are not.

    That distance is by the ball's own norm for p = 1, 2 and infinity, and else Euclidean.
    """

    inner: float
    outer: float
    n_axes: int


@lru_cache(maxsize=256)
def shape_cells(n_strips: int, n_halvings: int, n_axes: int, p: float, stretch: float) -> CellShape:
    """For eps = n_strips strips: the largest cells whose points are all neighbours, halved along x so often."""
    strip_bits = EPS_BITS - (n_strips - 1).bit_length()
    eps = n_strips * 2**strip_bits - SPARE_UNITS
    cell_bits = min(strip_bits, math.floor(math.log2(eps * clique_side(n_axes, p, stretch))))
    return CellShape(eps, cell_bits - n_halvings, cell_bits, strip_bits - cell_bits)


def find_shell(eps: float, n_axes: int, p: float, stretch: float) -> Shell:
    """`eps` is in units. True distances are from 1 to `stretch` times those on the grid."""
    if p in (1, 2, math.inf):
        error = AXIS_ERROR * n_axes ** (1 / p)
        return Shell(eps / stretch - error, eps + error, n_axes)
    diagonal = eps * n_axes ** (1 / 2 - 1 / p)  # the ball's Euclidean radius there; along an axis it is eps
    error = AXIS_ERROR * math.sqrt(n_axes)
    return Shell(min(eps, diagonal) - error, max(eps, diagonal) + error, n_axes)


def find_shell_for_whole_numbers(ball: Ball, scale: float) -> Shell | None:
    """A shell that holds no pair of points with whole coordinates, so that their ties are not doubtful; or None.

    Their reduced distances are whole numbers too, and float64 finds them exactly. So no distance lies between those of
    the two whole numbers round the ball's limit. `scale` is the number of units in 1.
    """
    if ball.p not in (1, 2, math.inf):
        return None
    root = math.sqrt if ball.p == 2 else float
    near, far = (scale * root(math.floor(ball.limit) + step) for step in (0, 1))
    if not far - near > 4 * AXIS_ERROR * ball.dim:
        return None
    middle = min((near + far) / 2, 1.1 * scale * ball.eps)  # a larger one might not fit the lanes
    return Shell(middle, middle, ball.dim)
