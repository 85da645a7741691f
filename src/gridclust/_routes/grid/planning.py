"""The choice of cell side, from a sample of the data."""

from __future__ import annotations

import math

import numpy as np

from ..._base.threads import SERIAL
from ..._base.types import Floats
from ..._core.grid import hashing
from ..._geometry.ball import Ball
from .cells import build_grid
from .frame import Region, lay_out
from .sparse import list_pairs
from .stencil import MARGIN, clique_side

WIDE = 1 + 4 * MARGIN  # cells this wide, in eps, have all their neighbours next door
PAIRS_A_POINT = {2: 5.5, 3: 11.0}  # by number of axes: up to here, listing all pairs is fastest


def draw_sample(points: Floats) -> Floats:
    """Enough rows that some 30 pairs of them share a cell for each unit of crowding."""
    return points.take(hashing.draw_rows(len(points), 8 * math.isqrt(len(points))), axis=0)


def estimate_crowding(sample: Floats, n_rows: int, region: Region, ball: Ball) -> float:
    """How many others a point shares its eps-wide cell with, on average. Hot spots count by their squares."""
    if region.turn is not None:
        with np.errstate(all="ignore"):  # Apple's BLAS raises false floating-point flags
            sample = sample.dot(region.turn[:2].T)
    pairs = hashing.count_shared_cells(sample, ball.eps)
    return 2 * pairs * (n_rows - 1) / max(1, len(sample) * (len(sample) - 1))


def is_sparse(crowding: float, sample: Floats, n_rows: int, region: Region, ball: Ball) -> bool:
    """Whether the points have so few neighbours that it is best to list them."""
    n_axes = len(region.lengths)
    most = PAIRS_A_POINT[n_axes]
    if 2.1 * crowding <= most or crowding > 2 * most or n_rows < 50_000:
        return crowding <= 0.8 * most
    # In between, it depends on whether they fill a volume, a sheet or a line.
    layout = lay_out(region, ball, WIDE)
    parts = layout and list_pairs(build_grid(sample, layout.frame, SERIAL, False), layout.stencil, ball, SERIAL)
    return parts is not None and sum(map(len, parts)) * n_rows <= most * len(sample) ** 2


def find_sparse_bulk(sample: Floats, n_rows: int, ball: Ball) -> Region | None:
    """The region of sparse data that looks crowded only for far piles of fill values, which can be left as strays."""
    if n_rows < 50_000 or ball.on_sphere:
        return None
    few = np.sort(sample[:: 1 + len(sample) // 256], axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = few[len(few) // 5], few[-1 - len(few) // 5]
        margin = 4 * (high - low).max() + 16 * ball.eps
        inside = sample[((sample >= low - margin) & (sample <= high + margin)).all(axis=1)]
        region = Region((low - margin).tolist(), (high - low + 2 * margin).tolist())
    if not len(sample) / 2 < len(inside) < len(sample) - 2:
        return None
    n_inside = n_rows * len(inside) // len(sample)
    crowding = estimate_crowding(inside, n_inside, region, ball)
    return region if is_sparse(crowding, inside, n_inside, region, ball) else None


def choose_side(crowding: float, rows_needed: float, region: Region, ball: Ball) -> float:
    """The side of cells whose points are all neighbours, in eps.

    Finer cells decide more points by counts alone, but there are more of them, and each has a longer stencil.
    """
    n_axes = len(region.lengths)
    widest = clique_side(n_axes, ball.p, region.stretch)
    load = min(rows_needed, 4 * crowding)  # the neighbours that an undecided point has to measure
    if n_axes == 2 and load >= 30:
        return widest / (2 if load < 500 else 4)
    if n_axes == 2 and crowding < 20:
        return min(widest, WIDE / 2)  # the same stencil as the widest, over half the area
    return widest / (1 if load < 500 or ball.p < 2 else 2)
