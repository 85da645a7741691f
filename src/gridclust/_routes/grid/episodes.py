"""A shorter time axis, for times and groups that need more bits than a key has.

An *episode* is rows of one group with no long gap between their times. No two episodes hold neighbours, so all are laid
end to end on the time axis, and the key needs no group. That axis is at most a few strips a row long:

    group 0   |a a a            b b|                   |a a a  b b  c  d d d|
    group 1   |      c       d d d |          ->
"""

from __future__ import annotations

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Floats, Rows
from ..._geometry.ball import Ball
from .fixed_point import CellShape
from .frame import Region, lay_out
from .points import build_grid

# Cells here are as long as the time limit. Rows that are so many apart are further than any stencil reaches.
GAP = 4


def lay_end_to_end(times: Floats, limit: float, groups: Rows, n_groups: int, pool: ThreadPool) -> Floats | None:
    """The times, from 0 on, with each episode moved as a whole. None if they span too many limits to be sorted."""
    first, last = float(times.min()), float(times.max())
    layout = lay_out(Region([first, 0], [last - first, 0], is_whole=True), Ball(limit, 2), CellShape(eps=1), n_groups)
    if layout is None or layout.frame.columns[0] != 0:
        return None
    places = np.zeros((len(times), 2))
    places[:, 0] = times
    grid = build_grid(places, layout.frame, pool, groups=groups)[0]
    keys, rows = grid.keys[: grid.size], grid.rows[: grid.size]
    new_cells = np.diff(keys, prepend=keys[0] - GAP).clip(max=GAP).cumsum()
    moved = np.empty(len(times))
    moved[rows] = new_cells - (keys & ((1 << layout.frame.places[1]) - 1))  # one number for each episode
    moved += layout.frame.pad
    moved *= limit
    moved += times - first
    return moved
