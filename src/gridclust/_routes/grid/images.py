"""A periodic box on the grid: each point within eps of a face has an *image* one period away, beyond the other face.

         b' | a               b | a'           a and b are neighbours, which the grid sees as (a, b') and (b, a')
            0                   L

An image has too few neighbours of its own, so it takes the state of its point, and the two are put in one cluster.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.memory import empty_on_large_pages
from ..._base.threads import ThreadPool
from ..._base.types import MAX_ROWS, Floats, Rows
from ..._core.geometry.box import find_rows_outside
from ..._geometry.ball import Ball
from ..._geometry.box import reach_of
from ..._stages.scope import Scope
from .planning import Planned, plan_grid

# In eps. In a shorter box the stencil of a point could hold both another point and its image, and count both.
SHORTEST_PERIOD = 4.5


class Images(NamedTuple):
    """They are further rows, after the given ones."""

    n_given: int
    sources: Rows  # the given row that each row is, or is an image of

    def pair_up(self, rows: Rows) -> Rows:
        """The places (image, its point) among points in the order of `rows`, which hold both or neither."""
        is_paired, place_of = np.zeros(len(self.sources), bool), np.empty(len(self.sources), np.uint32)
        is_paired[self.n_given :] = is_paired[self.sources[self.n_given :]] = True
        places = np.flatnonzero(is_paired.take(rows)).astype(np.uint32)
        place_of[rows[places]] = places
        images = places[rows[places] >= self.n_given]
        return np.column_stack([images, place_of[self.sources[rows[images]]]])


def plan_with_images(
    points: Floats, ball: Ball, rows_needed: float, pool: ThreadPool, scope: Scope, takes_new_points: bool = False
) -> tuple[Planned, Images] | None:
    """None if the box is too short, or no grid can hold it."""
    assert ball.periods is not None
    periods, reach, n_given = ball.periods, reach_of(ball), len(points)
    if ((periods > 0) & (periods < SHORTEST_PERIOD * reach)).any():
        return None
    low, high = np.where(periods > 0, reach, -np.inf), np.where(periods > 0, periods - reach, np.inf)
    rows = np.concatenate(pool.over(n_given, find_rows_outside, points, low, high))
    places, n_near_faces = points.take(rows, axis=0), len(rows)
    for column in np.flatnonzero(periods):  # an image near another face has an image too
        is_low = places[:, column] <= low[column]
        chosen = np.flatnonzero(is_low | (places[:, column] >= high[column]))
        moved = places.take(chosen, axis=0)
        moved[:, column] += np.where(is_low[chosen], periods[column], -periods[column])
        rows, places = np.concatenate([rows, rows[chosen]]), np.concatenate([places, moved])
    n_rows = n_given + len(rows) - n_near_faces
    if n_rows > MAX_ROWS:
        return None
    sources, extended = np.arange(n_rows, dtype=np.uint32), empty_on_large_pages(n_rows * ball.dim, np.float64)
    sources[n_given:], extended = rows[n_near_faces:], extended.reshape(n_rows, -1)
    pool.over(n_given, lambda start, stop: np.copyto(extended[start:stop], points[start:stop]))
    extended[n_given:] = places[n_near_faces:]
    planned = plan_grid(extended, ball, rows_needed, pool, None, scope.take(sources), takes_new_points)
    # The sort has seen the images. The float64 test takes their points, with the ball's own rule for the period.
    extended[n_given:] = points.take(sources[n_given:], axis=0)
    return planned and (planned, Images(n_given, sources))
