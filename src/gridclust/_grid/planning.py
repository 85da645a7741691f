"""The choice of cell side, from a sample of the data."""

from __future__ import annotations

import math

from .._ball import Ball
from .._core import hashing
from .._types import Floats
from .frame import Region
from .stencil import MARGIN, clique_side

WIDE = 1 + 4 * MARGIN  # cells this wide, in eps, have all their neighbours next door
SPARSE = {2: 3.2, 3: 3.0}  # up to this crowding, pairs are listed; by number of axes


def draw_sample(points: Floats) -> Floats:
    """Enough rows that some 30 pairs of them share a cell for each unit of crowding."""
    return points.take(hashing.draw_rows(len(points), 8 * math.isqrt(len(points))), axis=0)


def estimate_crowding(sample: Floats, n_rows: int, region: Region, ball: Ball) -> float:
    """How many others a point shares its eps-wide cell with, on average. Hot spots count by their squares."""
    if region.turn is not None:
        sample = sample.dot(region.turn[:2].T)
    pairs = hashing.count_shared_cells(sample, ball.eps)
    return 2 * pairs * (n_rows - 1) / max(1, len(sample) * (len(sample) - 1))


def is_sparse(crowding: float, n_rows: int, region: Region) -> bool:
    """Whether listing all pairs is fastest, and fits the memory. Small inputs can afford more pairs."""
    return crowding <= SPARSE[len(region.lengths)] * (3 if n_rows < 50_000 else 1)


def choose_side(crowding: float, rows_needed: float, region: Region, ball: Ball) -> float:
    """The side of cells whose points are all neighbours, in eps.

    Finer cells decide more points by counts alone, but there are more of them, and each has a longer stencil.
    """
    n_axes = len(region.lengths)
    widest = clique_side(n_axes, ball.p, region.stretch)
    load = min(rows_needed, 4 * crowding)  # the neighbours that an undecided point has to measure
    if n_axes == 2:
        return widest / (1 if load < 30 else 2 if load < 500 else 4)
    return widest / (1 if load < 500 or ball.p < 2 else 2)
