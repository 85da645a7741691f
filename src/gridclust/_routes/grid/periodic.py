"""A periodic box on the grid: each point within eps of a face has an image one period away, beyond the other face.

b' | a               b | a'           a and b are neighbours, which the grid sees as (a, b') and (b, a')
   0                   L
"""

from __future__ import annotations

import numpy as np

from ..._base.threads import ThreadPool
from ..._base.types import Floats
from ..._core.geometry.box import find_rows_outside
from ..._geometry.ball import Ball
from ..._geometry.box import reach_of
from ..._inputs.tables import Bounds, find_bounds
from ..._stages.scope import Scope
from .images import Images
from .planning import Planned, plan_grid

# In eps. In a shorter box the stencil of a point could hold both another point and its image, and count both.
SHORTEST_PERIOD = 4.5


def plan_periodic(
    points: Floats,
    bounds: Bounds | None,
    ball: Ball,
    rows_needed: float,
    pool: ThreadPool,
    scope: Scope,
    takes_new_points: bool = False,
) -> Planned | None:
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
        moved[:, column] += (2.0 * is_low[chosen] - 1) * periods[column]
        rows, places = np.concatenate([rows, rows[chosen]]), np.concatenate([places, moved])
    if not (images := Images.of(n_given, rows[n_near_faces:])):
        return None
    extended = images.extend(points, pool)
    extended[n_given:], unmoved = places[n_near_faces:], extended[n_given:].copy()
    if bounds and len(places):
        lows, highs = zip(bounds, find_bounds(places, pool), strict=True)
        bounds = np.min(lows, axis=0).tolist(), np.max(highs, axis=0).tolist()
    planned = plan_grid(extended, ball, rows_needed, pool, bounds, scope.take(images.sources), takes_new_points)
    extended[n_given:] = unmoved  # for the float64 test, which has its own rule for the periods
    return planned and (planned[0]._replace(images=images), *planned[1:])
